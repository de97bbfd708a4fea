"""A message as its reader sees it.

`parse` takes any bytes and never raises. Its work is linear in their number and, for the costly steps,
bounded by the limits of the modules that it calls. However a message is encoded, the result
is the same: neither charsets nor transfer encodings are evidence.
"""

from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

from synsift.mail.authentication import Result, without_claims
from synsift.mail.body import Body
from synsift.mail.decoding import encoded_word_charset, extends_ascii, header_text
from synsift.mail.disguises import undisguised
from synsift.mail.files import File
from synsift.mail.links import MAX_LINK_CHARACTERS, MAX_LINKS, links_in, shortened, tidy_links
from synsift.mail.mime import Part, Splitter
from synsift.mail.passages import joined_ends, readable

_MAX_TRAITS = 200
_MAX_HEADER_CHARACTERS = 2000
_FEW_WORDS = 15


class Anchor(NamedTuple):
    link: str
    text: str  # what the reader sees in its place: empty for a picture


@dataclass(slots=True)
class Message:
    headers: bytes = b""  # those that are evidence: unfolded, decoded to UTF-8, a line each
    subject: str = ""
    sender: str = ""
    text: str = ""
    links: list[str] = field(default_factory=list)
    traits: list[str] = field(default_factory=list)  # facts of structure and disguise, without spaces
    hidden: str = ""  # text that seems hidden, and is not in `text`
    anchors: list[Anchor] = field(default_factory=list)
    files: list[File] = field(default_factory=list)
    hidden_links: list[str] = field(default_factory=list)  # those that seem hidden, and are not in `links`
    verified: list[Result] = field(default_factory=list)  # what the site's own server found

    def copy(self) -> "Message":
        """A shallow one, in a tenth of the time of `dataclasses.replace`."""
        return Message(*_values_of(self))

    @classmethod
    def from_text(cls, text: str) -> "Message":
        traits: list[str] = []
        hidden: list[str] = []
        text = readable(text.encode(errors="replace").decode(), traits, hidden)
        return cls(text=text, links=tidy_links(links_in(text)), traits=traits, hidden=joined_ends(hidden))


_values_of = attrgetter(*Message.__match_args__)


def parse(raw: bytes, arriving: bool = False) -> Message:
    """Read a message. `arriving` says that it has not passed this filter, so any mark of ours is forged."""
    traits: list[str] = []
    splitter = Splitter(traits)
    root = splitter.message(raw, arriving)
    reader = _Headers(root, traits)
    body = Body(splitter, traits, reader.usual_charset)
    shown = body.read(root)
    text = shown.text
    if shown.has_picture and len(text.split(None, _FEW_WORDS)) <= _FEW_WORDS:
        traits.append("image-only")
    elif not text:
        traits.append("no-text")
    links = tidy_links(shown.links + links_in(text))
    hidden = joined_ends(body.hidden) if any(body.hidden) else ""
    hidden_links = body.hidden_links + links_in(hidden) if hidden else body.hidden_links
    if hidden_links:
        unknown = dict.fromkeys(hidden_links)
        for link in shown.links + links:
            unknown.pop(link, None)
        hidden_links = tidy_links(list(unknown))
    values = root.fields.values
    lines, verified = without_claims(root.fields.evidence)
    return Message(
        reader.headers(lines),
        reader.header(values.get(b"subject", b"")),
        reader.header(values.get(b"from", b"")),
        text,
        links,
        list(dict.fromkeys(traits))[:_MAX_TRAITS],
        hidden,
        _tidy_anchors(shown.anchors) if shown.anchors else [],
        body.files,
        hidden_links,
        verified,
    )


class _Headers:
    """Decodes the headers of one message."""

    def __init__(self, root: Part, traits: list[str]) -> None:
        self._root = root
        self._traits = traits
        self._headers: dict[bytes, str] = {}
        self._charset: bytes | None = None

    def header(self, value: bytes) -> str:
        if value.isascii() and b"=?" not in value and (text := value.decode()).isprintable():
            return text[:_MAX_HEADER_CHARACTERS]
        if value not in self._headers:
            text = header_text(value[: 8 * _MAX_HEADER_CHARACTERS], self.usual_charset())
            self._headers[value] = " ".join(undisguised(text, self._traits).split())[:_MAX_HEADER_CHARACTERS]
        return self._headers[value]

    def headers(self, lines: list[bytes]) -> bytes:
        block = b"\n".join(lines)
        if not block.isascii() or (b"?" in block and b"=?" in block):
            block = b"\n".join(
                [line if line.isascii() and b"=?" not in line else self._decoded(line) for line in lines]
            )
        return block + b"\n" if block else b""

    def _decoded(self, line: bytes) -> bytes:
        name, _, value = line.partition(b":")
        return b"%s: %s" % (name, self.header(value.strip()).encode())

    def usual_charset(self) -> bytes:
        """The charset for 8-bit text that names none: one that the message names elsewhere."""
        if self._charset is None:
            self._charset = self._named_charset()
        return self._charset

    def _named_charset(self) -> bytes:
        part = self._root
        while not part.charset and part.children:
            part = part.children[0]
        values = self._root.fields.values
        charset = part.charset or encoded_word_charset(values.get(b"subject", b"") + values.get(b"from", b""))
        return charset if extends_ascii(charset) else b""


def _tidy_anchors(anchors: list[tuple[str, str]]) -> list[Anchor]:
    return [
        Anchor(shortened(link), " ".join(undisguised(text[:MAX_LINK_CHARACTERS], []).split()))
        for link, text in islice(dict.fromkeys(anchors), MAX_LINKS)
    ]
