import os
import subprocess
import sys

import joblib
import pytest

from support.teaching import teach
from support.varied import varied_mail
from synsift.common.errors import ModelError, OutdatedModel
from synsift.filtering.judge import Judge
from synsift.learning.build import train
from synsift.learning.trigger import why_due
from synsift.learning.upgrade import rebuild_if_outdated
from synsift.scoring import Model, pickled
from synsift.settings import Home, load_settings

RAWS, IS_SPAM = varied_mail(40)


def home_trained_with(path, **overrides):
    home = Home.open(path)
    for label in ("ham", "spam"):
        teach(
            home, label, [raw for raw, spam in zip(RAWS, IS_SPAM, strict=True) if spam == (label == "spam")]
        )
    train(home, overrides=overrides)
    return home


@pytest.fixture
def home(tmp_path):
    return home_trained_with(tmp_path, **{"classifier.kind": "knn", "features.views": "words"})


def test_an_ifs_model_is_served_and_explained_with_numpy_alone(tmp_path):
    home = home_trained_with(tmp_path, preset="ifs")
    program = """
import sys, pathlib
from synsift.mail import Message
from synsift.scoring import Model
model, message = Model.load(pathlib.Path(sys.argv[1])), Message.from_text("casino jackpot")
assert model.points([message]) and model.explain(message)
print(*{"scipy", "sklearn", "joblib", "nltk"} & set(sys.modules), end="")
"""
    command = [sys.executable, "-c", program, home.models / "active"]
    assert subprocess.run(command, check=True, capture_output=True, text=True).stdout == ""


def test_a_pickle_is_not_opened_unless_it_is_the_users_alone(home, monkeypatch):
    path = home.models / "active"
    Model.load(path)
    monkeypatch.setattr(joblib, "load", pytest.fail)
    for mode in (0o620, 0o602):
        path.chmod(mode)
        with pytest.raises(ModelError, match="writable by nobody else"):
            Model.load(path)
    path.chmod(0o600)
    monkeypatch.setattr(os, "geteuid", lambda: path.stat().st_uid + 1)
    monkeypatch.setattr(pickled, "version", lambda name: "99")  # as in that user's own installation
    with pytest.raises(ModelError, match="must belong to you"):
        Model.load(path)


def test_a_pickle_whose_classes_have_moved_is_outdated(home, monkeypatch):
    monkeypatch.delattr("synsift.methods.classifiers.neighbors.NearestNeighbors")
    with pytest.raises(OutdatedModel, match="has moved"):
        Model.load(home.models / "active")


def test_a_pickle_from_another_library_version_is_rebuilt(home, monkeypatch):
    installed = pickled.version
    monkeypatch.setattr(pickled, "version", lambda name: "99" if name == "scikit-learn" else installed(name))
    settings = load_settings(home)
    assert not why_due(home, settings)
    judge = Judge(home, settings)
    assert f"saved with scikit-learn {installed('scikit-learn')}," in judge.problem
    rebuild_if_outdated(home, settings)
    judge.refresh()
    assert judge.judge(varied_mail(1, seed=1)[0])[0].verdict.reason == "model"
