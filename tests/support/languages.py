"""Tiny wordnets, compiled without NLTK."""

import functools

from synsift.lexicon import load_lexicon
from synsift.lexicon.dictionaries import compile_dictionary
from synsift.lexicon.languages import Language, Source
from synsift.store.languages import LanguageFiles

SOURCE = Source("Test wordnet", "https://example.org/", "CC0", "")
WORDS = {
    "deu": {
        "prize": "Gewinn", "poison": "Gift", "house": "Haus", "credit card": "goldene Karte",
        "lottery": "Lotterie", "cash": "Bargeld", "winner": "Sieger", "loan": "Darlehen",
        "meeting": "Sitzung", "agenda": "Tagesordnung", "draft": "Entwurf",
        "budget": "Haushalt", "buy": "kaufen",
    },
    "por": {"prize": "prêmio", "win": "ganhar", "time": "tempo", "team": "time"},
    "rus": {"prize": "вы́игрыш"},
    "tur": {"win": "kazanmak", "discount": "indirim"},
    "slv": {"prize": "nagrada", "win": "zmagati", "money": "denar"},
}  # fmt: skip


def synset(word):
    return load_lexicon().senses(word)[0]


@functools.cache
def language(code):
    lemmas = {synset(english): [own] for english, own in WORDS[code].items()}
    english = {synset(english): [english] for english in WORDS[code]}
    return Language.of(code, compile_dictionary(code, {SOURCE: lemmas}, english))


def add_language(home, code):
    files = LanguageFiles(home.path)
    files.write(files.file(code), language(code).packed)
