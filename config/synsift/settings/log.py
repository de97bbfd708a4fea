"""The `[log]` table."""

from typing import Annotated, Literal

from msgspec import Meta

from synsift.settings.section import Section


class LogSettings(Section, frozen=True):
    """The daemon's log."""

    format: Annotated[Literal["text", "json"], Meta(description="The form of each line.")] = "text"
    level: Annotated[
        Literal["info", "warning", "error"],
        Meta(description="The least that is logged. The line for each message is info."),
    ] = "info"
    file: Annotated[
        str, Meta(description="A file to append to, opened anew on SIGHUP. Empty means standard error.")
    ] = ""
