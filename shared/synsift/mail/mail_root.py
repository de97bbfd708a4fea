"""Finding each user's mailbox under a mail root or a pattern, as servers and hosting panels lay them out.

Only folders that give a site its structure are searched, so that no mail is found among a user's other files.
"""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from synsift.mail.addresses import mailbox_of
from synsift.mail.mailboxes import OnUnreadable, is_led_astray, is_mail_file_name
from synsift.mail.roles import role_of, standard_role

_MAILBOX = re.compile(r"\.?maildir|mail|[ms]dbox|mbox", re.IGNORECASE)
_DOMAIN = re.compile(r"[\w-]+(?:\.[\w-]+)*\.(?:[^\W\d_A-Z]{2,}|xn--[\w-]+)")
# Large sites spread their users over folders named by a letter or two, or a hash.
_SPREAD = re.compile(r"\w\w?")
_STRUCTURE = re.compile(r"v?mail\d*|vhosts|domains|mailboxes|mailnames|virtual|users?|homes?|spool")
_CREATED = re.compile(r"-\d{4}(?:\.\d\d){5}\Z")  # iRedMail's suffix
_DEEPEST = 7
_is_folder = os.path.isdir  # which never raises, as a Path's does where access is denied


class UserMailbox(NamedTuple):
    owner: str
    path: str
    """A Maildir, a folder of mboxes, or one mbox."""
    junk: tuple[str, ...]
    """Its Junk folders."""


def find_mailboxes(pattern: str, on_unreadable: OnUnreadable) -> list[UserMailbox]:
    """`pattern` is a full path, perhaps with wildcards. An alias that links to a mailbox is not a user."""
    tops = [pattern] if os.path.lexists(pattern) else sorted(glob.glob(pattern))  # noqa: PTH207 (it is absolute)
    search = _Search(on_unreadable)
    # What a user keeps in /home/*/Maildir is theirs, even if it is laid out as other people's mailboxes.
    depth = 0 if tops != [pattern] and pattern.lower().endswith(("/maildir", "/.maildir")) else _DEEPEST
    paths = [path for top in tops for path in search.under(Path(top), top == pattern, depth)]
    found: dict[str, UserMailbox] = {}
    for path in sorted(paths, key=lambda path: sum(map(os.path.islink, (path, *path.parents)))):
        if is_led_astray(str(path), str(path)):
            on_unreadable(str(path), "a user's link leads there, and it is not that user's")
            continue
        owner = _owner(path)
        # The inbox of a user called spam or quarantine is no wanted mail.
        if owner and role_of([owner.partition("@")[0].replace(".", " ")]) != "junk":
            junk = tuple(map(str, search.junk_in(path, _DEEPEST)))
            found.setdefault(os.path.realpath(path), UserMailbox(owner, str(path), junk))
    return sorted(found.values())


class _Search:
    def __init__(self, on_unreadable: OnUnreadable) -> None:
        self._on_unreadable = on_unreadable

    def under(self, path: Path, is_structure: bool, depth: int) -> Iterator[Path]:
        """Below a folder that `is_structure` any name may be a user's. Any other may be one user's home."""
        if os.path.isfile(path):  # noqa: PTH113 (never raises)
            yield from [path] * self._is_mbox(path)
            return
        files, folders = self._children(path)
        is_mailbox = self._is_mailbox(path, files, folders, is_structure)
        # cPanel keeps an account's domains inside that account's own Maildir.
        if is_mailbox and not (path.name == "mail" and any(map(self._holds_users, folders))):
            yield path
            return
        own = [one for one in folders if _MAILBOX.fullmatch(one.name)]
        is_structure = is_structure or (not own and bool(_DOMAIN.fullmatch(path.name)))
        if is_structure and not is_mailbox:
            yield from (one for one in files if is_mail_file_name(one.name) and self._is_mbox(one))
        for one in folders if depth else ():
            if one in own or _DOMAIN.fullmatch(one.name):
                yield from self.under(one, is_structure and bool(_STRUCTURE.fullmatch(one.name)), depth - 1)
            elif is_structure and not (is_mailbox or one.name.startswith(".")):
                leads_on = _SPREAD.fullmatch(one.name) or _STRUCTURE.fullmatch(one.name)
                yield from self.under(one, bool(leads_on) and not self._is_home(one), depth - 1)

    def junk_in(self, folder: Path, depth: int) -> Iterator[Path]:
        if not depth or not _is_folder(folder):
            return
        files, folders = _Search(lambda *_: None)._children(folder)  # Reading it will name the trouble.
        for one in (*(file for file in files if is_mail_file_name(file.name)), *folders):
            if os.path.islink(one):  # noqa: PTH114 (never raises)
                continue
            role = role_of([one.name])
            is_hidden = one.name.startswith(".") and not _is_folder(one / "cur")
            if role == "junk" and not is_hidden:
                yield one
            elif role != "trash" and not one.name.startswith(".") and one.name not in ("cur", "new", "tmp"):
                yield from self.junk_in(one, depth - 1)

    def _is_mailbox(self, path: Path, files: list[Path], folders: list[Path], is_structure: bool) -> bool:
        names, is_so_named = {one.name for one in folders}, bool(_MAILBOX.fullmatch(path.name))
        if (
            names & {"cur", "INBOX", "Inbox"}
            or {"new", "tmp"} <= names
            or _is_folder(path / "mailboxes/INBOX")
        ):
            return True
        # A spool's files are named after users, one of whom may be called spam.
        roles = {standard_role(one.name) for one in files} - {None, *("junk", "archive") * is_structure}
        return is_so_named and bool(roles or names & {".imap", "new"})

    def _is_home(self, path: Path) -> bool:
        return any(_MAILBOX.fullmatch(one.name) for one in self._children(path)[1])

    def _holds_users(self, folder: Path) -> bool:
        return bool(_DOMAIN.fullmatch(folder.name)) and not _is_folder(folder / "cur")

    def _is_mbox(self, path: Path) -> bool:
        try:
            with path.open("rb") as file:
                return file.read(5) == b"From "
        except OSError as error:
            self._on_unreadable(str(path), error.strerror or str(error))
            return False

    def _children(self, folder: Path) -> tuple[list[Path], list[Path]]:
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
            return [Path(e) for e in entries if e.is_file()], [Path(e) for e in entries if e.is_dir()]
        except OSError as error:
            self._on_unreadable(str(folder), error.strerror or str(error))
            return [], []


def _owner(mailbox: Path) -> str:
    """From the last name that is not a mailbox's, and the domain above it."""
    names = list(mailbox.parts[1:])
    while len(names) > 1 and _MAILBOX.fullmatch(names[-1]) and not _is_domain_above(names):
        names.pop()
    name = _CREATED.sub("", names.pop()) if names else ""
    while names and _SPREAD.fullmatch(names[-1]):
        names.pop()
    has_domain = "@" not in name and names and _DOMAIN.fullmatch(names[-1])
    return mailbox_of(f"{name}@{names[-1]}" if has_domain else name)


def _is_domain_above(names: list[str]) -> bool:
    """Whether the last is the user of mail@example.org, as opposed to the folder of first.last."""
    return (
        names[-1] == "mail"
        and bool(_DOMAIN.fullmatch(names[-2]))
        and not (len(names) > 2 and (_DOMAIN.fullmatch(names[-3]) or names[-3] == "home"))
    )
