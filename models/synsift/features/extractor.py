"""The one path from messages to features, for training, scoring, explaining and evaluating.

Messages are read in batches: each view lays their bytes end to end and hashes them in a few array
operations. A message's features never depend on its neighbours in the batch.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from synsift.features import hashing
from synsift.features.concepts import concept_table, find_concepts
from synsift.features.counts import Counts, row_codes
from synsift.features.hashing import PADDING, Hashes
from synsift.features.views import VIEW_RANGES
from synsift.mail import Message
from synsift.settings import PipelineSettings
from synsift.settings.features import View

FEATURE_VERSION = 1
"""Raise it with any change, here or in `synsift.mail`, to the keys that a message gives."""

BATCH = 64
"""Enough messages to spread numpy's cost a call, and few enough to stay in the processor's cache."""

NGRAM_TEXT_BYTES = 1500
NGRAM_HEADER_BYTES = 3000


def _word_bytes(extra: bytes, lower: bool = True) -> bytes:
    """A `translate` table that turns all but letters, digits and `extra` into spaces."""
    table = bytes(b if b > 127 or chr(b).isalnum() or b in extra else 32 for b in range(256))
    return table.lower() if lower else table


_TEXT_BYTES = _word_bytes(b"$")
_HEADER_BYTES = _word_bytes(b"\n.-_")
_LINK_BYTES = _word_bytes(b".-")
_OTHER_PUNCTUATION = re.compile(r"[\x80-\xbf\u2000-\u2bff\u3000-\u303f\uff00-\uff0f\uff1a-\uff20]+")
# A window holds four letters of ASCII, three of a two-byte script, or two of Chinese or Japanese.
_WINDOW_BY_LEAD_BYTE = hashing.LOW_BYTES[np.repeat([0, 4, 0, 6], [1, 0x7F, 0x40, 0x40])]
_KEY_SHIFTS = {view: np.uint64(65 - len(keys).bit_length()) for view, keys in VIEW_RANGES.items()}
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Occurrences(NamedTuple):
    """One view's features as they occur in a batch. Feature `i` is spelt `buffer[starts[i]:ends[i]]`."""

    view: View
    keys: NDArray[np.int64]
    buffer: bytes
    starts: NDArray[np.intp]
    ends: NDArray[np.intp]
    edges: NDArray[np.intp]
    """Where each message begins in the buffer, and where the last one ends."""

    def row_codes(self) -> NDArray[np.uint32]:
        firsts = self.starts.searchsorted(self.edges)
        return row_codes(len(firsts) - 1).repeat(firsts[1:] - firsts[:-1])


class Extractor:
    def __init__(self, pipeline: PipelineSettings, concepts: Hashes | None = None) -> None:
        """`concepts` is a model's copy of the concept table; without it the table is built from WordNet."""
        self._views = frozenset(pipeline.features.views)
        self._in_context = pipeline.features.senses == "context"
        self._concepts = concepts
        self._preprocessor = None
        if pipeline.preprocessing != type(pipeline.preprocessing)():
            from synsift.preprocessing import Preprocessor

            self._preprocessor = Preprocessor(pipeline.preprocessing)
        inputs = [sorted(self._views), self._in_context, pipeline.preprocessing]
        self.signature = f"{FEATURE_VERSION}-{zlib.crc32(msgspec.json.encode(inputs)):08x}"

    def count(self, messages: Sequence[Message]) -> Counts:
        return Counts.join(self._count(batch) for batch in batches(messages))

    def names(self, messages: Sequence[Message]) -> dict[int, str]:
        """What each key that these messages give stands for."""
        from synsift.features.naming import name_keys

        return name_keys(found for batch in batches(messages) for found in self.find(batch))

    def find(self, batch: Sequence[Message]) -> Iterator[Occurrences]:
        if not self._views.isdisjoint(("concepts", "words", "text_ngrams")):
            yield from self._in_text([f"{message.subject}\n{message.text}" for message in batch])
        if "headers" in self._views:
            yield _header_words([message.headers for message in batch])
        if "header_ngrams" in self._views:
            yield _ngrams("header_ngrams", [message.headers[:NGRAM_HEADER_BYTES] for message in batch])
        if "links" in self._views:
            yield _words("links", [_encoded(" ".join(message.links)) for message in batch], _LINK_BYTES)
        if "structure" in self._views:
            yield _words("structure", [_encoded(" ".join(message.traits)) for message in batch])

    def _count(self, batch: Sequence[Message]) -> Counts:
        codes = [found.row_codes() | found.keys.astype(np.uint32) for found in self.find(batch)]
        return Counts.tally(np.concatenate(codes), len(batch))

    def _in_text(self, texts: list[str]) -> Iterator[Occurrences]:
        preprocessor = self._preprocessor
        if "text_ngrams" in self._views:
            openings = [_encoded(text[: 2 * NGRAM_TEXT_BYTES]).split() for text in texts]
            yield _ngrams("text_ngrams", [b" ".join(words)[:NGRAM_TEXT_BYTES] for words in openings])
        plain_words = "words" in self._views and not (preprocessor and preprocessor.changes_words)
        if preprocessor and "words" in self._views and not plain_words:
            yield _words("words", [_encoded(" ".join(preprocessor.words(text))) for text in texts])
        if plain_words or "concepts" in self._views:
            if preprocessor and preprocessor.rewrites:
                texts = [preprocessor.rewrite(text) for text in texts]
            buffer, edges = _laid_out([_folded(text) for text in texts])
            buffer = buffer.translate(_TEXT_BYTES)
            words = hashing.split(buffer)
            if plain_words:
                yield Occurrences(
                    "words", _keys("words", words.hashes), buffer, words.starts, words.ends, edges
                )
            if "concepts" in self._views:
                yield self._concepts_among(words, buffer, edges)

    def _concepts_among(self, words: hashing.Words, buffer: bytes, edges: NDArray[np.intp]) -> Occurrences:
        table = concept_table() if self._concepts is None else self._concepts
        firsts, lasts, synsets = find_concepts(table, words.hashes, words.starts.searchsorted(edges))
        found = Occurrences("concepts", synsets, buffer, words.starts[firsts], words.ends[lasts], edges)
        return _in_context(found) if self._in_context else found


