"""A thread for each watched IMAP folder, so that a slow or silent server holds up nothing else."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from synsift.common.errors import SynsiftError
from synsift.common.files import replacing, stamp
from synsift.learning.folder_reader import Pass
from synsift.learning.folders import FILES_A_PASS
from synsift.learning.roots import Root
from synsift.mail.imap.logins import PASSWORDS_FILE, LoginError
from synsift.mail.imap.urls import is_imap, parse_url
from synsift.settings import Home, Settings

LONGEST_PAUSE_SECONDS = 60
# Servers shut out an address that keeps giving a wrong password.
REFUSED_PAUSE_SECONDS = 900
# RFC 2177 allows 29 minutes, but routers forget a silent connection sooner.
LONGEST_IDLE_SECONDS = 300
CLOSE_SECONDS = 1.0

log = logging.getLogger(__name__)


def troubles(home: Home) -> dict[str, str]:
    """By URL, why the retrainer cannot read it. It is left in a file, so that a monitor need not log in."""
    try:
        return msgspec.json.decode(_troubles_file(home).read_bytes(), type=dict[str, str])
    except (OSError, msgspec.DecodeError):
        return {}


def _troubles_file(home: Home) -> Path:
    return home.path / ".imap-troubles.json"


class ImapWatches:
    """`report` is told of each pass, in that root's thread."""

    def __init__(
        self, home: Home, settings: Settings, roots: Iterable[Root], report: Callable[[Pass], None]
    ) -> None:
        self._home, self._settings, self._report = home, settings, report
        self._stopping = False
        self._troubles, self._noting = troubles(home), threading.Lock()
        self._nudges = {root: threading.Event() for root in roots if is_imap(root.path)}
        self._threads = [
            threading.Thread(target=self._keep, args=(root,), daemon=True) for root in self._nudges
        ]
        for thread in self._threads:
            thread.start()

    def nudge(self) -> None:
        for nudge in self._nudges.values():
            nudge.set()

    def close(self) -> None:
        """A thread that still waits for its server ends with the process, and loses nothing."""
        self._stopping = True
        self.nudge()
        deadline = time.monotonic() + CLOSE_SECONDS
        for thread in self._threads:
            thread.join(max(0, deadline - time.monotonic()))

    def _keep(self, root: Root) -> None:
        from synsift.learning.imap_folders import Follower

        pause = 1
        while not self._stopping:
            passwords = stamp(self._home.path / PASSWORDS_FILE)
            try:
                with contextlib.closing(Follower(self._home, self._settings, root)) as follower:
                    while not self._stopping:
                        self._nudges[root].clear()
                        follower.look(found := Pass(), FILES_A_PASS)
                        self._report(found)
                        self._note(root, "")
                        if not found.unfinished:
                            self._wait(root, follower.wait)
                        pause = 1
            except Exception as error:
                if self._note(root, str(error)) or pause == 1:
                    is_bug = not isinstance(error, SynsiftError | OSError)
                    log.error("Cannot read %s: %s", root.path, error, exc_info=is_bug)
                end = time.monotonic() + (REFUSED_PAUSE_SECONDS if isinstance(error, LoginError) else pause)
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
                while time.monotonic() < end and not self._stopping:
                    if passwords != stamp(self._home.path / PASSWORDS_FILE):
                        break
                    time.sleep(0.25)

    def _note(self, root: Root, trouble: str) -> bool:
        """Returns whether that is news."""
        with self._noting:
            is_news = self._troubles.get(root.path, "") != trouble
            self._troubles[root.path] = trouble
            if is_news:
                with contextlib.suppress(OSError), replacing(_troubles_file(self._home)) as file:
                    file.write(msgspec.json.encode({url: why for url, why in self._troubles.items() if why}))
            return is_news

    def _wait(self, root: Root, wait: Callable[[float, Callable[[], bool]], None]) -> None:
        seconds, nudge = min(self._settings.watch.rescan_seconds, LONGEST_IDLE_SECONDS), self._nudges[root]
        started = time.monotonic()
        wait(seconds, lambda: nudge.is_set() or self._stopping)
        if not nudge.is_set() and time.monotonic() - started < seconds:
            # What has left this folder may now be in one that the account's other roots cannot idle on.
            for other, theirs in self._nudges.items():
                if parse_url(other.path).account == parse_url(root.path).account:
                    theirs.set()
