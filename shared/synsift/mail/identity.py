"""What makes two copies the same message."""

import hashlib

from synsift.mail.fields import header_end, header_start, read_fields

_NAMING_FIELDS = (b"from", b"to", b"cc", b"subject", b"date", b"message-id")
# Only the start of the body counts, so that a copy cut short is still the same message.
_BODY_BYTES_READ = 32 * 1024
_BODY_BYTES_KEPT = 8 * 1024


def identity(raw: bytes) -> bytes:
    """Sixteen bytes that survive tagging, delivery, a change of line ends and a stay in an mbox."""
    start = header_start(raw)
    end, body = header_end(raw, start, len(raw))
    fields = read_fields(raw, start, end)
    naming = b"\0".join([*(fields.values.get(name, b"") for name in _NAMING_FIELDS), b""])
    opening = b"".join([*fields.stray, raw[body : body + _BODY_BYTES_READ]])
    # Mail servers refold long lines, and mailboxes put ">" before "From ".
    digest = hashlib.sha256(naming.translate(None, b" \t"))
    digest.update(opening.translate(None, b" \t\r\n>")[:_BODY_BYTES_KEPT])
    return digest.digest()[:16]
