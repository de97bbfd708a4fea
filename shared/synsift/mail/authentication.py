"""Who a message says it is from, and which domains the site's own server verified (RFC 8601).

Both are read from the fields as they were sent. Decoding them, or folding look-alike letters, would let
a sender spell a domain that is not theirs. Whatever is doubtful verifies nothing.
"""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from synsift.common.patterns import regex
from synsift.mail.fields import header_end, header_start, read_fields

_MAX_FIELD = 4000
_MAX_FROM_FIELDS = 10
_MAX_DOMAIN = 253
_TOKEN = regex(r'\\.|[()"]|[^()"\\]+', re.S)
_RESULT = regex(r"\s*(dmarc|dkim|spf)(?:\s*/\s*1)?\s*=\s*(\w+)(?![^\s\0])")
# The value must end at white space: in "header.d=example.org(x).example.net" it does not.
_IDENTITY = {
    method: regex(rf"\s(?:{names})\s*=\s*(?:[^\s@]*@)?([\w.-]{{1,{_MAX_DOMAIN}}})(?!\S)")
    for method, names in {"dmarc": r"header\.from", "dkim": r"header\.[di]", "spf": r"smtp\.mailfrom"}.items()
}

_CLAIM = regex(rb"(?i)(?:[\w-]{0,40}authentication-results[\w-]{0,40}|(?:x-)?received-spf)[ \t]*:")
# Matched from the start, since the sender's words may stand later in the line, in the recipient's address.
_DELIVERY = regex(rb"\s*from \S+ (?:\([^()]*\) )?by \S+ (?:\([^()]*\) )?with (?:utf8)?lmtps?a?\s")


class Result(NamedTuple):
    method: str
    outcome: str
    domain: str


class Origin:
    def __init__(self, raw: bytes, arriving: bool) -> None:
        start = header_start(raw)
        lines = read_fields(raw, start, header_end(raw, start, len(raw))[0], arriving).evidence
        self._fields = [
            (name.rstrip().lower(), value) for name, _, value in (x.partition(b":") for x in lines)
        ]
        self._from = [value for name, value in self._fields if name == b"from"]
        self.authors = [address for value in self._from[:_MAX_FROM_FIELDS] for address in addresses_in(value)]
        """The addresses in From, in lower case."""

    @property
    def has_one_author(self) -> bool:
        """Otherwise the verifier and the reader's mail program may each pick another."""
        return len(self._from) == len(self.authors) == 1 and len(self._from[0]) <= _MAX_FIELD

    def results(self, servers: Collection[str], hops: int) -> list[Result]:
        """What `servers` wrote with at most `hops` Received lines above it, and one below.

        Servers add their fields on top, so all that a sender wrote stands below the site's Received lines.
        """
        results: list[Result] = []
        for name, value in self._fields:
            if name == b"received":
                if not hops:
                    return results
                hops -= 1
            elif name == b"authentication-results" and len(value) <= _MAX_FIELD:
                results += _results(value.decode(errors="replace").lower(), servers)
        # With `hops` used up, the lowest line was the first server's own, and the sender added none.
        has_passed = not hops and any(name == b"received" for name, _ in self._fields)
        return results if has_passed else []


def without_claims(lines: list[bytes]) -> tuple[list[bytes], list[Result]]:
    """The header lines less all reports of authentication, and the results that no sender can have written.

    Those stand above the site's own Received line: the topmost, but for a final delivery by LMTP.
    """
    block = b"\n".join(lines).lower()
    if b"authentication-results" not in block and b"received-spf" not in block:
        return lines, []
    others = [line for line in lines if not _CLAIM.match(line)]
    results: list[Result] = []
    for line in lines:
        name, _, value = line[:_MAX_FIELD].lower().partition(b":")
        if name == b"received" and not _DELIVERY.match(value):
            return others, results
        if name == b"authentication-results" and len(line) <= _MAX_FIELD:
            results += _results(value.decode(errors="replace"), None)
        elif name in (b"from", b"subject"):  # the author's own fields have begun
            break
    return others, []


def addresses_in(value: bytes) -> list[str]:
    import email.utils

    try:
        pairs = email.utils.getaddresses([value[:_MAX_FIELD].decode(errors="replace")])
    except RecursionError:  # comments within comments
        return []
    return [
        address.lower()
        for _, address in pairs
        if "@" in address and len(address.rpartition("@")[2]) <= _MAX_DOMAIN
    ]


def _results(value: str, servers: Collection[str] | None) -> Iterator[Result]:
    server, *statements = _bare(value).split(";")
    if servers is not None and next(iter(server.replace("\0", " ").split()), None) not in servers:
        return
    for statement in statements:
        if result := _RESULT.match(statement.lstrip("\0 \t")):
            domains = _IDENTITY[result[1]].findall(statement)
            yield Result(result[1], result[2], domains[0] if domains else "")


def _bare(value: str) -> str:
    """With NUL for each comment and quotation, which may hold a sender's words. Empty if one is open."""
    kept: list[str] = []
    quoted: str | None = None
    depth = 0
    for token in _TOKEN.findall(value):
        if quoted is not None and token == '"':
            kept.append(quoted if re.fullmatch(r"[\w.@+-]+", quoted) else "\0")
            quoted = None
        elif quoted is not None:
            quoted += token
        elif token in "()":
            depth += 1 if token == "(" else -1
            if depth < 0:
                return ""
            kept.append("\0")
        elif not depth and token == '"':
            quoted = ""
        elif not depth:
            kept.append("\0" if token.startswith("\\") else token)
    return "" if depth or quoted is not None else "".join(kept)
