"""The tags that filters and gateways put on a subject, known by their form and a few words.

`survey` finds those that are not known here.
"""

from synsift.common.patterns import regex
from synsift.mail.decoding import header_text

_MAX_SUBJECT_BYTES = 4000
_VERDICT = (
    r"spam(?:my|verdacht)?|junk|bulk|phish(?:ing)?|suspicious|suspect(?:ed)?|unsolicited|gr[ae]ymail|virus|infected"
    r"|disarmed|extern(?:al|e|o)?|ext|pourriel|ind[ée]sirable|no deseado|indesiderata|ongewenst|спам"
    r"|垃圾[邮郵]件|迷惑メール|스팸"
)
_REMARK = (
    r"possibl[ey]|probabl[ey]|potential|likely|suspected|maybe|detected|warning|caution|e-?mail|mail|message"
    r"|sender|high|medium|low|score|verdacht|m[öo]glicher?|posible|possível|probabile|mogelijke?"
)
# Each word is atomic: one that could be split in two ways would make a run of them take exponential time.
_FILLER = rf"(?>[\d\s.,:;/=%?!*+#_()-]|{_REMARK})"
_PHRASE = rf"{_FILLER}{{0,24}}?(?>{_VERDICT})(?>{_VERDICT}|{_FILLER}){{0,24}}?"
_BRACKETED = rf"[\[{{(<【]{{1,3}}+{_PHRASE}[\]}})>】]{{1,3}}+"
_STARRED = rf"(?P<rule>[*#+=!~-])(?P=rule){{0,9}}+{_PHRASE}(?P=rule){{1,10}}+(?: ?\([\d.]++\))?"
_BARE = rf"(?:(?:{_REMARK}) )?(?:spam|junk|спам)(?:[ -](?:{_REMARK}))?[ \d.?()]{{0,9}}(?::|- )"
_TAGS = regex(rf"(?i)(?:(?:{_BRACKETED}|{_STARRED}|{_BARE})(?: ?:| - )?\s*+)+")
_LAST_TAG = regex(rf"(?i)\s*+(?:{_BRACKETED}|{_STARRED})\Z")
_ANY_VERDICT = regex(_VERDICT)
FORWARD = regex(
    r"(?i)\s*+(?:\[[^\]]{1,30}\]\s*+)??\[?(?:fwd?|wg|tr|rv|enc|i|vs|vb|vl|pd|fs|doorst|[iİ]lt|továbbítás"
    r"|πρθ|пересл|转发|轉寄|転送|전달)\s?[:：]\s*+"
)
"""What mail programs put before the subject of a message that is forwarded. It is no tag, and stays."""


def untagged(subject: bytes) -> bytes:
    """A Subject field's value without its tags. It stays encoded as it was, unless a tag is encoded too."""
    if len(subject) > _MAX_SUBJECT_BYTES:
        return subject
    text = subject.decode(errors="surrogateescape")
    if (bare := _without_tags(text)) is not text:
        subject = bare.encode(errors="surrogateescape")
    if b"=?" in subject and (bare := _without_tags(text := header_text(subject, b""))) is not text:
        return " ".join(bare.split()).encode(errors="replace")
    return subject


def _without_tags(text: str) -> str:
    if not _ANY_VERDICT.search(text.lower()):
        return text
    if tags := _TAGS.match(text):
        text = text[tags.end() :]
    last = _LAST_TAG.search(text, max(0, len(text) - 60)) if text.endswith(tuple("]})>】*#+=!~-")) else None
    return text[: last.start()] if last else text
