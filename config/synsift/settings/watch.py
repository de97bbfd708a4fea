"""The `[watch]` table."""

from typing import Annotated

from msgspec import Meta

from synsift.settings.section import Section


class WatchSettings(Section, frozen=True):
    """Folders to learn from."""

    ham: Annotated[
        tuple[str, ...],
        Meta(description="Folders, Maildirs or mboxes of wanted mail, beside the home's ham folder."),
    ] = ()
    spam: Annotated[
        tuple[str, ...],
        Meta(description="Folders, Maildirs or mboxes of spam, beside the home's spam folder."),
    ] = ()
    own_verdicts: Annotated[
        bool,
        Meta(
            description="Also learn mail that merely lies where the filter's verdict sent it. "
            "The filter then teaches itself its own mistakes."
        ),
    ] = False
    rescan_seconds: Annotated[
        float,
        Meta(
            description="Read the folders this often even if no change is reported, as on NFS.",
            ge=0.1,
            le=86400,
        ),
    ] = 60

    def __post_init__(self) -> None:
        if both := {path.rstrip("/") for path in self.ham} & {path.rstrip("/") for path in self.spam}:
            raise ValueError(f"{both.pop()} is named as both ham and spam")
