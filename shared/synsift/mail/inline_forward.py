"""The message that a mail program quoted when it forwarded it inline, put together again.

Programs differ in the line that announces it. All then give a few of its headers, under names in the
user's language, and its body. Its other headers are lost.
"""

import email.message
import email.policy
import hashlib
import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from synsift.mail.decoding import as_text
from synsift.mail.mime import Part

_MAX_TEXT_BYTES = 4 * 2**20
_MAX_COVER_LINES = 300
_MAX_COVER_CHARACTERS = 20_000
_MAX_FIELD_LINES = 200
_MAX_FIELD_CHARACTERS = 900
_MAX_SIGNATURE_CHARACTERS = 8000

_NAMES = {
    "From": "from|von|de|da|van|fra|från|frá|od|от|от кого|від|lähettäjä|feladó|de la|kimden|gönderen|από"
    "|šalje|nuo|dari|từ|差出人|送信元|送信者|发件人|寄件者|寄件人|보낸 사람|보낸사람|מאת|من|จาก",
    "Subject": "subject|betreff|objet|sujet|asunto|assunto|oggetto|onderwerp|emne|ämne|aihe|temat"
    "|předmět|predmet|tárgy|subiect|konu|тема|θέμα|tema|subjek|chủ đề|件名|主题|主旨|제목|נושא|الموضوع|เรื่อง",
    "To": "to|an|à|a|pour|para|aan|til|till|vastaanottaja|do|adresat|komu|címzett|către|kime|кому|προς"
    "|宛先|收件人|收件者|받는 사람|받는사람|אל|إلى",
}
_NAME_OF = {word: name for name, words in _NAMES.items() for word in words.split("|")}
_FIELD = re.compile(r"\*?([^\W\d_][\w .-]{0,40}?)\s?[:：]\*?\s*+(.*)")
_ADDRESS = re.compile(r"(?<![\w.+=-])[\w.+=-]{1,64}+@[\w-]++(?:\.[\w-]++)+")
_GLUED = re.compile(
    rf"(?is)----[ \xa0]?(?:{_NAMES['From']})\s?:[ \xa0]"
    r"(?P<author>[^<:]{0,200}<[^<>@]{1,64}@[^<>]{1,255}>|\S{1,64}@\S{1,255}(?=\s))"
    rf"(?P<between>.{{0,{_MAX_FIELD_CHARACTERS}}}?)(?:{_NAMES['Subject']})\s?:\s*+"
)
_QUOTE = re.compile(r"[>\s\ufeff]*+")
_UNQUOTED_LINE = re.compile(r"(?m)^[^>\n]")
_TIME = re.compile(r"\d:\d\d")
_SIGNATURE = re.compile(r"(?<=[\n>])--(?: |&nbsp;)(?=[\n<])")
_CLOSING = re.compile(
    r"(?im)^-{3,} ?(?:end (?:of )?forwarded|ende der weitergeleiteten|fin du message|конец).*"
)
_TAG_OR_TEXT = re.compile(r"(?is)<(style|title)\b.*?(?:</\1|\Z)[^>]*+>?|<(/?[a-z!]\w*+)[^>]*+>?|[^<]++|<")
_BREAKS = frozenset(("br", "p", "/p", "div", "/div", "tr", "/tr", "hr", "blockquote", "/table"))
# How Outlook and Gmail write a link's target into plain text.
_MAILTO = re.compile(r"\s?<mailto:[^<>]*+>")


class Quoted(NamedTuple):
    cover: str
    """What the forwarder wrote above it, as source of this `kind`."""
    kind: str
    raw: bytes


class _Line(NamedTuple):
    text: str
    start: int
    """Where its source begins."""


def quoted_message(leaves: list[Part], subject: str, name: str, is_announced: bool = False) -> Quoted | None:
    """`leaves` are the forward's parts, `subject` is its own less the prefix, and `name` is its author's.

    If the subject `is_announced` as a forward, one line that names the author will do for its headers.
    """
    texts = [part for part in leaves if part.kind in ("text/html", "text/plain") and not part.is_attached]
    for part in sorted(texts[:4], key=lambda part: part.kind != "text/html"):
        source = as_text(part.content(_MAX_TEXT_BYTES), part.charset).replace("\r\n", "\n")
        is_page = part.kind == "text/html"
        source, lines = source if is_page else _unglued(source, subject), []
        for line in _page_lines(source) if is_page else _plain_lines(source):
            lines.append(line)
            if len(lines) == _MAX_COVER_LINES + _MAX_FIELD_LINES:
                break
        shown = [line.text for line in lines]
        if not (block := _header_block(shown, subject) or (is_announced and _attribution(shown, subject))):
            continue
        first, after, fields = block
        body = source[lines[after].start :] if after < len(lines) else ""
        body = _unsigned(body, name)
        if not is_page:
            if not _UNQUOTED_LINE.search(body) or source.startswith(">", lines[first].start):
                body = re.sub(r"(?m)^> ?", "", body)
            body = _CLOSING.split(body, 1)[0].strip("\n")
        files = [leaf for leaf in leaves if not any(leaf is text for text in texts)]
        return Quoted(source[: lines[first].start], part.kind, _assembled(fields, body, part.kind, files))
    return None


