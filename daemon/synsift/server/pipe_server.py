"""The daemon's process that spares `synsift filter` the loading of libraries and model.

It forks for each message. It answers only with a sound verdict: after anything else the command does the
work itself, so no message depends on this process. Its socket is in a folder of the home's owner alone.
"""

import contextlib
import logging
import os
import signal
import socket
import socketserver
from pathlib import Path
from typing import Any

import msgspec

from synsift.common.files import hand_to_folder_owner, stamp
from synsift.common.version import __version__
from synsift.filtering.judge import Judge
from synsift.filtering.pipe_job import (
    DAEMON_SECONDS,
    RECORDING_SECONDS,
    Filtered,
    Job,
    own_variables,
    place_of,
    say,
    socket_path,
)
from synsift.settings import Home, Settings

_FIRST_MESSAGE = b"From: a@example.org\nSubject: a\n\nhttp://example.org\n"

log = logging.getLogger(__name__)


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    request_queue_size = 128
    _judge: Judge | None = None

    def __init__(self, home: Home, path: Path) -> None:
        super().__init__(str(path), socketserver.BaseRequestHandler)
        self._home = home

    def service_actions(self) -> None:
        super().service_actions()
        if self._judge:
            self._judge.refresh()  # also lets go of a model that was deleted

    def process_request(self, request: Any, client_address: Any) -> None:
        if not self._judge:  # most daemons are never asked, and save the memory
            self._judge = Judge(self._home, Settings(), looks_up=True)
            self._judge.judge([_FIRST_MESSAGE])
        super().process_request(request, client_address)

    def finish_request(self, request: Any, client_address: Any) -> None:
        assert self._judge
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # what was answered is still recorded
        signal.alarm(DAEMON_SECONDS)
        self.socket.close()
        with contextlib.suppress(Exception):
            _serve(self._home, self._judge, request)


def run_pipe_server(home: Home) -> None:
    """Of several daemons on one home, the last to start answers."""
    path = socket_path(home)
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        hand_to_folder_owner(path.parent)
        path.unlink(missing_ok=True)
        server = _Server(home, path)
        path.chmod(0o600)
        hand_to_folder_owner(path)
    except OSError as error:  # such as a path too long for a socket
        log.info("`synsift filter` will do without the daemon: %s: %s", path, error)
        while True:
            signal.pause()
    ours = stamp(path)

    def end(*_: object) -> None:
        if stamp(path) == ours:
            path.unlink(missing_ok=True)
        os._exit(0)

    signal.signal(signal.SIGTERM, end)
    server.serve_forever()


def _serve(home: Home, judge: Judge, client: socket.socket) -> None:
    with client.makefile("rb") as stream:
        place, job = msgspec.msgpack.decode(stream.read(), type=tuple[tuple[int, int], Job])
    for name in own_variables():
        del os.environ[name]
    os.environ.update(job.variables)
    judge.settings = settings = job.settings(home)
    judge.refresh()
    if job.version != __version__ or place != place_of(home) or judge.problem:
        return
    signal.setitimer(signal.ITIMER_PROF, settings.proxy.scan_seconds)
    ((verdict, message),) = judge.judge([job.raw], True, [job.envelope])
    signal.setitimer(signal.ITIMER_PROF, 0)
    if verdict.reason != "error":
        signal.alarm(RECORDING_SECONDS)
        say(Filtered(verdict, settings.proxy.subject_tag), client.fileno())
        job.record(home, settings, verdict, message)
