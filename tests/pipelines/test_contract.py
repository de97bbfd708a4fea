"""What every preset and every classifier promises, from counted mail to a served, explained score."""

from types import SimpleNamespace
from typing import get_args

import numpy as np
import pytest
from sklearn.base import clone

from support.varied import varied_messages
from synsift.common.errors import ModelError
from synsift.features import Extractor
from synsift.mail import Message, parse
from synsift.methods.classifiers import margins
from synsift.scoring import Model
from synsift.settings import settings_from
from synsift.settings.classifier import ClassifierKind
from synsift.settings.presets import PRESETS
from synsift.training import fit_pipeline, train_model
from synsift.training.figures import roc_error

QUICK = {"classifier.trees": 10, "classifier.bags": 5, "coevolution.rounds": 2, "coevolution.population": 10}
WORDS = {"features.views": "words,headers"}
PIPELINES = {
    **{f"preset {name}": {"preset": name} for name in PRESETS},
    **{kind: {"classifier.kind": kind, **WORDS} for kind in get_args(ClassifierKind)},
    "clustered ifs": {"classifier.kind": "ifs", "coevolution.clusters": 8, "ifs.search": True, **WORDS},
    "clustered knn of selected concepts": {
        "classifier.kind": "knn",
        "coevolution.clusters": 8,
        "features.views": "concepts",
        "selection.method": "chi",
        "selection.share": 0.8,
        "weighting.scheme": "novel",
    },
}
TRAINING, IS_SPAM = varied_messages(80)
NEW, NEW_IS_SPAM = varied_messages(40, seed=1)
ODD = [
    parse(b""),
    Message.from_text(""),
    Message.from_text("zzyzx qwfpgj xkcdv"),
    Message.from_text("prize " * 5000),
]


@pytest.fixture(scope="module", params=PIPELINES)
def case(request, tmp_path_factory):
    settings = settings_from(QUICK | PIPELINES[request.param]).pipeline
    extractor = Extractor(settings)
    X, new = (extractor.count(messages).matrix() for messages in (TRAINING, NEW + ODD))
    trained, path = train_model(X, IS_SPAM, settings), tmp_path_factory.mktemp("models") / "1.model"
    trained.save(path)
    yield SimpleNamespace(settings=settings, X=X, new=new, trained=trained, model=Model.load(path))
    path.unlink()


def test_the_contract(case):
    """One test for each pipeline, so that parallel runs train it once."""
    model, trained = case.model, case.trained
    points = model.points(NEW + ODD)

    # It has learned, and says what it is.
    is_one_tree = case.settings.classifier.kind == "decision_tree"  # whose two answers hardly rank
    assert roc_error(NEW_IS_SPAM, points[: len(NEW)]) < (30 if is_one_tree else 25)
    assert model.info == trained.info
    assert model.info.pipeline == case.settings

    # Compiled, saved and loaded, it is the fitted pipeline: for empty mail and unseen words too.
    assert np.isfinite(points).all()
    assert points == pytest.approx(trained.points(case.new), rel=1e-4, abs=1e-3)
    assert [model.points([message])[0] for message in NEW[:2] + ODD] == pytest.approx(
        [*points[:2], *points[len(NEW) :]], rel=1e-4, abs=1e-3
    )
    assert len(model.points([])) == 0

    # A clone learns the same.
    again = clone(trained.fitted).fit(case.X, np.array(IS_SPAM))
    assert margins(again, case.new) == pytest.approx(margins(trained.fitted, case.new))

    # The evidence tells the spammiest message from the least, and there is none without words.
    least, most = (NEW[pick(points[: len(NEW)])] for pick in (np.argmin, np.argmax))
    assert sum(item.points for item in model.explain(most)) > sum(
        item.points for item in model.explain(least)
    )
    assert not [item for message in ODD[:2] for item in model.explain(message) if item.words]

    with pytest.raises(ModelError, match="more ham"):
        train_model(case.X, np.ones(len(IS_SPAM), bool), case.settings)


@pytest.mark.parametrize("name", PIPELINES)
def test_mail_with_no_feature_in_common_still_gives_a_pipeline(name):
    settings = settings_from(QUICK | PIPELINES[name] | {"features.min_documents": 1000}).pipeline
    X = Extractor(settings).count(TRAINING[:20]).matrix()
    scores = margins(fit_pipeline(X, np.array(IS_SPAM[:20]), settings), X)
    assert np.isfinite(scores).all()
    assert np.ptp(scores) == 0
