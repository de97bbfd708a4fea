"""aiosmtpd's server, fitted for a proxy: its command loop, STARTTLS and PROXY parser, without its faults.

Left alone it answers our exceptions with 500, cancels a handler in mid-delivery when the client leaves,
times out a client that is sending or waiting for us, and holds a whole message in memory. This is the
only module that touches its private names, which is why pyproject.toml pins its version.
"""

import asyncio
import collections
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, cast

import aiosmtpd.smtp
from aiosmtpd.proxy_protocol import get_proxy
from aiosmtpd.smtp import SMTP, TLSSetupException

from synsift.proxy.wire import END_OF_DATA, Decoder
from synsift.server.access import Clients, client_name
from synsift.server.context import WorkerContext, hang_up
from synsift.server.failures import Failed, Failure
from synsift.server.spool import Spool

MAX_COMMAND = 16 * 1024
_PROXY_HEADER_SECONDS = 10
_REPLIES_A_TURN = 50

log = logging.getLogger(__name__)


class _Inert:
    """Stands in for aiosmtpd's timer and for its task."""

    def cancel(self) -> None:
        pass


_INERT: Any = _Inert()

# aiosmtpd would log two lines for each command, and searches them for passwords even if nobody listens.
logging.getLogger("mail.log").disabled = True
aiosmtpd.smtp.sanitized_log = lambda *_, **__: None


class Connection(SMTP):
    """A subclass hands its commands to `accept`. They may raise `Failed` to end the connection."""

    line_length_limit = 64 * 1024  # how much is buffered; the lines of a message may have any length
    command_size_limit = MAX_COMMAND
    command_size_limits = collections.defaultdict(lambda: MAX_COMMAND)  # noqa: RUF012

    def __init__(self, context: WorkerContext, load_balancers: Clients, pattern: SMTP) -> None:
        """The options are copied from `pattern`, since aiosmtpd would inspect each connection for hooks."""
        vars(self).update(vars(pattern))
        reader = asyncio.StreamReader(self.line_length_limit, self.loop)
        asyncio.StreamReaderProtocol.__init__(self, reader, self._cb_client_connected, self.loop)
        self._smtp_methods = {}  # none of its own commands, such as AUTH
        self.context = context
        self.client = ""
        self.silent: float | None = None
        self.spare_seconds = 0.0
        self._load_balancers = load_balancers
        self._timeout_handle = _INERT
        self._serving: asyncio.Task[None] | None = None
        self._replies = 0

    def accept(self, commands: Mapping[str, Callable[[str | None], Awaitable[None]]]) -> None:
        self._smtp_methods.update(commands)

    @property
    def is_between_messages(self) -> bool:
        raise NotImplementedError

    @property
    def is_open(self) -> bool:
        return self.transport is not None

    @property
    def is_secure(self) -> bool:
        return self._tls_protocol is not None

    async def before_greeting(self) -> None:
        raise NotImplementedError

    def after_last_command(self) -> None:
        raise NotImplementedError

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.silent = 0.0 if self._serving else None  # it is called again after a TLS handshake
        # The session learns of a lost client from its next read, and never in the middle of a delivery.
        self._serving, self._handler_coroutine = self._serving or self._handler_coroutine, _INERT

    def data_received(self, data: bytes) -> None:
        if self.silent:
            self.silent = 0.0
        super().data_received(data)

    async def push(self, status: str | bytes) -> None:
        # Waiting comes first, so that nothing can arrive between STARTTLS's reply and its handshake.
        self.silent = 0.0
        self._replies += 1
        if self._paused and self.is_open:  # type: ignore[attr-defined]
            await self._writer.drain()
        elif not self._replies % _REPLIES_A_TURN:
            await asyncio.sleep(0)  # a long pipeline of commands must leave others their turn
        reply = status if isinstance(status, bytes) else status.encode(errors="replace")
        if reply.startswith(b"421"):  # RFC 5321 3.8
            self.close(reply)
        elif (transport := self.transport) and not transport.is_closing():
            transport.write(reply + b"\r\n")  # type: ignore[attr-defined]

    async def read_message(self, spool: Spool) -> None:
        """Read what follows a 354, in bulk."""
        reader, decoder = self._reader, Decoder()
        # With the command's line end put back, an empty message ends like any other.
        reader._buffer[:0] = b"\r\n"  # type: ignore[attr-defined]
        while True:
            try:
                wire = await reader.readuntil(END_OF_DATA)
                break
            except asyncio.LimitOverrunError as overrun:
                spool.write(decoder.feed(await reader.read(overrun.consumed), last=False))
        spool.write(decoder.feed(wire[:-3], last=True))
        self.silent = None

    def dismiss(self, failed: Failed) -> None:
        if self.is_open:
            self.context.note_failure(failed, self.client)
            self.close(failed.failure.smtp_reply)

    def close(self, last_reply: bytes = b"") -> None:
        if transport := cast("asyncio.Transport | None", self.transport):
            self.transport = None  # which ends aiosmtpd's loop, whatever is pipelined behind
            if last_reply and not transport.is_closing():
                transport.write(last_reply + b"\r\n")
            hang_up(transport)

    async def handle_exception(self, error: Exception) -> str:
        if isinstance(error, TLSSetupException):
            log.warning("The TLS handshake with %s failed: %s", self.client, error.__cause__)
            self.close()
        elif isinstance(error, Failed):
            self.dismiss(error)
        elif isinstance(error, EOFError) or error is self._reader.exception() or not self.is_open:
            self.close()
        else:
            log.error("A session with %s failed", self.client, exc_info=error)
            self.dismiss(Failed(Failure.INTERNAL_ERROR))
        return ""

    def _reset_timeout(self, duration: float | None = None) -> None:
        """aiosmtpd calls this when it has read a command, and from then on the client waits for us."""
        self.silent = None

    async def _handle_client(self) -> None:
        try:
            assert self.session is not None
            self.client = client_name(self.session.peer)
            self.context.enter(self)
            if self._load_balancers.has(self.client):
                self.client = await self._client_behind_balancer()
            self.context.check(self.client)
            await self.before_greeting()
            await super()._handle_client()
        except Exception as error:
            await self.handle_exception(error)
        finally:
            self.close()
            self.context.leave(self)
            self.after_last_command()
            # These refer back to the connection, which would then wait for the garbage collector.
            self._smtp_methods.clear()
            self._writer = self._client_connected_cb = _INERT

    async def _client_behind_balancer(self) -> str:
        try:
            async with asyncio.timeout(_PROXY_HEADER_SECONDS):
                header = await get_proxy(self._reader)
        except TimeoutError:
            raise Failed(Failure.CLIENT_NOT_ALLOWED, "a load balancer sent no PROXY header") from None
        if not header:
            raise Failed(Failure.CLIENT_NOT_ALLOWED, f"a load balancer's header is wrong: {header.error}")
        # Without an address the balancer speaks for itself, as in its health checks.
        return self.client if header.command == 0 or header.src_addr is None else str(header.src_addr)
