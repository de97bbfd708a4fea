"""One client's SMTP or LMTP session.

The envelope passes to the next hop as it came, and the replies are the next hop's own. So the client
hears 250 for a message only after the next hop has said it.
"""

import asyncio
import functools
import itertools
import logging
import re
import time

from aiosmtpd.smtp import SMTP

from synsift.mail.envelope import Envelope
from synsift.proxy.connection import Connection
from synsift.proxy.envelopes import address_in, attributes_in, envelope_of
from synsift.proxy.nexthop import Pool
from synsift.proxy.relay import DATA, Relay
from synsift.proxy.trace import loop_in, protocol_name, received_line
from synsift.server import probes
from synsift.server.access import Clients
from synsift.server.context import WorkerContext
from synsift.server.failures import Failed, Failure
from synsift.server.policy import refusal
from synsift.server.scanner_process import Scan
from synsift.server.spool import Spool
from synsift.server.state import DEFERRAL
from synsift.server.tagging import tagged
from synsift.server.tls import server_tls_context

HEADER_ALLOWANCE = 1024
"""What our own headers may add to a message."""

# Left out on purpose: AUTH and XCLIENT, which would grant rights at the next hop, and CHUNKING.
_MIRRORED = (b"PIPELINING", b"8BITMIME", b"SMTPUTF8", b"DSN", b"ENHANCEDSTATUSCODES", b"XFORWARD")
_MAX_XFORWARDS = 100
_SIZE = re.compile(r"(?i) SIZE=([0-9]{1,20})(?!\S)")
_LOGGED_AS = {"IDENT": "first_queue_id", "ADDR": "origin"}

log = logging.getLogger(__name__)


class Proxy:
    """Makes the sessions of one worker."""

    def __init__(self, context: WorkerContext) -> None:
        self.context = context
        self.settings = context.settings.proxy
        self.pool = Pool(self.settings)
        self.load_balancers = Clients(self.settings.load_balancers)
        self.pattern = SMTP(
            None,
            enable_SMTPUTF8=True,
            hostname=self.pool.hostname,
            ident="LMTP Synsift" if self.pool.is_lmtp else "ESMTP Synsift",
            tls_context=server_tls_context(self.settings),
            loop=asyncio.get_running_loop(),
        )

    def __call__(self) -> "Session":
        return Session(self)


