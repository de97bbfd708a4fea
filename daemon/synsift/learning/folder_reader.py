"""Reading the files that are new in watched folders, on disk or on a server, and teaching what they say."""

import contextlib
import functools
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple, Protocol

from synsift.common.wording import DAY
from synsift.learning.folder_policy import Sighting, decide
from synsift.learning.growing import Resumption, resumption
from synsift.learning.roots import Root
from synsift.learning.teachers import Registrar, open_registrar
from synsift.learning.teaching import Report, record, settle
from synsift.mail.batching import BATCH_MESSAGES, batches
from synsift.mail.bookmarks import SMALLEST_BYTES
from synsift.mail.headers import our_verdict
from synsift.mail.identity import identity
from synsift.mail.imap.urls import is_imap
from synsift.mail.intake import PICKED_OUT, Mailbox
from synsift.mail.letters import Letter
from synsift.mail.mailboxes import RawMessage
from synsift.mail.receipt import receipt_time
from synsift.mail.roles import Role
from synsift.mail.unwrapping import unwrapped
from synsift.mail.verdict import Label
from synsift.settings import Home, Settings
from synsift.store import correspondents, history, senders
from synsift.store.database import StoreError
from synsift.store.erased import is_erased, unerased
from synsift.store.lessons import ADMINISTRATOR, labelling_of
from synsift.store.locks import locked
from synsift.store.messages import Store, open_store
from synsift.store.seen_files import SeenFiles
from synsift.store.unwrap_stored import unwrap_stored

RECENT_SECONDS = 30 * DAY
_MOST_COPIES_KEPT = 20
# Our verdict sends no mail to these: a person put it there.
_FILED_BY_HAND = ("archive", "sent")


class File(NamedTuple):
    changed: float
    root: Root
    path: str
    stamp: str
    """Its size, modification time and inode."""
    is_renumbered: bool = False
    """A server had it before, under another UID."""


class Source(Protocol):
    """Where a root's files are read from."""

    letters: list[Letter]

    def messages(self, file: str) -> Iterator[RawMessage]: ...
    def role(self, file: str) -> Role | None: ...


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


@contextlib.contextmanager
def open_reader(home: Home, settings: Settings, found: Pass) -> Iterator["Reader"]:
    """One is open in a home at a time."""
    with (
        locked(home.path / ".folders.lock"),
        open_store(home.path, create=True) as store,
        open_registrar(home, store) as registrar,
        past_verdicts(home) as verdict_on,
    ):
        unwrap_stored(store)
        yield Reader(home, store, registrar, SeenFiles(store, home.path), verdict_on, settings, found)


@contextlib.contextmanager
def past_verdicts(home: Home) -> Iterator[Callable[[bytes, bytes], str | None]]:
    """What the filter said of a message, given its identity and its bytes."""
    with contextlib.ExitStack() as stack:

        @functools.cache
        def scans() -> history.History | None:
            with contextlib.suppress(StoreError):
                return stack.enter_context(history.open_history(home.path))
            return None

        def verdict_on(name: bytes, raw: bytes) -> str | None:
            # A mail server that asks through the spamd protocol writes headers of its own, or none.
            with contextlib.suppress(sqlite3.DatabaseError):  # teaching outlives a damaged history
                return our_verdict(raw) or (opened.verdict_on(name) if (opened := scans()) else None)
            return None

        yield verdict_on


