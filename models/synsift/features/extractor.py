"""The one path from messages to features, for training, scoring, explaining and evaluating.

A message's features never depend on its neighbours in a batch.
"""

import zlib
from collections.abc import Iterator, Sequence
from itertools import pairwise

import msgspec
import numpy as np
from numpy.typing import NDArray

from synsift.features import hashing
from synsift.features.concepts import ConceptTable, concept_table, find_concepts
from synsift.features.counts import Counts, row_codes
from synsift.features.identity_table import TABLE_WIDTH, Table, table_of
from synsift.features.layout import Layout, Occurrences, keys_in
from synsift.features.sources import Sources, Strip
from synsift.features.translation import Translator, translator_of
from synsift.features.views import VIEWS, View
from synsift.lexicon.languages import Languages
from synsift.mail import Message
from synsift.mail.marks import NO_MARKS, Marks
from synsift.settings import PipelineSettings

FEATURE_VERSION = 2
"""Raise it with any change, here or in `synsift.mail`, to the keys that a message gives."""

BATCH = 128
"""Enough messages to spread numpy's cost a call, and few enough to stay in the processor's cache."""

# A window of text holds four letters of ASCII, three of a two-byte script, or two of Chinese.
_TEXT_WINDOW_BY_LEAD_BYTE = hashing.LOW_BYTES[np.repeat([4, 0, 6], [0x80, 0x40, 0x40])]

# Named, since an inner function's annotations are worked out each time that it is defined.
_Places = NDArray[np.intp]
_Keys = NDArray[np.int64]


class Extractor:
    def __init__(
        self,
        pipeline: PipelineSettings,
        concepts: ConceptTable | None = None,
        marks: Marks = NO_MARKS,
        languages: Languages = (),
        translator: Translator | None = None,
    ) -> None:
        """A model gives its `concepts` and `translator`. Else they come from WordNet and `languages`."""
        self._views = [view for view in VIEWS if view.name in pipeline.features.views]
        self._reads_identity = "identity" in pipeline.features.views
        self._in_context = pipeline.features.senses == "context"
        self._concepts, self._marks = concepts, marks
        self._languages, self._translator = languages, translator
        self._preprocessor = None
        if pipeline.preprocessing != type(pipeline.preprocessing)():
            from synsift.preprocessing import Preprocessor

            self._preprocessor = Preprocessor(pipeline.preprocessing)
        inputs = [sorted(set(pipeline.features.views)), self._in_context, pipeline.preprocessing, marks]
        inputs += [zlib.crc32(language.packed) for language in languages]
        self.signature = f"{FEATURE_VERSION}-{zlib.crc32(msgspec.json.encode(inputs)):08x}"

    def count(self, messages: Sequence[Message]) -> Counts:
        return Counts.join(self._count(batch) for batch in batches(messages))

    def identities(self, messages: Sequence[Message]) -> Table:
        if not self._reads_identity:
            return np.zeros((len(messages), TABLE_WIDTH), np.uint16)
        return table_of(list(map(self._marks.without_banners, messages)))

    def names(self, messages: Sequence[Message]) -> dict[int, str]:
        """What each key that these messages give stands for."""
        from synsift.features.naming import name_keys

        return name_keys(found for batch in batches(messages) for found in self.find(batch))

    def find(self, batch: Sequence[Message]) -> Iterator[Occurrences]:
        """The concepts, then the words of every view, then the n-grams."""
        sources = Sources(list(map(self._marks.without, batch)), self._preprocessor)
        strips = {view: view.source(sources) for view in self._views}
        ngrams = {view: strip for view, strip in strips.items() if view.ngram_bytes}
        words = {view: strip for view, strip in strips.items() if view not in ngrams}
        text = words.pop(VIEWS[0], None)
        # Concepts are found among the words of the text, which another view may be splitting anyway.
        host = next((view for view, strip in words.items() if strip is text), None)
        if text and not host:
            layout = Layout({VIEWS[0]: text})
            yield from self._concepts_among(hashing.split(layout.buffer), layout, VIEWS[0])
        if words:
            layout = Layout(words)
            split = hashing.split(layout.buffer)
            if host:
                yield from self._concepts_among(split, layout, host)
            yield _words(split, layout)
        if ngrams:
            yield _ngrams(ngrams)

    def _count(self, batch: Sequence[Message]) -> Counts:
        codes = [found.row_codes | found.keys.astype(np.uint32) for found in self.find(batch)]
        return Counts.tally(codes, len(batch)).ending_in(self.identities(batch))

    def _concepts_among(self, words: hashing.Words, layout: Layout, view: View) -> Iterator[Occurrences]:
        table = self._concepts or concept_table()
        breaks = words.starts.searchsorted(layout.edges[layout.edges_of(view)])
        text = slice(breaks[0], breaks[-1])
        breaks -= breaks[0]
        words = hashing.Words(words.starts[text], words.ends[text], words.hashes[text])
        translator = translator_of(self._languages) if self._languages else self._translator
        foreign = translator and translator.read(layout.buffer, words, breaks, table)

        def occurrences(firsts: _Places, lasts: _Places, keys: _Keys) -> Occurrences:
            edges = firsts.searchsorted(breaks)
            rows = row_codes(layout.rows).repeat(edges[1:] - edges[:-1])
            return Occurrences(
                keys, rows, layout.buffer, words.starts[firsts], words.ends[lasts], layout.edges
            )

        concepts = find_concepts(table, words.hashes, breaks)
        if self._in_context:
            chosen = _in_context(occurrences(*concepts), concepts.firsts.searchsorted(breaks))
            concepts = concepts._replace(synsets=chosen.keys)
        yield occurrences(*(foreign.joined_to(concepts) if foreign else concepts))
        if foreign and view.name == "words":
            # The words view gets each translation, and must not take a German "Gift" for the English word.
            yield occurrences(foreign.translated, foreign.translated, keys_in(view, foreign.translations))
            words.hashes[foreign.false_friends] = hashing.mix(words.hashes[foreign.false_friends])


