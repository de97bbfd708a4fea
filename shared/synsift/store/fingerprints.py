"""What is kept of a message to know its copies by, and the keys under which it is looked up.

A fingerprint holds hashes only. Numbers, addresses and links are not among its words, since every
copy may change them. `likeness` compares two of them.

It covers the subject, the files, and the first 2,000 characters that the writer wrote, without quoted
lines, greetings, footers, and text that recent ham shares under three subjects.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from zlib import crc32

import msgspec

from synsift.common.patterns import regex
from synsift.mail import Message
from synsift.mail.sites import site_of

TEXT_CHARACTERS = 2000
OPENING_CHARACTERS = 500
FOOTER_CHARACTERS = 1200
SUBJECT_WORDS = 40
# With fewer words than this, the text alone does not tell one message from another.
ENOUGH_WORDS = 12
ANCHORS = 7
MOST_FILES = 10
# Anything smaller is a spacer, or empty.
LEAST_FILE_BYTES = 100

_PUNCTUATION = "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~‘’“”«»…"
_UNSPACED = "\u0e00-\u0e7f\u2e80-\u9fff"
_WORD_OR_IDEOGRAPH = regex(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
_QUOTED_LINE = regex(r"\n[ \t]*(?:>|: ).*")
_QUOTED_REST = regex(r"\n[ \t]*-{3,} ?(?:Original|Forwarded) [Mm]essage")
_FOOTER = regex(
    r"\n[ \t]*(?:--[ \t\r]*\n|[-_=*~]{8}|confidential|disclaimer|sent from |to unsubscribe"
    r"|you(?: are|'re)? receiv(?:ed|ing) this|th(?:is|e information (?:contained )?in this) "
    r"(?:e-?mail|message|communication) (?:and|is|may|has|was|contains))",
    re.IGNORECASE,
)
_PARAGRAPH_END = regex(r"\n[ \t\r]*\n")
_FROM_OUTSIDE = regex(r"ext[eé]r[ni]|estern|outside|au(?:ß|ss)erhalb|外部", re.IGNORECASE)
_GREETING = regex(r"\s*+(?:\S{1,30}+ +){0,4}\S{1,30}[,，]\s*")
_TAGS = regex(r"(?:\s*+\[[^]]{0,40}\]:?)*+")
_ANSWER = regex(r"\s*(?:re(?:\[\d+\])?|fwd?|aw|wg|tr|rv|sv|vs|enc|res|odp|回复|转发)\s*[:：]", re.IGNORECASE)
_HOST = regex(r"(?://(?:[^/?#@]*@)?|^(?=www\.))(?:www\.)?([^/?#:]*)")
_TELEPHONE = regex(r"\+\d[\d ().-]{7,16}\d|\b\d{3}[ ).-]{1,2}\d{3}[ .-]\d{4}\b")
_REPLY_TO = regex(rb"(?im)^reply-to:.{0,300}?@([\w.-]{1,253})")
_REPORTER = regex(r"(?i)mailer.?daemon|post_?master|mail.delivery|<>")
_REPORT_FIELD = regex(rb"(?im)^(?:auto-submitted: *auto-replied|x-failed-recipients:)")
# What a mail program or a list attaches to everything that it sends.
_ROUTINE_FILE = regex(r"signature|pgp-keys|vcard|text/plain")

Words = tuple[int, ...]
Anchor = tuple[int, ...]


class Source(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """Whom a message says it is from, and where it sends its reader."""

    address: int
    site: int
    """The registered domain of the address."""
    brand: int
    """That domain's own label, as a word."""
    name: Words
    """The display name's words, the first few run together, a hyphenated domain's, and links' subdomains."""
    guise: frozenset[int]
    """The words of the display name and the address, which an imitation copies."""
    sites: frozenset[int]
    """Those of the links."""
    contacts: frozenset[int]
    """Where the links and Reply-To lead, and any telephone numbers."""
    links_home: bool
    """A link leads to the sender's own host, or to one above or below it."""


class Fingerprint(msgspec.Struct, array_like=True, frozen=True, gc=False):
    checksum: int
    """Equal for copies that a reader could not tell apart."""
    source: Source
    subject: Words
    """Without the tags that lists and gateways put before it."""
    words: Words
    """What the writer wrote: no quoted text, greeting or footer."""
    lines: bytes
    """For each word, the number of its line."""
    rest: Words
    """The start of what it quotes or forwards."""
    footer: Words
    documents: frozenset[int]
    pictures: frozenset[int]
    shows_pictures: bool
    """They stand in a page, as logos do."""
    answers: bool
    """It is a reply or a forward."""
    is_report: bool
    """It is a bounce or an automatic reply."""
    is_only_notice: bool
    """Its whole text may be a gateway's warning."""


def fingerprint(message: Message) -> Fingerprint:
    documents, pictures = files(message)
    whole = [message.sender, message.subject, message.text, *message.links, *message.traits]
    whole += [message.hidden, *message.hidden_links]
    written, quoted, footer = _taken_apart(_text(message)[: 4 * TEXT_CHARACTERS])
    lines = [words_of(line) for line in written.split("\n") if not _GREETING.fullmatch(line)]
    first, *others = _PARAGRAPH_END.split(written.strip(), 1)
    is_handled = _untagged(message.subject) != message.subject or bool(_FROM_OUTSIDE.search(first, 0, 200))
    return Fingerprint(
        checksum=_hash("\n".join([*whole, *map(str, sorted(documents | pictures))])),
        source=_source(message),
        subject=subject_of(message),
        words=tuple(itertools.chain.from_iterable(lines)),
        lines=b"".join(bytes([number % 256]) * len(line) for number, line in enumerate(filter(None, lines))),
        rest=words_of(quoted[:OPENING_CHARACTERS]),
        footer=words_of(footer[:OPENING_CHARACTERS]),
        documents=documents,
        pictures=pictures,
        shows_pictures="html:img" in message.traits,
        answers=bool(_ANSWER.match(_untagged(message.subject))) or "type:message/rfc822" in message.traits,
        is_report="type:multipart/report" in message.traits
        or bool(_REPORTER.search(message.sender) or _REPORT_FIELD.search(message.headers)),
        is_only_notice=is_handled and not words_of("".join(others))[4:],
    )


