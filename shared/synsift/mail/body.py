"""The parts of one message as a mail program shows them.

No text is thrown away on a guess. What seems not to be shown is kept apart as hidden text, which may
count against a message and never for it.

That is text that is not displayed, transparent, clipped, far off the page, at most 3 pixels high or in its
background's colour; pictures' long captions, comments for Outlook, a plain alternative to HTML, text
outside the MIME parts and the headers of PGP armour; and attachments' text, unless it stands in for the
message's. Shown text that is too long overflows into it. A message that is all hidden counts as shown.
"""

import functools
import re
from collections.abc import Callable, Iterable
from itertools import groupby, islice
from typing import Final

import msgspec

from synsift.common.patterns import regex
from synsift.mail.decoding import as_text, data_url_content, extends_ascii, header_text
from synsift.mail.disguises import undisguised
from synsift.mail.documents import HEAD_BYTES, Format, Piece, calendars, format_of, tnef
from synsift.mail.files import File
from synsift.mail.links import as_followed, links_in
from synsift.mail.markup import read_html
from synsift.mail.mime import Part, Splitter
from synsift.mail.passages import lines_missing_from, readable, shared_out

MAX_TEXT_PART_BYTES: Final = 1024 * 1024
MAX_TEXT_BYTES: Final = 2 * MAX_TEXT_PART_BYTES
MAX_DOCUMENT_BYTES: Final = 16 * 1024 * 1024
MAX_COSTLY_DOCUMENTS: Final = 3
_MAX_OPENED_DOCUMENTS = 50
_LEAST_BYTES_A_PART = 512
_MAX_END_BYTES = 64 * 1024
_COVER_NOTE_CHARACTERS = 120
_SHORT_TEXT_CHARACTERS = 600

_META_CHARSET = regex(rb"""(?i)(?:charset|<\?xml[^>]{0,40}encoding)\s*=\s*["']?([\w-]+)""")
_LOOKS_LIKE_HTML = regex(r"(?i)\s*+<(?:html|!doctype html|body|head|div|table|p|font|center|a href)\b")
_EMBEDDED_FILE = regex(rb"(data:[\w/+.-]{1,80};base64,)[A-Za-z0-9+/=\s]{1000}[A-Za-z0-9+/=\s]*+")
_BLANK_RUN = regex(rb"\s{100}\s*+")
_QUOTED_FROM = regex(r"(?m)^>++(?=From )")
_NAME_WORD = regex(r"[^\W\d_]{2,20}")
_EXTENSION = regex(r"\.[^\W_]{1,10}(?=[ .]*+\Z)")
_NOTABLE_ELEMENTS = {"script", "form", "input", "iframe", "object", "embed", "img", "font", "center", "table"}


class Shown(msgspec.Struct):
    text: str = ""
    links: list[str] = []
    has_picture: bool = False
    veiled: str = ""  # what a page's styles seem to hide
    anchors: list[tuple[str, str]] = []


