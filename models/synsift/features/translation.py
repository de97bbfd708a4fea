"""Words of added languages, read as the concepts and words that English mail gives.

A message may have one such language beside English. Each word is read in the one that its neighbours speak,
so a word that both have is never read in both. A word that is not listed is read by its longest known stem.
Most English mail is told by its stop words in one look-up, and costs no more.

Six words on either side vote: a listed word once, and a stop word up to three times. A language that is
not added is read as English, or as an added relative.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from synsift.features import hashing
from synsift.features.concepts import (
    Concepts,
    ConceptTable,
    concept_table,
    find_concepts,
    look_up,
    slots_of,
    table_of_forms,
)
from synsift.features.hashing import Hashes, Words
from synsift.lexicon import SYNSETS
from synsift.lexicon.languages import MOST_SENSES, STOP_READINGS, Language, stop_words
from synsift.lexicon.morphology import FUNCTION_WORDS

Indexes = NDArray[np.intp]

# What a stop word adds to its message's leaning. From this start on, a closer look is taken at a message
# that ends above 0: one of which a quarter is in another language, or that has hardly an English stop word.
_ENGLISH_LEANING, _FOREIGN_LEANING, _FIRST_LEANING = -12, 36, 13
_LEANING_SHIFT = np.uint64(64 - 18)

# A listed word is one vote for its language, so a word that two have says nothing.
_STOP_WORD_VOTES = 3
_NEIGHBOURS = 6
_MOST_VOTES_FROM_AFAR = 3
_LEAST_LEAD = 3

# In bytes. A stem is known by its first sixteen.
_ENDINGS = np.arange(11)
_LONGEST_STEM = 16
_FIRST_EIGHT = hashing.LOW_BYTES[np.minimum(np.arange(_LONGEST_STEM + 1), 8)]
_SECOND_EIGHT = hashing.LOW_BYTES[np.maximum(np.arange(_LONGEST_STEM + 1) - 8, 0)]


class LanguageTable(NamedTuple):
    """A `Dictionary` by hashes. Models hold these arrays, so that scoring needs no wordnet."""

    word_slots: Hashes
    phrase_openings: NDArray[np.bool_]
    stem_slots: Hashes
    senses: NDArray[np.int32]
    """A row for each reading, filled up with -1."""
    translations: Hashes
    """0 where the translation is not one word."""
    own_markers: Hashes
    """Its stop words that are not English words."""
    english_stop_words: Hashes


class Translated(NamedTuple):
    """Words are given by their numbers."""

    concepts: Concepts
    """Those of the words that are not English."""
    is_foreign: NDArray[np.bool_]
    false_friends: Indexes
    """The foreign words that are spelt like English ones."""
    translated: Indexes
    translations: Hashes

    def joined_to(self, english: Concepts) -> Concepts:
        """With the concepts of the English words, in the order of the text, and a word's likeliest first."""
        is_kept = ~self.is_foreign.take(english.firsts)
        joined = [
            np.concatenate((every[is_kept], own)) for every, own in zip(english, self.concepts, strict=True)
        ]
        order = joined[0].argsort(kind="stable")
        return Concepts._make(array.take(order) for array in joined)


@functools.lru_cache(maxsize=32)
def language_table(language: Language) -> LanguageTable:
    dictionary = language.unpacked()
    words, stems = dictionary.words, dictionary.stems
    senses = np.array([(row + [-1] * MOST_SENSES)[:MOST_SENSES] for row in dictionary.senses], np.int32)
    is_one_word = np.array([word.isalnum() for word in dictionary.translations])
    translations = np.zeros(len(senses), np.uint64)
    translations[is_one_word] = _hashes([word for word in dictionary.translations if word.isalnum()])
    listed = zip(words.spellings.split("\n"), words.readings, strict=True)
    markers = _hashes(
        [
            word
            for word, reading in listed
            if reading < STOP_READINGS and len(word) > 1 and word.isalpha() and word not in FUNCTION_WORDS
        ]
    )
    english = _hashes(sorted(stop_words("en")))
    is_english = np.isin(markers, english) | (look_up(concept_table().concept_slots, markers) < SYNSETS)
    buffer = hashing.padded(stems.spellings.encode())
    starts, ends, _ = hashing.split(buffer)
    return LanguageTable(
        *table_of_forms(words.spellings.encode(), np.array(words.readings)),
        slots_of(_stem_hashes(buffer, starts, (ends - starts)[:, None]).ravel(), np.array(stems.readings)),
        senses,
        translations,
        markers[~is_english],
        english,
    )


