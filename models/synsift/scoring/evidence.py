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
from synsift.lexicon import SYNSETS, load_lexicon

Kind = Literal["concepts", "words", "headers", "links", "structure"]
_Topic = tuple[Kind, str]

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
    names = _concept_names(occurrences[0].keys[occurrences[0].keys < SYNSETS].tolist(), column_of_key)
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
                    topic = ("concepts", names[key])
                    for part_of_phrase in word.split():
                        concepts.setdefault(part_of_phrase, (topic, word))
                    concepts[word] = (topic, word)
                case "words" | "text_ngrams":
                    topic, word = concepts.get(word, (("words", word[:_LONGEST_WORD] or "punctuation"), word))
                case "headers" | "header_ngrams" if name := header_name(found, index):
                    topic = ("headers", f"{name} header")
                    # Every digit has become 0, so a word with one is no longer the message's own.
                    is_own = view == "headers" and word.title() != name and "0" not in word
                    word = word.strip("\"'<>()[];,") if is_own else ""
                case "text_shapes":
                    topic, word = ("structure", "capitals, digits and punctuation"), ""
                case "links":
                    topic = ("links", "links")
                case "structure":
                    topic, word = ("structure", word), ""
                case _:
                    topic, word = ("headers", "form of the headers"), ""
            shares[topic][word[:_LONGEST_WORD]] += points[column] / repeats[column]
    evidence = [_summed(topic, words) for topic, words in shares.items()]
    return sorted((item for item in evidence if item.points), key=lambda item: -abs(item.points))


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
    names = {}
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
