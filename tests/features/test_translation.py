import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.languages import SOURCE, WORDS, language, synset
from synsift.common.errors import InputError
from synsift.features import Extractor
from synsift.lexicon.dictionaries import compile_dictionary
from synsift.lexicon.languages import GRAMMARS, function_words, likely_language
from synsift.mail import Message
from synsift.settings import settings_from

ENGLISH = "This is the gift that you were promised, and it will be with you for the party."
GERMAN = "Das ist nicht gut, denn in der Flasche ist ein Gift, und wir haben es nicht gewusst."


def counts(texts, view="concepts", codes=("deu", "por", "rus", "tur"), **changes):
    pipeline = settings_from({"features.views": ["concepts", view]} | changes).pipeline
    extractor = Extractor(pipeline, languages=tuple(map(language, codes)))
    return extractor.count(list(map(Message.from_text, texts)))


def keys(text, *options, **named):
    return set(counts([text], *options, **named).keys.tolist())


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Das ist Ihr Gewinn", "prize"),
        ("Die Höhe des Gewinns und der Gewinne", "prize"),
        ("Wir haben die Häuser gekauft", "house,buy"),
        ("Das ist eine goldene Karte", "credit card"),
        ("Você ganhou os prêmios", "win,prize"),
        ("Voce ganhou um premio", "win,prize"),
        ("Это не ваши выигрыши", "prize"),
        ("İndirimler için siz de kazandınız", "discount,win"),
        ("O time da casa não é bom", "team"),
    ],
)
def test_inflected_words_get_the_synsets_of_english(text, meant):
    assert keys(text) == set(map(synset, meant.split(",")))


def test_a_language_without_a_stop_list_is_told_by_its_words():
    assert keys("nagrada denar nagrade zmagati", codes=("slv",)) == set(map(synset, WORDS["slv"]))


@pytest.mark.parametrize("senses", ["frequent", "context"])
def test_a_shared_word_is_read_in_the_language_around_it(senses):
    def read(text):
        return keys(text, **{"features.senses": senses})

    gift = keys("gift", codes=())
    assert read(GERMAN) == {synset("poison")}
    assert read(f"{GERMAN} {ENGLISH}") >= {synset("poison")} | gift
    assert gift <= keys(f"{ENGLISH} {GERMAN}")


def test_the_words_view_gets_the_translation_and_not_the_false_friend():
    found = keys(GERMAN, "words")
    assert keys("poison we", "words", codes=()) <= found
    assert keys("gift", "words", codes=()).isdisjoint(found)


@pytest.mark.parametrize("text", [ENGLISH, "Gift time", "Die Hard war film", "", "ok"])
def test_english_is_read_as_before(text):
    assert keys(text, "words") == keys(text, "words", codes=())


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(f"{ENGLISH} {GERMAN} goldene Karte você ganhou".split())), min_size=1)
)
def test_a_message_is_read_alike_in_any_batch(messages):
    texts = list(map(" ".join, messages))
    alone = np.concatenate([counts([text], "words").keys for text in texts])
    assert counts(texts, "words").keys.tolist() == alone.tolist()


def test_a_script_without_spaces_is_refused():
    with pytest.raises(InputError, match="spaces"):
        compile_dictionary("cmn", {SOURCE: {synset("prize"): ["奖品"]}}, {synset("prize"): ["prize"]})


def test_each_line_of_function_words_is_in_step_with_the_english():
    lines = [set(function_words(code).values()) - {""} for code in GRAMMARS]
    assert all({"you", "your", "and", "not"} <= line for line in lines if line)
    assert (function_words("deu")["ihr"], function_words("pol")["nie"]) == ("your", "not")


def test_the_likely_language_needs_no_wordnet():
    assert list(map(likely_language, (GERMAN, ENGLISH, "Gewinn"))) == ["deu", "eng", None]
