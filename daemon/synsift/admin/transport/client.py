"""The `Admin` of a home that some command serves: one on this machine, or `ssh HOST synsift admin`."""

import contextlib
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
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from synsift.admin.interface import Admin, Request
from synsift.admin.transport import wire
from synsift.admin.transport.uploads import pieces, place_of
from synsift.admin.transport.wire import ConnectionFailed, pack, shape_of, unpack
from synsift.common.version import __version__
from synsift.progress import Cancelled, Progress, silent

POLL_SECONDS = 0.1
CLOSE_SECONDS = 10
# While this many replies to one call lie unread, the server waits.
_MOST_UNREAD = 16
# A login script may print before the server starts.
_MOST_LINES_BEFORE = 200

_Result = TypeVar("_Result")


class Remote(Admin):
    """If the server goes, the calls under way raise `ConnectionFailed`, and the next one starts another.

    With `patience`, its process group is ended if a cancelled call goes on for that many seconds.
    """

    def __init__(
        self, command: Sequence[str], overrides: Mapping[str, Any] | None = None, patience: float = math.inf
    ) -> None:
        self.overrides = dict(overrides or {})
        self._command, self._patience = command, patience
        self._numbers, self._connecting, self._is_closed = itertools.count(), threading.Lock(), False
        self.link = _Link(command)

    def run(self, request: Request[_Result], progress: Progress = silent) -> _Result:
        values = self._values(request, progress)
        return cast(_Result, values if shape_of(request.call).streams else list(values)[-1])

    def close(self) -> None:
        """The server cancels what can be cancelled, and finishes what it is writing."""
        with self._connecting:
            self._is_closed = True
        self.link.close()

    def _values(self, request: Request[Any], progress: Progress) -> Iterator[Any]:
        with self._connecting:
            if self.link.failure and not self._is_closed:
                self.link = _Link(self._command)
            link, number = self.link, next(self._numbers)
        inbox = link.inboxes[number] = queue.Queue[wire.ToClient](_MOST_UNREAD)
        step, deadline = ("Starting", 0, 0), None
        try:
            self._ask(link, number, request, progress)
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
            link.channel.send(wire.Cancel(number))  # in case the caller has left before the end

    def _ask(self, link: "_Link", number: int, request: Request[Any], progress: Progress) -> None:
        while not link.greeted.wait(POLL_SECONDS):
            progress("Starting", 0, 0)
        if link.hello is None:
            return
        paths: dict[str, None] = {}
        for name, mark in shape_of(request.call).uploads.items():
            if name in request.arguments and not link.hello.shares_files:
                mark.renamed(request.arguments[name], lambda path: paths.setdefault(path) or path)
        arguments = {name: pack(value) for name, value in request.arguments.items()}
        places = {wire.encodable(path): place_of(path) for path in paths}
        link.channel.send(wire.Ask(number, request.call.name, arguments, places))
        sent = 0
        for piece in pieces(number, paths):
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


class _Link:
    """One run of the command, and the thread that hands its replies to their calls."""

    def __init__(self, command: Sequence[str]) -> None:
        self.inboxes: dict[int, queue.Queue[wire.ToClient]] = {}
        self.greeted = threading.Event()
        self.hello: wire.Hello | None = None
        self.failure: ConnectionFailed | None = None
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed when the process has ended)
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=self._errors)
        assert self.process.stdin and self.process.stdout
        self._replies, self._calls = self.process.stdout, self.process.stdin
        self.channel = wire.Channel(self._replies, self._calls)
        threading.Thread(target=self._receive, daemon=True).start()

    def close(self) -> None:
        # A timer, since closing waits for a write that a stalled connection holds up.
        ending = threading.Timer(CLOSE_SECONDS, self.process.kill)
        ending.start()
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
            self.close()
            self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - 2000))
            said = self._errors.read().decode(errors="replace").strip()
        what = "ended unexpectedly" if self.hello else "did not start"
        text = f"The process that serves the home {what}. {''.join(said.splitlines()[-1:])}".rstrip()
        self.failure = failure or ConnectionFailed(text, status=self.process.returncode, said=said)
        self.greeted.set()

    def _greeting(self) -> wire.Hello | None:
        for _ in range(_MOST_LINES_BEFORE):
            _, found, said = self._replies.readline(4096).partition(wire.GREETING)
            if found:
                with contextlib.suppress(msgspec.DecodeError):
                    hello = msgspec.json.decode(said, type=wire.Hello)
                    if hello.version != __version__:
                        raise ConnectionFailed(
                            f"The server has Synsift {hello.version}, and this is {__version__}. "
                            "Install the same version on both.",
                            version=hello.version,
                        )
                    return hello
        return None

    def _deliver(self, frame: wire.ToClient) -> None:
        while inbox := self.inboxes.get(frame.number):
            with contextlib.suppress(queue.Full):
                return inbox.put(frame, timeout=POLL_SECONDS)
        return None
