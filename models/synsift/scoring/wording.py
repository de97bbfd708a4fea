"""The points of words and concepts, under the message's own spelling.

A concept is named only where it adds something: it unites words of different meanings, or translates one.
A lone English word says more than the sense that was guessed for it.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from synsift.common.patterns import regex
from synsift.lexicon import NOUNS, load_lexicon
from synsift.lexicon.table import breadths
from synsift.scoring.evidence import Evidence

LONGEST_WORD = 40

_WORDS_SHOWN = 4
_WRITTEN_WORD = regex(r"(?:[^\W_]|\$)+")
_CONTRACTION = regex(r"(?<!\w)([^\W_]++)['\u2019]([^\W_]{1,2})(?!\w)")
_MOST_STEPS_UP = 3
_BROADEST_CONCEPT = 1200
"""In synsets. "Drug" is within it; "artifact" and "physical entity" explain nothing."""


class Wording:
    def __init__(self, text: str, column_of_key: NDArray[np.uint32]) -> None:
        self._text, self._column_of_key = text, column_of_key
        self._synset_of: dict[str, int] = {}
        self._points: dict[str, float] = defaultdict(float)
        self._whole_of: dict[str, str] = {}
        """For a piece that is no word by itself, the phrase or contraction that it is in."""
        alone = _WRITTEN_WORD.findall(_CONTRACTION.sub(" ", text))
        self._written: dict[str, str] = {word.lower(): word for word in reversed(alone)}
        for found in _CONTRACTION.finditer(text):
            for piece in {found[1].lower(), found[2].lower()} - self._written.keys():
                self._whole_of.setdefault(piece, found[0].lower())
            self._written.setdefault(found[0].lower(), found[0])

    def add_concepts(self, synsets: Iterable[int], phrases: Iterable[str], points: Iterable[float]) -> None:
        for synset, phrase, share in zip(synsets, phrases, points, strict=True):
            self._synset_of.setdefault(phrase, synset)
            self._points[phrase] += share
            if " " in phrase:
                for word in phrase.split():
                    self._whole_of.setdefault(word, phrase)

    def add_words(self, words: Iterable[str], points: Iterable[float]) -> None:
        for word, share in zip(words, points, strict=True):
            self._points[word] += share

    def evidence(self) -> list[Evidence]:
        concept_of = _common_concepts(self._synset_of.values(), self._column_of_key)
        topics: dict[int | str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for piece, share in self._points.items():
            word = piece if piece in self._synset_of else self._whole_of.get(piece, piece)
            topics[concept_of[self._synset_of[word]] if word in self._synset_of else word][word] += share
        return [self._item(topic, shares) for topic, shares in topics.items()]

    def _item(self, topic: int | str, shares: Mapping[str, float]) -> Evidence:
        words, points = strongest_first(shares), sum(shares.values())
        name = "/".join(map(self._as_written, words[:_WORDS_SHOWN]))
        side = f"Words that speak for {'spam' if points > 0 else 'ham'}"
        if isinstance(topic, str):
            return Evidence("words", name, words, points, topic=side)
        concept = self._name_if_telling(topic, shares)
        return Evidence("concepts", name, words, points, concept=concept, topic=side)

    def _as_written(self, words: str) -> str:
        if " " in words and (
            found := re.search(r"\W+".join(map(re.escape, words.split())), self._text, re.I)
        ):
            return " ".join(found[0].split())[:LONGEST_WORD]
        return self._written.get(words, words)

    def _name_if_telling(self, concept: int, words: Iterable[str]) -> str:
        lexicon, synsets = load_lexicon(), {word: self._synset_of[word] for word in words}
        name = lexicon.name(concept)
        english = {word for word, synset in synsets.items() if synset in lexicon.senses(word)}
        if name in synsets or concept in map(synsets.get, english):  # one of the words says it already
            return ""
        # What English verbs have in common is as often absurd: "turn on" and "turn off" are both "throw".
        return name if concept < NOUNS or len(english) < len(synsets) else ""


def strongest_first(shares: Mapping[str, float]) -> tuple[str, ...]:
    """The words, by how far each goes in the direction of their sum."""
    total = sum(shares.values())
    return tuple(
        word[:LONGEST_WORD] for word in sorted(filter(None, shares), key=lambda it: -shares[it] * total)
    )


def _common_concepts(synsets: Iterable[int], column_of_key: NDArray[np.uint32]) -> dict[int, int]:
    """For near relatives in one group their lowest common ancestor, and for a lone synset itself."""
    parents = load_lexicon().parents
    families = defaultdict(list)
    for synset in dict.fromkeys(synsets):
        line = [synset]
        while len(line) <= _MOST_STEPS_UP and (parent := int(parents[line[-1]])) >= 0:
            if column_of_key[parent] != column_of_key[synset] or _breadths()[parent] > _BROADEST_CONCEPT:
                break
            line.append(parent)
        families[line[-1]].append(line)
    concepts: dict[int, int] = {}
    for lines in families.values():
        common = next(ancestor for ancestor in lines[0] if all(ancestor in line for line in lines))
        concepts |= dict.fromkeys((line[0] for line in lines), common)
    return concepts


@functools.cache
def _breadths() -> NDArray[np.intp]:
    return breadths(load_lexicon().parents)
