"""What an invitation shows (RFC 5545, and vCalendar 1.0). Dates and rules are not interpreted."""

from collections.abc import Iterator
from itertools import islice

from synsift.common.patterns import regex
from synsift.mail.decoding import as_text, file_decoded, transfer_decoded
from synsift.mail.documents import Piece

_MAX_PROPERTIES = 200
_FOLD = regex(rb"(?:\r\n?|\n)[ \t]")
_PROPERTY = regex(
    r"(?im)^(?:[\w-]++\.)?(SUMMARY|DESCRIPTION|LOCATION|COMMENT|CONTACT|X-ALT-DESC|URL|CONFERENCE|ATTACH)"
    r'((?:;(?:[^":\n]++|"[^"\n]*+")*+)?):((?:.*=\n(?![A-Z-]++[:;]))*+.*+)'
)
_ESCAPE = regex(r"\\([\\;,nN])")
_FILE_NAME = regex(r'(?i)FILENAME="?([^";]++)')
_MARKUP = regex(r"(?i)<(?:a\s++href|br|p|b|div|html)[\s/>=]")


def pieces(data: bytes, charset: bytes) -> Iterator[Piece]:
    # A line may be folded inside a character.
    source = as_text(_FOLD.sub(b"", data), charset).replace("\r\n", "\n").replace("\r", "\n")
    properties = _PROPERTY.finditer(source)
    for found in islice(properties, _MAX_PROPERTIES):
        name, parameters, value = found[1].upper(), found[2], found[3]
        if "QUOTED-PRINTABLE" in parameters.upper():
            value = as_text(transfer_decoded(value.encode(), b"quoted-printable"), charset)
        if name == "ATTACH" and "BASE64" in parameters.upper():
            file_name = named[1] if (named := _FILE_NAME.search(parameters)) else ""
            yield Piece("application/octet-stream", file_decoded(value.encode(), b"base64"), file_name)
        elif name in ("URL", "CONFERENCE", "ATTACH"):
            yield Piece("text/uri-list", value.encode())
        else:
            text = _ESCAPE.sub(lambda escape: "\n" if escape[1] in "nN" else escape[1], value)
            yield Piece("text/html" if _MARKUP.search(text) else "text/plain", text.encode())
    if rest := "\n".join([found[3] for found in properties]):
        yield Piece("text/plain", rest.encode())
