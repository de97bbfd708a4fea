"""Hashes of all the words in a buffer at once, with no Python loop over words or bytes.

The hashes are the same on every machine and in every process, since models are stored by them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

PADDING = bytes(8)
"""Ends a buffer, so that eight bytes can be read from wherever a word starts."""

SCATTER = np.uint64(0x9E3779B97F4A7C15)
"""Multiplying by it makes a number's high bits depend on all its bits."""

_CHAIN = np.uint64(0xC2B2AE3D27D4EB4F)
_HALF = np.uint64(32)
_LITTLE_ENDIAN = np.dtype("<u8")
LOW_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)


class Words(NamedTuple):
    starts: NDArray[np.intp]
    ends: NDArray[np.intp]
    hashes: Hashes


def padded(text: bytes) -> bytes:
    return PADDING + text + PADDING


def split(buffer: bytes) -> Words:
    """The runs of bytes above the space, in a buffer that starts and ends with `PADDING`."""
    in_word = np.frombuffer(buffer, np.uint8) > 32
    edges = (in_word[1:] != in_word[:-1]).nonzero()[0]
    edges += 1
    starts, ends = edges[0::2], edges[1::2]
    lengths = ends - starts
    eights = windows(buffer)
    mask = LOW_BYTES.take(lengths, mode="clip")
    # The first eight bytes, the last eight and the length tell words apart well enough.
    hashes = mix(eights[starts] & mask)
    hashes += eights[np.maximum(ends - 8, starts)] & mask
    hashes += lengths.view(np.uint64)
    return Words(starts, ends, mix(hashes))


def windows(buffer: bytes) -> Hashes:
    """The eight bytes from each position on, as numbers, without a copy."""
    return np.ndarray((len(buffer) - 7,), _LITTLE_ENDIAN, buffer, 0, (1,))


def mix(values: Hashes) -> Hashes:
    """Spread each value's bits over all 64, in place."""
    values *= SCATTER
    values ^= values >> _HALF
    return values


def chain(first: Hashes, second: Hashes) -> Hashes:
    """The hash of one thing followed by another."""
    hashes: Hashes = first * _CHAIN
    hashes += second
    return hashes
