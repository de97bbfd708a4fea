"""The retrainer's life: read the folders, start rebuilds, expire what is old.

Its settings never change: the supervisor starts another retrainer for new ones.

No fault in one chore stops the others: it is logged once, and the chore is tried again.
"""

import contextlib
import logging
import signal
import threading
import time
from collections.abc import Iterator

from synsift.common.errors import SynsiftError
from synsift.learning.folder_reader import Pass
from synsift.learning.folders import FILES_A_PASS, reconcile
from synsift.learning.roots import Root, watched_roots
from synsift.learning.teaching import Report, settle
from synsift.learning.trigger import retrainer_lock
from synsift.mail.imap.urls import is_imap
from synsift.progress import Cancelled
from synsift.retrainer.imap_watches import ImapWatches
from synsift.retrainer.rebuilds import Rebuilds
from synsift.retrainer.watching import Watcher
from synsift.settings import Home, Settings
from synsift.store import history
from synsift.store.history_pruning import PRUNE_SECONDS
from synsift.store.locks import locked
from synsift.store.messages import open_store
from synsift.store.seen_files import SeenFiles

TICK_SECONDS = 0.5
# Lets the events of one move arrive together, and bounds how often a busy mailbox is listed.
GATHER_SECONDS = 0.1
TIDY_SECONDS = 300
NEW_USERS_SECONDS = 10

log = logging.getLogger(__name__)


def run(home: Home, settings: Settings) -> None:
    """Block until SIGTERM or SIGINT. SIGHUP rereads every folder."""
    retrainer = Retrainer(home, settings)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: retrainer.stop())
    signal.signal(signal.SIGHUP, lambda *_: retrainer.rescan())
    retrainer.run()


def settings_in_use(settings: Settings) -> tuple[object, ...]:
    return settings.pipeline, settings.watch, settings.retrain, settings.store, settings.history, settings.log


class Retrainer:
    """`stop` and `rescan` only set flags, so that a signal handler or another thread may call them."""

    def __init__(self, home: Home, settings: Settings) -> None:
        self.home = home
        self.settings = settings
        self._roots = watched_roots(home, settings)
        self._wake = threading.Event()
        self._stopping = False
        self._unread: dict[Root, set[str] | None] = {}
        self._next_rescan = self._next_tidy = self._next_pruning = self._next_search = 0.0
        self._troubles: dict[str, str] = {}

    def stop(self) -> None:
        self._stopping = True

    def rescan(self) -> None:
        self._next_rescan = 0.0

    def run(self) -> None:
        """Of several daemons on one home, one retrains and the others wait to take over."""
        with (
            contextlib.suppress(Cancelled),
            locked(retrainer_lock(self.home), self._stand_by),
            contextlib.closing(Watcher(self._wake)) as watcher,
            contextlib.closing(Rebuilds(self.home, self.settings)) as rebuilds,
            contextlib.closing(ImapWatches(self.home, self.settings, self._roots, self._log)) as servers,
        ):
            while not self._stopping:
                if not self._next_rescan:
                    servers.nudge()
                self._do_chores(watcher, rebuilds)
                if self._unread or self._wake.wait(TICK_SECONDS):
                    time.sleep(GATHER_SECONDS)
                self._wake.clear()

    def _stand_by(self) -> None:
        if self._stopping:
            raise Cancelled
        time.sleep(TICK_SECONDS)

    def _do_chores(self, watcher: Watcher, rebuilds: Rebuilds) -> None:
        if time.monotonic() >= self._next_pruning:  # first, since the others may need the space
            self._next_pruning = time.monotonic() + PRUNE_SECONDS
            if (self.home.path / history.FILE_NAME).exists():
                with (
                    self._chore("History cannot be expired"),
                    history.open_history(self.home.path, create=True) as scans,
                ):
                    scans.prune(self.settings.history, time.time())
        with self._chore("No rebuild can be started"):
            rebuilds.tend()
        with self._chore("The watched folders cannot be read"):
            self._read_folders(watcher)
        if time.monotonic() >= self._next_tidy:
            self._next_tidy = time.monotonic() + TIDY_SECONDS
            with self._chore("The store cannot be tidied"):
                self._tidy_store()

    @contextlib.contextmanager
    def _chore(self, failure: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._troubles.get(failure) != str(error):
                log.error("%s: %s", failure, error, exc_info=not isinstance(error, SynsiftError | OSError))
            self._troubles[failure] = str(error)
        else:
            self._troubles.pop(failure, None)

    def _tidy_store(self) -> None:
        with open_store(self.home.path, create=True) as store:
            # A home that was never taught may serve another home's models folder, corrections included.
            if store.revision().latest:
                settle(store, self.home, self.settings, Report())
            with store.writing():
                store.expire(time.time())
                watched = [(root.path, root.label) for root in self._roots]
                SeenFiles(store, self.home.path).keep_roots(watched, time.time())

    def _read_folders(self, watcher: Watcher) -> None:
        if self.settings.watch.sites and time.monotonic() >= min(self._next_search, self._next_rescan):
            self._next_search = time.monotonic() + NEW_USERS_SECONDS
            self._roots = watched_roots(self.home, self.settings)
        roots = [root for root in self._roots if not is_imap(root.path)]
        hints, unread, self._unread = watcher.changed(roots), self._unread, {}
        for root in unread.keys() & roots:
            earlier, since = unread[root], hints.get(root, set())
            hints[root] = None if earlier is None or since is None else earlier | since
        if time.monotonic() >= self._next_rescan:
            self._next_rescan, hints = time.monotonic() + self.settings.watch.rescan_seconds, {}
            found = reconcile(self.home, self.settings, None, FILES_A_PASS)
        elif hints:
            found = reconcile(self.home, self.settings, hints, FILES_A_PASS, hints=hints)
        else:
            return
        self._unread = {root: hints.get(root) for root in found.unfinished}
        self._log(found)

    def _log(self, found: Pass) -> None:
        for source, reason in found.unreadable:
            if self._troubles.get(source) != reason:
                log.warning("Cannot read %s: %s", source, reason)
                self._troubles[source] = reason
        if found.taught:
            counts = ", ".join(f"{count} {outcome}" for outcome, count in found.counts.items())
            log.info("Learned from the watched folders: %s", counts)
        if found.superseded:
            log.info("%d new in the watched folders keep the label of a later lesson", found.superseded)
