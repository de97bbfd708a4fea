"""Finding a site's marks in its labelled mail, whatever they are called.

Senders differ, and a site's own software does the same thing every time. So a header, a subject tag or a
line of text that covers much of one class and nearly none of the other was most likely added after
arrival. So was one that covers the latest lessons alone, as after a move to a new server.

A mark is on 30% of a class and nearly none of the other, or on nearly all of a class's latest 6 or 24
lessons. A tag or line on half of a class is one whatever the other class has. Headers that mail programs
and lists write must cover 80%. A line's addresses and numbers may vary, and lines that are all of a
campaign's text stay. A mark is kept while five sampled messages bear it, and a header while it also stays
one-sided.
"""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Final, Literal, NamedTuple, TypeVar

from msgspec.structs import replace

from synsift.mail.marks import EDGE_CHARACTERS, NO_MARKS, Marks, alike, line_of, tags_of
from synsift.mail.message import Message
from synsift.mail.route import writer_of

SAMPLE: Final = 300
"""Messages read of each class, beside the latest."""
LATEST: Final = (6, 24)
"""The runs of a class's latest lessons that are looked at by themselves."""

_MUCH, _MOST, _NEARLY_ALL = 0.3, 0.5, 0.8
_NEARLY_NONE = 0.05
_LENIENCE = 4
_FEWEST = 5
_FEWEST_SENDERS = 3
_STEADY = 15
_MOST_ROUNDS = 8
_MOST_BANNERS = 40
_OWN_WORDS = 4

_NEVER_MARKS = frozenset(("from", "to", "subject", "date", "message-id"))
# Mail programs and lists write these, and one class often has many more of them for a good reason.
_SENDERS_OWN = re.compile(
    r"cc|sender|reply-to|in-reply-to|references|thread-\w+|user-agent|organization|errors-to|precedence"
    r"|list-[\w-]+|content-[\w-]+|dkim-signature|importance"
    r"|x-(mailer|mimeole|(msmail-)?priority|beenthere|mailman-[\w-]+)"
)
_REPLY = frozenset(("re", "fw", "fwd", "aw", "sv"))
_WORD = re.compile(r"[^\s;,=()]{1,40}")

_Item = TypeVar("_Item")


class _Sign(NamedTuple):
    """What may turn out to be a mark."""

    kind: Literal["headers", "tags", "banners", "links", "relays"]
    name: str
    word: str = ""
    """A header that both classes bear can give the verdict in its value."""


def survey(
    ham: Sequence[_Item],
    spam: Sequence[_Item],
    read: Callable[[list[_Item]], list[Message]],
    rank: Callable[[_Item], bytes],
    known: Marks = NO_MARKS,
) -> Marks:
    """Each class comes oldest lesson first. Only the latest and those of lowest `rank` are `read`.

    Any change of the marks has all stored mail read again. So the rank should be a hash, which keeps the
    sample as mail is added, and a mark that is `known` from the last survey needs less to stay.
    """
    classes = []
    for items in (ham, spam):
        chosen = [*sorted(items[: -LATEST[-1]], key=rank)[:SAMPLE], *items[-LATEST[-1] :]]
        classes.append([message for message in read(chosen) if message.headers])
    if not all(classes):
        return NO_MARKS
    whole = [
        sum(bool(_values(one, "message-id")) for one in messages) / len(messages) for messages in classes
    ]
    tops = Counter(site for messages in classes for site in map(_top_site, messages) if site)
    # To begin with other sites' lines are left in, so that the rounds can see them.
    usual = tuple(site for site, count in tops.items() if count >= _FEWEST and count > _MOST * tops.total())
    marks = Marks(
        relays=usual,
        mailboxes=tuple(tops),
        no_headers=min(whole) < 1 - _NEARLY_ALL and max(whole) > _NEARLY_ALL,
    )
    # One tag or relay can stand in front of another.
    for round_ in range(_MOST_ROUNDS):
        bare = [list(map(marks.without, messages)) for messages in classes]
        signs = [[set(_outermost(message)) for message in messages] for messages in bare]
        if not round_:
            _add_headers(bare, signs)
            _add_banners(bare, signs, known)
        found = {sign for at in (0, 1) for sign in _marks_among(bare[at], signs[at], signs[1 - at], known)}
        if not found:
            break
        for kind in {sign.kind for sign in found}:
            names = {sign.name for sign in found if sign.kind == kind}.union(getattr(marks, kind))
            marks = replace(marks, **{kind: tuple(sorted(names))})
    relays = () if "received" in marks.headers else marks.relays
    steady = {site for site, count in tops.items() if count >= _STEADY or site in known.mailboxes}
    return replace(marks, relays=relays, mailboxes=tuple(sorted(steady.difference(relays))))


