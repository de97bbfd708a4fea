"""Reading mailboxes that were given as ham or spam: a stream of messages, and an account of the rest.

`filing` has the rules. Every message found is either passed on, or counted with the reason why not.
"""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from synsift.mail.filing import Place, Reason, is_trashed, why_not_folder, why_not_message
from synsift.mail.imap.urls import is_imap
from synsift.mail.letters import Letter, filed_letter
from synsift.mail.mailboxes import Entry, RawMessage, entries_in, is_led_astray, list_files
from synsift.mail.roles import Role, role_of
from synsift.mail.verdict import Label

if TYPE_CHECKING:
    from synsift.mail.imap.logins import Logins
    from synsift.mail.imap.mailbox import ImapMailbox

# Up to this many messages at once were picked out by a person. More are a mailbox taught in bulk.
PICKED_OUT = 20

_IN_MAILDIR = re.compile(r"/(?:cur|new)/[^/]*\Z")


class Unreadable(NamedTuple):
    source: str
    reason: str


class FolderCount(msgspec.Struct):
    taken: int = 0
    left_out: dict[Reason, int] = {}


class Account(msgspec.Struct):
    """What was read under one label. It is whole once the stream has ended."""

    folders: dict[str, FolderCount] = {}
    """By the path of the folder or mbox."""
    hidden: list[str] = []
    """Folders that were not opened, since they are hidden and no Maildirs."""
    compressed: dict[str, int] = {}
    """How many of the messages taken were packed by each method."""
    unreadable: list[Unreadable] = []

    def note_unreadable(self, source: str, reason: str) -> None:
        self.unreadable.append(Unreadable(source, reason))

    def count(self, folder: str, reason: Reason | None, compression: str = "", messages: int = 1) -> None:
        counts = self.folders.get(folder) or self.folders.setdefault(folder, FolderCount())
        if reason:
            counts.left_out[reason] = counts.left_out.get(reason, 0) + messages
            return
        counts.taken += 1
        if compression:
            self.compressed[compression] = self.compressed.get(compression, 0) + 1


class Reading:
    """The messages under `paths` that may have the label; with None, as for forgetting, all of them.

    `others` were given under the other label. A path that does not exist raises before anything is read.
    An IMAP PATH needs `logins`.
    """

    def __init__(
        self,
        label: Label | None,
        paths: Sequence[str | Path],
        others: Sequence[str | Path] = (),
        logins: "Logins | None" = None,
    ) -> None:
        self.account = Account()
        self._boxes = [
            Mailbox(str(path), label, self.account, others, len(paths) <= PICKED_OUT)
            for path in paths
            if not is_imap(path)
        ]
        self._files = [(box, file) for box in self._boxes for file in box.files()]
        self._on_servers = [
            open_imap(str(path), label, self.account, logins, others) for path in paths if is_imap(path)
        ]

    @property
    def letters(self) -> list[Letter]:
        return [
            letter for boxes in (self._boxes, self._on_servers) for box in boxes for letter in box.letters
        ]

    def __iter__(self) -> Iterator[RawMessage]:
        for box, file in self._files:
            yield from box.messages(file)
        for mailbox in self._on_servers:
            yield from mailbox

    def size(self) -> int:
        """About how many bytes there are to read."""
        total = sum(mailbox.size() for mailbox in self._on_servers)
        for box, file in self._files:
            with contextlib.suppress(OSError):
                total += 0 if box.why_not_file(file) else os.path.getsize(file)  # noqa: PTH202 (cheaper)
        return total


def open_imap(
    path: str, label: Label | None, account: Account, logins: "Logins | None", others: Iterable[object] = ()
) -> "ImapMailbox":
    """Ready to be read. The library is imported only now, since a mail client waits on `learn`."""
    from synsift.mail.imap.mailbox import ImapMailbox

    assert logins
    mailbox = ImapMailbox(path, label, account, logins, others)
    mailbox.survey()
    return mailbox


def why_not_entry(label: Label, names: Sequence[str], entry: Entry) -> Reason | None:
    """`names` lead from the folder that was given to the entry's file. There are none if that was given."""
    name = entry.file.rpartition("/")[2]
    is_mailbox = entry.in_mbox and not (name.endswith((".eml", ".bin")) or _IN_MAILDIR.search(entry.file))
    stem = name.partition(".")[0] if is_mailbox else ""
    place = _place(names if is_mailbox else names[:-1])._replace(name=stem, keeps_marks=entry.in_mbox)
    if is_trashed(name):
        return "deleted"
    return why_not_folder(label, place) or why_not_message(label, place, entry.raw)


