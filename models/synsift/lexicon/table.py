"""Reads `wordnet.npz`, which `scripts/build_wordnet.py` writes. Each part is unpacked on first use.

Synsets are numbered in the order of WordNet's data files: nouns, verbs, adjectives, adverbs. The table's
members are:

    parents             a synset's first hypernym, else its first instance hypernym, else -1
    lemmas              plain spellings, sorted, one a line
    names               per synset, the line in `lemmas` of its most everyday lemma
    sense_totals        per lemma, how many senses it has
    senses, tag_counts  those senses in WordNet's order, and how often each was seen in tagged text
    irregular           lines of "part of speech, inflection, base, base..."
    forms, form_senses  see `Lexicon.forms`

Numbers are stored as four planes of bytes, low byte first, which compress far better than whole numbers.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from synsift.lexicon.morphology import (
    CHANCE_PHRASES,
    FUNCTION_WORDS,
    PARTS_OF_SPEECH,
    is_far_fetched,
    plain_spelling,
    proposed_bases,
)

NOUNS = 82_115
SYNSETS = 117_659
PART_ENDS = (NOUNS, 95_882, 114_038, SYNSETS)
TABLE = Path(__file__).with_name("wordnet.npz")


class WordSense(NamedTuple):
    """One way to understand a word."""

    synset: int
    base: str
    tag_count: int
    far_fetched: bool


class Lexicon:
    def __init__(self, member: Callable[[str], NDArray[np.uint8]]) -> None:
        self._member = member

    @cached_property
    def parents(self) -> NDArray[np.int32]:
        """Each synset's one hypernym, or -1. The top noun, "entity", is nobody's parent."""
        parents = self._numbers("parents")
        parents.flags.writeable = False
        return parents

    def name(self, synset: int) -> str:
        return self._lemmas[int(self._names[synset])]

    def forms(self) -> tuple[bytes, NDArray[np.int32]]:
        """Every plain spelling of up to three words that has a sense, and the likeliest sense of each.

        The spellings are sorted and parted by newlines, with none after the last.
        """
        return self._member("forms").tobytes(), self._numbers("form_senses")

    def senses(self, word: str) -> list[int]:
        """The synsets of a word or phrase in any inflection, likeliest first."""
        return list(dict.fromkeys(reading.synset for reading in self.readings(word)))

    def lemma(self, word: str) -> str | None:
        """The base form of the word's likeliest sense."""
        readings = self.readings(word)
        return readings[0].base if readings else None

    def readings(self, word: str) -> list[WordSense]:
        """Likeliest first: by tag count, then the word as written, then WordNet's own order."""
        word = plain_spelling(word)
        if word in FUNCTION_WORDS:
            return []
        found = [
            WordSense(synset, base, tag_count, is_far_fetched(word, base, part))
            for part in PARTS_OF_SPEECH
            for base in dict.fromkeys(proposed_bases(word, part, self._irregular[part]))
            if base not in CHANCE_PHRASES
            for synset, tag_count in self.listed(base)
            if bisect_right(PART_ENDS, synset) == part
        ]
        return sorted(found, key=lambda it: (it.far_fetched, -it.tag_count, it.base != word))

    def listed(self, lemma: str) -> list[list[int]]:
        """Pairs of synset and tag count, in WordNet's order."""
        line = bisect_left(self._lemmas, lemma)
        if self._lemmas[line : line + 1] != [lemma]:
            return []
        pairs: list[list[int]] = self._senses[self._starts[line] : self._starts[line + 1]].tolist()
        return pairs

    @cached_property
    def _lemmas(self) -> list[str]:
        return self._lines("lemmas")

    @cached_property
    def _names(self) -> NDArray[np.int32]:
        return self._numbers("names")

    @cached_property
    def _starts(self) -> NDArray[Any]:
        return np.append(0, self._numbers("sense_totals").cumsum())

    @cached_property
    def _senses(self) -> NDArray[np.int32]:
        return np.column_stack([self._numbers("senses"), self._numbers("tag_counts")])

    @cached_property
    def _irregular(self) -> list[dict[str, list[str]]]:
        irregular: list[dict[str, list[str]]] = [{} for _ in PARTS_OF_SPEECH]
        for line in self._lines("irregular"):
            part, inflection, *bases = line.split(",")
            irregular[int(part)][inflection] = bases
        return irregular

    def _lines(self, name: str) -> list[str]:
        return self._member(name).tobytes().decode().split("\n")

    def _numbers(self, name: str) -> NDArray[np.int32]:
        return np.column_stack(tuple(self._member(name))).view("<i4").ravel()


def breadths(parents: NDArray[np.integer[Any]]) -> NDArray[np.intp]:
    """How many nodes of a forest lie below each."""
    counts, ancestors = np.zeros(len(parents), np.intp), parents
    for _ in range(len(parents)):
        if not len(ancestors := ancestors[ancestors >= 0]):
            break
        counts += np.bincount(ancestors, minlength=len(parents))
        ancestors = parents[ancestors]
    return counts


@cache
def load_lexicon() -> Lexicon:
    return Lexicon(_shipped_member)


def _shipped_member(name: str) -> NDArray[np.uint8]:
    # Opened anew each time, because forked workers would share an open file's position.
    with np.load(TABLE) as table:
        member: NDArray[np.uint8] = table[name]
    return member
