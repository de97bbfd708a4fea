"""From the hash of a word or phrase to its synset, in two reads of one array.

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

LONGEST_PHRASE = 3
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


@functools.cache
def concept_table() -> Hashes:
    from synsift.lexicon import load_lexicon

    lines, synsets = load_lexicon().forms()
    buffer = b" " + lines + hashing.PADDING
    words = hashing.split(buffer)
    firsts = np.flatnonzero(np.r_[True, np.frombuffer(buffer, np.uint8)[words.starts[1:] - 1] == ord("\n")])
    lengths = np.diff(firsts, append=len(words.hashes))
    hashes = words.hashes[firsts]
    for position in range(1, LONGEST_PHRASE):
        longer = lengths > position
        hashes[longer] = hashing.chain(hashes[longer], words.hashes[firsts[longer] + position])
    checks, distinct = np.unique(hashes & _CHECK_MASK, return_index=True)
    return _placed(checks | synsets[distinct].astype(np.uint64))


def find_concepts(table: Hashes, words: Hashes, breaks: NDArray[np.intp]) -> Concepts:
    """A phrase such as "credit card" takes the place of its words, but never runs across a break."""
    count = len(words)
    following = np.zeros(count + 2, np.uint64)
    following[:count] = words
    following[breaks] = 1
    pairs = hashing.chain(words, following[1:-1])
    checks = np.concatenate((words, pairs, hashing.chain(pairs, following[2:])))
    checks &= _CHECK_MASK
    first, second = _slots(checks)
    # XOR clears the check bits only in the form's own entry, which leaves its synset.
    found = np.minimum(table.take(first) ^ checks, table.take(second) ^ checks)
    synsets, further = found[:count], np.zeros(count, np.intp)
    phrases = (found[count:] < SYNSETS).nonzero()[0]
    if len(phrases):
        is_triple, starts = np.divmod(phrases, count)
        synsets[starts + 1] = synsets[starts + 1 + is_triple] = SYNSETS
        synsets[starts] = found[count + phrases]
        further[starts] = 1 + is_triple
    firsts = (synsets < SYNSETS).nonzero()[0]
    return Concepts(firsts, firsts + further.take(firsts), synsets.take(firsts).view(np.int64))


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