def batches(messages: Sequence[Message]) -> Iterator[Sequence[Message]]:
    return (messages[start : start + BATCH] for start in range(0, len(messages), BATCH))


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _folded(text: str) -> bytes:
    """The text ready for `_TEXT_BYTES`, which knows the case and punctuation of ASCII alone."""
    return text.encode() if text.isascii() else _encoded(_OTHER_PUNCTUATION.sub(" ", text.lower()))


def _laid_out(parts: list[bytes]) -> tuple[bytes, NDArray[np.intp]]:
    """The parts in one buffer, each after a line break and before padding that no window reads across."""
    buffer = b"%b\n%b%b" % (PADDING, (PADDING + b"\n").join(parts), PADDING)
    return buffer, np.fromiter(
        accumulate((len(part) + 9 for part in parts), initial=8), np.intp, len(parts) + 1
    )


def _keys(view: View, hashes: Hashes) -> NDArray[np.int64]:
    keys = (hashes >> _KEY_SHIFTS[view]).view(np.int64)
    keys += VIEW_RANGES[view].start
    return keys


def _words(view: View, parts: list[bytes], table: bytes | None = None) -> Occurrences:
    buffer, edges = _laid_out(parts)
    buffer = buffer.translate(table)
    words = hashing.split(buffer)
    return Occurrences(view, _keys(view, words.hashes), buffer, words.starts, words.ends, edges)


def _header_words(parts: list[bytes]) -> Occurrences:
    """Each word of a header, told apart by the header's name."""
    buffer, edges = _laid_out(parts)
    buffer = buffer.translate(_HEADER_BYTES)
    starts, ends, hashes = hashing.split(buffer)
    opens_line = np.frombuffer(buffer, np.uint8).take(starts - 1) == ord("\n")
    names = np.maximum.accumulate(np.where(opens_line, np.arange(len(starts)), 0))
    return Occurrences(
        "headers", _keys("headers", hashing.chain(hashes.take(names), hashes)), buffer, starts, ends, edges
    )


def _ngrams(view: View, parts: list[bytes]) -> Occurrences:
    buffer, edges = _laid_out(parts)
    hashes = _WINDOW_BY_LEAD_BYTE.take(np.frombuffer(buffer, np.uint8, len(buffer) - 7))
    hashes &= hashing.windows(buffer)
    hashes *= _GOLDEN
    starts = np.arange(8, len(hashes))
    return Occurrences(view, _keys(view, hashes[8:]), buffer, starts, starts + 4, edges)


def _in_context(found: Occurrences) -> Occurrences:
    from synsift.lexicon.senses import senses_in_context

    spellings = [
        b" ".join(found.buffer[start:end].split()).decode()
        for start, end in zip(found.starts.tolist(), found.ends.tolist(), strict=True)
    ]
    firsts = found.starts.searchsorted(found.edges).tolist()
    chosen = np.array(
        [sense for start, end in pairwise(firsts) for sense in senses_in_context(spellings[start:end])],
        np.int64,
    )
    return found._replace(keys=np.where(chosen >= 0, chosen, found.keys))
