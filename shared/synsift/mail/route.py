"""Received lines (RFC 5321 4.4): which the site's own servers wrote, and how a message came in.

Servers add their lines on top, so they can be believed from the top down to the first that names an
outside client. Whatever stands below that one, the sender may have written.
"""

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
_BY = regex(rb"\sby\s++[^\s(]")
_HELO = regex(rb"[( ]helo[= ]([^\s()]++)")  # Exim and qmail put the looked-up name first
_LOGGED_IN = regex(rb"(?:utf8|e)?smtps?a|asmtp|mapi")  # RFC 3848, Exim and Exchange
_WITHIN_SITE = regex(rb"(?:utf8)?lmtps?a?|imap\w*|pop\w*")


class Received:
    """The value of one such field."""

    __slots__ = ("_protocol", "_value", "site")

    def __init__(self, value: bytes) -> None:
        self._value = value = value[:_MAX_LINE].lower()
        found = _CLAUSES.match(_COMMENT.sub(b" ", value))
        self._protocol = (found and found[2]) or b""
        self.site = site_of(found[1].decode("latin-1")) if found else ""
        """Of the server that wrote it."""

    def origin(self) -> tuple[Arrival, bytes]:
        """How the message came to that server, and a line that names the client, if its address is public.

        That is all the evidence in the site's own lines, and the same whichever server or milter wrote them.
        """
        value = self._value
        client = _BY.split(value, 1)[0] if _FIRST_NAME.match(value) else b""
        # A client chooses its greeting, which may be a private address. The true one stands beside it.
        addresses = _ADDRESS.findall(client)
        line = b""
        if public := [address for address in addresses if not _PRIVATE.match(address)]:
            helo = _HELO.search(client) or _FIRST_NAME.match(client)
            line = b"Received: from %s [%s]\n" % (helo[1] if helo else b"unknown", public[-1])
        if _LOGGED_IN.fullmatch(self._protocol):
            return "submitted", line
        if not client or (addresses and not public) or _WITHIN_SITE.fullmatch(self._protocol):
            return "local", line
        name = _LOOKED_UP.match(value)
        is_neighbour = name is not None and self.site != "" and site_of(name[1].decode()) == self.site
        is_loopback = not addresses and value.split()[1:2] == [b"localhost"]
        return "local" if is_neighbour or is_loopback else "outside", line


def writer_of(received: bytes) -> str:
    return Received(received).site


def entry(received: Iterable[bytes]) -> tuple[Arrival, bytes]:
    """How a message with these Received values came in, and the one that says so."""
    for value in received:
        if (arrival := Received(value).origin()[0]) != "local":
            return arrival, value
    return "local", b""


def network_of(received: bytes) -> bytes:
    """The /24 or /48 of the client that this line names, if its address is public."""
    address = Received(received).origin()[1].rpartition(b"[")[2]
    return b".".join(address.replace(b":", b".").split(b".")[:3])
