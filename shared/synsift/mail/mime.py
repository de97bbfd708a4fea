"""The parts of a MIME message (RFC 2045, 2046), found by their boundaries without copying or decoding them.

Structure that is broken or past a limit never costs the message its text: what cannot be split is read
as plain text, and the fault becomes a trait.
"""

import functools
import re
from collections.abc import Iterator
from typing import Final
from urllib.parse import unquote_to_bytes

import msgspec

from synsift.common.patterns import regex
from synsift.mail.decoding import as_text, file_decoded, header_text, transfer_decoded
from synsift.mail.fields import MAX_HEADER_BYTES, Fields, header_end, header_start, read_fields

MAX_DEPTH: Final = 32
MAX_PARTS: Final = 2000
_MAX_PART_HEADER_BYTES = 8192
_LEAST_PART_HEADER_BYTES = 256
_MAX_ENCODED_MESSAGE_BYTES = 1024 * 1024
_USUAL_PREAMBLE_BYTES = 400  # a remark for programs that know no MIME

_MEDIA_TYPE = regex(rb"""["' ]*+(?:\([^()]*+\) *+)?([\w.+-]{1,40}+) *+/ *+([\w.+-]{1,80})""")
_PARAMETER = regex(rb"""[; ]([\w-]{1,20}+)(\*\d{0,3}+\*?)? *+= *+(?:"((?:[^"\\]++|\\.)*+)"?|([^;]*+))""")
_END_OF_DELIMITER = regex(rb"(--)?[ \t\r]*+(?:\n|\Z)|(--)")
_ANY_DELIMITER = regex(rb"\n--([!-~][ -~]{0,200}?)[ \t\r]*+\n(?i:content-)")
_ENCLOSED = ("message/rfc822", "message/global", "message/news")


class Part(msgspec.Struct):
    kind: str  # the media type, in lower case
    parameters: dict[bytes, bytes]
    charset: bytes
    fields: Fields
    raw: bytes  # the whole message that holds the part, whose body is raw[start:stop]
    start: int
    stop: int
    children: list["Part"]
    margins: list["Part"] = []  # text before the first part and after the last

    @classmethod
    def holding(cls, kind: str, data: bytes, name: str = "") -> "Part":
        """A part for a file, or for text in UTF-8, that was taken out of something else."""
        fields = b"Content-Transfer-Encoding: binary\n"
        parameters = {b"name": name.encode()} if name else {}
        charset = b"utf-8" if kind.startswith("text/") else b""
        return cls(kind, parameters, charset, read_fields(fields, 0, len(fields)), data, 0, len(data), [])

    @property
    def content_id(self) -> bytes:
        lines = (line for line in self.fields.evidence if line[:11].lower() == b"content-id:")
        return next(lines, b"")[11:].strip(b" \t<>")

    @property
    def transfer_encoding(self) -> bytes:
        return self.fields.values.get(b"content-transfer-encoding", b"").lower()

    @property
    def disposition(self) -> bytes:
        return self.fields.values.get(b"content-disposition", b"")

    @property
    def is_attached(self) -> bool:
        return self.disposition[:10].lower() == b"attachment"

    def file_name(self, charset: bytes) -> str:
        name = _parameters(self.disposition).get(b"filename") or self.parameters.get(b"name")
        return header_text(name, charset) if name else ""

    def content(self, limit: int) -> bytes:
        """The first `limit` bytes of the body, with their transfer encoding undone."""
        data = self.raw[self.start : min(self.stop, self.start + limit)]
        encoding = self.transfer_encoding
        return transfer_decoded(data, encoding) if encoding else data

    def file_content(self, limit: int | None = None) -> bytes:
        stop = self.stop if limit is None else min(self.stop, self.start + limit)
        return file_decoded(self.raw[self.start : stop], self.transfer_encoding)


