"""The envelope, read from a client's commands. What goes to the next hop is never rebuilt from it."""

import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from synsift.mail.envelope import Envelope

_ADDRESS = re.compile(r'[^:]*:\s*(?:<((?:"(?:[^"\\]|\\.)*+"|[^>])*+)>|(\S*))')
_ATTRIBUTE = re.compile(r"(?i)(?:^| )(IDENT|ADDR|HELO)=([^ ]{1,800})")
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
    client: str, helo: str, forwarded: Mapping[str, str], sender: str, recipients: Sequence[str]
) -> Envelope:
    """After XFORWARD the client is a go-between, and stands in for nothing that it left out."""
    if forwarded:
        client = forwarded.get("ADDR", "").lower().removeprefix("ipv6:")
        helo = forwarded.get("HELO", "")
    return Envelope(client, _valid(helo[:255]), sender, tuple(recipients))


def _valid(text: str) -> str:
    return text.encode(errors="surrogateescape").decode(errors="replace")
