"""A scanner process, which judges or learns one message at a time for the workers.

A worker passes one end of a new socket pair down the queue that they share, and sends the message
through it. The scanner says `BEGUN` when all that remains is the message's own cost, and then answers.
That cost is counted in processor time, which a busy host does not stretch.
"""

import contextlib
import logging
import signal
import socket
import struct
from collections.abc import Iterator, Sequence
from typing import Literal, NoReturn

import msgspec

from synsift.filtering.judge import Explanation, Judge
from synsift.filtering.rules import NOTES
from synsift.mail.envelope import Envelope
from synsift.mail.proof import Keys
from synsift.mail.verdict import Verdict
from synsift.server import probes
from synsift.settings import Home, Settings

JOB = struct.Struct("!8pQQ")  # the task, and the sizes of its packed envelope and keys, and of its message
BEGUN = b"+"
REPORTED_REASONS = 4

Action = Literal["ham", "spam", "forget"]
Task = Literal["judge", "explain"] | Action

log = logging.getLogger(__name__)


class Scan(msgspec.Struct):
    verdict: Verdict
    subject: str = ""
    author: str = ""
    report: tuple[str, ...] = ()
    wanted_keys: Sequence[str] = ()
    """The names of the DKIM keys on which the verdict depends."""


class Overrun(BaseException):
    """Not an `Exception`, which the judge would take for a fault of one message and carry on."""


def stuck_seconds(settings: Settings) -> float:
    """By the clock, how long a scan may last however busy the host is."""
    return 30 + 4 * settings.proxy.scan_seconds


def scans(judge: Judge, mail: Sequence[tuple[bytes, Envelope]], explained: bool, keys: Keys) -> list[Scan]:
    """No look-up is made. The worker fetches the keys that a scan wanted, and asks again."""
    wanted: dict[int, Sequence[str]] = {}

    def keys_for(raw: bytes, names: Sequence[str]) -> Keys:
        wanted[id(raw)] = names
        return keys

    judge.keys_for = keys_for
    found = _scans(judge, mail, explained)
    for scan, (raw, _) in zip(found, mail, strict=True):
        scan.wanted_keys = wanted.get(id(raw), ())
    return found


def _scans(judge: Judge, mail: Sequence[tuple[bytes, Envelope]], explained: bool) -> list[Scan]:
    if explained:
        return [_reported(judge.explain(raw, True, envelope)) for raw, envelope in mail]
    judgements = judge.judge([raw for raw, _ in mail], True, [envelope for _, envelope in mail])
    return [Scan(verdict, message.subject, message.sender) for verdict, message in judgements]


def _reported(explanation: Explanation) -> Scan:
    """A report may reach the sender, so it lacks the note, which tells of lessons, lists and letters."""
    verdict, message, account, _ = explanation
    lines = account.lines(verdict, REPORTED_REASONS) if account else []
    report = (NOTES.get(verdict.reason, ""), *(f" * {line}" for line in lines))
    return Scan(verdict, message.subject, message.sender, report)


def run_scanner(home: Home, settings: Settings, queue: socket.socket) -> None:
    """It ends when nobody is left who could send it work."""
    signal.signal(signal.SIGPROF, _overrun)
    judge = None
    while True:
        job, descriptors, _, _ = socket.recv_fds(queue, JOB.size, 1)
        if not job:
            return
        with (
            socket.socket(fileno=descriptors[0]) as worker,
            contextlib.suppress(ConnectionError),
            _limit(signal.ITIMER_REAL, stuck_seconds(settings)),
        ):
            judge = judge or Judge(home, settings)
            _serve(home, judge, worker, job)


def _serve(home: Home, judge: Judge, worker: socket.socket, job: bytes) -> None:
    name, packed_size, size = JOB.unpack(job)
    with worker.makefile("rb") as stream:
        packed, raw = stream.read(packed_size), stream.read(size)
    if len(raw) < size:  # the worker has given up waiting
        return
    task = name.decode()
    envelope, keys = msgspec.msgpack.decode(packed, type=tuple[Envelope, dict[str, bytes]])
    try:
        if task in ("judge", "explain"):
            judge.refresh()
            if not judge.must_wait:
                worker.sendall(BEGUN)
                scan = _judged(judge, raw, envelope, task == "explain", keys)
                worker.sendall(msgspec.msgpack.encode(scan))
        elif raw == probes.LESSON:
            worker.sendall(BEGUN)
            probes.rehearse_lesson(home, task, envelope.user)
            worker.sendall(msgspec.msgpack.encode(False))
        else:
            from synsift.learning.teaching import learn
            from synsift.mail.mailboxes import RawMessage

            worker.sendall(BEGUN)
            # Mail may be waiting behind a lesson that itself waits for the store.
            signal.setitimer(signal.ITIMER_REAL, judge.settings.proxy.scan_seconds)
            action, teacher = msgspec.convert(task, Action), envelope.user
            report = learn(
                home, judge.settings, action, [RawMessage("-", raw)], channel="spamd", teacher=teacher
            )
            worker.sendall(msgspec.msgpack.encode(bool(report.counts.keys() - {"known", "unknown"})))
    except ConnectionError:
        raise
    except Exception:
        log.exception("A scanner failed at the task %r", task)


def _judged(judge: Judge, raw: bytes, envelope: Envelope, explained: bool, keys: Keys) -> Scan:
    seconds = judge.settings.proxy.scan_seconds
    try:
        # The outer limit ends the process, which also stops a C library that never returns.
        with _limit(signal.ITIMER_VIRTUAL, seconds + 1), _limit(signal.ITIMER_PROF, seconds):
            return scans(judge, [(raw, envelope)], explained, keys)[0]
    except Overrun:
        log.error("A message of %d bytes was not scored within %g s of processor time", len(raw), seconds)
        return Scan(judge.unscanned("timeout"))


@contextlib.contextmanager
def _limit(timer: int, seconds: float) -> Iterator[None]:
    signal.setitimer(timer, seconds)
    try:
        yield
    finally:
        signal.setitimer(timer, 0)


def _overrun(*_: object) -> NoReturn:
    raise Overrun
