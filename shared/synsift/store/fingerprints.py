"""Whether two messages are near copies, for a correction to reach beyond its own message.

A fingerprint holds hashes of the words that the writer wrote: no quoted lines, footer, numbers,
addresses or links, since those are either shared by unrelated mail or changed in every copy.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from zlib import crc32

import msgspec

from synsift.mail import Message

TEXT_CHARACTERS = 2000
OPENING_CHARACTERS = 250
FOOTER_CHARACTERS = 1200
SUBJECT_WORDS = 40
# With fewer words than this, the text alone does not tell one message from another.
ENOUGH_WORDS = 12
SAME_SUBJECT = 0.7
# How many words a copy may put before the text.
LEAD_WORDS = 8
LEAD_WORDS_SAME_SUBJECT = 24
ANCHORS = 5

_PUNCTUATION = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~‘’“”«»…"
_UNSPACED = "\u0e00-\u0e7f\u2e80-\u9fff"
_WORD_OR_IDEOGRAPH = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
_QUOTED_LINE = re.compile(r"\n[ \t]*(?:>|: ).*")
_QUOTED_REST = re.compile(r"\n[ \t]*-{3,} ?(?:Original|Forwarded) [Mm]essage")
_FOOTER = re.compile(
    r"\n[ \t]*(?:--[ \t\r]*\n|[-_=*~]{8}|confidential|disclaimer|sent from |to unsubscribe"
    r"|you(?: are|'re)? receiv(?:ed|ing) this|th(?:is|e information (?:contained )?in this) "
    r"(?:e-?mail|message|communication) (?:and|is|may|has|was|contains))",
    re.IGNORECASE,
)
_ANSWER = re.compile(r"\s*(?:\[[^]]{0,40}\]\s*)?(?:re|fwd?|aw|wg)\s*:", re.IGNORECASE)
_SITE = re.compile(r"//(?:[^/?#@]*@)?([^/?#:]*)")

Anchor = tuple[int, ...]


class Fingerprint(msgspec.Struct, array_like=True, frozen=True, gc=False):
    checksum: int
    """Equal for copies that a reader could not tell apart."""
    subject: tuple[int, ...]
    answers: bool
    """The subject marks a reply or a forward."""
    sender: int
    sites: frozenset[int]
    words: tuple[int, ...]


def fingerprint(message: Message) -> Fingerprint:
    whole = "\n".join([message.sender, message.subject, message.text, *message.links, *message.traits])
    hosts = (found[1].lower() for link in message.links[:50] if (found := _SITE.search(link[:300])))
    return Fingerprint(
        checksum=_hash(whole),
        subject=_subject(message),
        answers=bool(_ANSWER.match(message.subject)),
        sender=_hash(message.sender.rpartition("<")[2].strip("> ").lower()),
        sites=frozenset(_hash(".".join(host.split(".")[-2:])) for host in hosts),
        words=_words(_without_footer(_unquoted(message.text[: 4 * TEXT_CHARACTERS]))[:TEXT_CHARACTERS]),
    )


def anchors(message: Message) -> list[Anchor]:
    """A few keys to file the message under. A near copy almost surely has one among its `probes`."""
    subject = _subject(message)
    return [subject, *_spread(_triples(subject), 2), *_spread(_triples(_opening(message)), ANCHORS)]


def probes(message: Message) -> Iterator[Anchor]:
    subject = _subject(message)
    return itertools.chain([subject], _triples(subject), _triples(_opening(message)))


def likeness(one: Fingerprint, other: Fingerprint) -> float:
    """1 for the same message, a little less for a near copy, and 0 for anything else."""
    if one.checksum == other.checksum and one.words == other.words:
        return 1.0
    subject = _overlap(one.subject, other.subject) if one.subject or other.subject else 0.0
    is_long = min(len(one.words), len(other.words)) >= ENOUGH_WORDS
    text = (_long_likeness if is_long else _short_likeness)(one, other, subject >= SAME_SUBJECT)
    return 0.9 * text + 0.09 * subject if text else 0.0


def _long_likeness(one: Fingerprint, other: Fingerprint, same_subject: bool) -> float:
    # Unrelated mail shares its end, a disclaimer say, far more often than its start.
    if one.answers != other.answers:
        whole, start, lead = 0.9, 0.9, 0
    elif one.answers:
        whole, start, lead = 0.75, 0.8, 0
    elif same_subject:
        whole, start, lead = 0.6, 0.5, LEAD_WORDS_SAME_SUBJECT
    else:
        whole, start, lead = 0.75, 0.8, LEAD_WORDS
    if _overlap(one.words[:ENOUGH_WORDS], other.words[:ENOUGH_WORDS]) < start and not (
        _follows_lead(one.words, other.words, lead) or _follows_lead(other.words, one.words, lead)
    ):
        return 0.0
    text = _overlap(itertools.pairwise(one.words), itertools.pairwise(other.words))
    return text if text >= whole else 0.0


def _follows_lead(words: tuple[int, ...], longer: tuple[int, ...], most: int) -> bool:
    """Whether `longer` opens as `words` does, after a greeting or filler of at most `most` words."""
    return any(longer[at : at + ENOUGH_WORDS] == words[:ENOUGH_WORDS] for at in range(1, most + 1))


def _short_likeness(one: Fingerprint, other: Fingerprint, same_subject: bool) -> float:
    """A few words tell little, so the subject must agree too, and for very few the sender or links."""
    if not same_subject or one.answers != other.answers:
        return 0.0
    text = _overlap(one.words, other.words) if one.words or other.words else 1.0
    if one.answers:
        # Replies share their subject, and a mailing list's links, with the whole thread.
        return text if one.sender == other.sender and text >= 0.7 else 0.0
    same_source = one.sender == other.sender or (bool(one.sites) and one.sites == other.sites)
    return text if (same_source and text >= 0.5) or (len(one.words) >= 5 and text >= 0.7) else 0.0


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def _words(text: str) -> tuple[int, ...]:
    text = text.lower()
    if text.isascii():
        pieces = map(bytes.strip, text.encode().split(), itertools.repeat(_PUNCTUATION.encode()))
        return tuple(map(crc32, filter(bytes.isalpha, pieces)))
    stripped = " ".join(map(str.strip, _WORD_OR_IDEOGRAPH.findall(text), itertools.repeat(_PUNCTUATION)))
    words = stripped.encode(errors="replace").split()
    return tuple([crc32(word) for word in words if not word.isascii() or word.isalpha()])


def _subject(message: Message) -> tuple[int, ...]:
    return _words(message.subject[:300])[:SUBJECT_WORDS]


def _opening(message: Message) -> tuple[int, ...]:
    return _words(_unquoted(message.text[:TEXT_CHARACTERS]).lstrip()[:OPENING_CHARACTERS])


def _unquoted(text: str) -> str:
    return _QUOTED_LINE.sub("", "\n" + text)


def _without_footer(text: str) -> str:
    if quoted := _QUOTED_REST.search(text):
        text = text[: quoted.start()]
    footer = _FOOTER.search(text, max(0, len(text) - FOOTER_CHARACTERS))
    return text[: footer.start()] if footer else text


def _triples(words: tuple[int, ...]) -> Iterator[Anchor]:
    return zip(words, words[1:], words[2:], strict=False)


def _spread(triples: Iterable[Anchor], count: int) -> list[Anchor]:
    every = list(triples)
    return every[:: max(1, len(every) // count)][:count]


def _overlap(one: Iterable[object], other: Iterable[object]) -> float:
    """The share of the larger set that the smaller one has too."""
    first, second = set(one), set(other)
    return len(first & second) / max(len(first), len(second))
