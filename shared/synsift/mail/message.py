"""A message as its reader sees it."""

import re
from dataclasses import dataclass, field

from synsift.mail.decoding import as_text, header_text, transfer_decoded
from synsift.mail.fields import header_end, header_start, read_fields

_LINK = re.compile(r"https?://[^\s<>\"']+")


@dataclass(slots=True)
class Message:
    headers: bytes = b""
    subject: str = ""
    sender: str = ""
    text: str = ""
    links: list[str] = field(default_factory=list)
    traits: list[str] = field(default_factory=list)

    @classmethod
    def from_text(cls, text: str) -> "Message":
        return cls(text=text, links=_LINK.findall(text)[:200])


def _parameter(value: bytes, name: bytes) -> bytes:
    found = re.search(rb'(?i)%s\s*=\s*(?:"([^"]*)|([^;\s]*))' % name, value)
    return (found[1] or found[2] or b"") if found else b""


def _read(values: dict[bytes, bytes], body: bytes, message: Message, depth: int) -> None:
    content_type = values.get(b"content-type", b"text/plain")
    kind = content_type.partition(b";")[0].strip().lower().decode("latin-1").replace(" ", "")
    message.traits.append(f"type:{kind}")
    if kind.startswith("multipart/") and depth < 20:
        parts = (b"\n" + body).split(b"\n--" + _parameter(content_type, b"boundary"))[1:200]
        parts = [part.partition(b"\n")[2] for part in parts if not part.startswith(b"--")]
        for part in parts[-1:] if kind == "multipart/alternative" else parts:
            end, start = header_end(part, 0, len(part))
            _read(read_fields(part[:end]).values, part[start:], message, depth + 1)
        if parts:
            return
    if kind.startswith(("text", "multipart", "message")):
        data = transfer_decoded(body[:200_000], values.get(b"content-transfer-encoding", b"").lower())
        text = as_text(data, _parameter(content_type, b"charset"))
        message.links += _LINK.findall(text)[:200]
        if kind == "text/html":
            from selectolax.lexbor import LexborHTMLParser

            tree = LexborHTMLParser(text)
            tree.strip_tags(["head", "style", "script"])
            text = tree.text(separator=" ")
        message.text += text[:32_000] + "\n"


def parse(raw: bytes, arriving: bool = False) -> Message:
    start = header_start(raw)
    end, body = header_end(raw, start, len(raw))
    fields = read_fields(raw[start:end], arriving)
    charset = _parameter(fields.values.get(b"content-type", b""), b"charset")
    message = Message(
        b"\n".join([*fields.evidence, b""]),
        header_text(fields.values.get(b"subject", b""), charset),
        header_text(fields.values.get(b"from", b""), charset),
        as_text(b"\n".join([*fields.stray, b""]), charset),
    )
    _read(fields.values, raw[body:], message, 0)
    return message
