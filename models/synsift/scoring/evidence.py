"""A score retold in concepts and in the message's own words.

Each feature's points are shared among its occurrences. Those of a word, and of the byte n-grams that
begin in it, go to the concept that the word names, or else to the word. A header's go to that header.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from synsift.features.identity import identify
from synsift.features.layout import Occurrences
from synsift.features.naming import header_names, spellings
from synsift.features.views import VIEWS, Kind, View, view_numbers
from synsift.lexicon import load_lexicon
from synsift.mail import Message
from synsift.scoring.info import Calibration
from synsift.scoring.prior import Standing, margin_of_fact
from synsift.scoring.rows import Rows

Part = Literal["who", "says", "how"]
"""Who sent it, what it says, and how it was sent."""

_PART_OF_KIND: dict[Kind, Part] = {"identity": "who", "headers": "how"}
_Topic = tuple[Kind, str]
_Label = TypeVar("_Label")

_WORDS_SHOWN = 4
_LONGEST_WORD = 40
_WORD = re.compile(rb"[0-9A-Za-z$\x80-\xff]+")
_MOST_STEPS_UP = 3
_BROADEST_CONCEPT = 1200
"""In synsets. "Drug" is within it; "artifact" and "physical entity" explain nothing."""


@dataclass(frozen=True, slots=True)
class Evidence:
    view: Kind
    name: str
    words: tuple[str, ...]
    """The message's own words behind it, strongest first."""
    points: float

    @property
    def part(self) -> Part:
        return _PART_OF_KIND.get(self.view, "says")

    def scaled(self, share: float) -> "Evidence":
        return replace(self, points=self.points * share)

    @property
    def label(self) -> str:
        shown = ", ".join(self.words[:_WORDS_SHOWN])
        return self.name if shown in ("", self.name) else f"{self.name} ({shown})"

    def __str__(self) -> str:
        return f"{self.label} {self.points:+.{1 if abs(self.points) >= 1 else 2}f}"


def gather_evidence(
    occurrences: Sequence[Occurrences], column_of_key: NDArray[np.uint32], row: Rows
) -> list[Evidence]:
    """`row` has the points that each column added. The concepts must come first in `occurrences`."""
    if not len(row.columns):
        return []
    columns = [column_of_key.take(found.keys) for found in occurrences]
    repeats = np.unique(np.concatenate(columns), return_counts=True)[1][: len(row.columns)]
    each = np.append(row.values / repeats, 0)  # the keys that the model does not use sort last
    ledger = _Ledger(column_of_key)
    for found, part in zip(occurrences, columns, strict=True):
        points = each[row.columns.searchsorted(part)]
        views = view_numbers(found.keys)
        for view in np.unique(views[points != 0]).tolist():
            indexes = np.flatnonzero((views == view) & (points != 0))
            ledger.enter(VIEWS[view], found, indexes, points[indexes])
    return [_summed(topic, words) for topic, words in ledger.shares.items()]


def identity_evidence(
    message: Message, margins: NDArray[np.float64], standing: Standing, is_distrusted: bool, line: Calibration
) -> list[Evidence]:
    """A sentence for each fact, for the bound on their sum, and for the leeway of unfamiliar mail."""
    identity, scale = identify(message), line.unit * line.points_per_margin
    said = {identity.sentence(fact): scale * margin_of_fact(fact) for fact in identity.facts}
    bound = "Identity alone counts for only so much."
    if is_distrusted:
        bound = f"All mail taught from {identity.own_domain} was spam, so it gets no credit."
    said[bound] = round(scale * float(standing.margins[0]) - sum(said.values()), 9)
    lowered = line.points(margins, standing) - line.points(margins, standing._replace(leeway=np.zeros(1)))
    said["Its identity holds together, and little ham of its kind has been taught."] = float(lowered[0])
    return [Evidence("identity", sentence, (), points) for sentence, points in said.items()]


def merged(evidence: Iterable[Evidence]) -> list[Evidence]:
    """One item for each topic that has points, strongest first."""
    items: dict[_Topic, Evidence] = {}
    for item in filter(lambda item: item.points, evidence):
        if earlier := items.get((item.view, item.name)):
            words = tuple(dict.fromkeys(item.words + earlier.words))
            item = replace(item, words=words, points=item.points + earlier.points)
        items[item.view, item.name] = item
    return sorted(items.values(), key=lambda item: -abs(item.points))


