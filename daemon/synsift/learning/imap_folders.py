"""Learning from a watched IMAP folder, by comparing its UIDs with the seen files in the store.

Each message is a file there, named by its URL. That holds the UIDVALIDITY, so after a renumbering all are
read again, and teach nothing twice. No lock is held while the server is waited for.
"""

import contextlib
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import groupby

from synsift.common.errors import InputError
from synsift.common.wording import counted
from synsift.learning.folder_reader import File, Pass, open_reader
from synsift.learning.folders import this_pass
from synsift.learning.roots import Root
from synsift.mail.batching import BATCH_MESSAGES
from synsift.mail.imap.connection import Listed, Refused, Renumbered, State
from synsift.mail.imap.folders import Chosen
from synsift.mail.imap.logins import Logins
from synsift.mail.imap.mailbox import ImapMailbox, runs
from synsift.mail.imap.urls import folder_of, message_url
from synsift.mail.intake import PICKED_OUT, Account
from synsift.mail.mailboxes import RawMessage
from synsift.mail.roles import Role
from synsift.settings import Home, Settings
from synsift.store.messages import open_store
from synsift.store.seen_files import SeenFiles


class Follower:
    """One root, for as long as its server answers. It is also the `Source` of what it has just fetched."""

    def __init__(self, home: Home, settings: Settings, root: Root) -> None:
        self._home, self._settings, self._root = home, settings, root
        others = settings.watch.spam if root.label == "ham" else settings.watch.ham
        self._mailbox = ImapMailbox(root.path, root.label, Account(), Logins(home.path), others)
        self.letters = self._mailbox.letters
        self._folders: dict[str, Chosen] = {}
        self._first: dict[str, State] = {}
        self._states: dict[str, State] = {}
        self._finished: dict[str, State] | None = None
        self._unreadable: set[str] = set()
        self._before_renumbering: set[tuple[str, str]] = set()
        self._fetched: dict[str, bytes | None] = {}
        self._starts: dict[str, str] = {}

    def close(self) -> None:
        self._mailbox.connection.close()

    def messages(self, file: str) -> Iterator[RawMessage]:
        if raw := self._fetched[file]:
            yield RawMessage(file, raw)

    def role(self, file: str) -> Role | None:
        return chosen.folder.role if (chosen := self._folders.get(folder_of(file))) else None

    def look(self, found: Pass, most_files: int | None = None) -> None:
        """Learn what is new, or about `most_files` of it."""
        self._mailbox.account, root = found.account, self._root
        with open_store(self._home.path, create=True) as store:
            newest_lesson = store.newest_lesson()
        self._list_folders()
        gone: list[str] = []
        if self._states != self._finished:
            try:
                gone = self._learn_changes(found, most_files)
            except Renumbered:
                found.unfinished.add(root)
        if root not in found.unfinished:
            with open_store(self._home.path, create=True) as store:
                seen = SeenFiles(store, self._home.path)
                if gone or seen.looked_after(root.path, root.label) != newest_lesson:
                    with store.writing():
                        seen.drop(root.path, root.label, gone)
                        seen.note_look(root.path, root.label, newest_lesson)
            self._finished = self._states

    def note_start(self) -> None:
        """Note where each folder ends now, until the first look, which must tell what was moved meanwhile."""
        self._list_folders()
        root = self._root
        with open_store(self._home.path, create=True) as store, store.writing():
            for source, state in self._states.items():
                start = f"{state.validity} {state.next_uid} {time.time()}"
                SeenFiles(store, self._home.path).stamp(root.path, root.label, source, start, [])

    def wait(self, seconds: float, is_over: Callable[[], bool]) -> None:
        """For a change in the folder that mail is moved into and out of. A connection can watch only one."""
        main = "junk" if self._root.label == "spam" else "inbox"

        def distance(source: str) -> tuple[bool, bool, int]:
            chosen = self._folders[source]
            return bool(chosen.below), chosen.folder.role != main, len(chosen.below)

        source = min(self._states, key=distance)
        self._mailbox.connection.wait(self._folders[source].folder, self._states[source], seconds, is_over)

    def _list_folders(self) -> None:
        mailbox = self._mailbox
        # New mail shows in a view before it is anyone's choice, so one counts only if it is named.
        self._folders = {
            mailbox.source_of(chosen.folder): chosen
            for chosen in mailbox.chosen()
            if mailbox.reads(chosen) and not (chosen.folder.is_view and chosen.below)
        }
        self._states = {}
        for source, chosen in self._folders.items():
            try:
                self._states[source] = mailbox.connection.state(chosen.folder)
            except Refused as error:
                mailbox.note(source, error)
        if not self._states:
            raise InputError(f"It has no folder of {self._root.label} that can be opened.")
        self._first = self._first or self._states

    def _learn_changes(self, found: Pass, most_files: int | None) -> list[str]:
        """Returns the seen files that are gone."""
        with open_store(self._home.path) as store:
            stamps = SeenFiles(store, self._home.path).stamps(self._root.path, self._root.label)
        known: dict[str, set[str]] = defaultdict(set)
        self._before_renumbering.clear()
        self._starts = {source: stamps[source] for source in self._folders if source in stamps}
        for path in filter(stamps.get, stamps):
            known[source := folder_of(path)].add(path)
            if (state := self._states.get(source)) and f";UIDVALIDITY={state.validity}/" not in path:
                self._before_renumbering.add((source, stamps[path]))
        gone = [path for source in known.keys() - self._folders.keys() for path in known[source]]
        fresh: list[tuple[bool, str, int]] = []
        for source, state in self._states.items():
            if state != (self._finished or {}).get(source):
                uids = self._mailbox.connection.uids(self._folders[source].folder, state, "UNDELETED")
                present = {message_url(source, state.validity, uid): uid for uid in uids}
                gone += known[source] - present.keys()
                for path in present.keys() - known[source] - self._unreadable:
                    fresh.append((self._has_just_come(source, present[path]), source, present[path]))
        now, later = this_pass(sorted(fresh), most_files)
        if later:
            found.unfinished.add(self._root)
        for source, group in groupby(now, lambda one: one[1]):
            uids = [uid for _, _, uid in group]
            for start in range(0, len(uids), BATCH_MESSAGES):
                self._learn(source, uids[start : start + BATCH_MESSAGES], found, len(fresh) <= PICKED_OUT)
        self._unreadable.update(source for source, _ in found.unreadable)
        return gone

    def _learn(self, source: str, uids: list[int], found: Pass, picked: bool) -> None:
        chosen, state, mailbox = self._folders[source], self._states[source], self._mailbox
        for run in runs(list(mailbox.connection.details(chosen.folder, state, uids))):
            files = []
            for listed, path, raw in mailbox.fetch(chosen, state, run):
                self._fetched[path] = raw
                arrived = self._arrival(source, listed)
                stamp = f"{listed.size} {zlib.crc32(raw or b'')}"
                files.append(
                    File(arrived, self._root, path, stamp, (source, stamp) in self._before_renumbering)
                )
            with open_reader(self._home, self._settings, found) as reader:
                reader.read_all(files, {self._root: self}, picked)
            self._fetched.clear()

    def _arrival(self, source: str, listed: Listed) -> float:
        """A server keeps a message's time when it is moved, which may have been much later."""
        if self._has_just_come(source, listed.uid):
            return time.time()
        validity, next_uid, started = map(float, self._starts.get(source, "0 0 0").split())
        is_later = validity == self._states[source].validity and 0 < next_uid <= listed.uid
        return max(listed.received, started) if is_later else listed.received

    def _has_just_come(self, source: str, uid: int) -> bool:
        first = self._first.get(source)
        return not first or (first.validity == self._states[source].validity and 0 < first.next_uid <= uid)


def describe(home: Home, root: Root) -> str:
    """What it holds. Raises if it cannot be read."""
    mailbox = ImapMailbox(root.path, root.label, Account(), Logins(home.path))
    with contextlib.closing(mailbox.connection) as connection:
        states = [connection.state(chosen.folder) for chosen in mailbox.chosen() if not chosen.why_not]
    return (
        f"{counted(sum(state.messages for state in states), 'message')} in {counted(len(states), 'folder')}"
    )


def catch_up(home: Home, settings: Settings, root: Root, found: Pass) -> None:
    """One look, without a daemon. What fails is noted."""
    try:
        with contextlib.closing(Follower(home, settings, root)) as follower:
            follower.look(found)
    except InputError as error:
        found.account.note_unreadable(root.path, str(error).rstrip("."))
