import numpy as np
import pytest

from support.corpus import HAM_WORDS, SPAM_WORDS, labelled_texts
from synsift.common.errors import InputError
from synsift.evaluation.corpora import Document, assemble
from synsift.evaluation.plans import CorpusSource, Plan, Workers
from synsift.evaluation.running import evaluate
from synsift.evaluation.splits import make_folds
from synsift.progress import silent

WORDS = {"features.views": ["words"]}
# Spam in the words of ham, which no model would catch.
CAMPAIGN = " ".join([*HAM_WORDS, *reversed(HAM_WORDS)])


def corpus_of(messages):
    documents = (Document(str(n), label, content, n) for n, (label, content) in enumerate(messages))
    return assemble(documents, name="stream", source=CorpusSource(), layout="table", progress=silent)


def replayed(corpus, **plan):
    plan = Plan(protocol="replay", changes=WORDS, rebuild_every=100, **plan)
    evaluation, details = evaluate(corpus, plan, workers=Workers(1))
    return evaluation.runs[0], details.outcomes[0]


@pytest.mark.parametrize(("delay", "missed"), [(0, 1), (2, 3), (10, 5)])
def test_a_correction_stops_a_campaign_between_rebuilds_once_it_is_made(delay, missed):
    corpus = corpus_of([*labelled_texts(120), *(("spam", f"{CAMPAIGN} {n}") for n in range(5))])
    run, outcome = replayed(corpus, feedback_delay=delay)
    assert outcome.given[-5:] == [0] * missed + [1] * (5 - missed)
    assert run.overruled == (5 - missed, 0)


def test_only_what_has_been_taught_by_then_is_learned():
    corpus = corpus_of(labelled_texts(400))
    folds, _ = make_folds(corpus, Plan(protocol="replay", feedback_delay=30, feedback_share=0.5))
    assert all(fold.test[0] - fold.train.max() == 31 for fold in folds)
    assert 0.4 < len(folds[-1].train) / folds[-1].train.max() < 0.6
    assert np.concatenate([fold.test for fold in folds]).tolist() == list(range(folds[0].test[0], 400))


def test_hidden_text_counts_as_it_does_in_the_filter():
    def html(hidden):
        body = f'<p>{HAM_WORDS[0]}</p><div style="display:none">{hidden}</div>'
        return f"From: a@example.org\nContent-Type: text/html\n\n{body}\n".encode()

    corpus = corpus_of([*labelled_texts(120), ("ham", html("")), ("spam", html(" ".join(SPAM_WORDS)))])
    assert replayed(corpus)[1].given[-2:] == [0, 1]


@pytest.mark.parametrize(
    ("feedback", "said"),
    [({"feedback_delay": 200}, "shorter delay"), ({"feedback_share": 1e-4}, "larger share")],
)
def test_feedback_that_never_comes_is_named_as_the_cause(feedback, said):
    with pytest.raises(InputError, match=said):
        make_folds(corpus_of(labelled_texts(120)), Plan(protocol="replay", **feedback))
