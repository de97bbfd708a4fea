"""Learning from watched folders, by comparing what lies in them with a list of seen files in the store.

A message teaches when it appears under a label where it was not before, or is dropped into one of the
home's own folders again. Renaming it, rereading it and deleting it teach nothing. Files are only ever read.
"""

import contextlib
import os
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from synsift.common.errors import InputError
from synsift.learning.folder_policy import Sighting, decide, owner_of
from synsift.learning.teachers import Registrar, open_registrar
from synsift.learning.teaching import Report, record, settle
from synsift.mail.batching import BATCH_MESSAGES, batches
from synsift.mail.headers import our_verdict
from synsift.mail.identity import identity
from synsift.mail.intake import PICKED_OUT, Account, Mailbox
from synsift.mail.mailboxes import RawMessage
from synsift.mail.unwrapping import unwrapped
from synsift.settings import Home, Settings
from synsift.store import correspondents, history, senders
from synsift.store.database import StoreError
from synsift.store.erased import is_erased, unerased
from synsift.store.lessons import ADMINISTRATOR, Label
from synsift.store.locks import locked
from synsift.store.messages import Store, open_store
from synsift.store.seen_files import SeenFiles
from synsift.store.unwrap_stored import unwrap_stored

# A file written more recently than this may not be whole yet.
SETTLE_SECONDS = 0.4

# Our verdict sends no mail to these: a person put it there.
_FILED_BY_HAND = ("archive", "sent")


class Root(NamedTuple):
    """A watched folder, Maildir or mbox."""

    path: str
    label: Label
    is_own: bool
    """It is the home's own `ham` or `spam`, which only people fill."""
    owner: str = ADMINISTRATOR


class _File(NamedTuple):
    changed: float
    root: Root
    path: str
    stamp: str
    """Its size, modification time and inode."""

    def is_same_as(self, path: str, stamp: str) -> bool:
        """Whether it is that file, renamed or restored from a backup, rather than written anew."""
        written, _, inode = stamp.rpartition(" ")
        return self.stamp.startswith(f"{written} ") and (
            path == self.path or self.stamp.endswith(f" {inode}")
        )


@dataclass
class Pass(Report):
    """What one look at the folders found."""

    own_verdicts: int = 0
    """Messages passed over because they lie where the filter sent them."""
    superseded: int = 0
    """Messages passed over because they were labelled otherwise since they got there."""
    letters: int = 0
    """Sent messages that were read for their addressees."""
    unfinished: set[Root] = field(default_factory=set)
    """These need another look soon."""


def watched_roots(home: Home, settings: Settings) -> list[Root]:
    """A relative path starts at the home."""
    roots = {
        str(home.ham): Root(str(home.ham), "ham", True),
        str(home.spam): Root(str(home.spam), "spam", True),
    }
    named: dict[Label, tuple[str, ...]] = {"ham": settings.watch.ham, "spam": settings.watch.spam}
    for label, paths in named.items():
        for path in filter(None, paths):
            full = os.path.normpath(home.path / os.path.expanduser(path))  # noqa: PTH111 (never raises)
            roots.setdefault(full, Root(full, label, False))
    owners = {path: owner_of(path) for path, root in roots.items() if not root.is_own}
    # The folders of one person alone are where the administrator teaches the site.
    if len(set(owners.values()) - {ADMINISTRATOR}) > 1:
        roots |= {path: roots[path]._replace(owner=owner) for path, owner in owners.items()}
    return list(roots.values())


