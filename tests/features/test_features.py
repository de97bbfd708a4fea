import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from synsift.demo.samples import training_samples
from synsift.features import VIEW_RANGES, Counts, Extractor, hashing
from synsift.features.concepts import concept_table, find_concepts
from synsift.features.views import VIEWS, view_numbers
from synsift.lexicon import load_lexicon
from synsift.mail import Message, parse
from synsift.settings import settings_from


def extractor(*views):
    return Extractor(settings_from({"features.views": list(views or VIEW_RANGES)}).pipeline)


def counted(message, *views):
    reader = extractor(*views)
    counts, names = reader.count([message]), reader.names([message])
    return {
        names[key]: count for key, count in zip(counts.keys.tolist(), counts.counts.tolist(), strict=True)
    }


def test_inflections_and_phrases_become_concepts():
    found = counted(Message(text="Two GEESE, a goose and your credit-cards."), "concepts")
    assert found == {"two": 1, "goose": 2, "credit card": 1}


def test_synonyms_share_a_key():
    assert counted(Message(text="automobile car"), "concepts") == {"car": 2}


def test_every_form_of_the_lexicon_is_found_whole():
    lines, synsets = load_lexicon().forms()
    lengths = np.array([line.count(b" ") + 1 for line in lines.split(b"\n")])
    breaks = np.r_[0, lengths.cumsum()]
    words = hashing.split(hashing.PADDING + lines + hashing.PADDING)
    found = find_concepts(concept_table(), words.hashes, breaks)
    at = found.firsts.searchsorted(breaks[:-1])
    # A hash reads sixteen letters, so this form shares one with "pharmacogeneticses".
    assert [lines.split(b"\n")[i] for i in np.flatnonzero(found.synsets[at] != synsets)] == [
        b"pharmacokineticses"
    ]
    assert (found.lasts[at] == breaks[1:] - 1).all()


def test_a_phrase_does_not_run_from_one_message_into_the_next():
    pair = [Message(text="credit"), Message(text="card")]
    assert set(extractor("concepts").names(pair).values()) == {"credit", "card"}


def test_words_are_counted_in_any_script_and_case():
    found = counted(Message(subject="Привет", text="привет — “World”, world! $100"), "words")
    assert found == {"привет": 2, "world": 2, "$100": 1}


def test_a_header_word_belongs_to_its_header():
    found = counted(Message(headers=b"From: a.example\nTo: a.example\n"), "headers")
    assert found == {"From: From": 1, "From: a.example": 1, "To: To": 1, "To: a.example": 1}


def test_the_date_is_no_evidence():
    old, new = (
        Message(headers=b"Received: by a.example; Tue, %s +0100\nDate: Tue, %s +0100\n" % (date, date))
        for date in (b"13 Aug 2002 09:15:00", b"29 Dec 2026 23:59:59")
    )
    first, second = extractor().count([old, new]).pack_rows()
    assert first == second


def test_a_long_header_does_not_push_out_those_after_it():
    found = counted(Message(headers=b"X-Note: " + b"ab " * 9000 + b"\nFrom: a.example\n"), "headers")
    assert "From: a.example" in found


def test_chinese_without_spaces_shares_ngrams():
    first, second = (
        set(counted(Message(text=t), "text_ngrams")) for t in ("本公司代开各类发票", "优惠代开各类发票啊")
    )
    assert {name for name in first & second if len(name) == len("text “发票”")}


@pytest.mark.parametrize("view", VIEW_RANGES)
def test_each_view_stays_in_its_range(view):
    keys = extractor(view).count([parse(sample.raw) for sample in training_samples()]).keys
    assert {VIEWS[number].name for number in view_numbers(keys)} == {view}


messages = st.builds(
    Message,
    headers=st.binary(max_size=30) | st.just(b"D: 1 Jan 2020 10"),
    subject=st.text(max_size=5),
    text=st.text(max_size=30) | st.sampled_from(["credit", "card", "new york", "city"]),
    links=st.lists(st.text(max_size=9), max_size=2),
    traits=st.lists(st.text(max_size=9), max_size=2),
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(messages, max_size=5))
def test_features_depend_on_the_message_alone_and_survive_packing(batch):
    reader = extractor()
    rows = reader.count(batch).pack_rows()
    assert rows == [reader.count([message]).pack_rows()[0] for message in batch]
    assert Counts.from_packed(rows).pack_rows() == rows