class Splitter:
    """Splits one message, within the limits."""

    def __init__(self, traits: list[str]) -> None:
        self._traits = traits
        self._delimiters_left = MAX_PARTS
        self._header_bytes_left = MAX_HEADER_BYTES
        self._encoded_bytes_left = _MAX_ENCODED_MESSAGE_BYTES

    def message(self, raw: bytes, arriving: bool) -> Part:
        start = header_start(raw)
        end, body = header_end(raw, start, len(raw))
        return self._part(read_fields(raw, start, end, arriving), raw, body, len(raw), "text/plain", 0)

    def enclosed(self, raw: bytes) -> Part:
        """A message that was attached as a file."""
        return self._entity(raw, header_start(raw), len(raw), "text/plain", 1)

    def _entity(self, raw: bytes, start: int, stop: int, default: str, depth: int) -> Part:
        end, body = header_end(raw, start, stop)
        allowed = _MAX_PART_HEADER_BYTES if self._header_bytes_left > 0 else _LEAST_PART_HEADER_BYTES
        end = min(end, start + allowed)
        self._header_bytes_left -= end - start
        fields = read_fields(raw, start, end, arriving=True)
        return self._part(fields, raw, body, stop, default, depth)

    def _part(self, fields: Fields, raw: bytes, start: int, stop: int, default: str, depth: int) -> Part:
        content_type = fields.values.get(b"content-type", b"")
        kind, parameters = _content_type(content_type[:_MAX_PART_HEADER_BYTES])
        kind = kind or default
        part = Part(kind, parameters, parameters.get(b"charset", b""), fields, raw, start, stop, [])
        if kind.startswith("multipart/") or kind in _ENCLOSED:
            if depth >= MAX_DEPTH:
                self._traits.append("limit:depth")
            elif kind in _ENCLOSED:
                part.children.append(self._enclosed(part, depth + 1))
            else:
                default = "message/rfc822" if kind == "multipart/digest" else "text/plain"
                # The sections are all found first, so that no part can use up the limit of those after it.
                sections = list(self._sections(part))
                part.children = [self._entity(raw, *section, default, depth + 1) for section in sections]
                part.margins = _margins(part, sections) if sections else []
        return part

    def _enclosed(self, part: Part, depth: int) -> Part:
        if not part.transfer_encoding.startswith((b"base64", b"quoted")):
            return self._entity(part.raw, part.start, part.stop, "text/plain", depth)
        raw = part.content(self._encoded_bytes_left)
        self._encoded_bytes_left -= len(raw)
        return self._entity(raw, 0, len(raw), "text/plain", depth)

    def _sections(self, part: Part) -> Iterator[tuple[int, int]]:
        raw, stop = part.raw, part.stop
        first = max(0, part.start - 1)  # a delimiter starts with the line end before it
        delimiter = b"\n--" + part.parameters.get(b"boundary", b"").rstrip()
        found = raw.find(delimiter, first, stop) if len(delimiter) > 3 else -1
        if found < 0:
            self._traits.append("broken-boundary")
            if not (guess := _ANY_DELIMITER.search(raw, first, min(stop, first + _MAX_PART_HEADER_BYTES))):
                return
            delimiter, found = b"\n--" + guess[1], guess.start()
        start = -1
        while found >= 0:
            if self._delimiters_left <= 0:
                self._traits.append("limit:parts")
                break
            self._delimiters_left -= 1
            after = found + len(delimiter)
            if ending := _END_OF_DELIMITER.match(raw, after, stop):
                if start >= 0:
                    yield start, max(start, found - (raw[found - 1] == 13))
                if ending.lastindex:
                    return
                start = ending.end()
            found = raw.find(delimiter, after, stop)
        if start >= 0:
            yield start, stop


def _margins(part: Part, sections: list[tuple[int, int]]) -> list[Part]:
    """A mail program that reads the boundaries otherwise may show what lies outside the parts."""
    raw = part.raw
    preamble = raw[part.start : max(part.start, raw.rfind(b"\n--", 0, sections[0][0]))]
    closing = raw.find(b"\n", sections[-1][1] + 2, part.stop)
    epilogue = raw[closing : part.stop].strip() if closing >= 0 else b""
    if len(preamble) - preamble.count(b"\r") <= _USUAL_PREAMBLE_BYTES and b"\n--" not in b"\n" + preamble:
        preamble = b""
    return [Part.holding("text/plain", margin) for margin in (preamble, epilogue) if margin]


@functools.lru_cache(64)
def _content_type(value: bytes) -> tuple[str, dict[bytes, bytes]]:
    media_type = _MEDIA_TYPE.match(value.replace(b"\t", b" "))
    return (b"%s/%s" % media_type.groups()).decode().lower() if media_type else "", _parameters(value)


def _parameters(value: bytes) -> dict[bytes, bytes]:
    """A field's parameters by lower-case name, with RFC 2231's continuations and charsets undone."""
    if b"=" not in value:
        return {}
    plain: dict[bytes, bytes] = {}
    extended: dict[bytes, list[tuple[int, bool, bytes]]] = {}
    for name, stars, quoted, bare in _PARAMETER.findall(value[:_MAX_PART_HEADER_BYTES].replace(b"\t", b" ")):
        name = name.lower()
        if b"\\" in quoted:
            quoted = re.sub(rb'\\(["\\])', rb"\1", quoted)
        text = quoted or (bare.strip() if name.endswith(b"name") else bare.partition(b" ")[0])
        if stars:
            extended.setdefault(name, []).append((int(stars.strip(b"*") or 0), stars.endswith(b"*"), text))
        else:
            plain.setdefault(name, text)
    for name, sections in extended.items():
        sections.sort()
        text = b"".join(unquote_to_bytes(text) if encoded else text for _, encoded, text in sections)
        if sections[0][1] and text.count(b"'") >= 2:
            charset, _, text = text.split(b"'", 2)
            text = as_text(text, charset).encode()
        plain[name] = text
    return plain
