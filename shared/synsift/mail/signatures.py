"""DKIM signatures (RFC 6376) that would prove a message's From, and checking one against its key.

Nothing here makes a look-up or raises. A signature is passed over if a forger could reuse it on other words.
"""

import re
from collections import Counter
from typing import NamedTuple

import dkim
from dkim.canonicalization import compress_whitespace
from dkim.util import InvalidTagValueList, parse_tag_value

from synsift.mail.addresses import vouches_for
from synsift.mail.fields import header_end, header_start

MAX_SIGNED_BYTES = 32 * 2**20
MOST_SIGNATURES = 2
LEAST_KEY_BITS = 1024  # RFC 8301 3.2
# The library's time grows faster than its input past each of these.
_MAX_HEADER_BYTES = 64 * 1024
_MAX_SIGNATURE_BYTES = 4000
_MAX_KEY_BYTES = 2000
_MAX_EXPONENT = 2**64
_LONG_GAP = re.compile(rb"\s{40}")

_KEY_NAME = re.compile(rb"(?:[a-z0-9_-]{1,63}\.){2,}[a-z0-9-]{1,63}")
_MAX_NAME_BYTES = 253
# A verifier reads the last of each, and a mail program the first (RFC 6376 8.15).
_SINGLE = (b"from", b"subject", b"reply-to", b"content-type", b"content-transfer-encoding")


class Signature(NamedTuple):
    position: int
    """Among the message's signatures."""
    key_name: str
    has_relaxed_body: bool


def signatures_for(raw: bytes, domain: str) -> list[Signature]:
    """Those by `domain` or a parent that cover From, the subject and the whole body, with RSA and SHA-256."""
    fields = _fields(raw)
    counts = Counter(name.lower() for name, _ in fields)
    if not counts[b"from"] or any(counts[name] > 1 for name in _SINGLE):
        return []
    needed = {b"from", b"subject"} & counts.keys()
    found = []
    for position, value in enumerate(value for name, value in fields if name.lower() == b"dkim-signature"):
        tags = {} if len(value) > _MAX_SIGNATURE_BYTES or _LONG_GAP.search(value) else _tags(value.lower())
        name = tags.get(b"s", b"") + b"._domainkey." + tags.get(b"d", b"")
        if (
            tags.get(b"a") == b"rsa-sha256"  # RFC 8301 3.1 rules out SHA-1
            and b"l" not in tags  # anything may be added after that length
            and needed <= _items(tags.get(b"h", b""))
            and len(name) <= _MAX_NAME_BYTES
            and _KEY_NAME.fullmatch(name)
            and vouches_for(tags.get(b"d", b"").decode(), domain)
        ):
            found.append(Signature(position, name.decode(), tags.get(b"c", b"").endswith(b"/relaxed")))
    return found[:MOST_SIGNATURES]


def holds(raw: bytes, signature: Signature, key: bytes) -> bool:
    """`key` is the text of the DNS record."""
    # A domain that is only testing asks to be treated as if it had not signed (RFC 6376 3.6.1).
    if len(key) > _MAX_KEY_BYTES or b"y" in _items(_tags(key).get(b"t", b"")):
        return False
    body = raw[header_end(raw, header_start(raw), len(raw))[1] :]
    body = body.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    verifier = dkim.DKIM(minkey=LEAST_KEY_BITS)
    verifier.headers = _fields(raw)
    # The library would do the same, but only after a step that is quadratic in a run of spaces.
    verifier.body = compress_whitespace(body) if signature.has_relaxed_body else body
    try:
        if dkim.evaluate_pk(signature.key_name, key)[0]["publicExponent"] > _MAX_EXPONENT:
            return False
        return bool(verifier.verify(signature.position, lambda *_, **__: key))
    except Exception:  # on a stranger's bytes it raises much besides its own errors
        return False


def _fields(raw: bytes) -> list[tuple[bytes, bytes]]:
    start = header_start(raw)
    end, _ = header_end(raw, start, len(raw))
    if len(raw) > MAX_SIGNED_BYTES or end - start > _MAX_HEADER_BYTES:
        return []
    try:
        return list(dkim.rfc822_parse(raw[start:end])[0])
    except (dkim.MessageFormatError, IndexError):
        return []


def _tags(value: bytes) -> dict[bytes, bytes]:
    try:
        return dict(parse_tag_value(value))
    except InvalidTagValueList:
        return {}


def _items(value: bytes) -> set[bytes]:
    return {item.strip() for item in value.split(b":")}
