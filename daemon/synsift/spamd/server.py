"""One spamd request a connection, under the proxy's list of clients and its limits.

A request that is cut short or wrong gets an error status and never a verdict, so spamc falls back to
passing the message as it was.
"""

import asyncio
import contextlib
import logging
import time
import zlib
from collections.abc import Iterable, Iterator

from synsift.mail.fields import header_end
from synsift.server import probes
from synsift.server.access import Clients, client_name
from synsift.server.context import WorkerContext, hang_up
from synsift.server.failures import EX_DATAERR, EX_NOPERM, EX_TEMPFAIL, Failed, Failure
from synsift.server.scanner_process import Scan
from synsift.server.spool import CHUNK, Spool
from synsift.server.tagging import tagged
from synsift.spamd import protocol
from synsift.spamd.protocol import Refused, Request

_MAX_HEADERS = 100
_LINGER_SECONDS = 5
# Told to try again, most clients pass the message unscanned. So it waits nearly all of spamc's 600 s.
_SPARE_SECONDS = 480

log = logging.getLogger(__name__)


class Spamd:
    """Makes the connections of one worker."""

    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        self._teachers = Clients(context.settings.spamd.teachers)

    def __call__(self) -> asyncio.Protocol:
        return asyncio.StreamReaderProtocol(asyncio.StreamReader(), self._serve)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await _Exchange(self._context, self._teachers, reader, writer).run()


