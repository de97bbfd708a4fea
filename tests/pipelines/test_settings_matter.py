"""No pipeline setting is without effect. A new one fails here until it is given a case."""

import functools

import numpy as np
import pytest

from support.varied import varied_messages
from synsift.features import Extractor
from synsift.gui.relevance import unused
from synsift.mail import Message
from synsift.methods.classifiers import margins
from synsift.settings import PipelineSettings, parse_assignments, settings_from
from synsift.settings.catalogue import flatten
from synsift.training import fit_pipeline

WORDS = "features.views=words"
CONCEPTS = "features.views=concepts"
SDRS = f"{CONCEPTS} reduction.method=sdrs sdrs.population=8 sdrs.evaluations=8 sdrs.seconds=0"
CLUSTERS = (
    f"{WORDS} weighting.scheme=tfidf1 coevolution.clusters=6 coevolution.rounds=1 coevolution.generations=1 "
    "coevolution.population=4 coevolution.local_search=false"
)
IFS = f"{WORDS} classifier.kind=ifs ifs.weights=uniform"

# In each of these pipelines, each of the changes must move the scores.
CHANGES = {
    WORDS: "preset=ifs features.views=words,headers features.min_documents=9 features.min_share=0.2 "
    "preprocessing.lowercase=false preprocessing.stemming=true preprocessing.lemmas=true "
    "preprocessing.stop_words=true preprocessing.min_length=4 preprocessing.contractions=true "
    "preprocessing.acronyms=true preprocessing.slang=true preprocessing.interjections=true "
    "preprocessing.emoji=name preprocessing.emoticons=name selection.method=gini weighting.scheme=novel "
    "weighting.power=1 weighting.frequency=count weighting.normalize=none classifier.kind=rocchio "
    "classifier.c=0.1 coevolution.clusters=3",
    f"{WORDS},headers": "classifier.two_sided=false",
    f"{WORDS} preprocessing.stop_words=true preprocessing.stemming=true": "preprocessing.language=tr "
    "preprocessing.stop_words_last=true",
    CONCEPTS: "features.senses=context reduction.method=none esdrs.min_documents=9 esdrs.max_breadth=0 "
    "esdrs.prune=0.6",
    f"{CONCEPTS} esdrs.max_breadth=0": "esdrs.md=1 esdrs.rs=1 esdrs.unseen=ancestor",
    f"{CONCEPTS} esdrs.max_breadth=0 esdrs.unseen=ancestor": "esdrs.unseen_distance=1",
    f"{CONCEPTS} weighting.frequency=count": "reduction.merge=or",
    f"{CONCEPTS} reduction.method=level": "reduction.level=6",
    SDRS: "sdrs.variant=lossy sdrs.max_steps=6 sdrs.population=30 sdrs.evaluations=160",
    f"{SDRS} sdrs.evaluations=160": "sdrs.seconds=0.000001",
    f"{WORDS} selection.method=fuzzy": "selection.share=0.5 selection.count=5 selection.per_class=true "
    "selection.z=share",
    CLUSTERS: "seed=1 coevolution.rounds=0 coevolution.generations=40 coevolution.held_out=true "
    "coevolution.population=30 coevolution.bits=3 coevolution.local_search=true",
    f"{WORDS} classifier.kind=naive_bayes": "classifier.smoothing=5",
    f"{WORDS} classifier.kind=polynomial_svm": "classifier.degree=3 classifier.max_features=10",
    f"{WORDS} classifier.kind=random_forest classifier.trees=3": "classifier.trees=4",
    f"{WORDS} classifier.kind=bagged_trees classifier.bags=3": "classifier.bags=4",
    f"{WORDS} classifier.kind=neural_network": "classifier.hidden=4",
    f"{WORDS} classifier.kind=knn": "classifier.neighbors=3 classifier.metric=inner",
    f"{IFS} ifs.measure=ye_cosine ifs.r=1 ifs.r_star=0.01": "ifs.measure=chen ifs.r=0.5 ifs.r_star=0.5 "
    "ifs.weights=learned ifs.search=true",
    f"{IFS} ifs.measure=deng_f6": "ifs.p=3 ifs.u=2 ifs.v=2",
    f"{IFS} ifs.measure=hung_yang_jdiv_l": "ifs.alpha=2.5",
    f"{IFS} ifs.measure=iancu_s1": "ifs.lam=0",
    f"{IFS} ifs.measure=liu": "ifs.abc=1,0,0",
}
TRAINING, IS_SPAM = varied_messages(60)
# Some labels are wrong, so that a search always has something left to improve.
LABELS = np.array(IS_SPAM) ^ (np.arange(60) % 13 == 0)
# The last has concepts that lie one and several steps below those seen in training.
NEW = [*varied_messages(20, seed=1)[0], Message.from_text("poodle dachshund scotch bourbon pediatrician")]


@functools.cache
def scores(assignments):
    settings = settings_from(parse_assignments(assignments.split())).pipeline
    X, new = (Extractor(settings).count(messages).matrix() for messages in (TRAINING, NEW))
    return margins(fit_pipeline(X, LABELS, settings), new)


def test_every_pipeline_setting_has_a_case():
    assert set(parse_assignments(" ".join(CHANGES.values()).split())) == set(flatten(PipelineSettings()))


@pytest.mark.parametrize("pipeline", CHANGES)
def test_no_setting_that_matters_is_hidden_as_unused(pipeline):
    hidden = unused(settings_from(parse_assignments(pipeline.split())))
    assert not hidden & set(parse_assignments(CHANGES[pipeline].split()))


@pytest.mark.parametrize("pipeline", CHANGES)
def test_each_change_moves_the_scores(pipeline):
    before = scores(pipeline)
    idle = [
        change
        for change in CHANGES[pipeline].split()
        if np.allclose(scores(f"{pipeline} {change}"), before, rtol=1e-3, atol=0)
    ]
    assert not idle
