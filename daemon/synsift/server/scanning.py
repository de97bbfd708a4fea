"""Verdicts for a worker, without letting one message hold up the rest.

Small messages are judged in the worker itself. Several together cost little more than one, so in a
busy worker a message waits a moment for those of the other clients.
Large ones, and teaching, go to the scanner processes: a worker passes one end of a new socket pair
down the queue that they share, sends the message through it and reads the answer. A scanner that
overruns is killed by its own alarm, and the supervisor replaces it. Whatever goes wrong, the message
gets the verdict `unscanned` and goes on.
"""

import asyncio
import contextlib
import itertools
import logging
import signal
import socket
import struct
import time
from collections.abc import Sequence
from typing import Literal

import msgspec

from synsift.filtering.judge import Judge
from synsift.mail.envelope import Envelope
from synsift.mail.verdict import Verdict
from synsift.server.spool import Spool
from synsift.settings import Home, Settings
from synsift.settings.proxy import MEGABYTE

SCANNERS = 2
"""One costly message leaves the other free, and large mail takes the memory of two at most."""
MAX_SCANNED = 64 * MEGABYTE
MAX_IN_WORKER = 64 * 1024
# After this much CPU time for one message, as with a heavy pipeline, all go to the scanners for a while.
_SLOW_SECONDS = 0.05
_SHUN_SECONDS = 10
_GATHER_SECONDS = 0.003
_BUSY = 3  # clients
_BATCH = 16
_JOB = struct.Struct("!8pQQ")  # the task, and the sizes of its envelope and its message

Lesson = Literal["ham", "spam", "forget"]

log = logging.getLogger(__name__)


class Scan(msgspec.Struct):
    verdict: Verdict
    subject: str = ""
    author: str = ""
    evidence: tuple[str, ...] = ()
    note: str = ""


class _Overrun(BaseException):
    """Not an `Exception`, which the judge would take for a fault of one message and carry on."""


class Scanner:
    """A worker's side."""

    def __init__(self, home: Home, settings: Settings, queue: socket.socket) -> None:
        self._judge = Judge(home, settings)
        self._seconds = settings.proxy.scan_seconds
        self._threshold = settings.verdict.threshold
        self._queue = queue
        self._places = asyncio.Semaphore(SCANNERS)
        self._loop = asyncio.get_running_loop()
        self._ready: dict[asyncio.Future[Scan], tuple[bytes, Envelope]] = {}
        self._gathering: asyncio.TimerHandle | None = None
        self._shun_until = 0.0
        self._is_timed = False
        signal.signal(signal.SIGALRM, self._interrupt)

    async def scan(self, spool: Spool, envelope: Envelope, clients: int, explained: bool = False) -> Scan:
        """`clients` is how many this worker has, the message's own among them."""
        try:
            if spool.size > MAX_IN_WORKER or self._loop.time() < self._shun_until:
                answer = await self._ask("explain" if explained else "judge", spool, envelope)
                return msgspec.msgpack.decode(answer, type=Scan)
            if explained:
                return self._here([(spool.head, envelope)], explained)[0]
            waiter = self._loop.create_future()
            self._ready[waiter] = spool.head, envelope
            if clients < _BUSY or len(self._ready) >= min(clients, _BATCH):
                self._judge_ready()
            elif not self._gathering:
                self._gathering = self._loop.call_later(_GATHER_SECONDS, self._judge_ready)
            scan: Scan = await waiter
            return scan
        except TimeoutError:
            log.error("A message of %d bytes was not scored within %g s", spool.size, self._seconds)
            return Scan(Verdict("unscanned", 0.0, self._threshold, "timeout"))
        except Exception:
            log.exception("A message of %d bytes could not be scored", spool.size)
            return Scan(Verdict("unscanned", 0.0, self._threshold, "error"))

    async def teach(self, lesson: Lesson, spool: Spool) -> bool:
        """Whether the store changed. Raises `OSError` if the lesson may not have been stored."""
        return msgspec.msgpack.decode(await self._ask(lesson, spool, Envelope()), type=bool)

    def _judge_ready(self) -> None:
        if self._gathering:
            self._gathering.cancel()
        ready, self._ready, self._gathering = self._ready, {}, None
        try:
            for waiter, scan in zip(ready, self._here(list(ready.values()), False), strict=True):
                waiter.set_result(scan)
        except Exception as error:
            for waiter in ready:
                if not waiter.done():
                    waiter.set_exception(error)

    def _here(self, mail: list[tuple[bytes, Envelope]], explained: bool) -> list[Scan]:
        self._judge.refresh()
        started = time.thread_time()
        try:
            try:
                self._is_timed = True
                signal.setitimer(signal.ITIMER_REAL, self._seconds)
                return _scans(self._judge, mail, explained)
            finally:
                self._is_timed = False  # cheaper than clearing the timer, which the next call sets anew
        except _Overrun:
            raise TimeoutError from None
        finally:
            if time.thread_time() - started > _SLOW_SECONDS * len(mail):
                self._shun_until = self._loop.time() + _SHUN_SECONDS

    def _interrupt(self, *_: object) -> None:
        if self._is_timed:
            raise _Overrun

    async def _ask(self, task: str, spool: Spool, envelope: Envelope) -> bytes:
        packed = envelope.packed()
        async with asyncio.timeout(self._seconds), self._places:
            ours, theirs = socket.socketpair()
            with ours:
                with theirs:
                    job = _JOB.pack(task.encode(), len(packed), min(spool.size, MAX_SCANNED))
                    socket.send_fds(self._queue, [job], [theirs.fileno()])
                ours.setblocking(False)
                for chunk in itertools.chain([packed], spool.excerpt(MAX_SCANNED)):
                    await self._loop.sock_sendall(ours, chunk)
                answer = b""
                while part := await self._loop.sock_recv(ours, 65536):
                    answer += part
        if not answer:
            raise ConnectionError("the scanner gave no answer")
        return answer


