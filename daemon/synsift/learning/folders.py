"""Learning from watched folders, by comparing what lies in them with a list of seen files in the store.

A message teaches when it appears under a label where it was not before, or is dropped into one of the
home's own folders again. Renaming it, rereading it and deleting it teach nothing. Files are only ever read.
"""

import contextlib
import functools
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple, Protocol, TypeVar

from synsift.common.errors import InputError
from synsift.common.wording import DAY
from synsift.learning.folder_policy import Sighting, decide, owner_of
from synsift.learning.growing import Resumption, resumption
from synsift.learning.teachers import Registrar, open_registrar
from synsift.learning.teaching import Report, record, settle
from synsift.mail.batching import BATCH_MESSAGES, batches
from synsift.mail.bookmarks import SMALLEST_BYTES
from synsift.mail.headers import our_verdict
from synsift.mail.identity import identity
from synsift.mail.imap.urls import is_imap, parse_url
from synsift.mail.intake import PICKED_OUT, Account, Mailbox
from synsift.mail.letters import Letter
from synsift.mail.mail_root import UserMailbox, find_mailboxes
from synsift.mail.mailboxes import OnUnreadable, RawMessage, would_list
from synsift.mail.receipt import receipt_time
from synsift.mail.roles import Role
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
FILES_A_PASS = 1000
# A folder of no more files is listed whenever it changes.
FEW_FILES = 200
RECENT_SECONDS = 30 * DAY

_Fresh = TypeVar("_Fresh")

# Our verdict sends no mail to these: a person put it there.
_FILED_BY_HAND = ("archive", "sent")


class Root(NamedTuple):
    """A watched folder, Maildir, mbox or IMAP URL."""

    path: str
    label: Label
    is_own: bool
    """It is the home's own `ham` or `spam`, which only people fill."""
    owner: str = ADMINISTRATOR
    site: str = ""
    """The entry of `watch.sites` under which it was found."""
    is_unsorted: bool = False
    """It is a site's mailbox whose owner has no Junk folder."""


class File(NamedTuple):
    changed: float
    root: Root
    path: str
    stamp: str
    """Its size, modification time and inode."""
    is_renumbered: bool = False
    """A server had it before, under another UID."""


Hints = Mapping[Root, set[str] | None]
"""For each root in which something has happened, the files that it happened to, if they are known."""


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


def watched_roots(home: Home, settings: Settings) -> list[Root]:
    """A relative path starts at the home."""
    own = [Root(str(home.ham), "ham", True), Root(str(home.spam), "spam", True)]
    roots: dict[object, Root] = {root.path: root for root in own}
    named: dict[Label, tuple[str, ...]] = {"ham": settings.watch.ham, "spam": settings.watch.spam}
    for label, paths in named.items():
        for path in filter(None, paths):
            full = full_path(home, path)
            roots.setdefault((full, label) if is_imap(full) else full, Root(full, label, False))
    owners = {key: owner_of(root.path) for key, root in roots.items() if not root.is_own}
    # The folders of one person alone are where the administrator teaches the site.
    if len(set(owners.values()) - {ADMINISTRATOR}) > 1:
        roots |= {key: roots[key]._replace(owner=owner) for key, owner in owners.items()}
    for root in _site_roots(home, settings):
        roots.setdefault(root.path, root)
    return list(roots.values())


def _site_roots(home: Home, settings: Settings) -> Iterator[Root]:
    found = [(site, box) for site in filter(None, settings.watch.sites) for box in mailboxes_of(home, site)]
    sorting = {box.owner for _, box in found if box.junk}
    for site, box in found:
        yield Root(box.path, "ham", False, box.owner, site, box.owner not in sorting)
        yield from (Root(junk, "spam", False, box.owner, site) for junk in box.junk)


def mailboxes_of(home: Home, site: str, on_unreadable: OnUnreadable = lambda *_: None) -> list[UserMailbox]:
    return find_mailboxes(full_path(home, site), on_unreadable)


def full_path(home: Home, path: str) -> str:
    """The one spelling of a path in the settings."""
    if is_imap(path):
        return str(parse_url(path))
    return os.path.normpath(home.path / os.path.expanduser(path))  # noqa: PTH111 (never raises)


def read_every_root(home: Home, settings: Settings) -> Pass:
    """All that is new, now, on disk and on servers."""
    found = reconcile(home, settings, settle_seconds=0)
    for root in watched_roots(home, settings):
        if is_imap(root.path):
            from synsift.learning.imap_folders import catch_up

            catch_up(home, settings, root, found)
    return found