def files(message: Message) -> tuple[frozenset[int], frozenset[int]]:
    """The hashes of its documents, and of its pictures."""
    found: tuple[set[int], set[int]] = (set(), set())
    for file in message.files[:MOST_FILES]:
        if not _ROUTINE_FILE.search(file.kind) and file.size >= LEAST_FILE_BYTES:
            found[file.kind.startswith("image/")].add(int.from_bytes(file.digest[:8]))
    return frozenset(found[0]), frozenset(found[1])


def anchors(message: Message) -> list[Anchor]:
    """A few keys to file the message under. A near copy almost surely has one among its `probes`."""
    subject = subject_of(message)
    return [subject, *_spread(runs(subject, 3), 2), *_spread(runs(_opening(message), 3), ANCHORS)]


def probes(message: Message) -> Iterator[Anchor]:
    subject = subject_of(message)
    return itertools.chain([subject], runs(subject, 3), runs(_opening(message), 3))


def runs(words: Words, length: int) -> Iterator[Words]:
    """Each run of that many words."""
    return zip(*[words[start:] for start in range(length)], strict=False)


def words_of(text: str) -> Words:
    text = text.lower()
    if text.isascii():
        pieces = map(bytes.strip, text.encode().split(), itertools.repeat(_PUNCTUATION.encode()))
        return tuple(map(crc32, filter(bytes.isalpha, pieces)))
    stripped = " ".join(map(str.strip, _WORD_OR_IDEOGRAPH.findall(text), itertools.repeat(_PUNCTUATION)))
    words = stripped.encode(errors="replace").split()
    return tuple([crc32(word) for word in words if not word.isascii() or word.isalpha()])


def subject_of(message: Message) -> Words:
    return words_of(_untagged(message.subject[:300]))[:SUBJECT_WORDS]


def address_hash(message: Message) -> int:
    """As `Source.address` has it."""
    return _hash(_name_and_address(message)[1])


def _name_and_address(message: Message) -> tuple[str, str]:
    name, _, address = message.sender[:400].lower().rpartition("<")
    return name, address.strip("> ")


def _source(message: Message) -> Source:
    name, address = _name_and_address(message)
    domain = address.rpartition("@")[2]
    links = message.links[:50] + message.hidden_links[:50]
    hosts = {found[1] for link in links if (found := _HOST.search(link[:300].lower()))}
    site = _site(domain)
    at_home = {host for host in hosts if f".{host}".endswith(f".{domain}") or domain.endswith(f".{host}")}
    # A lure may lie on another host of the very site that it claims, if that lets anyone publish.
    places = {host if _site(host) == site and host not in at_home else _site(host) for host in hosts}
    numbers = {re.sub(r"\D", "", number) for number in _TELEPHONE.findall(message.text[:TEXT_CHARACTERS])}
    reply_sites = {_site(host.decode().lower()) for host in _REPLY_TO.findall(message.headers)[:1]}
    label = site.partition(".")[0]
    names = [*itertools.accumulate(re.findall(r"\w+", name)[:4]), *(label.split("-") if "-" in label else ())]
    names += [part for host in sorted(hosts)[:10] for part in host.removesuffix(_site(host)).split(".")[:-1]]
    return Source(
        address=_hash(address),
        site=_hash(site),
        brand=_hash(label.replace("-", "")),
        name=(*words_of(name), *map(_hash, names)),
        guise=frozenset(map(_hash, re.findall(r"\w+", f"{name} {address.removesuffix(site)}")[:12])),
        sites=frozenset(_hash(_site(host)) for host in hosts),
        contacts=frozenset(map(_hash, places | numbers | (reply_sites - {site}))),
        links_home=bool(at_home),
    )


def _site(host: str) -> str:
    return site_of(host) or host


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))


def _untagged(subject: str) -> str:
    return _TAGS.sub("", subject, 1)


def _text(message: Message) -> str:
    """Where next to nothing seems visible, the rest may be what a reader sees."""
    if "hidden-text" in message.traits and len(message.text[:TEXT_CHARACTERS].split()) < ENOUGH_WORDS:
        return f"{message.text}\n{message.hidden}"
    return message.text


def _opening(message: Message) -> Words:
    return words_of(
        _QUOTED_LINE.sub("", "\n" + _text(message)[:TEXT_CHARACTERS]).lstrip()[:OPENING_CHARACTERS]
    )


def _taken_apart(text: str) -> tuple[str, str, str]:
    """What was written, what was quoted or forwarded, and the footer."""
    text = "\n" + text
    quoted = "".join(_QUOTED_LINE.findall(text))
    text = _QUOTED_LINE.sub("", text)
    if rest := _QUOTED_REST.search(text):
        text, quoted = text[: rest.start()], quoted + text[rest.end() :]
    footer = _FOOTER.search(text, max(0, len(text) - FOOTER_CHARACTERS))
    end = footer.start() if footer else len(text)
    return text[: min(end, TEXT_CHARACTERS)], quoted, text[end:]


def _spread(triples: Iterable[Anchor], count: int) -> list[Anchor]:
    """That many, from the first to the last: a banner may take up most of them."""
    every = list(triples)
    places = {(len(every) - 1) * step // (count - 1) for step in range(count)}
    return [every[place] for place in sorted(places)] if every else []
