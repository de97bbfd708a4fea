"""From the hash of a word, or a phrase of up to three, to its synset, in two array reads.

It is a cuckoo table. An entry is a form's hash with the synset in its low bits, and lies in one of two
slots that the hash names. The array is saved in each model, so that scoring needs no WordNet.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synsift.features import hashing
from synsift.features.hashing import Hashes
from synsift.lexicon import SYNSETS

_NO_WORDS = np.ones(2, np.uint64)
_SLOT_BITS = 20
_FIRST_SHIFT, _SECOND_SHIFT = np.uint64(64 - _SLOT_BITS), np.uint64(64 - 2 * _SLOT_BITS)
_SLOT_MASK = np.uint64(2**_SLOT_BITS - 1)
_CHECK_MASK = ~np.uint64(2 ** SYNSETS.bit_length() - 1)
_MOST_EVICTIONS = 10_000


class Concepts(NamedTuple):
    """Each concept found: the numbers of its first and last word, and its synset."""

    firsts: NDArray[np.intp]
    lasts: NDArray[np.intp]
    synsets: NDArray[np.int64]


class ConceptTable(NamedTuple):
    concept_slots: Hashes
    phrase_openings: NDArray[np.bool_]
    """By the hash of two words, whether they may open a phrase. It spares most pairs the larger array."""


@functools.cache
def concept_table() -> ConceptTable:
    from synsift.lexicon import load_lexicon

    lines, synsets = load_lexicon().forms()
    buffer = b" " + lines + hashing.PADDING
    words = hashing.split(buffer)
    firsts = np.flatnonzero(np.r_[True, np.frombuffer(buffer, np.uint8)[words.starts[1:] - 1] == ord("\n")])
    lengths = np.diff(firsts, append=len(words.hashes))
    hashes = words.hashes[firsts]
    openings = np.zeros(2**_SLOT_BITS, bool)
    for position in (1, 2):
        longer = lengths > position
        hashes[longer] = hashing.chain(hashes[longer], words.hashes[firsts[longer] + position])
        if position == 1:
            openings[hashes[longer] >> _FIRST_SHIFT] = True
    checks, distinct = np.unique(hashes & _CHECK_MASK, return_index=True)
    return ConceptTable(_placed(checks | synsets[distinct].astype(np.uint64)), openings)


def find_concepts(table: ConceptTable, words: Hashes, breaks: NDArray[np.intp]) -> Concepts:
    """A phrase such as "credit card" takes the place of its words, but never runs across a break."""
    count = len(words)
    following = np.concatenate((words, _NO_WORDS))
    following[breaks] = 1
    pairs = hashing.chain(words, following[1:-1])
    starts = table.phrase_openings.take((pairs >> _FIRST_SHIFT).view(np.int64)).nonzero()[0]
    pairs = pairs.take(starts)
    checks = np.concatenate((words, pairs, hashing.chain(pairs, following[2:].take(starts))))
    checks &= _CHECK_MASK
    first, second = _slots(checks)
    # XOR clears the check bits only in the form's own entry, which leaves its synset.
    found = np.minimum(table.concept_slots.take(first) ^ checks, table.concept_slots.take(second) ^ checks)
    synsets, lasts = found[:count], np.arange(count)
    phrases = (found[count:] < SYNSETS).nonzero()[0]
    if len(phrases):
        is_triple, starts = phrases >= len(starts), starts.take(phrases, mode="wrap")
        seconds = starts + 1
        lasts[starts] = ends = seconds + is_triple
        synsets[seconds] = synsets[ends] = SYNSETS
        synsets[starts] = found[count:].take(phrases)
    firsts = (synsets < SYNSETS).nonzero()[0]
    return Concepts(firsts, lasts.take(firsts), synsets.take(firsts).view(np.int64))


def _slots(entries: Hashes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    return (entries >> _FIRST_SHIFT).view(np.int64), (entries >> _SECOND_SHIFT & _SLOT_MASK).view(np.int64)


def _placed(entries: Hashes) -> Hashes:
    table = np.zeros(2**_SLOT_BITS, np.uint64)
    slots = _slots(entries)[0]
    for _ in range(_MOST_EVICTIONS):
        if not len(entries):
            return table
        earlier = table[slots]
        table[slots] = entries
        homeless = np.where(table[slots] == entries, earlier, entries)
        entries, slots = homeless[homeless > 0], slots[homeless > 0]
        first, second = _slots(entries)
        slots ^= first ^ second
    raise AssertionError("The concept table is too full; raise _SLOT_BITS.")
