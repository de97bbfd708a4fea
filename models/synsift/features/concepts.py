"""From the hash of a word, or a phrase of up to three, to its synset, in two array reads.

It is a cuckoo table. An entry is a form's hash with the synset in its low bits, and lies in one of two
slots that the hash names. The array is saved in each model, so that scoring needs no WordNet.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from synsift.features import hashing
from synsift.features.hashing import Hashes
from synsift.lexicon import SYNSETS

_NO_WORDS = np.ones(2, np.uint64)
_SLOTS_AN_ENTRY = 2.3
"""At least. Two choices of slot can fill just under half of a table."""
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

    return table_of_forms(*load_lexicon().forms())


def table_of_forms(lines: bytes, synsets: NDArray[Any]) -> ConceptTable:
    buffer = hashing.padded(lines)
    words = hashing.split(buffer)
    firsts = np.flatnonzero(np.r_[True, np.frombuffer(buffer, np.uint8)[words.starts[1:] - 1] == ord("\n")])
    lengths = np.diff(firsts, append=len(words.hashes))
    hashes = words.hashes[firsts]
    for position in (1, 2):
        longer = lengths > position
        hashes[longer] = hashing.chain(hashes[longer], words.hashes[firsts[longer] + position])
        if position == 1:
            pairs = hashes[longer]
    slots = slots_of(hashes, synsets)
    openings = np.zeros(len(slots), bool)
    openings[_first_slots(pairs, len(slots))] = True
    return ConceptTable(slots, openings)


def slots_of(hashes: Hashes, values: NDArray[Any]) -> Hashes:
    """A table for `look_up`, of values below `SYNSETS`."""
    checks, distinct = np.unique(hashes & _CHECK_MASK, return_index=True)
    size = 2 ** int(len(checks) * _SLOTS_AN_ENTRY + 1).bit_length()
    while (slots := _placed(checks | values[distinct].astype(np.uint64), size)) is None:
        size *= 2
    return slots


def look_up(slots: Hashes, hashes: Hashes) -> Hashes:
    """Each hash's value, or at least `SYNSETS` where it has none."""
    checks = hashes & _CHECK_MASK
    first, second = _slots(checks, len(slots))
    # XOR clears the check bits only in the form's own entry, which leaves its value.
    found: Hashes = np.minimum(slots.take(first) ^ checks, slots.take(second) ^ checks)
    return found


def find_concepts(table: ConceptTable, words: Hashes, breaks: NDArray[np.intp]) -> Concepts:
    """A phrase such as "credit card" takes the place of its words, but never runs across a break."""
    count = len(words)
    following = np.concatenate((words, _NO_WORDS))
    following[breaks] = 1
    pairs = hashing.chain(words, following[1:-1])
    starts = table.phrase_openings.take(_first_slots(pairs, len(table.phrase_openings))).nonzero()[0]
    pairs = pairs.take(starts)
    triples = hashing.chain(pairs, following[2:].take(starts))
    found = look_up(table.concept_slots, np.concatenate((words, pairs, triples)))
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


def _first_slots(entries: Hashes, size: int) -> NDArray[np.int64]:
    return (entries >> 65 - size.bit_length()).view(np.int64)


def _slots(entries: Hashes, size: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    return _first_slots(entries, size), (entries >> 66 - 2 * size.bit_length() & size - 1).view(np.int64)


def _placed(entries: Hashes, size: int) -> Hashes | None:
    table = np.zeros(size, np.uint64)
    slots = _first_slots(entries, size)
    for _ in range(_MOST_EVICTIONS):
        if not len(entries):
            return table
        earlier = table[slots]
        table[slots] = entries
        homeless = np.where(table[slots] == entries, earlier, entries)
        entries, slots = homeless[homeless > 0], slots[homeless > 0]
        first, second = _slots(entries, size)
        slots ^= first ^ second
    return None
