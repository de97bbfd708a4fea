import subprocess
import sys
import unicodedata
from typing import get_args

import pytest
from emoji import EMOJI_DATA
from hypothesis import given, settings
from hypothesis import strategies as st

from synsift.features import Extractor
from synsift.mail import Message
from synsift.preprocessing import Preprocessor
from synsift.settings import PipelineSettings
from synsift.settings.preprocessing import Language, PreprocessingSettings

ENGLISH = "The Geese was offering_Cheaper PILLS, $5!"
TURKISH = "IŞIK ve İLAÇLAR için kitaplarını Aldım"


def words(text, **switches):
    return " ".join(Preprocessor(PreprocessingSettings(**switches)).words(text))


@pytest.mark.parametrize(
    ("switches", "expected"),
    [
        ({}, "the geese was offering cheaper pills $5"),
        ({"lowercase": False}, "The Geese was offering Cheaper PILLS $5"),
        ({"stemming": True}, "the gees wa offer cheaper pill $5"),
        ({"lemmas": True}, "the goose be offer cheap pill $5"),
        ({"lemmas": True, "lowercase": False}, "The Goose be offer Cheap PILL $5"),
        ({"stop_words": True}, "geese offering cheaper pills $5"),
        ({"min_length": 4}, "geese offering cheaper pills"),
        ({"stop_words": True, "stemming": True, "lowercase": False}, "Gees offer Cheaper PILL $5"),
        ({"stop_words": True, "stemming": True, "stop_words_last": True}, "gees wa offer cheaper pill $5"),
        (
            {"stop_words": True, "stemming": True, "lowercase": False, "stop_words_last": True},
            "The Gees wa offer Cheaper PILL $5",
        ),
    ],
)
def test_english(switches, expected):
    assert words(ENGLISH, **switches) == expected


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize(
    ("switches", "expected"),
    [
        ({}, "ışık ve ilaçlar için kitaplarını aldım"),
        ({"stop_words": True}, "ışık ilaçlar kitaplarını aldım"),
        ({"stop_words": True, "stemming": True}, "ışık ilaç kitap al"),
        ({"stop_words": True, "lemmas": True}, "ışık ilaç kitap al"),
        ({"stop_words": True, "stemming": True, "lowercase": False}, "IŞIK İLAÇ kitap Al"),
    ],
)
def test_turkish(switches, expected, form):
    text = Message.from_text(unicodedata.normalize(form, TURKISH)).text
    assert words(text, language="tr", **switches) == expected


@pytest.mark.parametrize("language", get_args(Language))
def test_every_language_has_every_step(language):
    text = "the ve og und el le il het não и och xyzzy"
    kept = words(text, language=language, stop_words=True, stemming=True).split()
    assert 0 < len(kept) < len(text.split())


@pytest.mark.parametrize(
    ("switch", "text", "expected"),
    [
        ({"contractions": True}, "I won’t, it's Bob's; don't", "I will not, it is Bob's; do not"),
        ({"contractions": True}, "its ill well were", "its ill well were"),
        ({"acronyms": True}, "FYI, e.g. ASAP.", "for your information, for example. as soon as possible."),
        ({"slang": True}, "plz, u w/o example.org/u u.s.", "please, you without example.org/u u.s."),
        ({"interjections": True}, "Wow hmmm hahaha ahead who he", "ahead who he"),
        ({"emoji": "name"}, "win💰now ❤️", "win money bag now red heart"),
        ({"emoji": "remove"}, "win💰now 👨‍👩‍👧", "win now"),
        ({"emoticons": "name"}, "ok :-) fine:D <3", "ok smile fine laugh love"),
        ({"emoticons": "remove"}, "ok :))) :P.", "ok ."),
        ({"emoticons": "name"}, "http://example.org 1<3 Re:Price", "http://example.org 1<3 Re:Price"),
        ({"stop_words": True, "contractions": True}, "Don't miss the FREE pills", "miss free pills"),
        ({"stop_words": True, "stemming": True}, "the offerings", "offerings"),
    ],
)
def test_rewriting(switch, text, expected):
    assert Preprocessor(PreprocessingSettings(**switch)).rewrite(text).split() == expected.split()


@pytest.mark.parametrize(
    "change",
    [
        *({name: True} for name in ("stemming", "lemmas", "stop_words", "contractions", "acronyms", "slang")),
        *({name: value} for name in ("emoji", "emoticons") for value in ("remove", "name")),
        {"interjections": True},
        {"lowercase": False},
        {"language": "tr"},
        {"min_length": 3},
    ],
    ids=str,
)
def test_each_setting_changes_the_features(change):
    message = Message.from_text(f"{ENGLISH} Wow, I can't wait :D plz reply asap 💰")

    def keys(**switches):
        pipeline = PipelineSettings(preprocessing=PreprocessingSettings(**switches))
        return Extractor(pipeline).count([message]).keys.tolist()

    assert keys(**change) != keys()


SWITCHES = st.builds(
    PreprocessingSettings,
    language=st.sampled_from(["en", "tr"]),
    min_length=st.integers(1, 3),
    emoji=st.sampled_from(["keep", "name"]),
    emoticons=st.sampled_from(["keep", "name"]),
    **dict.fromkeys(
        ["lowercase", "stemming", "lemmas", "stop_words", "stop_words_last", "slang"], st.booleans()
    ),
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(SWITCHES, st.text() | st.text("theTHE İıIßΣ_$:)💰\u0307\ud800"))
def test_any_text_gives_words_and_the_flags_tell_the_truth(switches, text):
    preprocessor = Preprocessor(switches)
    found = preprocessor.words(text)
    assert all(word.split() == [word] for word in found)
    if not preprocessor.changes_words:
        assert found == Preprocessor(PreprocessingSettings()).words(preprocessor.rewrite(text))
    if not preprocessor.rewrites:
        assert preprocessor.rewrite(text) == text


def test_every_emoji_is_found():
    assert Preprocessor(PreprocessingSettings(emoji="remove")).rewrite(" ".join(EMOJI_DATA)).isspace()


def test_a_chain_of_joiners_is_read_in_pieces():
    # It would outlast the suite's time limit if the library were handed it whole.
    assert words("💰\u200d" * 50_000 + " end", emoji="remove") == "end"


def test_stop_words_load_no_heavy_library():
    code = (
        "import sys; from synsift.preprocessing import Preprocessor;"
        "from synsift.settings.preprocessing import PreprocessingSettings;"
        "print(Preprocessor(PreprocessingSettings(stop_words=True)).rewrite('the pills'),"
        "sorted({'nltk', 'scipy', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "pills []"


@pytest.mark.parametrize("stemming", [False, True])
def test_outside_english_a_stem_stands_in_for_the_lemma(stemming):
    assert words("Gewinne Gewinnen", language="de", lemmas=True, stemming=stemming) == "gewinn gewinn"
