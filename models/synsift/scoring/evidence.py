"""A score retold in concepts and in the message's own words.

Each feature's points are shared among its occurrences. Those of a word, and of the byte n-grams that
begin in it, go to the concept that the word names, or else to the word. A header's go to that header.
"""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from synsift.features.layout import Occurrences
from synsift.features.naming import header_name, spelling
from synsift.features.views import view_of
from synsift.lexicon import load_lexicon

Kind = Literal["concepts", "words", "headers", "links", "structure"]
_Topic = tuple[Kind, str]

_WORDS_SHOWN = 4
_LONGEST_WORD = 40
_WORD = re.compile(rb"[0-9A-Za-z$\x80-\xff]+")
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
    def label(self) -> str:
        shown = ", ".join(self.words[:_WORDS_SHOWN])
        return self.name if shown in ("", self.name) else f"{self.name} ({shown})"

    def __str__(self) -> str:
        return f"{self.label} {self.points:+.{1 if abs(self.points) >= 1 else 2}f}"


def gather_evidence(
    occurrences: Sequence[Occurrences], column_of_key: NDArray[np.uint32], points: Mapping[int, float]
) -> list[Evidence]:
    """`points` has what each column that counts added. The concepts must come first in `occurrences`."""
    columns = [column_of_key.take(found.keys).tolist() for found in occurrences]
    repeats = Counter(column for part in columns for column in part)
    concepts: dict[str, tuple[_Topic, str]] = {}
    shares: dict[_Topic, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for found, part in zip(occurrences, columns, strict=True):
        word_at = _words_by_position(found.buffer) if found.ends is None else None
        for index, (key, column) in enumerate(zip(found.keys.tolist(), part, strict=True)):
            if column not in points:
                continue
            word = spelling(found, index) if word_at is None else word_at.get(found.starts[index], "")
            topic: _Topic
            match view := view_of(key):
                case "concepts":
                    topic = ("concepts", _concept_name(key, column_of_key))
                    for part_of_phrase in word.split():
                        concepts.setdefault(part_of_phrase, (topic, word))
                    concepts[word] = (topic, word)
                case "words" | "text_ngrams":
                    topic, word = concepts.get(word, (("words", word[:_LONGEST_WORD] or "punctuation"), word))
                case "headers" | "header_ngrams" if name := header_name(found, index):
                    topic = ("headers", f"{name} header")
                    word = word if view == "headers" and word != name.lower() else ""
                case "links":
                    topic = ("links", "links")
                case "structure":
                    topic, word = ("structure", word), ""
                case _:
                    topic, word = ("headers", "form of the headers"), ""
            shares[topic][word[:_LONGEST_WORD]] += points[column] / repeats[column]
    evidence = [_summed(topic, words) for topic, words in shares.items()]
    return sorted((item for item in evidence if item.points), key=lambda item: -abs(item.points))


def _concept_name(synset: int, column_of_key: NDArray[np.uint32]) -> str:
    """The highest synset of its group above this one that is still narrow enough to mean something."""
    lexicon, column = load_lexicon(), column_of_key[synset]
    while (parent := lexicon.parents[synset]) >= 0:
        if column_of_key[parent] != column or _breadths()[parent] > _BROADEST_CONCEPT:
            break
        synset = int(parent)
    return lexicon.name(synset)


@functools.cache
def _breadths() -> NDArray[np.intp]:
    """How many synsets lie below each."""
    parents = ancestors = load_lexicon().parents
    breadths = np.zeros(len(parents), np.intp)
    while len(ancestors := ancestors[ancestors >= 0]):
        breadths += np.bincount(ancestors, minlength=len(parents))
        ancestors = parents[ancestors]
    return breadths


def _words_by_position(buffer: bytes) -> dict[int, str]:
    """The word that an n-gram belongs to: the one that it starts in, or just before."""
    words: dict[int, str] = {}
    for match in _WORD.finditer(buffer):
        words |= dict.fromkeys(
            range(match.start() - 1, match.end()), match[0].decode(errors="ignore").lower()
        )
    return words


def _summed(topic: _Topic, words: Mapping[str, float]) -> Evidence:
    total = sum(words.values())
    return Evidence(*topic, tuple(sorted(filter(None, words), key=lambda word: -words[word] * total)), total)
