"""Crediting each feature's points to something that a reader can find in the message.

A feature's points are shared among its occurrences. Those of a word, of its concept, and of the n-grams
that begin in it go to that word. Those of shapes and other n-grams go to their passage, and all that is
found in a header or a link goes to that header or to the link's host.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from synsift.common.patterns import regex
from synsift.features.identity import identify
from synsift.features.layout import Occurrences
from synsift.features.naming import header_name, spellings
from synsift.features.sources import FIRST_BYTE, OPENING_BYTES, shortened_headers
from synsift.features.views import VIEWS, View, view_numbers
from synsift.mail import Message
from synsift.scoring.evidence import Evidence
from synsift.scoring.info import Calibration
from synsift.scoring.meanings import LONGEST_QUOTE, header_evidence, trait_evidence
from synsift.scoring.prior import Standing, margin_of_fact
from synsift.scoring.rows import Rows
from synsift.scoring.wording import LONGEST_WORD, Wording, strongest_first

_WORD = regex(rb"[0-9A-Za-z$\x80-\xff]+")
# A sentence or a line, with the next if it is short. Failing that, as many words as fit.
_PASSAGE = regex(r"(?s)\s*(?:.{25,100}?(?:[.!?]\s|[。！？\n]|\Z)|.{1,100}(?:\s|\Z)|.{1,100})")
_HOST = regex(r"(?:[a-zA-Z]+:)?[/\\]*(?:[^/\\?#]*@)?([^/\\?#&\s]{0,100})")
_STYLE, _LINKS = "How its text is typed", "Links to"

_Place = tuple[int, Evidence]
"""How many bytes of a view's source it takes up, and the item, as yet without points, that they go to."""


def feature_evidence(
    message: Message,
    occurrences: Sequence[Occurrences],
    column_of_key: NDArray[np.uint32],
    row: Rows,
    route_share: float,
) -> list[Evidence]:
    """`message` is as the views read it, and `row` has the points that each column added."""
    if not len(row.columns):
        return []
    columns = [column_of_key.take(found.keys) for found in occurrences]
    repeats = np.unique(np.concatenate(columns), return_counts=True)[1][: len(row.columns)]
    each = np.append(row.values / repeats, 0)  # the keys that the model does not use sort last
    ledger = _Ledger(message, column_of_key)
    for found, part in zip(occurrences, columns, strict=True):
        points = each[row.columns.searchsorted(part)]
        views = view_numbers(found.keys)
        for number in np.unique(views[points != 0]).tolist():
            view, indexes = VIEWS[number], np.flatnonzero((views == number) & (points != 0))
            ledger.enter(
                view, found, indexes, points[indexes] * (route_share if view.side == "headers" else 1)
            )
    return ledger.evidence()


def identity_evidence(
    message: Message, margins: NDArray[np.float64], standing: Standing, is_distrusted: bool, line: Calibration
) -> list[Evidence]:
    """A sentence for each fact, and for what the site's lessons make of them."""
    identity, scale = identify(message), line.unit * line.points_per_margin
    said = {identity.sentence(fact): scale * margin_of_fact(fact) for fact in identity.facts}
    if {"name-unrelated", "name-claims-domain"} <= identity.facts.keys():  # the second says the first too
        said[identity.sentence("name-claims-domain")] += said.pop(identity.sentence("name-unrelated"))
    excess = round(sum(said.values()) - scale * float(standing.margins[0]), 9)
    if is_distrusted and excess < 0:
        said[f"Only spam was taught from {identity.own_domain}, so it earns no credit."] = -excess
    elif beyond := {sentence: points for sentence, points in said.items() if points * excess > 0}:
        # Their sum is bounded, so the facts that take it past the bound share what is allowed.
        share = 1 - excess / sum(beyond.values())
        said |= {sentence: points * share for sentence, points in beyond.items()}
    standing = standing._replace(unbacked_route=np.zeros(1))
    lowered = line.points(margins, standing) - line.points(margins, standing._replace(leeway=np.zeros(1)))
    doubt = "Given the benefit of the doubt: its identity holds together, and little such ham was taught."
    said[doubt] = float(lowered[0])
    return [Evidence("identity", sentence, (), points, "who") for sentence, points in said.items()]


def route_doubt(margins: NDArray[np.float64], standing: Standing, line: Calibration) -> Evidence:
    """What is taken off beyond the leeway of its identity."""
    lowered = line.points(margins, standing) - line.points(
        margins, standing._replace(unbacked_route=np.zeros(1))
    )
    doubt = "Given the benefit of the doubt: little but its route is odd, and few routes of ham were taught."
    return Evidence("headers", doubt, (), float(lowered[0]), "how")