def reconcile(
    home: Home,
    settings: Settings,
    only: Collection[Root] | None = None,
    most_files: int | None = None,
    settle_seconds: float = SETTLE_SECONDS,
) -> Pass:
    """Learn what is new in the watched folders, or in `only` those.

    With `most_files`, about that many files are read: the newest few, so that a correction never waits behind
    a backlog, and then the oldest, so that lessons follow the order of the mail.
    """
    found, every = Pass(), watched_roots(home, settings)
    covered = [str(home.path), *(root.path for root in every)]
    with (
        locked(home.path / ".folders.lock"),
        open_store(home.path, create=True) as store,
        contextlib.ExitStack() as stack,
    ):
        unwrap_stored(store)
        seen = SeenFiles(store, home.path)
        newest_lesson = store.newest_lesson()
        fresh: list[_File] = []
        gone: dict[Root, set[str]] = {}
        for root in every if only is None else only:
            known = seen.stamps(root.path, root.label)
            troubles = len(found.unreadable)
            fresh += _changed_files(
                root, _mail_files(root, covered, found.account), known, found, settle_seconds
            )
            if len(found.unreadable) == troubles:
                gone[root] = set(known)
        fresh.sort()
        picked = len(fresh) <= PICKED_OUT
        if most_files is not None and len(fresh) > most_files:
            # Each pass lists everything again, so their number must not grow with the backlog.
            most_files = max(most_files, len(fresh) // 20)
            newest = min(PICKED_OUT, (most_files + 1) // 2)
            found.unfinished.update(file.root for file in fresh[most_files - newest : -newest])
            del fresh[most_files - newest : -newest]
        scans = None
        if fresh:
            with contextlib.suppress(StoreError):
                scans = stack.enter_context(history.open_history(home.path))
        mailboxes = {root: _mailbox(root, found.account) for root in {file.root for file in fresh}}
        reader = _Reader(
            store, stack.enter_context(open_registrar(home, store)), seen, scans, settings, found, mailboxes
        )
        for start in range(0, len(fresh), BATCH_MESSAGES):
            reader.read(fresh[start : start + BATCH_MESSAGES], picked)
        if found.taught:
            settle(store, home, settings, found)
        elif found.letters:
            senders.publish(store, home.models, settings.lists)
        _drop_gone(store, seen, gone, covered, found)
        for root in gone.keys() - found.unfinished:
            if seen.looked_after(root.path, root.label) != newest_lesson:
                seen.note_look(root.path, root.label, newest_lesson)
    return found


def _mailbox(root: Root, account: Account) -> Mailbox:
    return Mailbox(root.path, root.label, account, holds_picked=root.is_own)


def _mail_files(root: Root, covered: Iterable[str], account: Account) -> list[str]:
    """The root's files that may teach, less those in the `covered` folders inside it."""
    mailbox = _mailbox(root, account)
    try:
        files = mailbox.files()
    except (InputError, OSError) as error:
        account.note_unreadable(root.path, getattr(error, "strerror", None) or "it does not exist")
        return []
    inner = tuple(f"{other}/" for other in covered if other.startswith(f"{root.path}/"))
    return [file for file in files if not ((inner and f"{file}/".startswith(inner)) or mailbox.skips(file))]


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"


def _changed_files(
    root: Root, files: list[str], known: dict[str, str], found: Pass, settle_seconds: float
) -> Iterator[_File]:
    """Those not in `known` as they are now. What remains in `known` afterwards is gone."""
    for path in files:
        try:
            status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call)
        except FileNotFoundError:
            found.unfinished.add(root)
            continue
        except OSError as error:
            found.account.note_unreadable(path, error.strerror or str(error))
            continue
        stamp = stamp_of(status)
        if known.pop(path, None) == stamp:
            continue
        # A Maildir's files are whole before they get their names.
        in_maildir = path.rpartition("/")[0].endswith(("/new", "/cur"))
        if not in_maildir and abs(time.time() - status.st_mtime) < settle_seconds:
            found.unfinished.add(root)
        else:
            yield _File(status.st_ctime, root, path, stamp)


def _drop_gone(
    store: Store, seen: SeenFiles, gone: dict[Root, set[str]], covered: list[str], found: Pass
) -> None:
    for root, paths in gone.items():
        if not paths or root in found.unfinished:
            continue
        # A file renamed during the listing can be missed under both names, and would then seem new.
        if not seen.stamps(root.path, root.label).keys() >= set(_mail_files(root, covered, Account())):
            found.unfinished.add(root)
            continue
        with store.writing():
            seen.drop(root.path, root.label, paths)


@dataclass
class _Reader:
    store: Store
    registrar: Registrar
    seen: SeenFiles
    scans: history.History | None
    settings: Settings
    found: Pass
    mailboxes: dict[Root, Mailbox]

    def read(self, files: list[_File], picked: bool) -> None:
        """A file's stamp is written after its messages, so a crash makes it be read again."""
        held: dict[_File, list[bytes]] = {file: [] for file in files}
        owners: list[_File] = []

        def messages() -> Iterator[RawMessage]:
            for file in files:
                found = self.mailboxes[file.root].messages(file.path)
                for message in unwrapped(found, file.root.label == "spam", self.found.note_unwrapped):
                    owners.append(file)
                    yield message

        for batch in batches(messages()):
            with self.store.writing():
                named = [(file, one, identity(one.raw)) for file, one in zip(owners, batch, strict=True)]
                owners.clear()
                new = [(file, one, name) for file, one, name in named if self._is_new(file, one, name)]
                picked = picked and len(new) <= PICKED_OUT
                for file, message, name in new:
                    self._learn(file, message, name, picked)
                for file, _, name in named:
                    held[file].append(name)
        with self.store.writing():
            for root, mailbox in self.mailboxes.items():
                letters = list(unerased(self.store, mailbox.letters, root.owner))
                correspondents.note(self.store.db, letters, time.time(), root.owner)
                self.found.letters += len(mailbox.letters)
                mailbox.letters.clear()
            for file, names in held.items():
                # One that could not be opened may become readable without its stamp changing.
                stamp = file.stamp if names or os.access(file.path, os.R_OK) else ""
                self.seen.stamp(file.root.path, file.root.label, file.path, stamp, names)

    def _is_new(self, file: _File, message: RawMessage, name: bytes) -> bool:
        root = file.root
        holders = self.seen.holders(root.path, root.label, name)
        self.seen.sight(root.path, root.label, file.path, name)
        if is_erased(self.store, name, message.raw):
            return False
        if not holders:
            return True
        self.store.complete(name, message.raw)
        role = self.mailboxes[root].role
        if not root.is_own and role(file.path) == "archive" and "archive" not in map(role, holders):
            return True  # a person has filed it
        # An mbox is rewritten whenever it gains a message, which says nothing of the others.
        is_drop = root.is_own and message.source == file.path
        return is_drop and not any(file.is_same_as(*holder) for holder in holders.items())

    def _learn(self, file: _File, message: RawMessage, name: bytes, picked: bool) -> None:
        root = file.root
        lessons = [one for one in self.store.lessons_on(name) if one.teacher in (root.owner, ADMINISTRATOR)]
        sighting = Sighting(
            label=root.label,
            is_own=root.is_own,
            is_filed_by_hand=self.mailboxes[root].role(file.path) in _FILED_BY_HAND,
            after_lesson=self.seen.looked_after(root.path, root.label),
            arrived=file.changed,
            has_moved=self.seen.leave(name, "spam" if root.label == "ham" else "ham"),
            # A mail server that asks through the spamd protocol writes headers of its own, or none.
            verdict=None if root.is_own else our_verdict(message.raw) or self._recorded_verdict(name),
        )
        decision = decide(sighting, lessons, time.time(), self.settings.watch.own_verdicts)
        if decision == "own_verdict":
            self.found.own_verdicts += 1
        elif decision == "superseded":
            self.found.superseded += lessons[-1].label != root.label
        else:
            self._forget_fragment(file, message.raw)
            picked = picked and decision == "correction"
            self.found.taught.append(
                record(
                    self.store,
                    message,
                    root.label,
                    "folder",
                    picked,
                    file.changed,
                    root.owner,
                    self.registrar,
                )
            )

    def _recorded_verdict(self, name: bytes) -> str | None:
        try:
            return self.scans.verdict_on(name) if self.scans else None
        except sqlite3.DatabaseError:  # teaching outlives a damaged history
            return None

    def _forget_fragment(self, file: _File, raw: bytes) -> None:
        """If a writer paused for long enough, the start of this message was taken for a whole one."""
        earlier = self.seen.last_in(file.root.path, file.root.label, file.path)
        if earlier and (labelling := self.store.labelling(earlier)) and labelling.channel == "folder":
            start = self.store.raw(earlier) or raw
            if len(start) < len(raw) and raw.startswith(start):
                self.store.remove(earlier)