def _unglued(source: str, subject: str) -> str:
    """Yahoo and Samsung run the fields together after the announcing line, and Samsung the body as well."""
    if not (found := _GLUED.search(source, 0, _MAX_COVER_CHARACTERS)):
        return source
    rest, words = source[found.end() :], map(re.escape, subject.split())
    if same := subject and re.match(r"(?:\[[^\]\n]{1,30}\]\s*)?" + r"\s+".join(words), rest):
        rest = rest[same.end() :]
    elif not found["between"][-1:].isspace():
        # Only where the fields touch does the line end with the subject.
        subject, _, rest = rest.partition("\n")
    author, recipients = " ".join(found["author"].split()), ", ".join(_ADDRESS.findall(found["between"]))
    fields = f"From: {author}\nTo: {recipients}\nSubject: {subject}"
    return f"{source[: found.start()]}\n{fields}\n\n{rest.lstrip()}"


def _unsigned(body: str, name: str) -> str:
    """Without the forwarder's signature, which Gmail and Thunderbird can put below the message."""
    marks = list(_SIGNATURE.finditer(body, max(0, len(body) - _MAX_SIGNATURE_CHARACTERS)))
    is_signed = name and marks and re.search(rf"(?i)\b{name}\b(?!@|%40)", body[marks[-1].end() :])
    return body[: marks[-1].start()] if is_signed else body


def _attribution(lines: list[str], subject: str) -> tuple[int, int, dict[str, str]] | None:
    """As `_header_block`, for programs that give only the author and the time, on one line."""
    for at, line in enumerate(lines[:_MAX_COVER_LINES]):
        is_dated = len(line) < 300 and line.endswith((":", ">>>")) and _TIME.search(line)
        if is_dated and (address := _ADDRESS.search(line)):
            return at, at + 1, {"From": address[0], "Subject": subject}
    return None


def _plain_lines(source: str) -> Iterator[_Line]:
    for found in re.finditer(r"(?m)^.*", source):
        yield _Line(_QUOTE.sub("", found[0], 1).rstrip(), found.start())


def _page_lines(source: str) -> Iterator[_Line]:
    pieces, start = list[str](), 0
    for found in _TAG_OR_TEXT.finditer(source):
        element = (found[2] or "").lower()
        if element in _BREAKS:
            text = " ".join(html.unescape("".join(pieces)).split())
            if text or element == "br":
                yield _Line(text, start)
                pieces, start = [], found.end()
        elif not (element or found[1]):
            pieces.append(found[0])
    yield _Line(" ".join(html.unescape("".join(pieces)).split()), start)


def _header_block(lines: list[str], subject: str) -> tuple[int, int, dict[str, str]] | None:
    """The first run of lines that names an author and a subject: where it starts and ends, and its fields."""
    first = 0
    while first < min(len(lines), _MAX_COVER_LINES):
        after, given = _run_of_fields(lines, first)
        fields: dict[str, str] = {}
        for name, value in given:
            if known := _NAME_OF.get(name.lower()):
                fields.setdefault(known, value)
        # In any other language, the subject is known by its value, and the author comes first.
        if "Subject" not in fields and subject and any(value == subject for _, value in given):
            fields["Subject"] = subject
            if author := next((value for _, value in given if _ADDRESS.search(value)), None):
                fields.setdefault("From", author)
        if "From" in fields and ("Subject" in fields or (len(given) > 2 and "To" in fields)):
            return first, after, {"Subject": subject} | fields
        first = max(after, first + 1)
    return None


def _run_of_fields(lines: list[str], first: int) -> tuple[int, list[tuple[str, str]]]:
    given: list[tuple[str, str]] = []
    at, named = first, set[str | None]()
    while at < len(lines):
        # Outlook ends the run with the subject, and a page may have no blank line after that.
        is_whole = {"From", "Subject"} <= named
        if not lines[at]:  # a page that was turned into text may have one after every field
            if is_whole or "From" not in named or not _FIELD.fullmatch("".join(lines[at + 1 : at + 2])):
                break
        elif (found := _FIELD.fullmatch(lines[at])) and not found[2].startswith("//"):
            given.append((found[1], found[2]))
            named.add(_NAME_OF.get(found[1].lower()))
        elif given and (not is_whole or _is_wrapped(lines, at)):
            given[-1] = given[-1][0], f"{given[-1][1]} {lines[at]}".strip()
        else:
            break
        at += 1
    return at, given


def _is_wrapped(lines: list[str], at: int) -> bool:
    """Whether this line only goes on with a long field above it."""
    following = lines[at + 1] if at + 1 < len(lines) else "."
    return 60 < len(lines[at - 1]) <= 80 and (not following or bool(_FIELD.fullmatch(following)))


def _assembled(fields: dict[str, str], body: str, kind: str, files: list[Part]) -> bytes:
    content = email.message.EmailMessage(email.policy.default.clone(max_line_length=900))
    content.set_content(body.encode(errors="replace").decode(), subtype=kind.removeprefix("text/"))
    for file in files:
        main, _, sub = file.kind.partition("/")
        if main not in ("multipart", "message") and "signature" not in sub:
            name = " ".join(file.file_name(b"").split()) or None
            content.add_attachment(file.file_content(), maintype=main, subtype=sub, filename=name)
    if content.is_multipart():  # a random one would make each reading a new message
        content.set_boundary(hashlib.sha256(body.encode(errors="replace")).hexdigest()[:32])
    fields["From"] = re.sub(r"\[mailto:([^\]]*+)\]", r"<\1>", fields["From"])
    values = {
        name: _MAILTO.sub("", fields.get(name, "")[:_MAX_FIELD_CHARACTERS])
        for name in ("From", "To", "Subject")
    }
    head = "".join(f"{name}: {' '.join(value.split())}\n" for name, value in values.items() if value)
    return head.encode(errors="replace") + bytes(content)
