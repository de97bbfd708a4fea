"""Received lines (RFC 5321 4.4): which the site's own servers wrote, and how a message came in.

Servers add their lines on top, so they can be believed from the top down to the first that names an
outside client. Whatever stands below that one, the sender may have written.
"""

import re
from collections.abc import Iterable
from typing import Literal

from synsift.common.patterns import regex
from synsift.mail.sites import site_of

Arrival = Literal["local", "submitted", "outside"]
"""Made on the site's own machines; handed in by a user who logged in; or sent by anyone at all."""

_MAX_LINE = 1000
_COMMENT = regex(rb"\([^()]*+\)")
_CLAUSES = regex(
    rb"\s*+(?:from\s++\S++.*?\s)??by\s++([^\s;]++)(?:\s++via\s++\S++)?(?:\s++with\s++([\w/-]++))?"
)
_ADDRESS = regex(
    rb"[\[(@](?:ipv6:)?(?:::ffff:)?"
    rb"(\d+\.\d+\.\d+\.\d+|[\da-f]*+:[\da-f]*+:[\da-f:]*+)[\])%]"
)
# Loopback, RFC 1918, link-local and RFC 4193. `ipaddress` also calls the ranges for examples private.
_PRIVATE = regex(rb"(?:127|10|192\.168|169\.254|172\.(?:1[6-9]|2\d|3[01]))\.|::1$|f(?:[cd]..|e80):")
_LOOKED_UP = regex(rb"\s*+from\s++\S++\s++\((?:\S+@)?([\w.-]++) \[[^\]]++\]\)")
_FIRST_NAME = regex(rb"\s*+from\s++(\S++)")
_HELO = regex(rb"[( ]helo[= ]([^\s()]++)")  # Exim and qmail put the looked-up name first
_LOGGED_IN = regex(rb"(?:utf8|e)?smtps?a|asmtp|mapi")  # RFC 3848, Exim and Exchange
_WITHIN_SITE = regex(rb"(?:utf8)?lmtps?a?|imap\w*|pop\w*")


def writer_of(received: bytes) -> str:
    """The site of the server that wrote this value of a Received field."""
    return _clauses(received)[0]


def client_line(helo: str, address: str) -> bytes:
    """All that is evidence in the site's own Received lines: who brought the message.

    A milter is called before they are written. With this line on top, a message scores as its stored copy.
    """
    return f"Received: from {helo or 'unknown'} [{address}]\n".lower().capitalize().encode(errors="replace")


def client_in(received: bytes) -> bytes:
    """The `client_line` for this value of a Received field. Empty if its client has no public address."""
    client = _client(received[:_MAX_LINE].lower())
    if not (public := [address for address in _ADDRESS.findall(client) if not _PRIVATE.match(address)]):
        return b""
    helo = _HELO.search(client) or _FIRST_NAME.match(client)
    return client_line(helo[1].decode(errors="replace") if helo else "", public[-1].decode())


def entry(received: Iterable[bytes]) -> tuple[Arrival, bytes]:
    """How a message with these Received values came in, and the one that says so."""
    for value in received:
        if (arrival := _arrival(value[:_MAX_LINE].lower())) != "local":
            return arrival, value
    return "local", b""


def _client(value: bytes) -> bytes:
    return re.split(rb"\sby\s++[^\s(]", value, maxsplit=1)[0] if _FIRST_NAME.match(value) else b""


def _clauses(received: bytes) -> tuple[str, bytes]:
    found = _CLAUSES.match(_COMMENT.sub(b" ", received[:_MAX_LINE].lower()))
    return (site_of(found[1].decode("latin-1")), found[2] or b"") if found else ("", b"")


def _arrival(value: bytes) -> Arrival:
    site, protocol = _clauses(value)
    if _LOGGED_IN.fullmatch(protocol):
        return "submitted"
    if _WITHIN_SITE.fullmatch(protocol) or not (client := _client(value)):
        return "local"
    # A client chooses its greeting, which may be a private address. The true one stands beside it.
    addresses = _ADDRESS.findall(client)
    if addresses and all(map(_PRIVATE.match, addresses)):
        return "local"
    name = _LOOKED_UP.match(value)
    is_neighbour = name is not None and site != "" and site_of(name[1].decode()) == site
    is_loopback = not addresses and value.split()[1:2] == [b"localhost"]
    return "local" if is_neighbour or is_loopback else "outside"
