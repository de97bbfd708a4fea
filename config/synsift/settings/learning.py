"""Settings of what is stored and how it is learned from."""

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


class RetrainSettings(Section, frozen=True):
    """Automatic rebuilds."""

    enabled: Annotated[
        bool, Meta(description="Let the daemon rebuild the model when the labels or the pipeline change.")
    ] = True
    quiet_seconds: Annotated[
        float, Meta(description="Rebuild once nothing has been taught for this long.", ge=0, le=86400)
    ] = 3
    max_wait_seconds: Annotated[
        float, Meta(description="Rebuild after this long even if teaching goes on.", ge=0, le=86400)
    ] = 120
    rest_factor: Annotated[
        float,
        Meta(description="After a rebuild, rest for this many times as long as it took.", ge=0, le=1000),
    ] = 1
    keep_models: Annotated[
        int, Meta(description="How many model versions to keep for rolling back.", ge=2)
    ] = 5