def run_scanner(home: Home, settings: Settings, queue: socket.socket) -> None:
    """A scanner process. It ends when nobody is left who could send it work."""
    judge = None
    while True:
        job, descriptors, _, _ = socket.recv_fds(queue, _JOB.size, 1)
        if not job:
            return
        task, packed_size, size = _JOB.unpack(job)
        # SIGALRM's default action ends the process, even inside a C library.
        signal.setitimer(signal.ITIMER_REAL, settings.proxy.scan_seconds)
        with socket.socket(fileno=descriptors[0]) as worker, contextlib.suppress(ConnectionError):
            with worker.makefile("rb") as stream:
                packed, raw = stream.read(packed_size), stream.read(size)
            if len(raw) == size:  # else the worker has given up waiting
                judge = judge or Judge(home, settings)
                worker.sendall(_answer(home, judge, task.decode(), raw, packed))
            del raw
        signal.setitimer(signal.ITIMER_REAL, 0)


def _answer(home: Home, judge: Judge, task: str, raw: bytes, packed: bytes) -> bytes:
    try:
        if task in ("judge", "explain"):
            judge.refresh()
            return msgspec.msgpack.encode(
                _scans(judge, [(raw, Envelope.unpacked(packed))], task == "explain")[0]
            )
        from synsift.learning.teaching import learn_one

        taught = learn_one(home, judge.settings, msgspec.convert(task, Lesson), raw)
        return msgspec.msgpack.encode(taught.outcome not in ("known", "unknown"))
    except Exception:
        log.exception("A scanner failed at the task %r", task)
        return b""


def _scans(judge: Judge, mail: Sequence[tuple[bytes, Envelope]], explained: bool) -> list[Scan]:
    if explained:
        explanations = (judge.explain(raw, True, envelope) for raw, envelope in mail)
        return [
            Scan(verdict, message.subject, message.sender, tuple(map(str, evidence)), note)
            for verdict, message, evidence, note in explanations
        ]
    judgements = judge.judge([raw for raw, _ in mail], True, [envelope for _, envelope in mail])
    return [Scan(verdict, message.subject, message.sender) for verdict, message in judgements]