class _Exchange:
    def __init__(
        self,
        context: WorkerContext,
        teachers: Clients,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self._context = context
        self._teachers = teachers
        self._reader = reader
        self._writer = writer
        self._client = client_name(writer.get_extra_info("peername"))
        self._has_replied = False
        self.silent: float | None = 0.0
        self.spare_seconds = 0.0
        self.is_between_messages = True

    async def run(self) -> None:
        try:
            self._context.enter(self)
            self._context.check(self._client)
            if request := await self._read_request():
                await self._serve(request)
        except Failed as failed:
            self._tell(failed)
            if not self.is_between_messages:
                await self._linger()
        except Refused as refused:
            log.warning("To the spamd client %s: %s", self._client, refused)
            self._refuse(refused.reply)
            await self._linger()
        except ConnectionError:
            pass
        except Exception:
            log.exception("A spamd request from %s failed", self._client)
            self.dismiss(Failed(Failure.INTERNAL_ERROR))
        finally:
            hang_up(self._writer.transport)
            self._context.leave(self)

    def dismiss(self, failed: Failed) -> None:
        self._tell(failed)
        hang_up(self._writer.transport)

    def _tell(self, failed: Failed) -> None:
        if not self._writer.is_closing():
            self._context.note_failure(failed, self._client)
            self._refuse(protocol.refusal(failed.failure.exit_code, failed.failure.text))

    def _refuse(self, reply: bytes) -> None:
        if not (self._has_replied or self._writer.is_closing()):
            self._writer.write(reply)

    async def _linger(self) -> None:
        """Clients read only after sending everything, and closing sooner would reset them unanswered."""
        self.silent = None
        with contextlib.suppress(OSError):
            if not self._writer.is_closing():
                self._writer.write_eof()
                async with asyncio.timeout(_LINGER_SECONDS):
                    while await self._reader.read(CHUNK):
                        pass

    async def _read_request(self) -> Request | None:
        if not (line := await self._read_line()):
            return None  # a check that the port is open
        self.is_between_messages = False
        request = Request(*protocol.parse_request_line(line), {})
        if request.verb == "SKIP" or (request.verb == "PING" and request.version < 1.5):
            return request
        for _ in range(_MAX_HEADERS):
            if not (line := (await self._read_line()).strip()):
                return request
            request.headers.update([protocol.parse_header(line)])
        raise Refused("Too many header lines")

    async def _read_line(self) -> bytes:
        try:
            return await self._reader.readline()
        except ValueError:
            raise Refused("A header line is too long") from None

    async def _serve(self, request: Request) -> None:
        if request.verb in ("PING", "SKIP"):
            await self._send([protocol.PONG] if request.verb == "PING" else [])
            return
        with self._context.spool() as spool:
            await self._read_message(request, spool)
            self.silent = None
            if request.verb == "TELL":
                await self._send([await self._teach(request, spool)])
                return
            started, envelope = time.perf_counter(), request.envelope(spool.head)
            scan = await self._context.scan(
                spool, envelope, request.verb.startswith("REPORT"), _SPARE_SECONDS
            )
            origin = {"client": self._client, "command": request.verb}
            if spool.head != probes.MESSAGE:
                self._context.note_message(spool, scan, started, origin, "EX_OK", envelope, "accepted")
            if request.verb in ("PROCESS", "HEADERS"):
                length = sum(map(len, self._processed(request, spool, scan)))
                head = protocol.verdict_head(request, scan, length)
                chunks = self._processed(request, spool, scan)
                await self._send([head + next(chunks)])
                await self._send(chunks)
            else:
                await self._send([protocol.verdict_reply(request, scan)])

    async def _read_message(self, request: Request, spool: Spool) -> None:
        left, limit = request.length, self._context.settings.proxy.max_size
        inflater = zlib.decompressobj() if request.is_compressed else None
        if left is not None and left > limit:
            raise Failed(Failure.TOO_LARGE, "see proxy.max_size_mb")
        while left != 0 and (data := await self._reader.read(min(left or CHUNK, CHUNK))):
            self.silent = 0.0
            left = left and left - len(data)
            if inflater is None:
                spool.write(data)
            else:
                await _inflate(inflater, data, spool)
            if spool.failed:
                raise spool.failed
        if self._writer.is_closing():
            raise ConnectionResetError
        if left or (inflater and not inflater.eof):
            raise Refused("The message is shorter than announced")

    async def _teach(self, request: Request, spool: Spool) -> bytes:
        if not self._teachers.has(self._client):
            raise Refused("TELL is not allowed from this client; see spamd.teachers", EX_NOPERM)
        if (lesson := request.lesson) is None:
            return protocol.lesson_reply(None, False)
        is_rehearsal = spool.head == probes.LESSON
        if not (spool.head.strip() or is_rehearsal):
            raise Refused("There is no message to learn from", EX_DATAERR)
        try:
            changed = await self._context.scanner.teach(lesson, spool, request.teacher)
        except OSError:
            raise Refused("The lesson could not be stored, try again later", EX_TEMPFAIL) from None
        if not is_rehearsal:
            effect = "" if changed else ", which changed nothing"
            log.info("%s taught a message as %s%s", self._client, lesson, effect)
        return protocol.lesson_reply(lesson, changed)

    def _processed(self, request: Request, spool: Spool, scan: Scan) -> Iterator[bytes]:
        chunks = tagged(spool, scan.verdict, self._context.settings.proxy.subject_tag, keep_from_line=True)
        return chunks if request.verb == "PROCESS" else _header_block(chunks)

    async def _send(self, chunks: Iterable[bytes]) -> None:
        self._has_replied = True
        self._writer.transport.set_write_buffer_limits(0)  # so that after `drain` nothing is left to lose
        for chunk in chunks:
            if self._writer.is_closing():
                raise ConnectionResetError
            self.silent = 0.0
            self._writer.write(chunk)
            await self._writer.drain()


async def _inflate(inflater: "zlib._Decompress", data: bytes, spool: Spool) -> None:
    """A chunk at a time, since a few kilobytes can unfold to gigabytes."""
    try:
        while (plain := inflater.decompress(data, CHUNK)) and not spool.failed:
            spool.write(plain)
            data = inflater.unconsumed_tail
            await asyncio.sleep(0)
    except zlib.error:
        raise Refused("The message is not valid zlib data", EX_DATAERR) from None
    if inflater.unused_data:
        raise Refused("Data follows the compressed message", EX_DATAERR)


def _header_block(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Up to and including the empty line."""
    before = b"--"
    for chunk in chunks:
        window = before + chunk
        fields_end, body_start = header_end(b"-" + window, 0, len(window) + 1)
        if fields_end < body_start:
            yield chunk[: body_start - 1 - len(before)]
            return
        yield chunk
        before = window[-2:]
