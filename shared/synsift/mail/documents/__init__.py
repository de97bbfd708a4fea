"""Files that hold text for the reader, known by their name or content whatever type they declare."""

from typing import Final, Literal, NamedTuple

from synsift.common.patterns import regex

Format = Literal["page", "message", "calendar", "tnef", "pdf", "text"]

HEAD_BYTES: Final = 1500
"""How much of an encoded file is enough to tell its format."""
TNEF_SIGNATURE: Final = b"\x78\x9f\x3e\x22"

_BY_NAME: dict[str, Format] = {
    **dict.fromkeys(("html", "htm", "shtml", "shtm", "xhtml", "xht", "hta", "svg"), "page"),
    **dict.fromkeys(("eml", "mht", "mhtml"), "message"),
    **dict.fromkeys(("ics", "ical", "vcs"), "calendar"),
}
_BY_TYPE: dict[str, Format] = {
    **dict.fromkeys(("text/html", "application/xhtml+xml", "image/svg+xml"), "page"),
    **dict.fromkeys(("text/calendar", "text/x-vcalendar", "application/ics"), "calendar"),
}
_BY_CONTENT = regex(
    rb"(?i)(?:\xef\xbb\xbf)?\s*+(?:(?P<calendar>BEGIN:VCALENDAR)"
    rb"|(?P<page>(?:<\?xml[^>]*+>\s*+|<!--(?s:.*?)-->\s*+)*+"
    rb"<(?:!doctype (?:html|svg)|html|head|body|svg|script|meta|form|iframe|div|table|p|a)[\s>])"
    rb"|(?P<message>(?:[\w-]++:.*+\n(?:[ \t].*+\n)*+)*?(?:received|from|subject|mime-version):.*+\n[\w \t]))"
)
# The signatures of PDF and TNEF as they are and in base64, where a PDF's may start at any of three places.
_COSTLY_SIGNS = (b"%PDF-", b"VBERi", b"QREYt", b"UERGL", TNEF_SIGNATURE, b"eJ8+I")


class Piece(NamedTuple):
    """Something that a document holds: text in UTF-8, links a line each, or a named file."""

    kind: Literal["text/plain", "text/html", "text/uri-list", "application/octet-stream"]
    data: bytes
    name: str = ""


def format_of(kind: str, extension: str, head: bytes) -> Format | None:
    """The name comes first, since it decides which program opens the file."""
    if extension in _BY_NAME:
        return _BY_NAME[extension]
    if head.startswith(TNEF_SIGNATURE):
        return "tnef"
    if b"%PDF-" in head and (extension == "pdf" or kind not in _BY_TYPE):
        return "pdf"
    if kind in _BY_TYPE:
        return _BY_TYPE[kind]
    match found.lastgroup if (found := _BY_CONTENT.match(head)) else None:
        case "calendar" | "page" | "message" as known:
            return known
    return "text" if kind.startswith(("text/", "multipart/", "message/")) or extension == "txt" else None


def may_be_costly(raw: bytes) -> bool:
    """Whether a message seems to carry a file that takes far longer to read than its size suggests."""
    return any(map(raw.__contains__, _COSTLY_SIGNS))