def reconcile(
    home: Home,
    settings: Settings,
    only: Collection[Root] | None = None,
    most_files: int | None = None,
    settle_seconds: float = SETTLE_SECONDS,
    hints: Hints | None = None,
) -> Pass:
    """Learn what is new in the watched folders on disk, or in `only` those, or about `most_files` of it.

    With `hints` the look is a quick one, and a later one without finds whatever it has missed.
    """
    found, every = Pass(), watched_roots(home, settings)
    covered = [str(home.path), *(root.path for root in every)]
    with open_reader(home, settings, found) as reader:
        store, seen = reader.store, reader.seen
        newest_lesson = store.newest_lesson()
        fresh: list[File] = []
        gone: dict[Root, set[str]] = {}
        renamed: dict[Root, set[str]] = {}
        for root in every if only is None else only:
            if is_imap(root.path):
                continue
            if (named := hints and hints.get(root)) and seen.has_more_than(root.path, root.label, FEW_FILES):
                known = seen.stamps(root.path, root.label, named)
                files = _mail_files(root, covered, found.account, named)
                changed = list(_changed_files(root, files, known, found, settle_seconds))
                stamps = {file.stamp for file in changed}
                renamed[root] = {path for path, stamp in known.items() if stamp in stamps}
                # What has left the home's own folders must teach again if it comes back.
                if not (root.is_own and known.keys() - renamed[root]):
                    fresh += changed
                    continue
            known = seen.stamps(root.path, root.label)
            troubles = len(found.unreadable)
            fresh += _changed_files(
                root, _mail_files(root, covered, found.account), known, found, settle_seconds
            )
            if len(found.unreadable) == troubles:
                gone[root] = set(known)
        now, later = this_pass(sorted(fresh), most_files)
        found.unfinished.update(file.root for file in later)
        mailboxes = {root: _mailbox(root, found.account) for root in {file.root for file in now}}
        reader.presumes = hints is not None
        reader.read_all(now, mailboxes, len(fresh) <= PICKED_OUT)
        _drop_gone(store, seen, gone, covered, found)
        for root in renamed.keys() - found.unfinished:
            with store.writing():
                # Unless it was renamed once more, and could not be read.
                stamps = set(
                    seen.stamps(root.path, root.label, [f.path for f in now if f.root == root]).values()
                )
                before = seen.stamps(root.path, root.label, renamed[root])
                seen.drop(root.path, root.label, [path for path in before if before[path] in stamps])
        for root in gone.keys() - found.unfinished:
            if seen.looked_after(root.path, root.label) != newest_lesson:
                seen.note_look(root.path, root.label, newest_lesson)
    return found


def unread_files(home: Home, settings: Settings) -> list[File]:
    """What `reconcile` would read now."""
    found, every = Pass(), watched_roots(home, settings)
    covered, fresh = [str(home.path), *(root.path for root in every)], list[File]()
    with open_store(home.path) as store:
        for root in (root for root in every if not is_imap(root.path)):
            known = SeenFiles(store, home.path).stamps(root.path, root.label)
            fresh += _changed_files(root, _mail_files(root, covered, found.account), known, found, 0)
    return fresh


def this_pass(fresh: list[_Fresh], most: int | None) -> tuple[list[_Fresh], list[_Fresh]]:
    """Of what is new, oldest first, that to read now and the rest.

    The newest few are read, so that a correction never waits behind a backlog, and then the oldest, so that
    lessons follow the order of the mail.
    """
    if most is None or len(fresh) <= most:
        return fresh, []
    # Each pass lists everything again, so their number must not grow with the backlog.
    most = max(most, len(fresh) // 20)
    newest = min(PICKED_OUT, (most + 1) // 2)
    return fresh[: most - newest] + fresh[-newest:], fresh[most - newest : -newest]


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


def _mailbox(root: Root, account: Account) -> Mailbox:
    return Mailbox(root.path, root.label, account, holds_picked=root.is_own, is_users=bool(root.site))


def _mail_files(
    root: Root, covered: Iterable[str], account: Account, among: set[str] | None = None
) -> list[str]:
    """The root's files that may teach, less those in the `covered` folders inside it."""
    mailbox = _mailbox(root, account)
    try:
        if among is None:
            files = mailbox.files()
        else:
            files = [file for file in among if os.path.isfile(file) and would_list(root.path, file)]  # noqa: PTH113 (never raises)
    except (InputError, OSError) as error:
        account.note_unreadable(root.path, getattr(error, "strerror", None) or "it does not exist")
        return []
    inner = tuple(f"{other}/" for other in covered if other.startswith(f"{root.path}/"))
    return [file for file in files if not ((inner and f"{file}/".startswith(inner)) or mailbox.skips(file))]


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ino}"


def _changed_files(
    root: Root, files: list[str], known: dict[str, str], found: Pass, settle_seconds: float
) -> Iterator[File]:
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
            yield File(status.st_ctime, root, path, stamp)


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
        del holders  # its query is still open
        self.seen.sight(root.path, root.label, file.path, name)
        if file.is_renumbered or is_erased(self.store, name, message.raw):
            return False
        if newest is None:
            return not self._is_backlog(file, message)
        self.store.complete(name, message.raw)
        return is_new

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
        has_moved = (name, root) not in self._traced and self.seen.leave(
            name, "spam" if root.label == "ham" else "ham"
        )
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

    def _forget_fragment(self, file: File, raw: bytes) -> None:
        """If a writer paused for long enough, the start of this message was taken for a whole one."""
        earlier = self.seen.last_in(file.root.path, file.root.label, file.path)
        if earlier and (labelling := self.store.labelling(earlier)) and labelling.channel == "folder":
            start = self.store.raw(earlier) or raw
            if len(start) < len(raw) and raw.startswith(start):
                self.store.remove(earlier)
