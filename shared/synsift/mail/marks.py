"""What a site adds to mail after it arrives, and a message without it.

A model keeps the marks that `survey` found in its mail, and reads every message without them: in
training, in cross-validation and live. A mark can then speak for neither class, and a sender who
imitates one gains nothing.
"""

import dataclasses
import functools
import re
from typing import Final

import msgspec

from synsift.common.patterns import regex
from synsift.mail.message import Message
from synsift.mail.route import Received
from synsift.mail.warnings import without_warning

EDGE_CHARACTERS: Final = 1200
"""A banner lies this near to the start or the end of the text."""

# A bracketed phrase, a word, or a run of punctuation.
_UNIT = r"[\[{(<【][^\[\]{}()<>【】]{1,60}[\]})>】]|\w{1,30}|[^\w\s]{1,12}"
_FIRST_UNIT = regex(rf"\s*+({_UNIT})\s*+")
_LAST_UNIT = regex(r"\s*+([\[{(<【*][^\[\]{}()<>【】]{1,60}[\]})>】*])\s*+$")
_NUMBER = regex(r"\d+(?:[.,]\d+)?")
_REPEATED = regex(r"([^\w\s])\1+")
_SUBJECT_LINE = regex(rb"(?im)^(subject: ?).*\n")

_VARIABLE = regex(r"(?<!\S)\S{1,64}@\S{1,100}+|(?<![\w./-])\d++(?:[.,:]\d++)*+(?![\w/])")
_ANY = "…"


class Marks(msgspec.Struct, frozen=True, omit_defaults=True):
    """All are sorted, so that equal marks give equal bytes."""

    headers: tuple[str, ...] = ()
    """Names, in lower case."""
    tags: tuple[str, ...] = ()
    """What opens or ends a subject, as `tags_of` spells it."""
    banners: tuple[str, ...] = ()
    """Lines of text, as `line_of` spells them."""
    links: tuple[str, ...] = ()
    """Those that come with a banner, behind its words."""
    relays: tuple[str, ...] = ()
    """The domains of the site's own servers, whose Received lines give way to one that names the client."""
    mailboxes: tuple[str, ...] = ()
    """Other sites that received a steady part of the mail, such as a second account's. They are no marks."""
    no_headers: bool = False
    """One class has lost its headers, as an inline forward does, so none can be compared."""

    def without(self, message: Message) -> Message:
        if not message.headers:  # plain text was never delivered
            return message
        subject, headers = self._subject(message.subject), self._headers(message.headers)
        if subject != message.subject:
            line = subject.encode() + b"\n"
            headers = _SUBJECT_LINE.sub(lambda found: found[1] + line if subject else b"", headers, 1)
        bare = self.without_banners(message).copy()
        bare.headers, bare.subject = headers, subject
        if self.no_headers:  # a forward still names the author, but has the forwarder's MIME structure
            bare.text = f"{bare.sender}\n{bare.text}"
            bare.traits = [trait for trait in bare.traits if not trait.startswith("type:")]
        return bare

    def without_banners(self, message: Message) -> Message:
        if (text := self._text(message.text)) == message.text:
            return message
        added = {
            link for link in message.links if link in self.links or any(link in line for line in self.banners)
        }
        links = [link for link in message.links if link not in added]
        anchors = [anchor for anchor in message.anchors if anchor.link not in added]
        return dataclasses.replace(message, text=text, links=links, anchors=anchors)

    def described(self) -> list[str]:
        """Each in a few words, for a person."""
        return [
            *(["all headers, since one class has lost them"] * self.no_headers),
            *(f"header {name.title()}" for name in self.headers),
            *(f"subject tag “{tag}”" for tag in self.tags),
            *(f"banner “{line if len(line) <= 60 else line[:59] + '…'}”" for line in self.banners),
            *(f"link {link}" for link in self.links),
            *(f"Received lines of {site}" for site in self.relays),
        ]

    def _subject(self, subject: str) -> str:
        if not self.tags:
            return subject
        while (first := _FIRST_UNIT.match(subject)) and alike(first[1]) in self.tags:
            subject = subject[first.end() :]
        while (last := _last_unit(subject)) and alike(last[1]) in self.tags:
            subject = subject[: last.start()]
        return subject

    def _headers(self, block: bytes) -> bytes:
        if self.no_headers:
            return b""
        if self.headers:
            block = _fields_named(self.headers).sub(b"", b"\n" + block)[1:]
        client, kept, at, lower = b"", [], 0, b"\n" + block.lower()
        is_inside = True  # the lines down to the first outside client are the site's, even on a new server
        while (start := lower.find(b"\nreceived:", at)) >= 0:
            end = block.index(b"\n", start)
            received = Received(block[start + len(b"received:") : end])
            site = received.site
            if site and site not in self.relays and (not is_inside or site in self.mailboxes):
                break
            arrival, client_line = received.origin()
            is_inside, client = is_inside and arrival == "local", client_line or client
            kept.append(block[at:start])
            at = end + 1
        return b"".join([client, *kept, block[at:]])

    def _text(self, text: str) -> str:
        text = without_warning(text)
        if not self.banners:
            return text
        remove = functools.partial(_lines(self.banners).sub, "")
        if len(text) <= 4 * EDGE_CHARACTERS:
            return remove(text).strip()
        edge = 2 * EDGE_CHARACTERS
        return (remove(text[:edge]) + text[edge:-edge] + remove(text[-edge:])).strip()


NO_MARKS: Final = Marks()


def tags_of(subject: str) -> list[str]:
    """What could be a tag at either end of a subject."""
    return [alike(found[1]) for found in (_FIRST_UNIT.match(subject), _last_unit(subject)) if found]


def line_of(text: str) -> str:
    """One spelling for a banner that names the sender, or shows a score or a time."""
    return _VARIABLE.sub(_ANY, " ".join(text.split()))


def alike(text: str) -> str:
    """One spelling for a mark that shows a score, as a number or as a row of stars."""
    return _REPEATED.sub(r"\1", _NUMBER.sub("0", text.lower()))


def _last_unit(subject: str) -> re.Match[str] | None:
    return _LAST_UNIT.search(subject, max(0, len(subject) - 70))


@functools.lru_cache(8)
def _fields_named(names: tuple[str, ...]) -> re.Pattern[bytes]:
    return re.compile(rb"(?i)\n(?:%s)[ \t]*:.*" % "|".join(map(re.escape, names)).encode())


@functools.lru_cache(8)
def _lines(banners: tuple[str, ...]) -> re.Pattern[str]:
    """They are wrapped differently in a page and in plain text."""
    longest_first = sorted(banners, key=len, reverse=True)
    pattern = "|".join(r"\s++".join(map(re.escape, line.split())) for line in longest_first)
    return re.compile(pattern.replace(_ANY, f"(?:{_ANY}|{_VARIABLE.pattern})"))
