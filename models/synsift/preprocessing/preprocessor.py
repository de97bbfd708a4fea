"""Applies the steps that are on, in order: informal writing, case, stop words, lemmas, stems."""

import re
from collections.abc import Callable
from functools import lru_cache, reduce

from synsift.lexicon.languages import stop_words
from synsift.preprocessing import languages
from synsift.preprocessing.informal import rewriters
from synsift.settings.preprocessing import PreprocessingSettings

# As in the words view, dollar signs and emoji belong to words.
_WORD = re.compile(r"[\w$\u0300-\u036f\U0001f000-\U0001faff]+")
_ASCII_WORDS = "".join(char if char.isalnum() or char == "$" else " " for char in map(chr, range(128)))
_REMEMBERED_WORDS = 2**17
# Nothing longer is a word that has a stem, and remembering it would let a sender fill the memory.
_LONGEST_WORD = 40


class Preprocessor:
    """`rewrites` is false if `rewrite` changes nothing. `changes_words` is false if `words` gives just the
    lower-case words of `rewrite`, which callers can find faster for themselves.
    """

    def __init__(self, settings: PreprocessingSettings) -> None:
        self._settings = settings
        language = settings.language
        self._rewriters = rewriters(settings)
        self._lower = languages.lower_case(language)
        self._stop_words = stop_words(language) if settings.stop_words else frozenset()
        self._drops = settings.stop_words or settings.min_length > 1
        self._reducers: list[Callable[[str], str]] = []
        if settings.lemmas and (language == "en" or not settings.stemming):
            self._reducers.append(languages.lemmatizer(language))
        if settings.stemming:
            self._reducers.append(languages.stemmer(language))
        self._remembered_form = lru_cache(_REMEMBERED_WORDS)(self._form)

        self.rewrites = bool(self._rewriters) or self._drops
        self.changes_words = bool(self._reducers) or not settings.lowercase or self._lower is not str.lower

    def rewrite(self, text: str) -> str:
        """The text to look concepts up in. Its words stay whole, since WordNet does not list stems."""
        text = self._spelt_out(text)
        if not self._drops:
            return text
        stops, shortest = self._stop_words, self._settings.min_length
        words = _split(self._lower(text))
        return " ".join([word for word in words if word not in stops and len(word) >= shortest])

    def words(self, text: str) -> list[str]:
        text = self._spelt_out(text)
        words = _split(self._lower(text) if self._settings.lowercase else text)
        forms = [self._remembered_form(word) if len(word) <= _LONGEST_WORD else word for word in words]
        return list(filter(None, forms))

    def _spelt_out(self, text: str) -> str:
        return reduce(lambda text, rewrite: rewrite(text), self._rewriters, text)

    def _form(self, word: str) -> str:
        """What stands for the word, or nothing if it is dropped."""
        settings, lower = self._settings, self._lower(word)
        if len(word) < settings.min_length or (lower in self._stop_words and not settings.stop_words_last):
            return ""
        form = reduce(lambda form, step: step(form), self._reducers, lower)
        if word != lower:
            form = _cased_like(word, lower, form)
        return "" if settings.stop_words_last and form in self._stop_words else form


def _split(text: str) -> list[str]:
    return text.translate(_ASCII_WORDS).split() if text.isascii() else _WORD.findall(text.replace("_", " "))


def _cased_like(word: str, lower: str, form: str) -> str:
    """Give a stem or lemma the case of its word, since stemmers know only lower case."""
    # The word's own capitals are used, because `upper` does not know the Turkish "İ".
    capital_of = {small: letter for letter, small in zip(word, lower, strict=False) if letter != small}
    return "".join(
        capital_of.get(letter, letter.upper()) if word[at : at + 1].isupper() else letter
        for at, letter in enumerate(form)
    )
