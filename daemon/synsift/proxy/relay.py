"""One client's transactions, mirrored command by command at the next hop.

Every reply returned is the next hop's own. A connection that turns out to be stale is replaced once,
and the envelope so far repeated, but only before any of the message has been sent: after that nobody
knows whether it arrived, and the choice to send it again is the client's.
"""

from collections.abc import Iterable

from synsift.proxy.nexthop import Hop, Pool
from synsift.proxy.wire import stuffed
from synsift.server.failures import Failed, Failure

DATA = b"DATA\r\n"


class Relay:
    __slots__ = ("_accepted", "_hop", "_pool", "_refused", "_retried")

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._hop: Hop | None = None
        self._accepted: list[bytes] = []
        self._refused = self._retried = False

    @property
    def commands(self) -> int:
        """How many commands the next hop has accepted for the message under way."""
        return len(self._accepted)

    async def open(self) -> Hop:
        if not self._hop:
            self._hop = self._pool.reuse() or await self._pool.connect()
        return self._hop

    async def command(self, line: bytes) -> bytes:
        hop = self._hop or await self.open()
        may_be_stale = hop.reused or hop.fault
        await hop.ask(line)
        is_lost = not hop.replies or hop.replies[0].startswith(b"421")
        if is_lost and may_be_stale and not (hop.timed_out or self._retried):
            hop = await self._start_over(hop, Failure.NEXT_HOP_LOST)
            await hop.ask(line)
        if not hop.replies:
            raise self._failed(hop, Failure.NEXT_HOP_LOST)
        reply = hop.replies[0]
        if reply.startswith(_success(line)):
            self._accepted.append(line)
        elif reply.startswith((b"4", b"5")):
            self._refused = True
        else:
            hop.cut(f"it answered {line[:4]!r} with {reply[:200]!r}")
            raise self._failed(hop, Failure.NEXT_HOP_LOST)
        return reply

    async def deliver(self, chunks: Iterable[bytes], count: int) -> tuple[list[bytes], Failed | None]:
        """Send the message after an accepted DATA. Return its replies, and why if fewer than `count`."""
        hop = self._hop
        assert hop is not None
        if hop.fault and not self._retried:  # it tired of waiting for a slow client
            try:
                hop = await self._start_over(hop, Failure.NOT_CONFIRMED)
            except Failed as failed:
                return [], Failed(Failure.NOT_CONFIRMED, failed.detail)
        last = b""
        for wire in stuffed(chunks):
            if last:
                await hop.send(last)
            if hop.fault:
                break
            last = wire
        await hop.ask(last + b".\r\n", count, ends_message=True)
        replies = hop.replies
        for position, reply in enumerate(replies):
            if reply.startswith(b"3"):
                hop.cut(f"it answered the message with {reply[:200]!r}")
                replies = replies[:position]
                break
        self._accepted = []
        self._refused = any(not reply.startswith(b"2") for reply in replies)
        return replies, self._failed(hop, Failure.NOT_CONFIRMED) if len(replies) < count else None

    async def reset(self) -> None:
        if (hop := self._hop) and self._accepted:
            await hop.ask(b"RSET\r\n")
            if not (hop.replies and hop.replies[0].startswith(b"250")):
                hop.cut("it did not accept RSET")
            self._accepted = []
            self.release()

    def release(self) -> None:
        """Give up the connection, and with it whatever is unfinished."""
        if (hop := self._hop) and not hop.fault:
            if self._accepted[-1:] == [DATA]:
                hop.cut("the message was withdrawn")
            elif self._accepted or self._refused:
                hop.quit()  # a server holds refusals against the connection, and so against the next client
            else:
                self._pool.keep(hop)
        self._hop, self._accepted = None, []
        self._refused = self._retried = False

    async def _start_over(self, stale: Hop, failure: Failure) -> Hop:
        stale.cut("it was stale")
        self._retried = True
        self._hop = hop = await self._pool.connect()
        for line in self._accepted:
            await hop.ask(line)
            if not (hop.replies and hop.replies[0].startswith(_success(line))):
                hop.cut("it no longer accepts what it had accepted")
                raise self._failed(hop, failure)
        return hop

    def _failed(self, hop: Hop, failure: Failure) -> Failed:
        return Failed(failure, f"{self._pool.address}: {hop.fault}")


def _success(line: bytes) -> bytes:
    return b"354" if line == DATA else b"2"
