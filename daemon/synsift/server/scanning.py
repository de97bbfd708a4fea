"""Verdicts for a worker, without letting one message hold up the rest or change their verdicts.

Small messages are judged in the worker itself. Several together cost little more than one, so in a
busy worker a message waits a moment for those of the other clients. If anything goes wrong with such a
batch, each of its messages goes alone to a scanner process, as lessons, large messages and those
with a PDF or winmail.dat always do. A message whose verdict depends on a DKIM key waits for it in neither
place, and is then judged again.

Only what a message does there can leave it `unscanned`. For any other cause it waits, and is then deferred.
"""

import asyncio
import itertools
import logging
import signal
import socket
import time

import msgspec

from synsift.filtering.judge import Judge
from synsift.mail.documents import may_be_costly
from synsift.mail.envelope import Envelope
from synsift.mail.proof import Keys
from synsift.server.failures import Failed, Failure
from synsift.server.scanner_process import BEGUN, JOB, Action, Overrun, Scan, Task, scans, stuck_seconds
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
_GATHER_SECONDS = 0.01
_BATCH = 16
_MODEL_POLL_SECONDS = 0.25
# A scanner that dies once may have been killed for the memory that others took.
_ATTEMPTS = 2

log = logging.getLogger(__name__)


class Scanner:
    """A worker's side."""

    def __init__(self, home: Home, settings: Settings, queue: socket.socket) -> None:
        self._judge = Judge(home, settings)
        self._seconds = settings.proxy.scan_seconds
        self._stuck_seconds = stuck_seconds(settings)
        self._queue = queue
        self._places = asyncio.Semaphore(SCANNERS)
        self._loop = asyncio.get_running_loop()
        self._ready: dict[asyncio.Future[Scan | None], tuple[bytes, Envelope]] = {}
        self._gathering: asyncio.TimerHandle | None = None
        self._shun_until = 0.0
        self._is_timed = False
        signal.signal(signal.SIGALRM, self._interrupt)

    async def scan(
        self,
        spool: Spool,
        envelope: Envelope,
        clients: int,
        explained: bool = False,
        spare_seconds: float = 0,
    ) -> Scan:
        """`clients` is how many are busy in this worker, the message's own among them.

        Raises `Failed` if the message cannot be judged in time, which `spare_seconds` prolongs.
        """
        scan = await self._scan(spool, envelope, clients, explained, spare_seconds, {})
        if scan.wanted_keys and (keys := await self._judge.key_lookup.fetch(scan.wanted_keys)):
            again = await self._scan(spool, envelope, clients, explained, spare_seconds, keys)
            if again.verdict.label != "unscanned":  # or a costly signature would be a way past the filter
                return again
        return scan

    async def _scan(
        self,
        spool: Spool,
        envelope: Envelope,
        clients: int,
        explained: bool,
        spare_seconds: float,
        keys: Keys,
    ) -> Scan:
        is_cheap = spool.size <= MAX_IN_WORKER and not may_be_costly(spool.head)
        if is_cheap and self._loop.time() >= self._shun_until:
            mail = spool.head, envelope
            is_alone = explained or keys
            if (
                scan := self._here([mail], explained, keys)[0]
                if is_alone
                else await self._batched(mail, clients)
            ):
                return scan
        try:
            async with asyncio.timeout(self._stuck_seconds + spare_seconds):
                return await self._apart("explain" if explained else "judge", spool, envelope, keys)
        except OSError as error:
            if self._judge.must_wait:
                raise Failed(Failure.MODEL_NOT_READY) from None
            raise Failed(Failure.TOO_BUSY, str(error) or "no scanner answered in time") from None

    async def teach(self, action: Action, spool: Spool, teacher: str) -> bool:
        """Whether the store changed. Raises `OSError` if the lesson may not have been stored."""
        async with asyncio.timeout(self._stuck_seconds):
            if not (answer := await self._ask(action, spool, Envelope(user=teacher), {})):
                raise ConnectionError("the scanner gave no answer")
        return msgspec.msgpack.decode(answer, type=bool)

    def note_clients(self, clients: int) -> None:
        """When one has left, so that no message waits for it."""
        if self._ready and len(self._ready) >= clients:
            self._judge_ready()

    def _batched(self, mail: tuple[bytes, Envelope], clients: int) -> asyncio.Future[Scan | None]:
        waiter = self._loop.create_future()
        self._ready[waiter] = mail
        if len(self._ready) >= min(clients, _BATCH):
            self._judge_ready()
        elif not self._gathering:
            self._gathering = self._loop.call_later(_GATHER_SECONDS, self._judge_ready)
        return waiter

    def _judge_ready(self) -> None:
        if self._gathering:
            self._gathering.cancel()
        ready, self._ready, self._gathering = self._ready, {}, None
        for waiter, scan in zip(ready, self._here(list(ready.values()), False, {}), strict=True):
            if not waiter.done():
                waiter.set_result(scan)

    def _here(
        self, mail: list[tuple[bytes, Envelope]], explained: bool, keys: Keys
    ) -> list[Scan] | list[None]:
        """None for each message if they must go to the scanners."""
        self._judge.refresh()
        if self._judge.must_wait:
            return [None] * len(mail)
        started = time.thread_time()
        try:
            try:
                self._is_timed = True
                signal.setitimer(signal.ITIMER_REAL, self._seconds)
                return scans(self._judge, mail, explained, keys)
            finally:
                self._is_timed = False  # cheaper than clearing the timer, which the next call sets anew
        except (Overrun, Exception):  # the scanner that meets it again says what it was
            return [None] * len(mail)
        finally:
            if time.thread_time() - started > _SLOW_SECONDS * len(mail):
                self._shun_until = self._loop.time() + _SHUN_SECONDS

    def _interrupt(self, *_: object) -> None:
        if self._is_timed:
            raise Overrun

    async def _apart(self, task: Task, spool: Spool, envelope: Envelope, keys: Keys) -> Scan:
        self._judge.refresh()
        while self._judge.must_wait:
            await asyncio.sleep(_MODEL_POLL_SECONDS)
            self._judge.refresh()
        for _ in range(_ATTEMPTS):
            if answer := await self._ask(task, spool, envelope, keys):
                return msgspec.msgpack.decode(answer, type=Scan)
        log.error("A message of %d bytes could not be scored: it made the scanner fail", spool.size)
        return Scan(self._judge.unscanned("error"))

    async def _ask(self, task: Task, spool: Spool, envelope: Envelope, keys: Keys) -> bytes:
        """Empty if the scanner failed at this message. Raises `OSError` if it never got so far."""
        packed = msgspec.msgpack.encode((envelope, keys))
        # This limit ends before the scanner's own, so a scanner that is stuck counts against no message.
        async with self._places, asyncio.timeout(self._stuck_seconds):
            ours, theirs = socket.socketpair()
            with ours:
                with theirs:
                    job = JOB.pack(task.encode(), len(packed), min(spool.size, MAX_SCANNED))
                    socket.send_fds(self._queue, [job], [theirs.fileno()])
                ours.setblocking(False)
                for chunk in itertools.chain([packed], spool.excerpt(MAX_SCANNED)):
                    await self._loop.sock_sendall(ours, chunk)
                answer = b""
                while part := await self._loop.sock_recv(ours, 65536):
                    answer += part
        if not answer:
            raise ConnectionError("the scanner did not begin")
        return answer.removeprefix(BEGUN)
