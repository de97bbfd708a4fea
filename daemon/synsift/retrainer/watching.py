"""Hints that a watched folder has changed. They only ever say where to look, never what happened.

A root that cannot be watched (it is missing, or the system's limit on watches is reached) is polled.
"""

import contextlib
import logging
import os
import queue
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from synsift.learning.roots import Root
from synsift.mail.mailboxes import is_mail_file_name

POLL_SECONDS = 1.0
# Beyond this, listing the folder is no slower.
MOST_FILES_NAMED = 2000

# Not opening or closing, which our own reading would set off.
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent, events.FileDeletedEvent,
    events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent, events.EventsLostEvent,
]  # fmt: skip

log = logging.getLogger(__name__)


class _Flag(events.FileSystemEventHandler):
    """Only sets flags: an exception here would end the observer's thread."""

    def __init__(self, wake: threading.Event) -> None:
        self.wake = wake
        self.changed = True
        """Anything may have."""
        self.files: queue.SimpleQueue[str] = queue.SimpleQueue()
        self.folder = ""
        self.watch: ObservedWatch | None = None
        self.inode: int | None = None
        self.next_poll = 0.0
        self.warned = False

    def dispatch(self, event: events.FileSystemEvent) -> None:
        paths = (os.fsdecode(path) for path in (event.src_path, event.dest_path) if path)
        files = [path for path in paths if is_mail_file_name(path.rpartition("/")[2])]
        if (
            event.is_directory
            or isinstance(event, events.EventsLostEvent)
            or self.files.qsize() > MOST_FILES_NAMED
        ):
            self.changed = True
        elif not files:
            return
        else:
            for file in files:
                self.files.put(file)
        self.wake.set()


class Watcher:
    def __init__(self, wake: threading.Event) -> None:
        self._wake = wake
        self._flags: dict[Root, _Flag] = {}
        self._observer = Observer()
        self._observer.start()

    def changed(self, roots: Iterable[Root]) -> dict[Root, set[str] | None]:
        """Watch just these roots, and return `Hints` of what has happened since the last call."""
        flags = {root: self._flags.get(root) or _Flag(self._wake) for root in roots}
        for root in self._flags.keys() - flags.keys():
            self._disarm(self._flags[root])
        self._flags = flags
        alive = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        changed: dict[Root, set[str] | None] = {}
        for root, flag in flags.items():
            # A root that was deleted or replaced sends no more events, and nothing says so.
            if (flag.watch not in alive or flag.inode != _inode(root)) and time.monotonic() >= flag.next_poll:
                self._arm(root, flag)
            files = [flag.files.get() for _ in range(flag.files.qsize())]
            if flag.changed or not all(file.startswith(f"{flag.folder}/") for file in files):
                flag.changed, changed[root] = False, None
            elif files:
                changed[root] = {root.path + file.removeprefix(flag.folder) for file in files}
        return changed

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()

    def _arm(self, root: Root, flag: _Flag) -> None:
        self._disarm(flag)
        flag.changed, flag.inode, flag.folder = True, _inode(root), os.path.realpath(root.path)
        try:
            flag.watch = self._observer.schedule(flag, flag.folder, recursive=True, event_filter=_CHANGES)
        except OSError as error:
            flag.next_poll = time.monotonic() + POLL_SECONDS
            if flag.inode is not None and not flag.warned:
                log.warning("%s is polled, because it cannot be watched: %s", root.path, error)
                flag.warned = True

    def _disarm(self, flag: _Flag) -> None:
        if flag.watch:
            # Two roots that lead to one folder share a watch.
            with contextlib.suppress(KeyError):
                self._observer.unschedule(flag.watch)
            flag.watch = None


def _inode(root: Root) -> int | None:
    try:
        return Path(root.path).stat().st_ino
    except OSError:
        return None
