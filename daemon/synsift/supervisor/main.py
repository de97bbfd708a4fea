"""The daemon's first process. It touches no mail: it opens the sockets and keeps the other processes alive.

SIGHUP, or a change to `synsift.toml`, starts a new generation and retires the old one, on the same sockets,
so no connection is dropped. Wrong settings leave the old generation at work. SIGTERM and SIGINT drain.
"""

import contextlib
import logging
import os
import resource
import select
import signal
import time
from collections.abc import Callable, Mapping
from typing import Any

from synsift import retrainer
from synsift.common.errors import SynsiftError
from synsift.common.version import __version__
from synsift.server.counters import ROWS, Counters
from synsift.server.state import DaemonState, LoggedError, publishing_state, trim_own_log
from synsift.settings import Home, load_settings
from synsift.settings.following import SettingsChanges
from synsift.store.versions import Versions
from synsift.supervisor.children import Child, unblock
from synsift.supervisor.generation import Generation
from synsift.supervisor.listeners import close_listeners
from synsift.supervisor.systemd import Notifier

_POLL_SECONDS = 0.5
_KILL_AFTER_SECONDS = 10  # beyond the time to drain
_RECENT_ERRORS = 20
_FILES_A_CONNECTION = 4  # the client, the next hop, the spool, and one to spare

