"""What is known of each language apart from its wordnet, and the compiled form of a wordnet."""

import tomllib
import zlib
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from synsift.common.errors import SynsiftError
from synsift.lexicon.morphology import plain_spelling

ENGLISH = "eng"
PACKAGES = ("wordnet", "omw-1.4", "omw-2.0", "extended_omw")
"""NLTK's, of which the first is WordNet itself."""
MOST_SENSES = 5
STOP_READINGS = 32
"""A dictionary's first readings are for stop words, and have no senses. Reading 0 has no translation."""

_LAST_VOWEL = "{}(?=u?[^aeiouäöü]+$)"
_LEAST_STOP_WORDS = 5
_LEAST_STOP_SHARE = 0.08


class Grammar(NamedTuple):
    name: str
    """In lower case, it also names Snowball's stemmer, where there is one."""
    stop_list: str = ""
    infinitive: str = ""
    """A pattern for the ending of a listed verb, where the stemmer leaves it on."""
    stem_changes: tuple[tuple[str, str], ...] = ()
    """Patterns and replacements for what inflection does to a stem, other than adding to its end."""


# A language that is not here can still be added. It is recognised by its wordnet's words alone.
GRAMMARS = {
    ENGLISH: Grammar("English", "en"),
    "cat": Grammar("Catalan"),
    "dan": Grammar("Danish", "da"),
    "deu": Grammar(
        "German",
        "de",
        stem_changes=(("^", "ge"), *((_LAST_VOWEL.format(a), b) for a, b in ("aä", "oö", "uü"))),
    ),
    "ell": Grammar("Greek"),
    "eus": Grammar("Basque"),
    "fin": Grammar("Finnish", "fi"),
    "fra": Grammar("French", "fr"),
    "hun": Grammar("Hungarian", "hu"),
    "ind": Grammar("Indonesian"),
    "ita": Grammar("Italian", "it"),
    "lit": Grammar("Lithuanian"),
    "nld": Grammar("Dutch", "nl", stem_changes=(("^", "ge"), (r"([aeou])\1(?=[^aeiou]$)", r"\1"))),
    "nob": Grammar("Norwegian", "no"),
    "pol": Grammar("Polish", "pl"),
    "por": Grammar("Portuguese", "pt"),
    "ron": Grammar("Romanian"),
    "rus": Grammar("Russian", "ru"),
    "spa": Grammar(
        "Spanish", "es", stem_changes=((_LAST_VOWEL.format("e"), "ie"), (_LAST_VOWEL.format("o"), "ue"))
    ),
    "swe": Grammar("Swedish", "sv"),
    "tur": Grammar("Turkish", "tr", infinitive="m[ae]k$"),
}


def grammar_of(code: str) -> Grammar:
    return GRAMMARS.get(code, Grammar(code))


@cache
def stop_words(stop_list: str) -> frozenset[str]:
    """By two-letter code. Snowball's short lists spare "free" and "click", which longer ones drop."""
    from whoosh.lang import has_stopwords, stopwords_for_language

    return frozenset(stopwords_for_language(stop_list) if has_stopwords(stop_list) else ())


@cache
def function_words(code: str) -> dict[str, str]:
    """A language's stop words, each with its English translation or with none."""
    table = tomllib.loads(Path(__file__).with_name("function_words.toml").read_text("utf-8"))
    listed = sorted(stop_words(grammar_of(code).stop_list)) + table["more_stop_words"].get(code, "").split()
    words = dict.fromkeys(filter(None, map(plain_spelling, listed)), "")
    if line := table["translations"].get(code):
        for english, own in zip(table["english"].split(","), line.split(","), strict=True):
            words |= dict.fromkeys(own.split(), english.strip())
    return words


def likely_language(text: str) -> str | None:
    """By stop words alone, so that it needs no wordnet. Short texts have no answer."""
    words = plain_spelling(text).split()
    longer = [word for word in words if len(word) > 1]
    counts = {code: sum(map(function_words(code).__contains__, longer)) for code in GRAMMARS}
    code = max(counts, key=counts.__getitem__)
    return code if counts[code] >= max(_LEAST_STOP_WORDS, _LEAST_STOP_SHARE * len(words)) else None


class Source(NamedTuple):
    """The project that made a wordnet."""

    name: str
    url: str
    licence: str
    licence_text: str


class Entries(NamedTuple):
    spellings: str
    """One a line."""
    readings: list[int]


class Dictionary(msgspec.Struct, frozen=True):
    """A language's words, each with the number of its reading."""

    sources: list[Source]
    lemmas: int
    words: Entries
    stems: Entries
    senses: list[list[int]]
    """Each reading's synsets, likeliest first."""
    translations: list[str]
    """Each reading's likeliest English word."""


class Language(NamedTuple):
    """A packed `Dictionary`, which is small enough to send to whichever process needs it."""

    code: str
    packed: bytes

    @classmethod
    def of(cls, code: str, dictionary: Dictionary) -> Self:
        return cls(code, zlib.compress(msgspec.msgpack.encode(dictionary)))

    def unpacked(self) -> Dictionary:
        try:
            return msgspec.msgpack.decode(zlib.decompress(self.packed), type=Dictionary)
        except (zlib.error, msgspec.DecodeError) as error:
            raise SynsiftError(
                f"The language {self.code} is damaged. `synsift languages add {self.code}` compiles it again."
            ) from error


Languages = tuple[Language, ...]
