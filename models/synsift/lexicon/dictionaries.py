"""Compiles a language's wordnets into a `Dictionary`.

English mail gives each word one synset, its most frequent. A foreign word's own synsets would often miss
that one, so the word gets the synsets that its English translations get. A translation weighs as much as it
was used in that sense in WordNet's tagged text.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache

import Stemmer

from synsift.common.errors import InputError
from synsift.lexicon.languages import (
    MOST_SENSES,
    STOP_READINGS,
    Dictionary,
    Entries,
    Grammar,
    Source,
    function_words,
    grammar_of,
)
from synsift.lexicon.morphology import plain_spelling
from synsift.lexicon.table import SYNSETS, load_lexicon

Lemmas = Mapping[int, Sequence[str]]
"""By synset."""
_Weights = dict[str, float]
"""By English translation."""

_LONGEST_PHRASE = 3
_SHORTEST_STEM = 3
_LEAST_SHARE_OF_BEST = 0.1
_SHARE_FOR_RELATIVES = 0.7
"""A listed word may also be an inflection of another with its stem, but its own meaning leads."""
_ACCENTS = re.compile("[\u0300-\u036f]")
_WITHOUT_SPACES = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_UNDECOMPOSED = str.maketrans("ıłøđ", "ilod")


def compile_dictionary(code: str, wordnets: Mapping[Source, Lemmas], english: Lemmas) -> Dictionary:
    grammar = grammar_of(code)
    stops = function_words(code)
    words = {
        word: weights
        for word, weights in _translations(wordnets.values(), english).items()
        if len(word) > 1 and word.count(" ") < _LONGEST_PHRASE and not stops.keys() >= set(word.split())
    }
    if not words or sum(bool(_WITHOUT_SPACES.match(word)) for word in words) > len(words) / 2:
        raise InputError(
            f"The wordnet of {code} has no words that spaces would part, so mail cannot be read in it."
        )
    stems_of = _stemmer(grammar)
    stems: defaultdict[str, _Weights] = defaultdict(dict)
    for word, weights in words.items():
        for stem in stems_of(word):
            _add(stems[stem], weights)
    for word, weights in words.items():
        for stem in stems_of(word)[:1]:
            _add(
                weights, stems[stem], _SHARE_FOR_RELATIVES * max(weights.values()) / max(stems[stem].values())
            )

    of_stops = sorted({"", *stops.values()})
    readings: dict[tuple[tuple[int, ...], str], int] = {}

    def numbered(entries: Mapping[str, _Weights]) -> dict[str, int]:
        return {
            key: readings.setdefault(_reading(weights), STOP_READINGS + len(readings))
            for key, weights in entries.items()
        }

    def changed(stem: str) -> Iterator[str]:
        yield from _as_typed(stem)
        yield from (re.sub(pattern, new, stem, count=1) for pattern, new in grammar.stem_changes)

    return Dictionary(
        list(wordnets),
        len(words),
        _entries(numbered(words) | {word: of_stops.index(stops[word]) for word in stops}, _as_typed),
        _entries(numbered(stems), changed),
        [[]] * STOP_READINGS + [list(senses) for senses, _ in readings],
        of_stops + [""] * (STOP_READINGS - len(of_stops)) + [translation for _, translation in readings],
    )


def _translations(wordnets: Iterable[Lemmas], english: Lemmas) -> dict[str, _Weights]:
    @cache
    def weights_of(synset: int) -> _Weights:
        return {
            lemma: tag_count + 1 / rank
            for lemma in map(plain_spelling, english[synset])
            if lemma in _english_senses()
            for rank, (listed, tag_count) in enumerate(load_lexicon().listed(lemma), 1)
            if listed == synset
        }

    words: defaultdict[str, _Weights] = defaultdict(dict)
    for lemmas in wordnets:
        for synset, names in lemmas.items():
            if weights := weights_of(synset):
                # What is left of accents after composing marks stress, which mail does not.
                spelt = (_ACCENTS.sub("", unicodedata.normalize("NFC", name)) for name in names)
                for word in dict.fromkeys(map(plain_spelling, spelt)):
                    _add(words[word], weights)
    return words


def _add(total: _Weights, weights: _Weights, share: float = 1.0) -> None:
    for translation, weight in weights.items():
        total[translation] = total.get(translation, 0) + share * weight


def _reading(weights: _Weights) -> tuple[tuple[int, ...], str]:
    senses: Counter[int] = Counter()
    for translation, weight in weights.items():
        senses[_english_senses()[translation]] += weight  # type: ignore[assignment]
    best = senses.most_common(MOST_SENSES)
    kept = tuple(synset for synset, weight in best if weight >= _LEAST_SHARE_OF_BEST * best[0][1])
    return kept, max(weights, key=weights.__getitem__)


def _stemmer(grammar: Grammar) -> Callable[[str], list[str]]:
    """Gives what a word's inflections start with. Snowball also respells a stem, so both spellings count."""
    name = grammar.name.lower()
    stem_word = Stemmer.Stemmer(name).stemWord if name in Stemmer.algorithms() else lambda word: word[:-1]

    @cache
    def stems_of(word: str) -> list[str]:
        if " " in word or len(word) < _SHORTEST_STEM:
            return []
        stem = re.sub(grammar.infinitive, "", word)
        stem = stem_word(word) if stem == word else stem
        spellings = dict.fromkeys((word[: max(len(stem), _SHORTEST_STEM)], stem))
        return [spelling for spelling in spellings if len(spelling) >= _SHORTEST_STEM]

    return stems_of


def _as_typed(word: str) -> Iterator[str]:
    """Without accents, and as `str.lower` leaves a Turkish capital İ."""
    yield _ACCENTS.sub("", unicodedata.normalize("NFD", word.casefold())).translate(_UNDECOMPOSED)
    if word.startswith("i") and len(word) > 1:
        yield "İ".lower() + word[1:]


def _entries(readings: dict[str, int], variants: Callable[[str], Iterable[str]]) -> Entries:
    """A variant yields to what is listed. A table has room for as many readings as there are synsets."""
    listed = {spelling: reading for spelling, reading in readings.items() if reading < SYNSETS}
    entries = {variant: reading for spelling, reading in listed.items() for variant in variants(spelling)}
    spellings, numbers = zip(*sorted((entries | listed).items()), strict=True)
    return Entries("\n".join(spellings), list(numbers))


@cache
def _english_senses() -> dict[str, int]:
    lines, synsets = load_lexicon().forms()
    return dict(zip(lines.decode().split("\n"), synsets.tolist(), strict=True))