log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, home: Home, overrides: Mapping[str, Any]) -> None:
        self._home = home
        self._overrides = overrides
        self._started = time.time()
        self._systemd = Notifier()
        self._counters = Counters()
        self._signals, self._signals_in = _pipe()
        self._problems, self._problems_in = _pipe()
        self._lifeline, self._lifeline_in = os.pipe()
        self._errors: list[LoggedError] = []
        self._retrainer = self._new_retrainer()
        self._running: dict[int, Child] = {}
        self._published: DaemonState | None = None
        self._changes = SettingsChanges(home)
        self._is_stopping = False
        self._generation = Generation(
            home, load_settings(home, overrides), self._counters, self._problems_in, {}
        )

    def run(self) -> None:
        """Serve until told to stop."""
        signal.set_wakeup_fd(self._signals_in, warn_on_full_buffer=False)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGCHLD):
            signal.signal(number, lambda *_: None)
        with contextlib.ExitStack() as stack:
            stack.callback(self._stop)
            self._begin()
            if not Versions(self._home.models).active_link.exists():
                log.info("There is no model yet, so mail passes unscanned. Teach with `synsift train`.")
            try:
                publish = stack.enter_context(publishing_state(self._home))
            except OSError as error:
                raise SynsiftError(
                    f"Cannot write to {self._home.path}: {error.strerror}. Run the daemon as its owner."
                ) from error
            self._publish(publish)
            self._systemd.say("READY=1")
            while not {signal.SIGTERM, signal.SIGINT} & (signals := self._wait()):
                self._reap()
                if signal.SIGHUP in signals or self._changes.is_due(time.monotonic()):
                    self._reload(forced=signal.SIGHUP in signals)
                self._start_due()
                self._publish(publish)
                trim_own_log(self._home)
            self._stop()

    def _begin(self) -> None:
        generation, settings = self._generation, self._generation.settings
        generation.lines.install()
        _allow_open_files(_FILES_A_CONNECTION * settings.proxy.max_connections + 100)
        self._start_due()
        places = [
            f"{service} on {address}"
            for service in ("proxy", "milter", "spamd", "metrics")
            for address in generation.addresses(service)
        ]
        places += [f"next hop {settings.proxy.relay}"] if settings.proxy.listen else []
        doing = f"is serving with {len(generation.workers)} workers"
        if not generation.workers:
            doing = "only learns"
            places.insert(0, "proxy.listen, milter.listen and spamd.listen are empty")
        log.info("Synsift %s %s: %s", __version__, doing, ", ".join(places))

    def _wait(self) -> set[int]:
        """Until something happens or is due. Returns the signals that came."""
        due = [child.due - time.monotonic() for child in self._wanted() if not child.pid]
        select.select([self._signals], [], [], max(0.01, min([_POLL_SECONDS, *due])))
        for line in _read(self._problems).decode(errors="replace").splitlines():
            # Each text once, or one fault that every worker meets would push out all the others.
            others = [error for error in self._errors if error.text != line]
            self._errors = [*others, LoggedError(time.time(), line)][-_RECENT_ERRORS:]
        return set(_read(self._signals))

    def _wanted(self) -> list[Child]:
        return [*self._generation.children, self._retrainer]

    def _start_due(self) -> None:
        for child in self._wanted():
            if child.pid or child.due > time.monotonic():
                continue
            if child in self._generation.workers:
                child.row = min(set(range(1, ROWS)) - {other.row for other in self._running.values()})
            try:
                child.start(self._lifeline, self._forget)
            except OSError as error:
                log.error("Cannot start a %s: %s", child.role, error.strerror)
                child.note_end()
            else:
                self._running[child.pid] = child
        workers = sum(bool(worker.pid) for worker in self._generation.workers)
        self._counters.add("workers", workers - self._counters.total("workers"))

    def _reap(self, expected: bool = False) -> None:
        while self._running and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            pid, code = ended[0], os.waitstatus_to_exitcode(ended[1])
            if (child := self._running.pop(pid, None)) is None:
                continue  # an orphan, which falls to us where we are a container's first process
            child.note_end()
            if child.row:
                self._counters.forget_connections(child.row)
            if not expected and child in self._wanted():
                how = f"was ended by signal {-code}" if code < 0 else f"ended with status {code}"
                log.error("A %s (process %d) %s, and is replaced", child.role, pid, how)
                self._counters.add("restarts")

    def _reload(self, forced: bool) -> None:
        self._systemd.say("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        self._changes.note_reading()
        old = self._generation
        try:
            settings = load_settings(self._home, self._overrides)
            if forced or settings != old.settings:
                if len(self._running) > ROWS // 2:
                    raise SynsiftError(
                        "Too many earlier workers still have clients. Send SIGHUP again later."
                    )
                self._generation = Generation(
                    self._home, settings, self._counters, self._problems_in, old.listeners
                )
        except Exception as error:  # whatever the file says, the generation at work goes on
            log.error("The new settings are refused, and the old ones stay. %s", error)
        if self._generation is not old:
            old.dismiss(gently=True)
            close_listeners(
                sock for key, sock in old.listeners.items() if key not in self._generation.listeners
            )
            in_use = retrainer.settings_in_use
            if in_use(settings) != in_use(old.settings) or (forced and settings.log.file):
                self._retrainer.signal(signal.SIGTERM)
                self._retrainer = self._new_retrainer()
            elif forced:
                self._retrainer.signal(signal.SIGHUP)
            self._begin()
        self._systemd.say("READY=1")

    def _publish(self, publish: Callable[[DaemonState], None]) -> None:
        generation = self._generation
        state = DaemonState(
            os.getpid(),
            self._started,
            generation.addresses("proxy"),
            generation.settings.proxy.relay,
            generation.settings.proxy.protocol,
            generation.addresses("spamd"),
            generation.addresses("metrics"),
            tuple(worker.pid for worker in generation.workers if worker.pid),
            tuple(self._errors),
            generation.addresses("milter"),
        )
        if state != self._published:
            with contextlib.suppress(OSError):  # a full disk must not stop the mail
                publish(state)
                self._published = state

    def _stop(self) -> None:
        if self._is_stopping:
            return
        self._is_stopping = True
        self._systemd.say("STOPPING=1")
        log.info("Stopping, once the messages under way are finished")
        self._generation.dismiss(gently=False)
        close_listeners(self._generation.listeners.values())
        os.close(self._lifeline_in)  # every child takes that for SIGTERM
        deadline = time.monotonic() + self._generation.settings.proxy.drain_seconds + _KILL_AFTER_SECONDS
        while self._running:
            # A second Ctrl-C means now. What has not been answered with 250 is still its sender's.
            if signal.SIGINT in self._wait() or time.monotonic() > deadline:
                for child in self._running.values():
                    child.signal(signal.SIGKILL)
            self._reap(expected=True)

    def _forget(self) -> None:
        for descriptor in (self._signals, self._signals_in, self._problems, self._lifeline_in):
            os.close(descriptor)

    def _new_retrainer(self) -> Child:
        return Child("retrainer", self._retrain, longest_pause=60)

    def _retrain(self, child: Child) -> None:
        self._generation.forget()
        unblock()
        retrainer.run(self._home, self._generation.settings)


def _pipe() -> tuple[int, int]:
    ends = os.pipe()
    for end in ends:
        os.set_blocking(end, False)
    return ends


def _read(pipe: int) -> bytes:
    try:
        return os.read(pipe, 1 << 16)
    except BlockingIOError:
        return b""


def _allow_open_files(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (count if hard < 0 else min(count, hard), hard))
