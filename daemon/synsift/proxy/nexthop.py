"""Connections to the next hop, and the pool that keeps them between messages.

A connection that misbehaves in any way is cut at once and never used again. Above all, a reply that
nobody asked for cuts it: taken for the answer to a later command, it could confirm a message that
the next hop never got. Cutting without the final dot is also how a message is withdrawn.
"""

import asyncio
import re
from typing import cast

from synsift.server.failures import Failed, Failure
from synsift.server.greeting import own_hostname
from synsift.server.tls import relay_tls_context, relay_tls_name
from synsift.settings.addresses import parse_address
from synsift.settings.proxy import ProxySettings

_MAX_REPLY = 64 * 1024
_MAX_CONNECT_SECONDS = 30
_MAX_REUSE_SECONDS = 300
_REPLY = re.compile(rb"([2-5]\d\d)(?:-[^\r\n]*+\r\n\1)*+(?: [^\r\n]*+)?(?=\r\n)")  # RFC 5321 4.2
_UNFINISHED_REPLY = re.compile(rb"(?:\d\d\d-[^\r\n]*+\r\n)*+[^\n]*+")


class Hop(asyncio.Protocol):
    def __init__(self, pool: "Pool") -> None:
        self._pool = pool
        self._loop = asyncio.get_running_loop()
        self._buffer = b""
        self._owed = 1  # the greeting
        self._paused = self._ends_message = False
        self._waiter: asyncio.Future[None] | None = None
        self.transport: asyncio.Transport
        self.replies: list[bytes] = []
        """To the last question, each without its last line end."""
        self.extensions: dict[bytes, bytes] = {}
        self.fault = ""
        """Why the connection is closed. Empty while it is open."""
        self.timed_out = False
        self.reused = False
        self.age = self.quiet = 0.0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._pool.hops.add(self)

    def connection_lost(self, exc: Exception | None) -> None:
        self.cut(f"it hung up ({exc})" if exc else "it hung up")

    def eof_received(self) -> None:
        self.cut("it hung up")

    def data_received(self, data: bytes) -> None:
        data, at = self._buffer + data, 0
        while self._owed and (reply := _REPLY.match(data, at)):
            self.replies.append(reply[0])
            self._owed -= 1
            self.quiet = 0.0
            at = reply.end() + 2
        self._buffer = rest = data[at:]
        if rest and (not self._owed or len(rest) > _MAX_REPLY or not _UNFINISHED_REPLY.fullmatch(rest)):
            self.cut(f"it said {rest[:200]!r} out of turn or out of form")
        elif not self._owed:
            self._wake()

    def pause_writing(self) -> None:
        self._paused = True

    def resume_writing(self) -> None:
        self._paused = False
        if not self._owed:
            self._wake()

    def ask(self, data: bytes, replies: int = 1, ends_message: bool = False) -> asyncio.Future[None]:
        """Send, and wait until `replies` holds that many, or fewer because the connection is closed."""
        self.replies, self._ends_message = [], ends_message
        if not self.fault:
            self._owed = replies
            self.transport.write(data)
        return self._wait()

    async def send(self, data: bytes) -> None:
        """Send a part of a message, no faster than the next hop takes it."""
        if not self.fault:
            self.transport.write(data)
            await (self._wait() if self._paused else asyncio.sleep(0))

    async def greet(self) -> None:
        if self._owed:
            await self._wait()
        self._expect(b"220")
        await self._hello()
        if context := self._pool.tls_context:
            if b"STARTTLS" not in self.extensions:
                raise ConnectionError("it does not offer STARTTLS")
            await self.ask(b"STARTTLS\r\n")
            self._expect(b"220")
            secured = await self._loop.start_tls(
                self.transport, self, context, server_hostname=self._pool.tls_name
            )
            self.transport = cast(asyncio.Transport, secured)
            await self._hello()

    def cut(self, fault: str) -> None:
        if not self.fault:
            self.fault = fault
            self._pool.hops.discard(self)
            self.transport.abort()
            self._wake()

    def quit(self) -> None:
        """Take leave between messages. The reply, or the lack of one, ends the connection."""
        self.ask(b"QUIT\r\n").add_done_callback(lambda _: self.cut("we left"))

    def tick(self, seconds: float, settings: ProxySettings) -> None:
        self.age += seconds
        # Until the final dot has left us, giving up withdraws the message. After it, it may double it.
        may_have_message = self._ends_message and not self.transport.get_write_buffer_size()
        patience = settings.confirm_seconds if may_have_message else settings.relay_seconds
        if self._waiter and self.quiet >= patience:
            self.timed_out = True
            self.cut(f"it was silent for {patience:g} s")
        self.quiet += seconds

    async def _hello(self) -> None:
        name = self._pool.hostname.encode()
        await self.ask(b"%s %s\r\n" % (b"LHLO" if self._pool.is_lmtp else b"EHLO", name))
        if not self._pool.is_lmtp and self.replies and self.replies[0].startswith(b"5"):
            await self.ask(b"HELO %s\r\n" % name)  # RFC 5321 3.2
        lines = (line[4:].partition(b" ") for line in self._expect(b"250").split(b"\r\n")[1:])
        self.extensions = {keyword.upper(): parameters for keyword, _, parameters in lines}

    def _expect(self, code: bytes) -> bytes:
        if self.replies and not self.replies[0].startswith(code):
            raise ConnectionError(f"it said {self.replies[0][:200]!r}")
        if self.fault:
            raise ConnectionError(self.fault)
        return self.replies[0]

    def _wait(self) -> asyncio.Future[None]:
        self._waiter = waiter = self._loop.create_future()
        self.quiet = 0.0
        if self.fault:
            self._wake()
        return waiter

    def _wake(self) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter and not waiter.done():
            waiter.set_result(None)


class Pool:
    def __init__(self, settings: ProxySettings) -> None:
        self._settings = settings
        self._idle: list[Hop] = []
        self.address = parse_address(settings.relay)
        self.hostname = own_hostname(settings)
        self.is_lmtp = settings.protocol == "lmtp"
        self.tls_context = relay_tls_context(settings)
        self.tls_name = relay_tls_name(settings)
        self.hops: set[Hop] = set()

    def reuse(self) -> Hop | None:
        # The latest first, so that connections which are not needed expire and free the next hop's processes.
        while self._idle:
            if not (hop := self._idle.pop()).fault:
                return hop
        return None

    async def connect(self) -> Hop:
        loop, hop = asyncio.get_running_loop(), Hop(self)
        patience = min(self._settings.relay_seconds, _MAX_CONNECT_SECONDS)
        try:
            async with asyncio.timeout(patience):
                if self.address.path:
                    await loop.create_unix_connection(lambda: hop, self.address.path)
                else:
                    await loop.create_connection(lambda: hop, self.address.host, self.address.port)
                await hop.greet()
        except OSError as error:
            if hop in self.hops:
                hop.cut("its greeting failed")
            reason = str(error) or hop.fault or f"no greeting within {patience:g} s"
            raise Failed(Failure.NEXT_HOP_DOWN, f"{self.address}: {reason}") from None
        return hop

    def keep(self, hop: Hop) -> None:
        """Take back a connection that has no transaction open."""
        if self._settings.reuse_seconds and hop.age < _MAX_REUSE_SECONDS:
            hop.reused, hop.quiet = True, 0.0
            self._idle.append(hop)
        else:
            hop.quit()

    def tick(self, seconds: float) -> None:
        while self._idle and self._idle[0].quiet >= self._settings.reuse_seconds:
            self._idle.pop(0).quit()
        for hop in list(self.hops):
            hop.tick(seconds, self._settings)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().quit()
