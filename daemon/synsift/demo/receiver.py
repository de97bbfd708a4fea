"""A private mail server on loopback that keeps what it is given, to stand in for the next hop."""

import asyncio
import contextlib
import queue
import socket
import threading
from typing import Self

from aiosmtpd.lmtp import LMTP
from aiosmtpd.smtp import SMTP, Envelope, Session

from synsift.common.errors import SynsiftError


class Receiver:
    """Listens at `address`, a free port, while its `with` block runs. It passes nothing on."""

    def __init__(self, protocol: str = "smtp") -> None:
        self._server_class = LMTP if protocol == "lmtp" else SMTP
        self._delivered: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._socket.getsockname()[1]}"
        self._loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="receiver", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def next_message(self, timeout: float = 30) -> bytes:
        """The oldest message not yet taken, as it arrived."""
        try:
            return self._delivered.get(timeout=timeout)
        except queue.Empty:
            raise SynsiftError(f"No message reached {self.address} within {timeout:g} s.") from None

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        self._delivered.put(envelope.original_content or b"")
        replies = len(envelope.rcpt_tos) if isinstance(server, LMTP) else 1
        return "\r\n".join(["250 2.0.0 Received"] * replies)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        def session() -> SMTP:
            return self._server_class(self, hostname="receiver.test", enable_SMTPUTF8=True, loop=self._loop)

        with contextlib.closing(await self._loop.create_server(session, sock=self._socket)):
            await self._stop.wait()
