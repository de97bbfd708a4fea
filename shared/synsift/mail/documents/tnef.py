"""The body and the files in Outlook's winmail.dat ([MS-OXTNEF] 2.1.3), as far as its records are whole."""

import contextlib
import re
import struct
from collections.abc import Iterator
from itertools import islice

from synsift.common.patterns import regex
from synsift.mail.decoding import as_text
from synsift.mail.documents import Piece

_MAX_RECORDS = 500
_MAX_VALUES = 2000
_MAX_COMPRESSED_RTF_BYTES = 64 * 1024
_MAX_RTF_BYTES = 128 * 1024

_FIRST_RECORD = 6
_RECORD = struct.Struct("<xHxxI")  # between its level and its length: its name and type
_BODY, _FILE, _FILE_NAME, _PROPERTIES, _CODE_PAGE = 0x800C, 0x800F, 0x8010, 0x9003, 0x9007
_PLAIN_BODY, _RTF_BODY, _HTML_BODY = 0x1000, 0x1009, 0x1013
_UNICODE, _SEVERAL, _NAMED = 0x1F, 0x1000, 0x8000
_SIZES = {2: 4, 3: 4, 4: 4, 5: 8, 6: 8, 7: 8, 0xA: 4, 0xB: 4, 0x14: 8, 0x40: 8, 0x48: 16}  # by type, padded
_RTF_LINK = regex(rb'(?i)(?:HYPERLINK |href=)"([^"]{1,2000}+)"')


def pieces(data: bytes) -> Iterator[Piece]:
    charset, name = "", ""
    bodies: dict[int, tuple[int, bytes]] = {}
    properties = b""
    for record, value in islice(_records(data), _MAX_RECORDS):
        if record == _CODE_PAGE:
            charset = f"cp{int.from_bytes(value[:4], 'little')}"
        elif record == _BODY:
            bodies[_PLAIN_BODY] = 0, value
        elif record == _PROPERTIES:
            properties = properties or value
        elif record == _FILE_NAME:
            name = as_text(value[:256], charset.encode()).rstrip("\0")
        elif record == _FILE:
            yield Piece("application/octet-stream", value, name)
    with contextlib.suppress(struct.error):
        bodies.update(islice(_properties(properties), _MAX_VALUES))
    if _HTML_BODY in bodies:
        yield Piece("text/html", _text(*bodies[_HTML_BODY], charset))
    elif _RTF_BODY in bodies:
        yield from _rich_text(bodies[_RTF_BODY][1])
    if _PLAIN_BODY in bodies:
        yield Piece("text/plain", _text(*bodies[_PLAIN_BODY], charset))


def _text(value_type: int, data: bytes, charset: str) -> bytes:
    if value_type == _UNICODE:
        charset = "utf-16le"
    elif data.decode(errors="ignore").encode() == data:  # a page has a charset of its own
        charset = "utf-8"
    return as_text(data, charset.encode()).rstrip("\0").encode()


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = _FIRST_RECORD
    while at + _RECORD.size <= len(data):
        name, length = _RECORD.unpack_from(data, at)
        at += _RECORD.size
        yield name, data[at : at + length]
        at += length + 2  # and a checksum


def _properties(data: bytes) -> Iterator[tuple[int, tuple[int, bytes]]]:
    """Each value's property, type and bytes. Raises `struct.error` where the data ends."""
    at = 4

    def number() -> int:
        nonlocal at
        at += 4
        return int(struct.unpack_from("<I", data, at - 4)[0])

    def taken(length: int) -> bytes:
        nonlocal at
        start, at = at, at + length + -length % 4
        return data[start : start + length]

    while True:
        name, value_type = divmod(number(), 0x10000)
        if name >= _NAMED:
            taken(16)
            taken(number() if number() else 4)
        size = _SIZES.get(value_type & ~_SEVERAL)
        count = number() if value_type & _SEVERAL or not size else 1
        if not count:
            yield 0, (value_type, b"")  # so that it counts towards the limit
        for _ in range(count):
            yield name, (value_type, taken(size or number()))


def _rich_text(compressed: bytes) -> Iterator[Piece]:
    from compressed_rtf import decompress
    from striprtf.striprtf import rtf_to_text

    if len(compressed) > _MAX_COMPRESSED_RTF_BYTES:
        return
    with contextlib.suppress(Exception):  # both libraries raise the base class
        rtf = decompress(compressed)[:_MAX_RTF_BYTES]
        yield Piece("text/uri-list", b"\n".join(_RTF_LINK.findall(rtf)).replace(b"&amp;", b"&"))
        # The library's searches for links and fonts take more than linear time, so it is shown neither.
        source = re.sub(r"(?i)\\field\{", r"\\field {", rtf.decode("latin-1"))
        text = rtf_to_text(source.replace("\\fonttbl", "\\*\\fonts"), errors="replace")
        yield Piece("text/plain", text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").encode())
