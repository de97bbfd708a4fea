"""The `[history]` table."""

from typing import Annotated

from msgspec import Meta

from synsift.settings.section import Section


class HistorySettings(Section, frozen=True):
    """The record of scanned mail."""

    enabled: Annotated[bool, Meta(description="Record each scanned message.")] = True
    days: Annotated[
        float, Meta(description="Days to keep a message's envelope, subject and verdict.", gt=0, le=36500)
    ] = 90
    message_days: Annotated[
        float,
        Meta(
            description="Days to keep the message itself, to explain it and learn from it. 0 keeps none.",
            ge=0,
            le=36500,
        ),
    ] = 7
    max_entries: Annotated[int, Meta(description="Keep at most this many entries.", ge=1)] = 250_000
    max_megabytes: Annotated[
        int, Meta(description="Keep at most this much of the messages themselves, the newest.", ge=1)
    ] = 1024
