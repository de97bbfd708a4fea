"""One connection from a mail server, under the proxy's list of clients and its limits.

A milter can speak only at a message's end. At any other time it can but hang up, and the mail server
then does as its own settings say. It has not accepted the message, so nothing is lost.
"""

import asyncio
import logging
import socket
import time
from typing import cast

from synsift.milter.arrival import Arrival
from synsift.milter.conversation import Conversation
from synsift.milter.protocol import Malformed, refusal_packet
from synsift.server import probes
from synsift.server.access import Clients, client_name
from synsift.server.context import WorkerContext, hang_up
from synsift.server.failures import Failed, Failure
from synsift.server.policy import refusal
from synsift.server.scanner_process import Scan
from synsift.settings.addresses import UNIX_CLIENT

# A milter hears nothing while the mail server receives a message, however slowly that comes.
_UPLOAD_SECONDS = 7200

log = logging.getLogger(__name__)


class Milter:
    """Makes the sessions of one worker."""

    def __init__(self, context: WorkerContext) -> None:
        self._context = context
        self._own_networks = Clients(context.settings.milter.own_networks)

    def __call__(self) -> asyncio.Protocol:
        context = self._context
        return _Session(context, Conversation(context.settings, self._own_networks, context.spool))


class _Session(asyncio.Protocol):
    _transport: asyncio.Transport

    def __init__(self, context: WorkerContext, conversation: Conversation) -> None:
        self._context = context
        self._conversation = conversation
        self._server = ""
        self._answering: asyncio.Task[None] | None = None
        self._is_clogged = False
        self.silent: float | None = 0.0
        self.spare_seconds = 0.0

    @property
    def is_between_messages(self) -> bool:
        return self._conversation.arrival is None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.Transport", transport)
        self._server = client_name(transport.get_extra_info("peername"))
        try:
            self._context.enter(self)
            self._context.check(self._server)
        except Failed as failed:
            self.dismiss(failed)

    def connection_lost(self, error: Exception | None) -> None:
        if not self._answering:
            self._leave()

    def data_received(self, data: bytes) -> None:
        conversation, transport = self._conversation, self._transport
        try:
            if replies := conversation.receive(data):
                transport.write(replies)
        except Malformed as error:
            log.warning("The milter client %s is dropped, because %s", self._server, error)
            hang_up(transport)
            return
        except Exception:
            self._give_up()
            return
        if self._answering:
            transport.pause_reading()  # a mail server would have waited
        elif conversation.is_whole and conversation.arrival:
            self.silent = None
            self._answering = asyncio.create_task(self._answer(conversation.arrival))
        elif conversation.is_over:
            hang_up(transport)
        else:
            self.silent, self.spare_seconds = 0.0, _UPLOAD_SECONDS * conversation.is_at_rest
            if data and not replies and self._server != UNIX_CLIENT:
                # Mail servers hold the next bytes back until TCP has acknowledged these (Nagle's algorithm).
                # With no reply to carry that, it would take 40 ms.
                transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def pause_writing(self) -> None:
        self._is_clogged = True
        self._transport.pause_reading()

    def resume_writing(self) -> None:
        self._is_clogged = False
        self._transport.resume_reading()

    def dismiss(self, failed: Failed) -> None:
        if not self._transport.is_closing():
            self._context.note_failure(failed, self._server)
            if self._conversation.is_whole:
                self._transport.write(refusal_packet(failed.failure.smtp_reply))
            hang_up(self._transport)

    async def _answer(self, arrival: Arrival) -> None:
        try:
            await self._filter(arrival)
        except Exception:
            self._give_up()
        self._answering = None
        self._conversation.forget_message()
        if self._transport.is_closing():
            self._leave()
            return
        if not self._is_clogged:
            self._transport.resume_reading()
        self.data_received(b"")

    async def _filter(self, arrival: Arrival) -> None:
        context, started, failed = self._context, time.perf_counter(), arrival.failed
        scan: Scan | None = None
        if not (failed or arrival.is_own):
            try:
                scan = await context.scan(arrival.spool, arrival.envelope)
                failed = refusal(scan.verdict, context.settings.proxy)
            except Failed as deferral:
                failed = deferral
        if self._transport.is_closing():
            return  # the mail server has decided without us
        if failed:
            context.note_failure(failed, self._server)
            self._transport.write(refusal_packet(failed.failure.smtp_reply))
            reply, outcome = failed.failure.smtp_reply.decode(), ""
        else:
            self._transport.write(self._conversation.acceptance(scan.verdict if scan else None))
            reply, outcome = "tagged" if scan else "own mail", "accepted"
        origin = {"queue_id": arrival.queue_id, "client": self._server, "origin": arrival.envelope.client}
        if arrival.envelope.recipients != (probes.RECIPIENT,):
            context.note_message(arrival.spool, scan, started, origin, reply, arrival.envelope, outcome)

    def _give_up(self) -> None:
        log.exception("A milter session with %s failed", self._server)
        self.dismiss(Failed(Failure.INTERNAL_ERROR))

    def _leave(self) -> None:
        self._conversation.forget_message()
        if self in self._context.connections:
            self._context.leave(self)
