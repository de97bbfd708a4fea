"""The `[verdict]` table."""

from typing import Annotated

from msgspec import Meta

from synsift.settings.section import Section


class VerdictSettings(Section, frozen=True):
    """Where verdicts begin, in points."""

    threshold: Annotated[
        float,
        Meta(description="Mail with this many points is spam. Models are calibrated for 5.", gt=0, le=1000),
    ] = 5.0
    unsure: Annotated[
        float,
        Meta(description="Mail from here up to the threshold is unsure, and delivered as not spam.", ge=0),
    ] = 3.0

    def __post_init__(self) -> None:
        if self.unsure > self.threshold:
            raise ValueError("unsure must not be above threshold")
