import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from synsift.lexicon import NOUNS, SYNSETS, load_lexicon
from synsift.lexicon.senses import senses_in_context
from synsift.lexicon.table import TABLE

lexicon = load_lexicon()


def lineage(synset):
    return [lexicon.name(synset), *lineage(lexicon.parents[synset])] if synset >= 0 else []


def test_parents_form_a_forest_without_entity():
    parents = lexicon.parents
    assert parents.shape == (SYNSETS,)
    assert np.count_nonzero(parents[:NOUNS] < 0) == 4  # entity, and the three that were below it
    above = parents
    for _ in range(18):
        above = np.where(above >= 0, parents[above], -1)
    assert (above < 0).all()
    assert lineage(lexicon.senses("viagra")[0])[:3] == ["sildenafil", "virility drug", "drug"]
    assert "entity" not in lineage(lexicon.senses("viagra")[0])


@pytest.mark.parametrize(
    ("word", "lemma"),
    [
        ("geese", "goose"),
        ("Churches", "church"),
        ("went", "go"),
        ("cheapest", "cheap"),
        ("credit cards", "credit card"),
        ("E-mail", "e mail"),
        ("signing up", "sign up"),
        ("gave away", "give away"),
        ("sites", "site"),
        ("wines", "wine"),
        ("hoped", "hope"),
        ("owner", "owner"),
        ("xyzzy", None),
        ("", None),
    ],
)
def test_lemmas(word, lemma):
    assert lexicon.lemma(word) == lemma


@pytest.mark.parametrize("word", ["a", "in", "it", "who", "as", "don", "t", "to do", "has been", "does it"])
def test_function_words_have_no_sense(word):
    assert lexicon.senses(word) == []


def test_the_likeliest_sense_is_chosen_across_parts_of_speech():
    assert lexicon.senses("car")[0] == lexicon.senses("automobiles")[0] < NOUNS
    assert lexicon.senses("buy")[0] == lexicon.senses("purchased")[0] > NOUNS


def test_forms_are_plain_and_agree_with_senses():
    text, synsets = lexicon.forms()
    assert re.fullmatch(rb"[a-z0-9 \n]+", text)
    forms = text.decode().split("\n")
    assert len(set(forms)) == len(forms) == len(synsets)
    assert {"credit cards", "signed up", "geese", "e mail", "united states"} <= set(forms)
    for form, synset in zip(forms[::50], synsets[::50], strict=True):
        assert 1 <= len(form.split()) == form.count(" ") + 1 <= 3
        assert lexicon.senses(form)[0] == synset


def test_the_table_carries_princetons_notice():
    with zipfile.ZipFile(TABLE) as table:
        assert b"WordNet 3.0 Copyright 2006 by Princeton University" in table.read("LICENSE")


def test_needs_numpy_alone():
    code = (
        "import sys; from synsift.lexicon.senses import senses_in_context; senses_in_context(['java']);"
        "print(sorted({'nltk', 'scipy', 'sklearn'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("words", "ancestor"),
    [
        (["java", "coffee", "tea"], "beverage"),
        (["java", "fortran", "cobol"], "programming language"),
        (["bass", "guitar", "violin"], "musical instrument"),
        (["crane", "heron", "stork"], "wading bird"),
        (["bank", "credit union"], "financial institution"),
    ],
)
def test_context_chooses_the_sense(words, ancestor):
    chosen = senses_in_context(words)[0]
    assert ancestor in lineage(chosen)
    assert chosen != lexicon.senses(words[0])[0]


def test_without_context_the_most_frequent_sense_wins():
    bank = lexicon.senses("bank")[0]
    assert senses_in_context(["bank", "xyzzy", "the", "bank"]) == [bank, -1, -1, bank]
    assert senses_in_context([]) == []
    for form in lexicon.forms()[0].decode().split("\n")[::200]:
        assert senses_in_context([form]) == lexicon.senses(form)[:1]
