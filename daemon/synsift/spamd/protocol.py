"""Requests and replies of the spamd protocol, version 1.5, as bytes and values."""

import re
from dataclasses import dataclass

from synsift.common.errors import InputError
from synsift.common.text import printable
from synsift.mail.addresses import typed_mailbox
from synsift.mail.envelope import Envelope, recorded_envelope
from synsift.mail.headers import rounded_score, shown_score
from synsift.server.failures import EX_PROTOCOL
from synsift.server.scanner_process import Action, Scan

VERBS = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS", "PING", "SKIP", "TELL")
PONG = b"SPAMD/1.5 0 PONG\r\n"
_PLAIN_SIGNS = str.maketrans({"“": '"', "”": '"', "\u2019": "'", "…": "..."})

_REQUEST_LINE = re.compile(r"([A-Z_]+) SPAMC/(\d\.\d{1,2})")
_OK = b"SPAMD/1.1 0 EX_OK\r\n"


class Refused(Exception):
    def __init__(self, text: str, exit_code: int = EX_PROTOCOL) -> None:
        self.reply = refusal(exit_code, text)
        super().__init__(text)


@dataclass(frozen=True)
class Request:
    verb: str
    version: float
    headers: dict[str, str]

    @property
    def length(self) -> int | None:
        """None if the message runs until the client closes its side."""
        if (text := self.headers.get("content-length")) is None:
            return None
        if not re.fullmatch(r"[0-9]{1,18}", text):
            raise Refused("Content-length is not a number")
        return int(text)

    @property
    def is_compressed(self) -> bool:
        if self.headers.get("compress", "zlib") != "zlib":
            raise Refused("Only zlib compression is known")
        return "compress" in self.headers

    def envelope(self, raw: bytes) -> Envelope:
        """The protocol tells only whose mail it is. Delivery may have noted more in the message."""
        recorded, user = recorded_envelope(raw), self.headers.get("user", "")[:500]
        is_for_user = "@" in user and len(recorded.recipients) < 2
        return recorded.to(user) if is_for_user or not recorded.recipients else recorded

    @property
    def teacher(self) -> str:
        """spamc always names the account that runs it. Only an address names a mail user."""
        user = self.headers.get("user", "")
        try:
            return typed_mailbox(user) if "@" in user else ""
        except InputError:
            raise Refused("User is not one address") from None

    @property
    def lesson(self) -> Action | None:
        """What a TELL asks of the local store. There is no remote one."""
        sets, removes = ("local" in self.headers.get(name, "") for name in ("set", "remove"))
        if sets and removes:
            raise Refused("Cannot both set and remove")
        if not sets:
            return "forget" if removes else None
        match self.headers.get("message-class"):
            case "spam":
                return "spam"
            case "ham":
                return "ham"
        raise Refused("Message-class must be spam or ham")


def parse_request_line(line: bytes) -> tuple[str, float]:
    found = _REQUEST_LINE.fullmatch(line.decode("latin-1").rstrip())
    if not found or found[1] not in VERBS:
        raise Refused("Bad header line")
    return found[1], float(found[2])


def parse_header(line: bytes) -> tuple[str, str]:
    name, colon, value = line.decode(errors="replace").lower().partition(":")
    if not colon:
        raise Refused("Bad header line")
    return name.strip(), value.strip()


def refusal(exit_code: int, text: str) -> bytes:
    return f"SPAMD/1.0 {exit_code} {text}\r\n".encode()


def verdict_head(request: Request, scan: Scan, length: int | None) -> bytes:
    """The start of the reply, for a body of `length` bytes.

    Exim asks in version 1.2, and defers the mail if it finds any header but `Spam:`.
    """
    verdict = scan.verdict
    spam = f"Spam: {verdict.label == 'spam'} ; {shown_score(verdict):.1f} / {verdict.threshold:.1f}\r\n\r\n"
    is_counted = length is not None and (request.version >= 1.3 or request.verb in ("PROCESS", "HEADERS"))
    return _OK + (f"Content-length: {length}\r\n{spam}" if is_counted else spam).encode()


def verdict_reply(request: Request, scan: Scan) -> bytes:
    """The whole reply to CHECK, SYMBOLS, REPORT or REPORT_IFSPAM."""
    if request.verb == "CHECK":
        return verdict_head(request, scan, None)
    if request.verb == "SYMBOLS":
        body = f"SYNSIFT_{scan.verdict.reason.upper()}".encode() + b"\r\n" * (request.version < 1.3)
    else:
        body = _report(scan) if request.verb == "REPORT" or scan.verdict.label == "spam" else b""
    return verdict_head(request, scan, len(body)) + body


def lesson_reply(lesson: Action | None, changed: bool) -> bytes:
    done = b"DidRemove: local\r\n" if lesson == "forget" else b"DidSet: local\r\n"
    return _OK + done * changed + b"\r\n"


def _report(scan: Scan) -> bytes:
    """In ASCII and with no empty line, because sites copy it into a header."""
    verdict = scan.verdict
    lines = [
        f"Synsift's verdict is {verdict.label}: {rounded_score(verdict):.1f} points, "
        f"{verdict.threshold:.1f} required (reason: {verdict.reason}).",
        *(line.translate(_PLAIN_SIGNS) for line in scan.report),
    ]
    return b"".join(
        printable(line).encode("ascii", "backslashreplace")[:500] + b"\n" for line in lines if line
    )