class Translator:
    def __init__(self, tables: Sequence[LanguageTable]) -> None:
        self._tables = tables
        english = tables[0].english_stop_words
        self._english_stop_slots = slots_of(english, np.zeros(len(english)))
        is_shared = np.any([look_up(table.word_slots, english) < STOP_READINGS for table in tables], axis=0)
        # Where a language has no stop list, any word may be a sign of it.
        of_any_word = not all(len(table.own_markers) for table in tables)
        self._leanings = np.full(1 << 64 - int(_LEANING_SHIFT), of_any_word, np.int8)
        for table in tables:
            self._leanings[table.own_markers >> _LEANING_SHIFT] = _FOREIGN_LEANING
        self._leanings[english[~is_shared] >> _LEANING_SHIFT] = _ENGLISH_LEANING

    @classmethod
    def stored(cls, arrays: Mapping[str, NDArray[Any]], codes: Sequence[str]) -> Self | None:
        tables = [LanguageTable._make(arrays[f"{c}_{name}"] for name in LanguageTable._fields) for c in codes]
        return cls(tables) if tables else None

    def read(self, buffer: bytes, words: Words, breaks: Indexes, english: ConceptTable) -> Translated | None:
        """`breaks` has each message's first word's number, and then the count. None if all is English."""
        sums = np.zeros(len(words.hashes) + 1, np.int32)
        self._leanings.take((words.hashes >> _LEANING_SHIFT).view(np.int64)).cumsum(out=sums[1:])
        sums = sums.take(breaks)
        is_doubtful = (sums[1:] + _FIRST_LEANING > sums[:-1]) & (breaks[1:] > breaks[:-1])
        if not is_doubtful.any():
            return None
        sizes = np.diff(breaks)
        doubtful = is_doubtful.repeat(sizes).nonzero()[0]
        spoken, is_shared = self._spoken(
            Words._make(array.take(doubtful) for array in words), sizes[is_doubtful], english
        )
        if not (spoken >= 0).any():
            return None
        opens = np.zeros(len(words.hashes) + 1, bool)
        opens[breaks] = True
        parts = [
            _read(table, buffer, words, numbers, opens)
            for language, table in enumerate(self._tables)
            if len(numbers := doubtful[spoken == language])
        ]
        firsts, lasts, synsets, translated, translations = map(np.concatenate, zip(*parts, strict=True))
        is_foreign = np.zeros(len(words.hashes), bool)
        is_foreign[doubtful] = spoken >= 0
        order = translated.argsort()
        return Translated(
            Concepts(firsts, lasts, synsets),
            is_foreign,
            doubtful[is_shared],
            translated.take(order),
            translations.take(order),
        )

    def _spoken(
        self, words: Words, sizes: Indexes, english: ConceptTable
    ) -> tuple[Indexes, NDArray[np.bool_]]:
        """Each word's language, with -1 for English, and whether it is foreign though English has it too."""
        hashes = words.hashes
        # A lone letter may be anything.
        as_stop_word = np.where(words.ends - words.starts > 1, np.int8(_STOP_WORD_VOTES), np.int8(1))
        is_english = look_up(english.concept_slots, hashes) < SYNSETS
        # "Die" and "war" are common in German, but far from unknown in English.
        is_english_stop_word = look_up(self._english_stop_slots, hashes) == 0
        for_english = np.where(is_english_stop_word, as_stop_word, is_english)
        as_stop_word = as_stop_word - (is_english & ~is_english_stop_word & (as_stop_word > 1))
        readings = np.array([look_up(table.word_slots, hashes) for table in self._tables])
        votes = np.where(readings < STOP_READINGS, as_stop_word, readings < SYNSETS)
        ends = sizes.cumsum()
        starts, numbers = ends - sizes, np.arange(len(hashes))
        language = np.add.reduceat(votes, starts, axis=1, dtype=np.int32).argmax(axis=0).repeat(sizes)
        for_foreign = votes[language, numbers]
        leads = np.append(0, (for_foreign - for_english).cumsum())
        from_afar = (leads[ends] - leads[starts]).clip(-_MOST_VOTES_FROM_AFAR, _MOST_VOTES_FROM_AFAR)
        lead = leads.take(np.minimum(numbers + _NEIGHBOURS + 1, ends.repeat(sizes)))
        lead -= leads.take(np.maximum(numbers - _NEIGHBOURS, starts.repeat(sizes)))
        is_foreign = lead + from_afar.repeat(sizes) >= _LEAST_LEAD
        return np.where(is_foreign, language, -1), is_foreign & (for_english > 0) & (for_foreign > 0)