def passage_evidence(name: str, text: str, points: float = 0.0) -> Evidence:
    return Evidence("structure", name, (), points, quote=text[:LONGEST_QUOTE].strip())


class _Ledger:
    def __init__(self, message: Message, column_of_key: NDArray[np.uint32]) -> None:
        self._wording = Wording(f"{message.subject}\n{message.text}", column_of_key)
        self._passages, self._headers = list(_passages(message)), list(_headers(message))
        self._links = [(_size(link) + 1, _link(link)) for link in message.links]
        self._shares: dict[Evidence, dict[str, float]] = defaultdict(lambda: defaultdict(float))

    def enter(self, view: View, found: Occurrences, indexes: NDArray[np.intp], points: NDArray[Any]) -> None:
        if view.kind == "concepts":
            self._wording.add_concepts(
                found.keys[indexes].tolist(), spellings(found, indexes), points.tolist()
            )
        elif view.kind == "words" and not view.ngram_bytes:
            self._wording.add_words(spellings(found, indexes), points.tolist())
        elif view.kind == "words":
            words = np.array(_words_at(found.buffer, found.starts[indexes]), object)
            in_word = words != ""
            self._wording.add_words(words[in_word].tolist(), points[in_word].tolist())
            self._place(self._passages, view, found, indexes[~in_word], points[~in_word])
        elif view.side == "headers":
            self._place(self._headers, view, found, indexes, points)
        elif view.kind == "links":
            self._place(self._links, view, found, indexes, points)
        elif view.ngram_bytes:
            self._place(self._passages, view, found, indexes, points)
        else:
            for trait, share in zip(spellings(found, indexes), points.tolist(), strict=True):
                self._shares[trait_evidence(trait)][""] += share

    def evidence(self) -> list[Evidence]:
        placed = (
            replace(item, words=strongest_first(words), points=sum(words.values()))
            for item, words in self._shares.items()
        )
        return [*self._wording.evidence(), *placed]

    def _place(
        self, places: list[_Place], view: View, found: Occurrences, at: NDArray[np.intp], points: NDArray[Any]
    ) -> None:
        starts = found.starts[at]
        # A window belongs where its middle is.
        offsets = starts - found.edges[found.edges.searchsorted(starts, "right") - 1] - FIRST_BYTE
        ends = np.cumsum([size for size, _ in places[:-1]])
        numbers = ends.searchsorted(offsets + view.ngram_bytes // 2, "right")
        if view.ngram_bytes:
            totals = np.bincount(numbers, points)
            for number in totals.nonzero()[0].tolist():
                self._shares[places[number][1]][""] += float(totals[number])
            return
        for number, word, share in zip(numbers.tolist(), spellings(found, at), points.tolist(), strict=True):
            item = places[number][1]
            # In a header every digit has become 0, so a word with one is no longer the message's own.
            is_own = view.side != "headers" or not ("0" in word or item.quote.startswith(f"{word}:"))
            self._shares[item][word.strip("\"'<>()[];,") if is_own and item.view == view.kind else ""] += (
                share
            )


def _passages(message: Message) -> Iterator[_Place]:
    yield _size(message.subject) + 1, _subject(message)
    for passage in _PASSAGE.findall(message.text[: OPENING_BYTES + 200]):
        item = passage_evidence("Passage" if passage.strip() else "blank lines", passage)
        yield _size(passage), replace(item, topic=_STYLE)


def _subject(message: Message) -> Evidence:
    return passage_evidence("Subject" if message.subject.strip() else "No subject", message.subject)


def _headers(message: Message) -> Iterator[_Place]:
    """The last line break ends a header, and starts none."""
    read = shortened_headers(message.headers).removesuffix(b"\n").split(b"\n")
    for part, line in zip(read, message.headers.split(b"\n"), strict=False):
        yield len(part) + 1, _subject(message) if header_name(line) == "Subject" else header_evidence(line)


def _link(link: str) -> Evidence:
    host = _HOST.match(link)
    if host and host[1]:
        return Evidence("links", unquote(host[1]).lower(), (), 0, topic=_LINKS)
    return Evidence("links", "Link", (), 0, quote=link[:LONGEST_QUOTE], topic=_LINKS)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _words_at(buffer: bytes, starts: NDArray[np.intp]) -> list[str]:
    """The word that each n-gram belongs to: the one that it starts in, or just before."""
    matches = list(_WORD.finditer(buffer, 0, starts[-1] + LONGEST_WORD))
    words = [*(match[0].decode(errors="ignore").lower() for match in matches), ""]
    following = np.searchsorted([match.end() for match in matches], starts, "right")
    is_near = np.array([*(match.start() for match in matches), 0])[following] <= starts + 1
    return [words[index] for index in np.where(is_near, following, -1).tolist()]