def batches(messages: Sequence[Message]) -> Iterator[Sequence[Message]]:
    return (messages[start : start + BATCH] for start in range(0, len(messages), BATCH))


def _words(words: hashing.Words, layout: Layout) -> Occurrences:
    firsts = words.starts.searchsorted(layout.edges)
    for view in (view for view in layout.views if view.kind == "headers"):
        # A header's words are told apart by its name: the word that opens their line.
        edges = firsts[layout.edges_of(view)]
        starts, hashes = words.starts[edges[0] : edges[-1]], words.hashes[edges[0] : edges[-1]]
        opens_line = np.empty(len(starts) + 1, bool)
        np.equal(np.frombuffer(layout.buffer, np.uint8).take(starts - 1), ord("\n"), out=opens_line[:-1])
        opens_line[edges - edges[0]] = True
        names = hashes.take(np.maximum.accumulate(opens_line[:-1] * np.arange(len(starts))))
        hashes[:] = hashing.chain(names, hashes)
    return Occurrences(
        *layout.keyed(words.hashes, firsts), layout.buffer, words.starts, words.ends, layout.edges
    )


def _ngrams(strips: dict[View, Strip]) -> Occurrences:
    layout = Layout(strips)
    hashes, start = hashing.windows(layout.buffer).copy(), 0
    for view, strip in strips.items():
        windows = hashes[start : start + len(strip.buffer)]
        if view.kind == "words":
            windows &= _TEXT_WINDOW_BY_LEAD_BYTE.take(np.frombuffer(strip.buffer, np.uint8, len(windows)))
        else:
            windows &= hashing.LOW_BYTES[view.ngram_bytes]
        start += len(strip.buffer)
    hashes *= hashing.SCATTER
    # Neighbouring n-grams overlap, so the half whose hash has its top bit set says as much as all do.
    # The other half includes the padding.
    starts = (hashes.view(np.int64) < 0).nonzero()[0]
    hashes = hashes.take(starts)
    hashes += hashes
    return Occurrences(
        *layout.keyed(hashes, starts.searchsorted(layout.edges)), layout.buffer, starts, None, layout.edges
    )


def _in_context(found: Occurrences, breaks: NDArray[np.intp]) -> Occurrences:
    from synsift.features.naming import spellings
    from synsift.lexicon.senses import senses_in_context

    words = spellings(found, np.arange(len(found.keys)))
    chosen = [sense for start, end in pairwise(breaks) for sense in senses_in_context(words[start:end])]
    senses = np.array(chosen, np.int64)
    return found._replace(keys=np.where(senses >= 0, senses, found.keys))