class Session(Connection):
    _sender: str | None
    _recipients: list[str]
    _forwarded: dict[str, str]

    def __init__(self, proxy: Proxy) -> None:
        self._settings = proxy.settings
        self._is_lmtp = proxy.pool.is_lmtp
        self._relay = Relay(proxy.pool)
        self._helo = self._protocol = ""
        self._has_delivered = self._is_utf8 = False
        self._forget_message()
        super().__init__(proxy.context, proxy.load_balancers, proxy.pattern)
        self.accept(
            {"LHLO": self.smtp_EHLO} if self._is_lmtp else {"EHLO": self.smtp_EHLO, "HELO": self.smtp_HELO}
        )
        self.accept(
            {
                "MAIL": self.smtp_MAIL,
                "RCPT": self.smtp_RCPT,
                "DATA": self.smtp_DATA,
                "RSET": self.smtp_RSET,
                "NOOP": self.smtp_NOOP,
                "VRFY": self.smtp_VRFY,
                "QUIT": self.smtp_QUIT,
                "XFORWARD": self.smtp_XFORWARD,
                "STARTTLS": self.smtp_STARTTLS,
            }
        )

    @property
    def is_between_messages(self) -> bool:
        return self._sender is None

    async def before_greeting(self) -> None:
        await self._relay.open()

    def after_last_command(self) -> None:
        self._relay.release()

    async def smtp_HELO(self, hostname: str | None) -> None:
        if await self._hello(hostname, "SMTP"):
            await self.push(f"250 {self.hostname}")

    async def smtp_EHLO(self, hostname: str | None) -> None:
        if await self._hello(hostname, "LMTP" if self._is_lmtp else "ESMTP"):
            offered = tuple((await self._relay.open()).extensions.items())
            offers_tls = self.tls_context is not None and not self.is_secure
            await self.push(_extensions(self.hostname, offered, self._settings.max_size, offers_tls))

    async def smtp_STARTTLS(self, arg: str | None) -> None:
        if self.is_secure:
            await self.push(b"503 5.5.1 TLS is already active")
            return
        if self.tls_context and not arg:
            await self._reset()
            self._helo = ""  # RFC 3207 4.2
        await super().smtp_STARTTLS(arg or "")

    async def smtp_XFORWARD(self, arg: str | None) -> None:
        if self._sender is not None or self._relay.commands >= _MAX_XFORWARDS:
            await self.push(b"503 5.5.1 XFORWARD comes before MAIL")
        elif await self._forward("XFORWARD", arg):
            self._forwarded |= attributes_in(arg)

    async def smtp_MAIL(self, arg: str | None) -> None:
        if self.context.is_draining and self._has_delivered:
            raise Failed(Failure.SHUTTING_DOWN)
        parameters = (arg or "").rpartition(">")[2]
        size = _SIZE.search(parameters)
        if self._sender is not None:
            await self.push(b"503 5.5.1 Nested MAIL command")
        elif size and int(size[1]) > self._settings.max_size:
            await self.push(self._noted(Failed(Failure.TOO_LARGE, "see proxy.max_size_mb")))
        elif await self._forward("MAIL", arg):
            self._sender, self._is_utf8 = address_in(arg), "SMTPUTF8" in parameters.upper().split()

    async def smtp_RCPT(self, arg: str | None) -> None:
        if self._sender is None:
            await self.push(b"503 5.5.1 Send MAIL first")
        elif len(self._recipients) >= self._settings.max_recipients:
            await self.push(self._noted(Failed(Failure.TOO_MANY_RECIPIENTS, "see proxy.max_recipients")))
        elif await self._forward("RCPT", arg):
            self._recipients.append(address_in(arg))

    async def smtp_DATA(self, arg: str | None) -> None:
        if not self._recipients:
            await self.push(b"503 5.5.1 No valid recipients")
        elif arg:
            await self.push(b"501 5.5.4 DATA takes no parameter")
        elif not (reply := await self._relay.command(DATA)).startswith(b"354"):
            _complain_of(reply)
            await self.push(reply)
        else:
            await self.push(reply)
            with self.context.spool() as spool:
                await self.read_message(spool)
                replies = await self._filter(spool)
            self._relay.release()
            self._forget_message()
            self._has_delivered = True
            await self.push(b"\r\n".join(replies))

    async def smtp_RSET(self, arg: str | None) -> None:
        await self._reset()
        await self.push(b"250 2.0.0 Ok")

    async def smtp_NOOP(self, arg: str | None) -> None:
        await self.push(b"250 2.0.0 Ok")

    async def smtp_VRFY(self, arg: str | None) -> None:
        if arg != probes.RECIPIENT:
            await self.push(b"252 2.0.0 Send mail to find out")
            return
        with self.context.spool() as spool:
            spool.write(probes.MESSAGE)
            scan = await self.context.scan(spool, Envelope())
        await self.push(f"252 2.0.0 A test message is {scan.verdict.label}; reason={scan.verdict.reason}")

    async def smtp_QUIT(self, arg: str | None) -> None:
        self.close(b"221 2.0.0 Bye")

    async def _filter(self, spool: Spool) -> list[bytes]:
        """Judge and deliver a message. LMTP owes a reply for each recipient (RFC 2033 4.2)."""
        started, count = time.perf_counter(), len(self._recipients) if self._is_lmtp else 1
        envelope = envelope_of(
            self.client, self._helo, self._forwarded, self._sender or "", self._recipients, spool.head
        )
        scan: Scan | None = None
        replies: list[bytes] = []
        if not (failed := spool.failed or loop_in(spool.head, self.hostname)):
            try:
                scan = await self.context.scan(spool, envelope)
                failed = refusal(scan.verdict, self._settings)
            except Failed as deferral:
                failed = deferral
        if scan and not failed:
            if not self.is_open:
                raise EOFError  # the client will send it again
            content = tagged(spool, scan.verdict, self._settings.subject_tag)
            protocol = protocol_name(self._protocol, self.is_secure, self._is_utf8)
            trace = received_line(self._helo, self.client, self.hostname, protocol)
            replies, failed = await self._relay.deliver(
                itertools.chain([trace + next(content)], content), count
            )
            _complain_of(*replies)
        if failed:
            replies += [self._noted(failed)] * (count - len(replies))
        origin = {"client": self.client} | {
            _LOGGED_AS[name]: value for name, value in self._forwarded.items() if value and name in _LOGGED_AS
        }
        best, worst = (reply.decode(errors="replace") for reply in (min(replies), max(replies)))
        partial_refusal = worst if worst.startswith("5") else ""
        self.context.note_message(spool, scan, started, origin, best, envelope, refusal=partial_refusal)
        return replies

    async def _hello(self, hostname: str | None, protocol: str) -> bool:
        if not hostname:
            await self.push(b"501 5.5.4 Give your host's name")
            return False
        await self._reset()
        self._helo, self._protocol = hostname, protocol
        return True

    async def _forward(self, verb: str, arg: str | None) -> bool:
        """Pass a command on if it may be, and answer the client. Whether the command was accepted."""
        if not self._helo:
            reply = b"503 5.5.1 Say hello first"
        elif self._settings.tls_required and not self.is_secure:
            reply = b"530 5.7.0 Must issue a STARTTLS command first"
        elif not arg or "\r" in arg or "\0" in arg:  # a bare CR could start a second command at the next hop
            reply = b"501 5.5.4 Syntax error in parameters"
        else:
            reply = await self._relay.command(f"{verb} {arg}\r\n".encode(errors="surrogateescape"))
            # A mistyped mailbox (RFC 3463, 3.2) is the sender's fault, and happens every day.
            if reply[4:9] != b"5.1.1":
                _complain_of(reply)
        await self.push(reply)
        return reply.startswith(b"2")

    async def _reset(self) -> None:
        await self._relay.reset()
        self._forget_message()

    def _forget_message(self) -> None:
        self._sender, self._recipients, self._forwarded = None, [], {}

    def _noted(self, failed: Failed) -> bytes:
        self.context.note_failure(failed, self.client)
        return failed.failure.smtp_reply


def _complain_of(*replies: bytes) -> None:
    """Mail that is turned away before its content has no entry in the history, so this is its one trace."""
    for digit, complaint in ((b"5", "The next hop did not take a message: "), (b"4", DEFERRAL)):
        if reply := next((reply for reply in replies if reply.startswith(digit)), None):
            log.warning("%s%s", complaint, reply.decode(errors="replace").strip())


@functools.lru_cache(8)
def _extensions(
    hostname: str, offered: tuple[tuple[bytes, bytes], ...], max_size: int, offers_tls: bool
) -> bytes:
    """The reply to EHLO, given what the next hop offers."""
    lines = [hostname.encode()]
    for keyword, parameters in offered:
        if keyword in _MIRRORED:
            lines.append(b" ".join((keyword, parameters)).strip())
        elif keyword == b"SIZE":
            theirs = int(parameters) if parameters.isdigit() and len(parameters) <= 20 else 0  # 0 is no limit
            room = max(theirs - HEADER_ALLOWANCE, theirs // 2) or max_size
            lines.append(b"SIZE %d" % min(room, max_size))
    *first, last = lines + [b"STARTTLS"] * offers_tls
    return b"".join(b"250-%s\r\n" % line for line in first) + b"250 " + last