def _marks_among(
    messages: list[Message], own: list[set[_Sign]], other: list[set[_Sign]], known: Marks
) -> Iterator[_Sign]:
    elsewhere = Counter(sign for signs in other for sign in signs)

    def is_one_sided(sign: _Sign, share: float) -> bool:
        return elsewhere[sign] / len(other) <= _NEARLY_NONE * share

    for sign, share in _shares(own):
        is_known = sign.name in getattr(known, sign.kind)
        if sign.kind == "headers":
            least = _NEARLY_ALL if _SENDERS_OWN.fullmatch(sign.name) else _MOST if sign.word else _MUCH
            is_still = is_known and share >= least - _MUCH and is_one_sided(sign, _LENIENCE * share)
            if is_still or (share >= least and is_one_sided(sign, share)):
                yield sign
        elif is_known or share >= _MOST or (share >= _MUCH and is_one_sided(sign, share)):
            yield sign
    for size in LATEST:
        for sign, share in _shares(own[-size:]):
            if share < _NEARLY_ALL:
                continue
            bearers = zip(messages[-size:], own[-size:], strict=True)
            if len({message.sender for message, signs in bearers if sign in signs}) < _FEWEST_SENDERS:
                continue
            if sign.kind != "headers" or (
                is_one_sided(sign, share) and not _SENDERS_OWN.fullmatch(sign.name)
            ):
                yield sign


def _shares(signs: list[set[_Sign]]) -> Iterator[tuple[_Sign, float]]:
    counts = Counter(sign for found in signs for sign in found)
    return ((sign, count / len(signs)) for sign, count in counts.items() if count >= _FEWEST)


def _outermost(message: Message) -> Iterator[_Sign]:
    yield from (_Sign("tags", tag) for tag in tags_of(message.subject) if tag not in _REPLY)
    if site := _top_site(message):
        yield _Sign("relays", site)


def _top_site(message: Message) -> str:
    return next(filter(None, map(writer_of, _values(message, "received"))), "")


def _add_banners(classes: list[list[Message]], signs: list[list[set[_Sign]]], known: Marks) -> None:
    candidates = set(known.banners)
    for messages in classes:
        for run in (messages, messages[-LATEST[-1] :]):
            lines = Counter(line for message in run for line in _edge_lines(message.text))
            candidates.update(line for line, count in lines.most_common(_MOST_BANNERS) if count > 1)
    longest_first = sorted(candidates, key=lambda line: (-len(line), line))
    borne, copies = [], Counter[frozenset[str]]()
    for message in itertools.chain(*classes):
        rest = edges = line_of(_edges(message.text))
        borne.append(found := [line for line in longest_first if line in edges])
        for line in found:
            rest = rest.replace(line, " ")
        if sum(map(str.isalpha, rest.split())) < _OWN_WORDS and rest.isascii():
            copies[frozenset(found)] += 1
    # A banner stands on different messages. Lines that are all that their bearers say are one campaign.
    bearers = Counter(itertools.chain(*borne))
    campaigns = {
        line for text, count in copies.items() for line in text if count >= _NEARLY_ALL * bearers[line]
    }
    for message, own, found in zip(itertools.chain(*classes), itertools.chain(*signs), borne, strict=True):
        if banners := [line for line in found if line not in campaigns]:
            own.update(_Sign("banners", line) for line in banners)
            behind = [(link, line_of(text)) for link, text in message.anchors if text]
            own.update(_Sign("links", link) for link, text in behind if any(text in line for line in banners))


def _add_headers(classes: list[list[Message]], signs: list[list[set[_Sign]]]) -> None:
    for messages, found in zip(classes, signs, strict=True):
        for message, own in zip(messages, found, strict=True):
            for name, value in _fields(message):
                if name in _NEVER_MARKS:
                    continue
                own.add(_Sign("headers", name))
                if name != "received" and not _SENDERS_OWN.fullmatch(name):
                    words = _WORD.findall(alike(value[:200].decode(errors="replace")))
                    own.update(_Sign("headers", name, word) for word in words)


def _edges(text: str) -> str:
    return (
        text if len(text) <= 2 * EDGE_CHARACTERS else f"{text[:EDGE_CHARACTERS]}\n{text[-EDGE_CHARACTERS:]}"
    )


def _edge_lines(text: str) -> list[str]:
    lines = map(line_of, _edges(text).split("\n"))
    return sorted({line for line in lines if len(line) >= 15 and any(map(str.isalpha, line))})


def _fields(message: Message) -> Iterator[tuple[str, bytes]]:
    for line in message.headers.split(b"\n")[:-1]:
        name, _, value = line.partition(b":")
        yield name.rstrip().lower().decode("latin-1"), value


def _values(message: Message, wanted: str) -> list[bytes]:
    return [value for name, value in _fields(message) if name == wanted]
