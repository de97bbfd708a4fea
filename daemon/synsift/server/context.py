"""What one worker's connections have in common: admission, the clock, and the account of each message.

No connection sets a timer. The worker calls `tick` a few times a second, which is far cheaper.
"""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable
from typing import Protocol

from synsift.mail.envelope import Envelope
from synsift.server.access import allowed_clients
from synsift.server.counters import Counters
from synsift.server.failures import Failed, Failure
from synsift.server.log import Log
from synsift.server.outgoing import Outgoing
from synsift.server.scanner_process import Scan
from synsift.server.scanning import Scanner
from synsift.server.spool import Spool
from synsift.settings import Home, Settings
from synsift.store.history import HistoryEntry, Refuser
from synsift.store.history_recorder import END_BYTES, HistoryRecorder

# While the daemon stops, a client with no message under way gets this long to start one or to leave.
_GRACE_SECONDS = 1.0
_ROUTINE = (Failure.REJECTED_AS_SPAM, Failure.SHUTTING_DOWN, Failure.CLIENT_SILENT)
_OUTCOMES = {"2": "accepted", "4": "deferred", "5": "refused"}
_AS_SPAM = Failure.REJECTED_AS_SPAM.smtp_reply.decode()
# As Postfix, Exim, Dovecot and Sendmail word it.
_QUEUE_ID = re.compile(r"queued as ([\w-]+)|\bid=([\w-]+)| (\S++) (?:Saved|Message accepted)")

log = logging.getLogger(__name__)


class Connection(Protocol):
    silent: float | None
    """For how many seconds we have waited for the client. None while it waits for us."""
    spare_seconds: float
    """How much longer than `proxy.idle_seconds` it may stay silent."""

    @property
    def is_between_messages(self) -> bool: ...

    def dismiss(self, failed: Failed) -> None:
        """Tell the client why, and close."""


class WorkerContext:
    def __init__(
        self, home: Home, settings: Settings, scanner: Scanner, counters: Counters, lines: Log
    ) -> None:
        self.settings = settings
        self.scanner = scanner
        self.outgoing = Outgoing(home)
        self.connections: set[Connection] = set()
        self.is_draining = False
        self._counters = counters
        self._lines = lines
        self._allowed = allowed_clients(settings.proxy)
        self._spool_folder = settings.proxy.spool_folder or str(home.path)
        self._history = HistoryRecorder(home.path, settings.history)

    def enter(self, connection: Connection) -> None:
        """Count a connection in. `leave` must follow, also if this refuses it."""
        self.connections.add(connection)
        self._counters.add("connections")
        if self._counters.total("connections") > self.settings.proxy.max_connections:
            raise Failed(Failure.TOO_MANY_CONNECTIONS, "see proxy.max_connections")

    def check(self, client: str) -> None:
        if not self._allowed.has(client):
            raise Failed(Failure.CLIENT_NOT_ALLOWED, "see proxy.allowed_clients")

    def leave(self, connection: Connection) -> None:
        self.connections.remove(connection)
        self._counters.add("connections", -1)
        self.scanner.note_clients(self._busy())

    def _busy(self) -> int:
        """How many clients wait for us, or have spoken since the last tick."""
        return sum(not connection.silent for connection in self.connections)

    def spool(self) -> Spool:
        return Spool(self._spool_folder, self.settings.proxy.max_size)

    def scan(
        self, spool: Spool, envelope: Envelope, explained: bool = False, spare_seconds: float = 0
    ) -> Awaitable[Scan]:
        """Raises `Failed` if the message must be deferred."""
        return self.scanner.scan(spool, envelope, self._busy(), explained, spare_seconds)

    def tick(self, seconds: float) -> None:
        for connection in list(self.connections):
            if (silent := connection.silent) is None:
                continue
            connection.silent = silent + seconds
            if silent >= self.settings.proxy.idle_seconds + connection.spare_seconds:
                connection.dismiss(Failed(Failure.CLIENT_SILENT))
            elif self.is_draining and silent >= _GRACE_SECONDS and connection.is_between_messages:
                connection.dismiss(Failed(Failure.SHUTTING_DOWN))

    def note_failure(self, failed: Failed, client: str) -> None:
        self._counters.add(failed.failure)
        level = logging.INFO if failed.failure in _ROUTINE else logging.WARNING
        log.log(level, "To %s: %s%s", client, failed.failure.text, failed.detail and f" ({failed.detail})")

    def note_message(
        self,
        spool: Spool,
        scan: Scan | None,
        started: float,
        origin: dict[str, str],
        reply: str,
        envelope: Envelope,
        outcome: str = "",
        refusal: str = "",
    ) -> None:
        """Log, count and record a message that was received whole at `started`, by `time.perf_counter`.

        `refusal` is a reply that refused it for some recipients, where `reply` is that for the others.
        Never raises: the message has gone on, and the client must still hear so.
        """
        try:
            seconds, outcome = time.perf_counter() - started, outcome or _OUTCOMES[reply[0]]
            found = _QUEUE_ID.search(reply, 0, 1000)
            queue_id = found[found.lastindex or 0] if found else origin.get("queue_id", "")
            fields: dict[str, str | float] = {"queue_id": queue_id, **origin}
            sender, recipients = envelope.sender or "", envelope.recipients
            if envelope.sender is not None:
                fields.update({"from": sender, "to": "".join(recipients[:1]), "recipients": len(recipients)})
            if scan:
                verdict = scan.verdict
                fields.update(verdict=verdict.label, score=round(verdict.score, 2), reason=verdict.reason)
                self._counters.add(verdict.label)
            fields.update(bytes=spool.size, ms=round(seconds * 1000, 1), outcome=outcome, reply=reply)
            self._lines.message(fields)
            self._counters.add(outcome)
            self._counters.add_duration(seconds)
            if envelope.user and outcome == "accepted":
                self.outgoing.note(spool.head, envelope)
            if scan and outcome != "deferred":  # deferred mail comes again
                raw = spool.head if spool.size == len(spool.head) else b"".join(spool.excerpt(2 * END_BYTES))
                refusal = reply if outcome == "refused" else refusal
                self._history.record(
                    HistoryEntry(
                        time.time(),
                        sender,
                        recipients,
                        queue_id,
                        scan.subject,
                        scan.verdict,
                        raw,
                        scan.author,
                        _refuser(refusal),
                        refusal.strip(),
                    )
                )
        except Exception:
            log.exception("A message could not be recorded")

    def close(self) -> None:
        self._history.close()
        self.outgoing.close()


def _refuser(refusal: str) -> Refuser:
    return "filter" if refusal == _AS_SPAM else "next hop" if refusal else ""


def hang_up(transport: asyncio.WriteTransport) -> None:
    """Close, without waiting for ever on a client that does not read."""
    if transport.get_write_buffer_size():
        transport.abort()
    else:
        transport.close()
