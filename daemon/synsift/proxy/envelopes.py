"""The envelope, read from a client's commands. What goes to the next hop is never rebuilt from it."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from synsift.mail.envelope import Envelope
from synsift.mail.fields import unfolded_lines

_ADDRESS = re.compile(r'[^:]*:\s*(?:<((?:"(?:[^"\\]|\\.)*+"|[^>])*+)>|(\S*))')
_ATTRIBUTE = re.compile(r"(?i)(?:^| )(IDENT|ADDR|HELO)=([^ ]{1,800})")
_TOP_RECEIVED = re.compile(rb"(?im)^Received:.*(?:\n[ \t].*)*")
_STAMP = re.compile(rb"\sby \S+ \([^()]*\) with (\w+)")
_AUTHENTICATED = (b"ESMTPA", b"ESMTPSA", b"UTF8SMTPA", b"UTF8SMTPSA")  # RFC 3848, RFC 6531 4.3
_LOGIN = re.compile(rb"\(Authenticated sender: ([^\s()]{1,320})\) by ")
_UNKNOWN = ("[UNAVAILABLE]", "[TEMPUNAVAIL]")


def address_in(arg: str | None) -> str:
    """Of a MAIL or RCPT command."""
    found = _ADDRESS.match(arg or "", 0, 500)
    return _valid(found[1] or found[2] or "") if found else ""


def attributes_in(arg: str | None) -> dict[str, str]:
    """Of an XFORWARD command, whose values are xtext (RFC 3461 4). One that Postfix lacks is empty."""
    return {
        name.upper(): ""
        if value.upper() in _UNKNOWN
        else unquote(value.replace("%", "+25").replace("+", "%"))
        for name, value in _ATTRIBUTE.findall(_valid(arg or ""))
    }


def envelope_of(
    client: str, helo: str, forwarded: Mapping[str, str], sender: str, recipients: Sequence[str], head: bytes
) -> Envelope:
    """After XFORWARD the client is a go-between, and stands in for nothing that it left out."""
    user = ""
    if forwarded:
        user = _submitter(head, sender)
        client = forwarded.get("ADDR", "").lower().removeprefix("ipv6:")
        helo = forwarded.get("HELO", "")
    return Envelope(client, _valid(helo[:255]), sender, tuple(recipients), user)


def _submitter(head: bytes, sender: str) -> str:
    """XFORWARD carries no login, but the go-between's own Received line says whether there was one."""
    if b"SMTPA" not in head and b"SMTPSA" not in head:
        return ""
    found = _TOP_RECEIVED.search(head)
    line = unfolded_lines(found[0])[0] if found else b""
    # The client chose some of the line's words, such as the recipient, and may have spelt a second stamp.
    stamps = _STAMP.findall(line)
    if len(stamps) != 1 or stamps[0] not in _AUTHENTICATED:
        return ""
    login = _LOGIN.search(line)
    return login[1].decode(errors="replace") if login else sender


def _valid(text: str) -> str:
    return text.encode(errors="surrogateescape").decode(errors="replace")