@dataclass
class Reader:
    home: Home
    store: Store
    registrar: Registrar
    seen: SeenFiles
    verdict_on: Callable[[bytes, bytes], str | None]
    settings: Settings
    found: Pass
    mailboxes: Mapping[Root, Source] = field(default_factory=dict)
    presumes: bool = False
    """An mbox that has grown is judged by its ends."""
    _learned_in: dict[bytes, Root] = field(default_factory=dict)
    _traced: set[tuple[bytes, Root]] = field(default_factory=set)
    _imported: dict[str, float] = field(default_factory=dict)

    def read_all(self, files: list[File], mailboxes: Mapping[Root, Source], picked: bool) -> None:
        """`picked` says that they are few enough to have been picked out."""
        self.mailboxes, taught, letters = mailboxes, len(self.found.taught), self.found.letters
        for start in range(0, len(files), BATCH_MESSAGES):
            self._read(files[start : start + BATCH_MESSAGES], picked)
        if len(self.found.taught) > taught:
            settle(self.store, self.home, self.settings, self.found)
        elif self.found.letters > letters:
            senders.publish(self.store, self.home.models, self.settings.lists)

    def _read(self, files: list[File], picked: bool) -> None:
        """A file's stamp is written after its messages, so a crash makes it be read again."""
        held: dict[File, list[bytes]] = {file: [] for file in files}
        owners: list[File] = []
        resumed: dict[File, Resumption] = {}

        def messages() -> Iterator[RawMessage]:
            for file in files:
                mailbox, troubles = self.mailboxes[file.root], len(self.found.unreadable)
                is_large = int(file.stamp.partition(" ")[0]) >= SMALLEST_BYTES
                if is_large and isinstance(mailbox, Mailbox) and mailbox.may_open(file.path):
                    stamp, mark = self.seen.bookmark(file.root.path, file.root.label, file.path)
                    if self.presumes and stamp == file.stamp:
                        del held[file]
                        continue
                    resumed[file] = resumption(file.path, mark, self.presumes)
                    found = mailbox.messages(file.path, resumed[file].skipped)
                else:
                    found = mailbox.messages(file.path)
                for message in unwrapped(found, file.root.label == "spam", self.found.note_unwrapped):
                    owners.append(file)
                    yield message
                if file in resumed and len(self.found.unreadable) > troubles:
                    resumed[file] = resumed[file]._replace(mark=None)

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
                stamp = file.stamp if names or is_imap(file.path) or os.access(file.path, os.R_OK) else ""
                key, how = (file.root.path, file.root.label, file.path), resumed.get(file, Resumption())
                # With no stamp, the next full look checks what was presumed.
                self.seen.stamp(*key, stamp if how.is_checked else "", names, not how.skipped)
                if file in resumed:
                    self.seen.put_bookmark(*key, stamp, how.mark if stamp else None)

    def _is_new(self, file: File, message: RawMessage, name: bytes) -> bool:
        root = file.root
        role, holders = self.mailboxes[root].role, self.seen.holders(root.path, root.label, name)
        newest = next(holders, None)
        if newest is None:
            is_new = True
        elif root.is_own:
            # An mbox is rewritten whenever it gains a message, which says nothing of the others.
            is_new = message.source == file.path and not self.seen.held_in_same_file(
                root.path, root.label, file.path, file.stamp, name
            )
        else:  # whether a person has filed it
            is_new = role(file.path) == "archive" and "archive" not in map(role, chain([newest], holders))
            is_new = is_new or self._is_rescued_beside(file, name)
        del holders  # its query is still open
        self.seen.sight(root.path, root.label, file.path, name)
        if file.is_renumbered or is_erased(self.store, name, message.raw):
            return False
        if newest is None:
            return not self._is_backlog(file, message)
        self.store.complete(name, message.raw)
        return is_new

    def _is_rescued_beside(self, file: File, name: bytes) -> bool:
        """Whether junked mail has come back to a mailbox that kept other copies. A rename leaves one less."""
        root = file.root
        theirs = labelling_of([one for one in self.store.lessons_on(name) if one.teacher == root.owner])
        if root.label != "ham" or theirs is None or (theirs.label, theirs.channel) != ("spam", "folder"):
            return False
        kept = list(islice(self.seen.holders(root.path, root.label, name), _MOST_COPIES_KEPT + 1))
        return len(kept) <= _MOST_COPIES_KEPT and file.path not in kept and all(map(os.path.exists, kept))

    def _is_backlog(self, file: File, message: RawMessage) -> bool:
        """Whether it lay in a site's mailbox before the watch. `train --site` takes a fair sample of that."""
        root = file.root
        if not root.site or self.seen.looked_after(root.path, root.label) >= 0:
            return False
        if root.owner not in self._imported:
            self._imported[root.owner] = self.store.last_trained(root.owner)
        arrived = (message.source != file.path and receipt_time(message.raw)) or file.changed
        return arrived < max(self._imported[root.owner], time.time() - RECENT_SECONDS)

    def _learn(self, file: File, message: RawMessage, name: bytes, picked: bool) -> None:
        root = file.root
        if root.is_own and self._learned_in.get(name) == root:
            return  # one more copy says no more
        # Asked again, it would look for each copy under the other label, and find them all there.
        has_moved = (name, root) not in self._traced and self._has_left_other_label(file, name)
        self._traced.add((name, root))
        lessons = [one for one in self.store.lessons_on(name) if one.teacher in (root.owner, ADMINISTRATOR)]
        sighting = Sighting(
            label=root.label,
            is_own=root.is_own,
            is_filed_by_hand=self.mailboxes[root].role(file.path) in _FILED_BY_HAND,
            after_lesson=self.seen.looked_after(root.path, root.label),
            arrived=file.changed,
            has_moved=has_moved,
            verdict=None if root.is_own else self.verdict_on(name, message.raw),
            is_unsorted=root.is_unsorted,
        )
        decision = decide(sighting, lessons, time.time(), self.settings.watch.own_verdicts)
        if decision == "own_verdict":
            self.found.own_verdicts += 1
        elif decision == "superseded":
            self.found.superseded += lessons[-1].label != root.label
        else:
            self._learned_in[name] = root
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

    def _has_left_other_label(self, file: File, name: bytes) -> bool:
        root = file.root
        other: Label = "spam" if root.label == "ham" else "ham"
        if self.seen.leave(name, other):
            return True
        # The other folder may have been looked at first, and a server does not tell when a message was moved.
        is_since_last_look = is_imap(file.path) and self.seen.looked_after(root.path, root.label) >= 0
        return is_since_last_look and not self.seen.lies_under(name, other)

    def _forget_fragment(self, file: File, raw: bytes) -> None:
        """If a writer paused for long enough, the start of this message was taken for a whole one."""
        earlier = self.seen.last_in(file.root.path, file.root.label, file.path)
        if earlier and (labelling := self.store.labelling(earlier)) and labelling.channel == "folder":
            start = self.store.raw(earlier) or raw
            if len(start) < len(raw) and raw.startswith(start):
                self.store.remove(earlier)