class _Ledger:
    """Points by topic, and within a topic by word."""

    def __init__(self, column_of_key: NDArray[np.uint32]) -> None:
        self.shares: dict[_Topic, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._column_of_key = column_of_key
        self._concept_of_word: dict[str, tuple[_Topic, str]] = {}

    def enter(self, view: View, found: Occurrences, indexes: NDArray[np.intp], points: NDArray[Any]) -> None:
        if view.kind == "concepts":
            keys = found.keys[indexes].tolist()
            names = _concept_names(keys, self._column_of_key)
            for key, words, share in zip(keys, spellings(found, indexes), points.tolist(), strict=True):
                self._enter_concept(names[key], words, share)
        elif view.kind == "words":
            starts = found.starts[indexes]
            spelt = _words_at(found.buffer, starts) if view.ngram_bytes else spellings(found, indexes)
            self._enter_words(_totals(spelt, points))
        else:
            blank = [""] * len(indexes)
            headers = header_names(found, indexes) if "{header}" in view.topic else blank
            spelt = blank if view.ngram_bytes else spellings(found, indexes)
            for (header, word), share in _totals(zip(headers, spelt, strict=True), points).items():
                topic = view.topic.format(text=word, header=header or "Other")
                # In a header every digit has become 0, so a word with one is no longer the message's own.
                is_own = word != topic and not (header and (word.title() == header or "0" in word))
                self.shares[view.kind, topic][word.strip("\"'<>()[];,") if is_own else ""] += share

    def _enter_concept(self, name: str, words: str, share: float) -> None:
        topic: _Topic = ("concepts", name)
        self.shares[topic][words] += share
        for part_of_phrase in words.split():
            self._concept_of_word.setdefault(part_of_phrase, (topic, words))
        self._concept_of_word[words] = (topic, words)

    def _enter_words(self, totals: Mapping[str, float]) -> None:
        for word, share in totals.items():
            by_itself: _Topic = ("words", word[:_LONGEST_WORD] or "punctuation")
            topic, words = self._concept_of_word.get(word, (by_itself, word))
            self.shares[topic][words] += share


def _totals(labels: Iterable[_Label], points: NDArray[Any]) -> dict[_Label, float]:
    totals: dict[_Label, float] = defaultdict(float)
    for label, share in zip(labels, points.tolist(), strict=True):
        totals[label] += share
    return totals


def _concept_names(synsets: Sequence[int], column_of_key: NDArray[np.uint32]) -> dict[int, str]:
    """Near relatives in one group are named by their lowest common ancestor, and a lone synset by itself."""
    lexicon = load_lexicon()
    families = defaultdict(list)
    for synset in dict.fromkeys(synsets):
        line = [synset]
        while len(line) <= _MOST_STEPS_UP and (parent := int(lexicon.parents[line[-1]])) >= 0:
            if column_of_key[parent] != column_of_key[synset] or _breadths()[parent] > _BROADEST_CONCEPT:
                break
            line.append(parent)
        families[line[-1]].append(line)
    names: dict[int, str] = {}
    for lines in families.values():
        common = next(ancestor for ancestor in lines[0] if all(ancestor in line for line in lines))
        names |= dict.fromkeys((line[0] for line in lines), lexicon.name(common))
    return names


@functools.cache
def _breadths() -> NDArray[np.intp]:
    """How many synsets lie below each."""
    parents = ancestors = load_lexicon().parents
    breadths = np.zeros(len(parents), np.intp)
    while len(ancestors := ancestors[ancestors >= 0]):
        breadths += np.bincount(ancestors, minlength=len(parents))
        ancestors = parents[ancestors]
    return breadths


def _words_at(buffer: bytes, starts: NDArray[np.intp]) -> list[str]:
    """The word that each n-gram belongs to: the one that it starts in, or just before."""
    matches = list(_WORD.finditer(buffer, 0, starts[-1] + _LONGEST_WORD))
    words = [*(match[0].decode(errors="ignore").lower() for match in matches), ""]
    following = np.searchsorted([match.end() for match in matches], starts, "right")
    is_near = np.array([*(match.start() for match in matches), 0])[following] <= starts + 1
    return [words[index] for index in np.where(is_near, following, -1).tolist()]


def _summed(topic: _Topic, words: Mapping[str, float]) -> Evidence:
    total = float(sum(words.values()))
    strongest = sorted(filter(None, words), key=lambda word: -words[word] * total)
    return Evidence(*topic, tuple(word[:_LONGEST_WORD] for word in strongest), total)
