"""The `[metrics]` table."""

from typing import Annotated

from msgspec import Meta

from synsift.settings.addresses import parse_address
from synsift.settings.section import Section


class MetricsSettings(Section, frozen=True):
    """Prometheus metrics and the health endpoint."""

    listen: Annotated[
        str, Meta(description="Where to serve /metrics and /health, such as 127.0.0.1:10027. Empty is off.")
    ] = ""

    def __post_init__(self) -> None:
        if self.listen:
            parse_address(self.listen)