class Body:
    """Reads one message. `hidden`, `hidden_links` and `files` are filled by `read`."""

    def __init__(self, splitter: Splitter, traits: list[str], usual_charset: Callable[[], bytes]) -> None:
        self.hidden: list[str] = []
        self.hidden_links: list[str] = []
        self.files: list[File] = []
        self._splitter, self._traits, self._usual_charset = splitter, traits, usual_charset
        self._documents: list[tuple[Format, Part]] = []
        self._passed_over: list[Part] = []
        self._bytes_left = MAX_TEXT_BYTES
        self._costly_left = MAX_COSTLY_DOCUMENTS
        self._openings_left = _MAX_OPENED_DOCUMENTS

    def read(self, root: Part) -> Shown:
        shown = self._show(root, is_root=True)
        own_length = len(shown.text)
        # Words with a link are a message of their own, which a file must not be able to pad.
        is_note = own_length <= _COVER_NOTE_CHARACTERS and not (links_in(shown.text) or shown.anchors)
        # Either list may grow while the other is read. What is shown has first call on the limits.
        while self._documents or self._passed_over:
            if self._documents:
                shown = self._with_documents(shown, own_length, is_note)
            else:
                self._hide_passed_over(shown)
        if shown.text or shown.has_picture:
            self.hidden.insert(0, shown.veiled)
        elif shown.veiled:  # nobody sends a blank message: some reader shows this one
            shown.text = shown.veiled
            shown.links += self.hidden_links
        self.files += [_embedded(link) for link in dict.fromkeys(shown.links) if _holds_file(link)]
        return shown

    def _with_documents(self, shown: Shown, own_length: int, is_note: bool) -> Shown:
        """An inline invitation is shown. Another file speaks only for a cover note."""
        documents, self._documents = self._documents, []
        parts = [shown]
        for form, part in documents:
            if form == "pdf" and own_length > _SHORT_TEXT_CHARACTERS:
                continue
            document = self._opened(form, part)
            if form != "text":
                document.links += links_in(document.text)
            if form in ("calendar", "tnef"):  # they often repeat the message's own text
                document.text = lines_missing_from("\n".join([one.text for one in parts]), document.text)
            is_inline = form == "calendar" and not part.is_attached
            if not (is_inline or (not own_length if form == "text" else is_note)):
                self.hidden.append(document.text)
                document.text = ""
            self.hidden.append(document.veiled)
            document.veiled, document.has_picture = "", False
            parts.append(document)
        return self._together(parts)

    def _hide_passed_over(self, shown: Shown) -> None:
        parts, self._passed_over = self._passed_over, []
        traits, self._traits = self._traits, []
        unseen = self._together([self._show(part) for part in parts])
        self._traits = traits
        if _LOOKS_LIKE_HTML.match(unseen.text):  # careless senders give the page's source as its plain form
            page = read_html(unseen.text)
            unseen.text = "\n".join((page.text, page.veiled, page.asides)).strip()
        self.hidden += lines_missing_from(shown.text, unseen.text), unseen.veiled
        self.hidden_links += unseen.links

    def _show(self, part: Part, is_root: bool = False) -> Shown:
        self._traits.append("type:" + part.kind)
        if not part.children:
            return self._leaf(part, is_root)
        self._passed_over += part.margins
        if part.kind == "multipart/alternative":
            return self._best_of(part.children)
        if part.kind == "multipart/related":
            return self._related(part)
        if part.kind.startswith("message/") and (subject := part.children[0].fields.values.get(b"subject")):
            self._hide_subject(subject)
        return self._together([self._show(child) for child in part.children])

    def _leaf(self, part: Part, is_root: bool = False) -> Shown:
        kind, extension = part.kind, ""
        if (part.disposition or b"name" in part.parameters) and (
            name := part.file_name(self._usual_charset())
        ):
            extension = self._note_file(name)
        is_attached = not is_root and part.is_attached
        if not is_attached and kind in ("text/plain", "text/html"):
            return self._text_of(part)
        is_text = kind.startswith(("text/", "multipart/", "message/"))
        if is_attached or not is_text:
            self.files.append(File(kind, part.file_content))
        form = format_of(kind, extension, part.file_content(HEAD_BYTES))
        if is_text and not is_attached and form in ("text", "page", "message"):
            return self._text_of(part)
        if form:
            self._documents.append((form, part))
        return Shown(has_picture=kind.startswith("image/"))

    def _best_of(self, alternatives: list[Part]) -> Shown:
        """The richest alternative that shows anything (RFC 2046 5.1.4)."""
        self._traits += ["type:" + part.kind for part in alternatives]
        shown = Shown()
        # Mail programs disagree on which of two equally rich ones to show, so both are read.
        for _, equals in groupby(sorted(alternatives, key=_plainness), _plainness):
            if shown.text or shown.has_picture or shown.veiled:
                self._passed_over += equals
            else:
                self.hidden_links += shown.links
                shown = self._together([self._show(part) for part in equals])
        return shown

    def _related(self, whole: Part) -> Shown:
        """The root part, with its pictures. The others are there for it to refer to (RFC 2387)."""
        start = whole.parameters.get(b"start", b"").strip(b"<>")
        root = next(
            (part for part in whole.children if start and part.content_id == start), whole.children[0]
        )
        parts = [self._show(root)]
        for part in whole.children:
            if part is root:
                continue
            if parts[0].text and (part.children or part.kind.startswith("text/")):
                self._traits.append("type:" + part.kind)
                self._passed_over.append(part)
            else:
                parts.append(self._show(part))
        return self._together(parts)

    def _opened(self, form: Format, part: Part) -> Shown:
        if form in ("text", "page"):
            return self._text_of(part, is_page_file=form == "page")
        is_costly = form in ("pdf", "tnef")
        self._openings_left -= 1
        self._costly_left -= is_costly
        if self._openings_left < 0 or (is_costly and self._costly_left < 0):
            self._traits.append("limit:files")
            return Shown()
        if form == "calendar":
            found = list(calendars.pieces(part.content(self._allowance(part)), part.charset))
            return self._pieces(found) if found else self._text_of(part)
        data = part.file_content(MAX_DOCUMENT_BYTES)
        if form == "tnef":
            return self._pieces(tnef.pieces(data))
        if form == "pdf":
            from synsift.mail.documents import pdf  # its library is slow to load

            return self._pieces(pdf.pieces(data, self._traits))
        message = self._splitter.enclosed(data)
        self._hide_subject(message.fields.values.get(b"subject", b""))
        return self._show(message, is_root=True)

    def _pieces(self, pieces: Iterable[Piece]) -> Shown:
        parts = []
        for kind, data, name in pieces:
            if kind == "text/uri-list":
                links = list(
                    filter(None, map(as_followed, islice(data.decode(errors="replace").split("\n"), 1000)))
                )
                parts.append(Shown(links=links, anchors=[(link, "") for link in links]))
            else:
                parts.append(self._leaf(Part.holding(kind, data, name)))
        return self._together(parts)

    def _allowance(self, part: Part) -> int:
        limit = max(_LEAST_BYTES_A_PART, min(MAX_TEXT_PART_BYTES, self._bytes_left // 2))
        self._bytes_left -= min(limit, part.stop - part.start)
        return limit

    def _text_of(self, part: Part, is_page_file: bool = False) -> Shown:
        limit = self._allowance(part)
        data = part.content(MAX_DOCUMENT_BYTES)
        if part.fields.stray:  # no blank line ended the headers
            data = b"\n".join([*part.fields.stray, b"", data])
        if len(data) > limit:
            data = _BLANK_RUN.sub(b"\n", _EMBEDDED_FILE.sub(self._taken_out, data))
        charset = part.charset or self._undeclared_charset(data)
        text = as_text(data[:limit], charset)
        is_page = is_page_file or part.kind == "text/html"
        is_page = is_page or (part.kind != "text/plain" and bool(_LOOKS_LIKE_HTML.match(text)))
        if len(data) > limit:
            end = as_text(data[max(limit, len(data) - min(limit, _MAX_END_BYTES)) :], charset)
            self.hidden_links += links_in(end)
            self.hidden.append(readable(read_html(end).text if is_page else end, [], self.hidden))
        if is_page:
            return self._page(text, is_page_file)
        if (
            ">" in text and ">From " in text
        ):  # an mbox adds these marks, and cannot always take just its own off again
            text = _QUOTED_FROM.sub("", text)
        if part.parameters.get(b"delsp", b"").lower() == b"yes":  # RFC 3676
            text = text.replace(" \r\n", "").replace(" \n", "")
        return Shown(readable(text, self._traits, self.hidden))

    def _taken_out(self, embedded: re.Match[bytes]) -> bytes:
        self.files.append(_embedded(embedded[0].decode()))
        return embedded[1]

    def _undeclared_charset(self, data: bytes) -> bytes:
        if data.isascii():
            return b"iso-2022-jp" if b"\x1b" in data and b"\x1b$B" in data else b""
        declared = _META_CHARSET.search(data, 0, 1024)
        return declared[1] if declared and extends_ascii(declared[1]) else self._usual_charset()

    def _page(self, source: str, is_file: bool) -> Shown:
        page = read_html(source, runs_scripts=is_file)
        self._traits += ["html:" + element for element in sorted(page.elements & _NOTABLE_ELEMENTS)]
        text = readable(page.text, self._traits, self.hidden)
        if veiled := page.veiled and readable(page.veiled, [], self.hidden):
            # A newsletter hides a line or two: its preview, and what is meant for other screens.
            self._traits.append("hidden-text" if len(veiled) > max(200, len(text) // 4) else "hidden-line")
        if page.asides:
            self.hidden.append(readable(page.asides, [], self.hidden))
        self.hidden_links += page.hidden_links
        return Shown(text, page.links, "img" in page.elements, veiled, page.anchors)

    def _hide_subject(self, subject: bytes) -> None:
        self.hidden.append(undisguised(header_text(subject[:2000], self._usual_charset()), []))

    def _note_file(self, name: str) -> str:
        """Gives the name's extension."""
        # The order of the characters is kept: an override is how "fdp.exe" passes for "exe.pdf".
        name = undisguised(name[-200:].replace("\u202e", ""), self._traits).lower()
        extension = _EXTENSION.search(name)
        self._traits.append("attachment:" + (extension[0] if extension else "unnamed"))
        stem = name[: extension.start()] if extension else name
        self._traits += ["filename:" + word for word in _NAME_WORD.findall(stem)[:6]]
        return extension[0][1:] if extension else ""

    def _together(self, parts: list[Shown]) -> Shown:
        if len(parts) == 1:
            return parts[0]
        return Shown(
            shared_out([part.text for part in parts if part.text], self.hidden),
            [link for part in parts for link in part.links],
            any(part.has_picture for part in parts),
            shared_out([part.veiled for part in parts if part.veiled], self.hidden),
            [anchor for part in parts for anchor in part.anchors],
        )


def _plainness(part: Part) -> int:
    return 0 if part.children or part.kind == "text/html" else 1 if part.kind == "text/plain" else 2


def _holds_file(link: str) -> bool:
    return link[:5] == "data:" and link[-1] != ","


def _embedded(link: str) -> File:
    return File(re.split("[;,]", link[5:100])[0].lower(), functools.partial(data_url_content, link))