def stored_arrays(languages: Sequence[Language]) -> dict[str, NDArray[Any]]:
    """For `Translator.stored`."""
    tables = {language.code: language_table(language)._asdict() for language in languages}
    return {f"{code}_{name}": array for code, table in tables.items() for name, array in table.items()}


@functools.lru_cache(maxsize=2)
def translator_of(languages: tuple[Language, ...]) -> Translator:
    return Translator(list(map(language_table, languages)))


def _read(
    table: LanguageTable, buffer: bytes, words: Words, numbers: Indexes, opens: NDArray[np.bool_]
) -> tuple[NDArray[Any], ...]:
    """The concepts of the words with these numbers, then those that have a translation, and its hash."""
    breaks = (opens.take(numbers[1:]) | (numbers[1:] - numbers[:-1] > 1)).nonzero()[0] + 1
    firsts, lasts, listed = find_concepts(
        ConceptTable(table.word_slots, table.phrase_openings), words.hashes.take(numbers), breaks
    )
    is_unlisted = np.ones(len(numbers), bool)
    is_unlisted[firsts] = is_unlisted[(firsts + lasts) >> 1] = is_unlisted[lasts] = False
    unlisted = numbers[is_unlisted]
    stemmed = _by_stem(table, buffer, words.starts.take(unlisted), words.ends.take(unlisted))
    firsts, lasts = (np.concatenate((numbers.take(edges), unlisted)) for edges in (firsts, lasts))
    readings = np.concatenate((listed, stemmed))
    senses, translations = table.senses.take(readings, axis=0), table.translations.take(readings)
    places = (senses >= 0).ravel().nonzero()[0]
    owners, translated = places // MOST_SENSES, translations.nonzero()[0]
    synsets = senses.take(places).astype(np.int64)
    return (
        firsts.take(owners),
        lasts.take(owners),
        synsets,
        firsts.take(translated),
        translations.take(translated),
    )


def _by_stem(table: LanguageTable, buffer: bytes, starts: Indexes, ends: Indexes) -> NDArray[np.int64]:
    """The reading of each word's longest stem, or 0. An ending is at most twice as long as its stem."""
    lengths = (ends - starts)[:, None]
    stems = np.maximum(lengths - _ENDINGS, (lengths + 2) // 3)
    readings = look_up(table.stem_slots, _stem_hashes(buffer, starts, stems))
    longest = readings[np.arange(len(starts)), (readings < SYNSETS).argmax(axis=1)]
    return np.where(longest < SYNSETS, longest, 0).astype(np.int64)


def _stem_hashes(buffer: bytes, starts: Indexes, lengths: Indexes) -> Hashes:
    """For each start, a row with the hashes of as many bytes as each of its `lengths` says."""
    eights = hashing.windows(buffer)
    first = eights[starts][:, None] & _FIRST_EIGHT.take(lengths, mode="clip")
    second = eights[np.minimum(starts + 8, len(eights) - 1)][:, None] & _SECOND_EIGHT.take(
        lengths, mode="clip"
    )
    return hashing.mix(hashing.mix(first) + second)


def _hashes(words: Sequence[str]) -> Hashes:
    return hashing.split(hashing.padded(" ".join(words).encode())).hashes
