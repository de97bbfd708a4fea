"""A message put together from what a milter is shown, as it will stand in the mailbox.

The mail server hides its own Received line, which parts what earlier milters wrote from what the sender
wrote. So the line is written anew. It takes the place of the border, a header with a secret that Postfix
puts right above the true line. With no border it goes on top, and all that follows may be the sender's.
"""

import re
from typing import NamedTuple

from synsift.mail.envelope import Envelope
from synsift.mail.headers import Edit, Remove, count_verdicts, header_edits, verdict_removals
from synsift.mail.verdict import Verdict
from synsift.server.failures import Failed, Failure
from synsift.server.spool import Spool

BORDER = b"X-Synsift-Border"
MAX_HEADER = 1 << 20
# Postfix reads the header anew for each deletion.
MAX_VERDICT_FIELDS = 500

_NOT_IN_A_WORD = re.compile(rb'[^!-~]|[<>()\\";@]')  # Postfix's own line has "?" for these


class Client(NamedTuple):
    """The mail server's client."""

    name: bytes = b""
    address: bytes = b""
    port: int = 0
    helo: bytes = b""

    @property
    def is_sendmail_command(self) -> bool:
        """Postfix makes up such a session for `non_smtpd_milters`. A true one never comes from port 0."""
        return self == (b"localhost", b"127.0.0.1", 0, b"localhost")


class Arrival:
    """One message, from MAIL to its end."""

    __slots__ = ("envelope", "failed", "fields", "header_size", "is_own", "queue_id", "recipients", "spool")

    def __init__(self, envelope: Envelope, is_own: bool, spool: Spool) -> None:
        self.envelope = envelope
        self.is_own = is_own
        """The site's own mail is not judged, so its body is not kept."""
        self.spool = spool
        self.recipients: list[str] = []
        self.fields: list[bytes] = []
        self.header_size = 0
        self.queue_id = ""
        self.failed: Failed | None = None

    def refuse_unless_editable(self) -> None:
        is_crowded = len(self.fields) > MAX_VERDICT_FIELDS
        if self.header_size > MAX_HEADER or (
            is_crowded and count_verdicts(b"\n".join(self.fields)) > MAX_VERDICT_FIELDS
        ):
            self.failed = Failed(Failure.HEADER_TOO_LARGE)

    def edits(self, verdict: Verdict | None, subject_tag: str) -> list[Edit]:
        """Own mail without a login keeps any verdict, since it may be ours, on mail that is passed on."""
        block = b"\n".join(self.fields)
        if verdict is None:
            return verdict_removals(block) if self.envelope.user else [Remove(BORDER.lower())]
        return header_edits(block, verdict, subject_tag)


def received_field(client: Client, server: bytes) -> bytes:
    """All that is read of the true one, whose date and queue ID are no evidence."""
    helo, name, address, server = (
        _NOT_IN_A_WORD.sub(b"?", word[:255]) or b"unknown"
        # Sendmail names a client that has no name by its address in brackets.
        for word in (client.helo, b"" if b"[" in client.name else client.name, client.address, server)
    )
    address = b"IPv6:" + address if b":" in address else address
    return b"Received: from %s (%s [%s])\n\tby %s with ESMTP" % (helo, name, address, server)


def header_block(fields: list[bytes], received: bytes, border: str) -> bytes:
    """With its empty line."""
    mark = b"%s: %s" % (BORDER, border.encode())
    if border and mark in fields:
        at = fields.index(mark)
        fields = [*fields[:at], received, *fields[at + 1 :]]
    else:
        fields = [received, *fields]
    return b"\n".join(fields).replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") + b"\r\n\r\n"
