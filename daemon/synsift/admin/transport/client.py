"""The `Admin` of a home that some command serves: one on this machine, or `ssh HOST synsift admin`."""

import contextlib
import functools
import itertools
import json
import math
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import msgspec

from synsift.admin.interface import Admin, Request
from synsift.admin.transport import wire
from synsift.admin.transport.uploads import Sending, place_of
from synsift.admin.transport.wire import ConnectionFailed, pack, shape_of, unpack
from synsift.common.version import __version__
from synsift.mail.imap.urls import is_imap
from synsift.progress import Cancelled, Progress, silent

POLL_SECONDS = 0.1
CLOSE_SECONDS = 10
# While this many replies to one call lie unread, the server waits.
_MOST_UNREAD = 16
# A login script may print before the server starts.
_MOST_BYTES_BEFORE = 2**20
# Longer than sshd waits for a passphrase.
GREETING_SECONDS = 150

_Result = TypeVar("_Result")


class Ending(NamedTuple):
    """How the command has ended."""

    had_started: bool
    status: int
    said: str
    """The end of its standard error."""

    @property
    def last_line(self) -> str:
        return "".join(self.said.splitlines()[-1:])


class Remote(Admin):
    """If the server goes, the calls under way raise `ConnectionFailed`, and the next one starts another.

    With `patience`, its process group is ended if a cancelled call goes on for that many seconds.
    """

    def __init__(
        self,
        command: Sequence[str],
        overrides: Mapping[str, Any] | None = None,
        patience: float = math.inf,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.overrides = dict(overrides or {})
        self._patience = patience
        variables = os.environ | dict(environment or {})
        self._start = functools.partial(_Link, command, variables, self._check, self._explain)
        self._numbers, self._connecting, self._is_closed = itertools.count(), threading.Lock(), False
        self.link = self._start()

    @property
    def read_only(self) -> bool:
        return bool(self.link.hello and self.link.hello.read_only)

    def wait_for_greeting(self) -> None:
        self.link.greeted.wait()
        if self.link.failure:
            raise self.link.failure

    def run(self, request: Request[_Result], progress: Progress = silent) -> _Result:
        if shape_of(request.call).streams:
            return cast(_Result, self._values(request, progress, Sending()))
        with contextlib.closing(Sending()) as sending:
            return cast(_Result, self._result(request, progress, sending))

    def close(self) -> None:
        """The server cancels what can be cancelled, and finishes what it is writing."""
        with self._connecting:
            self._is_closed = True
        self.link.close()

    def _check(self, hello: wire.Hello) -> None:
        if hello.version != __version__:
            raise ConnectionFailed(
                f"The server has Synsift {hello.version}, and this is {__version__}. "
                "Install the same version on both.",
                version=hello.version,
            )

    def _explain(self, ending: Ending) -> ConnectionFailed:
        what = "ended unexpectedly" if ending.had_started else "did not start"
        return ConnectionFailed(f"The process that serves the home {what}. {ending.last_line}".rstrip())

    def _result(self, request: Request[Any], progress: Progress, sending: Sending) -> Any:
        if values := list(self._values(request, progress, sending)):
            return values[-1]
        raise ConnectionFailed("The other side has ended a call without an answer.")

    def _values(self, request: Request[Any], progress: Progress, sending: Sending) -> Iterator[Any]:
        with self._connecting:
            if self.link.failure and not self._is_closed:
                self.link = self._start()
            link, number = self.link, next(self._numbers)
        inbox = link.inboxes[number] = queue.Queue[wire.ToClient](_MOST_UNREAD)
        step, deadline = ("Starting", 0, 0), None
        try:
            self._ask(link, number, request, progress, sending)
            while True:
                has_failed = link.failure  # Read first, since replies may have come just before it.
                try:
                    frame = inbox.get(not has_failed, POLL_SECONDS)
                except queue.Empty:
                    if has_failed:
                        raise Cancelled if deadline else has_failed from None
                    frame = None
                match frame:
                    case wire.Value():
                        yield unpack(frame.value, shape_of(request.call).result)
                        continue
                    case wire.End():
                        if failure := unpack(frame.failure, wire.Raised | None):
                            raise failure.error()
                        return
                    case wire.Step():
                        step = frame.name, frame.done, frame.total
                if deadline is None:
                    try:
                        progress(*step)
                    except Cancelled:
                        deadline = time.monotonic() + self._patience
                        link.channel.send(wire.Cancel(number))
                elif time.monotonic() > deadline:
                    link.kill()
        finally:
            del link.inboxes[number]
            link.channel.send(wire.Cancel(number))

    def _ask(
        self, link: "_Link", number: int, request: Request[Any], progress: Progress, sending: Sending
    ) -> None:
        while not link.greeted.wait(POLL_SECONDS):
            progress("Starting", 0, 0)
        if link.hello is None:
            return
        paths: dict[str, None] = {}
        for name, mark in shape_of(request.call).uploads.items():
            if name in request.arguments and not link.hello.shares_files:
                mark.renamed(request.arguments[name], lambda path: paths.setdefault(path) or path)
        paths = dict.fromkeys(itertools.filterfalse(is_imap, paths))
        arguments = {name: pack(value) for name, value in request.arguments.items()}
        places = {wire.encodable(path): place_of(path) for path in paths}
        link.channel.send(wire.Ask(number, request.call.name, arguments, places, request.token))
        sent = 0
        for piece in sending.pieces(number, paths):
            if link.failure or not link.inboxes[number].empty():  # It has been refused.
                return
            link.channel.send(piece)
            sent += len(piece.data or b"")
            progress("Sending megabytes", sent // 1_000_000, 0)
        link.channel.send(wire.Start(number))


def served_here(
    home: Path | None, overrides: Mapping[str, Any], scratch: Path | None = None, patience: float = math.inf
) -> Remote:
    """A server on this machine, which reads files in place. With a `scratch`, it is another's worker."""
    options = json.dumps([home, overrides, scratch], default=str)
    return Remote([sys.executable, "-P", "-m", "synsift.admin.transport", options], overrides, patience)


@contextlib.contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """A child goes on ignoring it. ssh must outlive it to pass the `Cancel` on, or a change is finished."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # No other may set a handler.
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


class _Link:
    """One run of the command, and the thread that hands its replies to their calls."""

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        check: Callable[[wire.Hello], None],
        explain: Callable[[Ending], ConnectionFailed],
    ) -> None:
        self._check, self._explain = check, explain
        self.inboxes: dict[int, queue.Queue[wire.ToClient]] = {}
        self.greeted = threading.Event()
        self.hello: wire.Hello | None = None
        self.failure: ConnectionFailed | None = None
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed when the process has ended)
        pipe = subprocess.PIPE
        with _ignoring_ctrl_c():
            self.process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=self._errors, env=environment
            )
        assert self.process.stdin and self.process.stdout
        self._replies, self._calls = self.process.stdout, self.process.stdin
        self.channel = wire.Channel(self._replies, self._calls)
        threading.Thread(target=self._receive, daemon=True).start()

    def close(self) -> None:
        if not self.greeted.is_set():
            self.process.terminate()  # ssh may be waiting for a passphrase.
        self._end(list(self.inboxes))

    def _end(self, cancelled: Sequence[int] = ()) -> None:
        # A timer, since closing waits for a write that a stalled connection holds up.
        ending = threading.Timer(CLOSE_SECONDS, self.process.kill)
        ending.start()
        for number in cancelled:
            self.channel.send(wire.Cancel(number))
        with contextlib.suppress(OSError):
            self._calls.close()
        self.process.wait()
        ending.cancel()

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def _receive(self) -> None:
        failure = None
        try:
            self.hello = self._greeting()
            if self.hello:
                self.greeted.set()
                for frame in self.channel.frames(wire.ToClient):
                    self._deliver(frame)
        except ConnectionFailed as error:
            failure = error
        with self._errors, self._replies:
            self._end()
            self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - 4000))
            said = self._errors.read().decode(errors="replace").strip()
        self.failure = failure or self._explain(Ending(bool(self.hello), self.process.returncode, said))
        self.greeted.set()

    def _greeting(self) -> wire.Hello | None:
        giving_up, room = threading.Timer(GREETING_SECONDS, self.process.kill), _MOST_BYTES_BEFORE
        giving_up.daemon = True
        giving_up.start()
        try:
            while line := self._replies.readline(room):
                room -= len(line)
                _, found, said = line.rpartition(wire.GREETING)
                if found:
                    with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
                        self._check(hello := msgspec.json.decode(said, type=wire.Hello))
                        return hello
            return None
        finally:
            giving_up.cancel()

    def _deliver(self, frame: wire.ToClient) -> None:
        while inbox := self.inboxes.get(frame.number):
            with contextlib.suppress(queue.Full):
                return inbox.put(frame, timeout=POLL_SECONDS)
        return None
