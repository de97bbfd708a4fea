"""A message as its reader sees it.

`parse` takes any bytes and never raises. Its work is linear in their number and, for the costly steps,
bounded by the limits here and in `fields`, `mime` and `markup`. However a message is encoded, the result
is the same: neither charsets nor transfer encodings are evidence.
"""

import functools
import re
from dataclasses import dataclass, field
from itertools import groupby, islice
from typing import Final, NamedTuple

from synsift.mail.authentication import Result, without_claims
from synsift.mail.decoding import as_text, data_url_content, encoded_word_charset, extends_ascii, header_text
from synsift.mail.disguises import undisguised
from synsift.mail.files import File
from synsift.mail.markup import read_html
from synsift.mail.mime import Part, Splitter

MAX_TEXT_CHARACTERS: Final = 32_000
MAX_TEXT_PART_BYTES: Final = 1024 * 1024
MAX_TEXT_BYTES: Final = 2 * MAX_TEXT_PART_BYTES
MAX_LINKS: Final = 100
_MAX_LINK_CHARACTERS = 300
_MAX_TRAITS = 200
_MAX_HEADER_CHARACTERS = 2000
_LEAST_BYTES_A_PART = 512
_FEW_WORDS = 15

_URL_TAIL = r"""[^\s<>"'\[\]\x80-\U0010ffff]+(?<![.,;:!?)])"""
_URL = re.compile(rf"://(?i:(?<=(http)://)|(?<=(https)://)|(?<=(ftp)://))({_URL_TAIL})")
_BARE_HOST = re.compile(rf"www\.(?<![\w/.]www\.){_URL_TAIL}")
_META_CHARSET = re.compile(rb"""(?i)charset\s*=\s*["']?([\w-]+)""")
_LOOKS_LIKE_HTML = re.compile(r"(?i)\s*+<(?:html|!doctype html|body|head|div|table|p|font|center|a href)\b")
_ARMOUR = re.compile(
    r"(-----BEGIN PGP (?:MESSAGE|SIGNATURE|PUBLIC KEY BLOCK)-----).*?(?:-----END PGP|\Z)", re.S
)
_QUOTED_FROM = re.compile(r"(?m)^>++(?=From )")
_NAME_WORD = re.compile(r"[^\W\d_]{2,20}")
_EXTENSION = re.compile(r"\.[^\W_]{1,10}(?=[ .]*+\Z)")
_NOTABLE_ELEMENTS = {"script", "form", "input", "iframe", "object", "embed", "img", "font", "center", "table"}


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
    verified: list[Result] = field(default_factory=list)  # what the site's own server found

    @classmethod
    def from_text(cls, text: str) -> "Message":
        traits: list[str] = []
        text = _readable(text.encode(errors="replace").decode(), traits)
        return cls(text=text, links=_tidy_links(_links_in(text)), traits=traits)


@dataclass(slots=True)
class _Shown:
    text: str
    links: list[str]
    has_picture: bool = False
    hidden: str = ""
    anchors: list[tuple[str, str]] = field(default_factory=list)


def parse(raw: bytes, arriving: bool = False) -> Message:
    """Read a message. `arriving` says that it has not passed this filter, so any mark of ours is forged."""
    traits: list[str] = []
    root = Splitter(traits).message(raw, arriving)
    reader = _Reader(root, traits)
    shown = reader.show(root)
    for part in reader.attached_texts:
        if not shown.text or part.kind == "text/html":  # an attached page is a way to deliver a link
            attached = reader.text_of(part)
            shown.text = shown.text or attached.text
            shown.links += attached.links
            shown.anchors += attached.anchors
    text = shown.text
    if shown.has_picture and len(text.split(None, _FEW_WORDS)) <= _FEW_WORDS:
        traits.append("image-only")
    elif not text:
        traits.append("no-text")
    values = root.fields.values
    lines, verified = without_claims(root.fields.evidence)
    return Message(
        reader.headers(lines),
        reader.header(values.get(b"subject", b"")),
        reader.header(values.get(b"from", b"")),
        text,
        _tidy_links(shown.links + _links_in(text)),
        list(dict.fromkeys(traits))[:_MAX_TRAITS],
        shown.hidden,
        _tidy_anchors(shown.anchors),
        reader.files + _embedded_files(shown.links),
        verified,
    )


