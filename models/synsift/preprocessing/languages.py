"""Each language's case rule, stemmer and lemmas. The last two take and give lower case."""

from collections.abc import Callable
from typing import cast

from synsift.settings.preprocessing import Language


def lower_case(language: Language) -> Callable[[str], str]:
    return _turkish_lower if language == "tr" else str.lower


def _turkish_lower(text: str) -> str:
    return text.replace("İ", "i").replace("I", "ı").lower()


def stemmer(language: Language) -> Callable[[str], str]:
    if language == "en":
        from nltk.stem.porter import PorterStemmer

        return cast(Callable[[str], str], PorterStemmer(PorterStemmer.MARTIN_EXTENSIONS).stem)
    from Stemmer import Stemmer

    return cast(Callable[[str], str], Stemmer(language, maxCacheSize=0).stemWord)


def lemmatizer(language: Language) -> Callable[[str], str]:
    """Only English has a dictionary of inflections. In other languages a word's stem stands in."""
    if language == "en":
        from synsift.lexicon import load_lexicon

        # WordNet's spellings have no "$", which the look-up would drop.
        return lambda word: (word.isalpha() and load_lexicon().lemma(word)) or word
    return stemmer(language)