class Mailbox:
    """One path that was given: a file, a folder tree or a Maildir.

    If it `is_picked`, a message in a file of its own is taken whatever its marks: a person chose it.
    With `holds_picked`, that goes for each such file in the folder that is not in Trash.
    If it `is_users`, found under a site's root, no link leads out of it.
    """

    def __init__(
        self,
        path: str,
        label: Label | None,
        account: Account,
        others: Iterable[str | Path] = (),
        is_picked: bool = False,
        holds_picked: bool = False,
        is_users: bool = False,
    ) -> None:
        self._path, self._label, self._account = path, label, account
        self._is_picked, self._holds_picked, self._is_users = is_picked, holds_picked, is_users
        self._folders: dict[str, Reason | None] = {}
        self.letters: list[Letter] = []
        """What has been read in its Sent folders, if it was given as ham."""
        top = Path(os.path.realpath(path))
        resolved = [Path(os.path.realpath(other)) for other in others]
        self._inner = tuple(f"{other.relative_to(top)}/" for other in resolved if top in other.parents)
        # A list of every folder as ham may hold the Junk that is also given as spam.
        self._is_other = label == "ham" and top in resolved and role_of([top.name]) == "junk"

    def files(self) -> list[str]:
        return list_files(
            [self._path], self._account.note_unreadable, self._account.hidden.append, not self._is_users
        )

    def why_not_file(self, file: str) -> Reason | None:
        """What is known without opening it."""
        below = self._below(file)
        if self._is_other or f"{below}/".startswith(self._inner):
            return "other_label"
        if self._label is None or not below:
            return None
        folder, _, name = below.rpartition("/")
        if folder not in self._folders:
            reason = why_not_folder(self._label, _place(folder.split("/")))
            self._folders[folder] = (
                None if self._holds_picked and reason not in ("trash", "drafts") else reason
            )
        return self._folders[folder] or ("deleted" if is_trashed(name) else None)

    def role(self, file: str) -> Role | None:
        """That of the file's folder or mbox, counting the name of the one that was given."""
        names = [Path(self._path).name, *self._below(file).split("/")]
        return role_of(names[:-1] if _IN_MAILDIR.search(file) else names)

    def skips(self, file: str) -> bool:
        """Whether it is left out unopened, and then count it: a Maildir's file is one message."""
        reason = self.why_not_file(file) if _IN_MAILDIR.search(file) else None
        if reason == "sent" and self._label == "ham":
            return False
        if reason:
            self._account.count(self._folder(file), reason)
        return bool(reason)

    def may_open(self, file: str) -> bool:
        return not (self._is_users and is_led_astray(self._path, file))

    def messages(self, file: str, skipped: range = range(0)) -> Iterator[RawMessage]:
        if self.skips(file) or not self.may_open(file):
            return
        below, whole_file = self._below(file), self.why_not_file(file)
        trouble: Callable[[str, str], None] = (
            (lambda *_: None) if whole_file else self._account.note_unreadable
        )
        for entry in entries_in(file, trouble, skipped):
            is_alone = entry.source == file
            is_picked = is_alone and (self._holds_picked or (self._is_picked and not below))
            reason = whole_file
            if self._label and not (reason or is_picked):
                reason = why_not_entry(self._label, below.split("/") if below else (), entry)
            self._account.count(self._folder(file) if is_alone else file, reason, entry.compression)
            is_sent = reason == "sent" or (not reason and self.role(file) == "sent")
            if is_sent and self._label == "ham" and (letter := filed_letter(entry.raw)):
                self.letters.append(letter)
            if not reason:
                yield RawMessage(entry.source, entry.raw)

    def _folder(self, file: str) -> str:
        if not self._below(file):
            return file
        return file[: found.start()] if (found := _IN_MAILDIR.search(file)) else file.rpartition("/")[0]

    def _below(self, file: str) -> str:
        return file[len(self._path) :].lstrip("/")


def _place(names: Sequence[str]) -> Place:
    return Place(role_of(names), any(name.startswith(".") for name in names))