class _Reader:
    """Goes through the parts of one message as a mail program shows them."""

    def __init__(self, root: Part, traits: list[str]) -> None:
        self.attached_texts: list[Part] = []
        self.files: list[File] = []
        self._root = root
        self._traits = traits
        self._bytes_left = MAX_TEXT_BYTES
        self._headers: dict[bytes, str] = {}

    def show(self, part: Part) -> _Shown:
        kind = part.kind
        self._traits.append("type:" + kind)
        if part.children:
            if kind == "multipart/alternative":
                return self._best_of(part.children)
            return _together([self.show(child) for child in part.children])
        is_text = kind.startswith(("text/", "multipart/", "message/"))
        if (part.disposition or b"name" in part.parameters) and (name := part.file_name(self._usual_charset)):
            self._note_file(name)
        is_attached = part is not self._root and part.disposition[:10].lower() == b"attachment"
        if is_attached or not is_text:
            self.files.append(File(kind, part.file_content))
        if not is_text:
            return _Shown("", [], kind.startswith("image/"))
        if is_attached:
            self.attached_texts.append(part)
            return _Shown("", [])
        return self.text_of(part)

    def text_of(self, part: Part) -> _Shown:
        limit = max(_LEAST_BYTES_A_PART, min(MAX_TEXT_PART_BYTES, self._bytes_left // 2))
        self._bytes_left -= min(limit, part.stop - part.start)
        data = part.content(limit)
        if part.fields.stray:  # no blank line ended the headers
            data = b"\n".join([*part.fields.stray, b"", data])
        charset = part.charset
        if not charset and not data.isascii():
            declared = _META_CHARSET.search(data, 0, 1024)
            charset = declared[1] if declared and extends_ascii(declared[1]) else self._usual_charset
        text = as_text(data, charset)
        if part.kind == "text/html" or (part.kind != "text/plain" and _LOOKS_LIKE_HTML.match(text)):
            return self._page(text)
        if ">From " in text:  # an mbox adds these marks, and cannot always take just its own off again
            text = _QUOTED_FROM.sub("", text)
        if part.parameters.get(b"delsp", b"").lower() == b"yes":  # RFC 3676
            text = text.replace(" \r\n", "").replace(" \n", "")
        return _Shown(_readable(text, self._traits), [])

    def header(self, value: bytes) -> str:
        if value.isascii() and b"=?" not in value and (text := value.decode()).isprintable():
            return text[:_MAX_HEADER_CHARACTERS]
        if value not in self._headers:
            text = header_text(value[: 8 * _MAX_HEADER_CHARACTERS], self._usual_charset)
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

    @functools.cached_property
    def _usual_charset(self) -> bytes:
        """The charset for 8-bit text that names none: one that the message names elsewhere."""
        part = self._root
        while not part.charset and part.children:
            part = part.children[0]
        values = self._root.fields.values
        charset = part.charset or encoded_word_charset(values.get(b"subject", b"") + values.get(b"from", b""))
        return charset if extends_ascii(charset) else b""

    def _best_of(self, alternatives: list[Part]) -> _Shown:
        """The richest alternative that shows anything (RFC 2046 5.1.4). The others can hide text."""
        self._traits += ["type:" + part.kind for part in alternatives]
        # Mail programs disagree on which of two equally rich ones to show, so both are read.
        for _, equals in groupby(sorted(alternatives, key=_plainness), _plainness):
            shown = _together([self.show(part) for part in equals])
            if shown.text or shown.has_picture:
                break
        return shown

    def _page(self, source: str) -> _Shown:
        page = read_html(source)
        self._traits += ["html:" + element for element in sorted(page.elements & _NOTABLE_ELEMENTS)]
        has_picture = "img" in page.elements
        text = _readable(page.text, self._traits)
        if hidden := page.hidden and _readable(page.hidden, []):
            # A newsletter hides a line or two: its preview, and what is meant for other screens.
            self._traits.append("hidden-text" if len(hidden) > max(200, len(text) // 4) else "hidden-line")
            if not text and not has_picture:  # nobody sends a blank page: some reader shows this one
                text, hidden = hidden, ""
        return _Shown(text, page.links, has_picture, hidden, page.anchors)

    def _note_file(self, name: str) -> None:
        # The order of the characters is kept: an override is how "fdp.exe" passes for "exe.pdf".
        name = undisguised(name[-200:].replace("\u202e", ""), self._traits).lower()
        extension = _EXTENSION.search(name)
        self._traits.append("attachment:" + (extension[0] if extension else "unnamed"))
        stem = name[: extension.start()] if extension else name
        self._traits += ["filename:" + word for word in _NAME_WORD.findall(stem)[:6]]


def _plainness(part: Part) -> int:
    return 0 if part.children or part.kind == "text/html" else 1 if part.kind == "text/plain" else 2


def _together(parts: list[_Shown]) -> _Shown:
    if len(parts) == 1:
        return parts[0]
    return _Shown(
        _shared_out([part.text for part in parts if part.text]),
        [link for part in parts for link in part.links],
        any(part.has_picture for part in parts),
        _shared_out([part.hidden for part in parts if part.hidden]),
        [anchor for part in parts for anchor in part.anchors],
    )


def _readable(text: str, traits: list[str]) -> str:
    if len(text) > MAX_TEXT_CHARACTERS:  # the kind of line end must not decide whether it is too long
        text = text.replace("\r\n", "\n")
    if len(text) > MAX_TEXT_CHARACTERS:  # blank lines must not push the text past the limit
        text = "\n".join(filter(None, map(str.strip, text.split("\n"))))
    opening = undisguised(text[:MAX_TEXT_CHARACTERS], traits)
    if len(text) > MAX_TEXT_CHARACTERS > 2 * len(opening):  # nor must invisible characters
        opening = undisguised(text, traits)
    if "-----BEGIN PGP" in opening:
        opening = _ARMOUR.sub(r"\1", opening)
    return opening.strip()[:MAX_TEXT_CHARACTERS]


def _shared_out(texts: list[str]) -> str:
    """The texts joined, the longest cut to fit, so that a long part cannot crowd out a short one."""
    room, share = MAX_TEXT_CHARACTERS - len(texts) + 1, MAX_TEXT_CHARACTERS
    if sum(map(len, texts)) > room:
        for left, length in zip(range(len(texts), 0, -1), sorted(map(len, texts)), strict=True):
            if length > (share := room // left):
                break
            room -= length
    return "\n".join([text[:share] for text in texts])


def _links_in(text: str) -> list[str]:
    links = [f"{http or https or ftp}://{rest}" for http, https, ftp, rest in _URL.findall(text)]
    return links + _BARE_HOST.findall(text)


def _embedded_files(links: list[str]) -> list[File]:
    return [
        File(re.split("[;,]", link[5:100])[0].lower(), functools.partial(data_url_content, link))
        for link in dict.fromkeys(links)
        if link[:5] == "data:"
    ]


def _tidy_anchors(anchors: list[tuple[str, str]]) -> list[Anchor]:
    return [
        Anchor(
            link[:_MAX_LINK_CHARACTERS].strip(),
            " ".join(undisguised(text[:_MAX_LINK_CHARACTERS], []).split()),
        )
        for link, text in islice(dict.fromkeys(anchors), MAX_LINKS)
    ]


def _tidy_links(links: list[str]) -> list[str]:
    # A picture inside the message has a random name, or is itself the link.
    return [
        link[:_MAX_LINK_CHARACTERS].strip() if link[:5] != "data:" else link[:50].partition(",")[0]
        for link in islice(dict.fromkeys(links), MAX_LINKS)
        if link[:4] != "cid:"
    ]
