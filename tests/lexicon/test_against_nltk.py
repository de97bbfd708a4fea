"""The shipped table against NLTK's reader on Debian's WordNet."""

import os
import random
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

from synsift.lexicon import load_lexicon
from synsift.lexicon.morphology import FUNCTION_WORDS, plain_spelling

lexicon = load_lexicon()
ENDINGS = ["", "s", "es", "ed", "ing", "er", "est"]


@pytest.fixture(scope="module")
def source():
    script = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "scripts/build_wordnet.py")))
    if not (script.DEBIAN_FOLDER / "data.noun").exists():
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("WordNet is not installed: apt-get install wordnet-base")
    wordnet = script.DebianWordNet()
    return wordnet, script.number_synsets(wordnet)


# One test, so that parallel workers do not each load WordNet.
def test_morphology_and_hypernyms_agree(source):
    wordnet, numbers = source
    check_morphology(wordnet, numbers)
    check_hypernyms(wordnet, numbers)


def check_morphology(wordnet, numbers):
    index = wordnet._lemma_pos_offset_map
    sample = random.Random(0).sample(sorted(filter(str.isalpha, index)), 4000)
    words = {stem + ending for lemma in sample for stem in (lemma, lemma[:-1]) for ending in ENDINGS}
    words.update(*(filter(str.isalpha, wordnet._exception_map[part]) for part in "nvar"))
    # We also read "calif" as "calif.", which NLTK does not.
    punctuated = {plain_spelling(lemma) for lemma in index if not lemma.isalnum()}
    forms = set(lexicon.forms()[0].decode().split("\n"))
    resolved = 0
    for word in words - FUNCTION_WORDS:
        theirs = {
            numbers[part, offset]
            for part in "nvar"
            for base in wordnet._morphy(word, part)
            for offset in index[base][part]
        }
        readings = lexicon.readings(word)
        assert theirs <= {reading.synset for reading in readings}, word
        assert theirs >= {reading.synset for reading in readings if reading.base not in punctuated}, word
        assert (word in forms) == bool(readings), word
        resolved += bool(theirs)
    assert len(words) > 50_000
    assert resolved > 12_000


def check_hypernyms(wordnet, numbers):
    for (part, offset), number in list(numbers.items())[4::60]:
        synset = wordnet.synset_from_pos_and_offset(part, offset)
        above = synset.hypernyms() or synset.instance_hypernyms()
        assert lexicon.parents[number] in ([numbers[part, each.offset()] for each in above] or [-1]), synset
        assert lexicon.name(number) in map(plain_spelling, synset.lemma_names()), synset
