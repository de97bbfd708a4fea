"""The `[store]` table."""

from typing import Annotated

from msgspec import Meta

from synsift.settings.section import Section


class StoreSettings(Section, frozen=True):
    """The labelled messages."""

    max_messages: Annotated[
        int,
        Meta(
            description="Keep at most this many. The larger class's oldest go first, corrections last.",
            ge=10,
        ),
    ] = 100_000
    max_megabytes: Annotated[
        int, Meta(description="Keep at most this much mail, dropping it in the same order.", ge=1)
    ] = 4096
    near_copies: Annotated[
        int,
        Meta(
            description="How many of the newest corrections overrule the model on their near copies.",
            ge=1,
            le=100_000,
        ),
    ] = 2000
