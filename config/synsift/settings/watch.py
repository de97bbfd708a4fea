"""The `[watch]` table."""

from typing import Annotated

from msgspec import Meta

from synsift.common.errors import InputError
from synsift.mail.imap.urls import is_imap, parse_url
from synsift.settings.section import Section


class WatchSettings(Section, frozen=True):
    """Folders to learn from."""

    ham: Annotated[
        tuple[str, ...],
        Meta(description="Folders, mailboxes or IMAP URLs of wanted mail, beside the home's ham folder."),
    ] = ()
    spam: Annotated[
        tuple[str, ...],
        Meta(description="Folders, mailboxes or IMAP URLs of spam, beside the home's spam folder."),
    ] = ()
    sites: Annotated[
        tuple[str, ...],
        Meta(
            description="Mail roots or patterns. Each mailbox there teaches for its user, new ones included."
        ),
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
        if any(map(is_imap, self.sites)):
            raise ValueError("sites are folders on this machine. An IMAP account goes under ham and spam")
        try:
            # A whole account may be both: its folders say which is which.
            accounts = {path for path in self.ham + self.spam if is_imap(path) and not parse_url(path).levels}
        except InputError as error:
            raise ValueError(str(error).rstrip(".")) from None
        ham, spam = ({path.rstrip("/") for path in set(paths) - accounts} for paths in (self.ham, self.spam))
        if both := ham & spam:
            raise ValueError(f"{both.pop()} is named as both ham and spam")
