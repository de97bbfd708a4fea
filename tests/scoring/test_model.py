import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from synsift.common.errors import ModelError, OutdatedModel
from synsift.demo.samples import training_samples, unseen_samples
from synsift.features import Extractor
from synsift.features.views import VIEWS
from synsift.mail import Message, parse
from synsift.scoring import Model
from synsift.scoring import model as model_module
from synsift.scoring.file import write_model_file
from synsift.settings import PipelineSettings, settings_from
from synsift.training import fit_pipeline, train_model

DEFAULT = PipelineSettings()
UNSEEN = [parse(sample.raw) for sample in unseen_samples()]


def matrix(messages):
    return Extractor(DEFAULT).count(messages).matrix()


def train(messages, is_spam, path):
    trained = train_model(matrix(messages), is_spam, DEFAULT)
    trained.save(path)
    return trained


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    samples, path = training_samples(), tmp_path_factory.mktemp("model") / "model"
    return train([parse(s.raw) for s in samples], [s.label == "spam" for s in samples], path), path


def test_the_compiled_model_agrees_with_the_fitted_pipeline(saved):
    trained, path = saved
    messages = [*UNSEEN, Message(), Message(text="zzxq qqzv")] * 4
    assert Model.load(path).points(messages) == pytest.approx(trained.points(matrix(messages)), abs=1e-4)


def test_scoring_imports_no_library_but_numpy_and_unpickles_nothing(saved):
    script = (
        "import sys, pathlib; from synsift.scoring import Model; from synsift.mail import parse\n"
        "sys.addaudithook(lambda event, _: event == 'pickle.find_class' and sys.exit('unpickled'))\n"
        "model = Model.load(pathlib.Path(sys.argv[1])); message = parse(b'Subject: cheap pills')\n"
        "model.points([message]); model.explain(message)\n"
        "print(sorted({'scipy', 'sklearn', 'nltk', 'joblib'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, saved[1]], text=True) == "[]\n"


def test_the_evidence_adds_up_to_the_score(saved):
    model = Model.load(saved[1])
    start = model.start
    assert start < 5
    for message, points in zip(UNSEEN, model.points(UNSEEN), strict=True):
        assert not any("none alone" in item.name for item in model.explain(message))
        assert start + sum(item.points for item in model.explain(message)) == pytest.approx(points, abs=1e-3)


def test_text_that_seems_hidden_counts_against_a_message_and_never_for_it(saved):
    model = Model.load(saved[1])
    points = model.points(UNSEEN)
    ham, spam = UNSEEN[points.argmin()], UNSEEN[points.argmax()]
    filled, vanished, blank, previewed = model.points(
        [
            replace(spam, hidden=ham.text * 5, traits=[*spam.traits, "hidden-text"]),
            replace(spam, text="", hidden=spam.text),
            replace(spam, text=""),
            replace(ham, hidden=spam.text[:90]),
        ]
    )
    assert filled >= points.max() - 1e-4
    assert vanished == pytest.approx(points.max(), abs=0.3)
    assert vanished > blank
    assert previewed < 3


def test_the_table_of_views_is_what_the_settings_offer():
    assert (*(view.name for view in VIEWS), "identity") == DEFAULT.features.views


@pytest.mark.parametrize("view", [view.name for view in VIEWS])
def test_no_view_drops_out_of_explanations(view, tmp_path):
    settings, samples = settings_from({"features.views": view}).pipeline, training_samples()
    X = Extractor(settings).count([parse(s.raw) for s in samples]).matrix()
    train_model(X, [s.label == "spam" for s in samples], settings).save(tmp_path / "model")
    model = Model.load(tmp_path / "model")
    explained = np.array(
        [sum(e.points for e in model.explain(one) if "none alone" not in e.name) for one in UNSEEN]
    )
    assert explained.any()
    assert np.ptp(model.points(UNSEEN) - explained) < 1e-3


def test_an_explanation_names_the_concept_and_the_words_behind_it(tmp_path):
    spam = [Message(text=f"{drug} n{n}") for n in range(6) for drug in ("viagra", "cialis")]
    ham = [Message(text=f"{day} n{n}") for n in range(6) for day in ("monday", "friday")]
    train(ham + spam, [False] * 12 + [True] * 12, tmp_path / "model")
    model = Model.load(tmp_path / "model")
    strongest = model.explain(Message(text="viagra or cialis"))[0]
    assert (strongest.concept, set(strongest.words)) == ("virility drug", {"viagra", "cialis"})
    assert str(strongest).endswith(f" (virility drug) +{strongest.points:.2f}")


def test_the_text_learns_to_decide_alone_even_where_the_headers_give_the_class_away():
    is_spam = np.arange(40) >= 20
    messages = [
        Message(b"X-Source: %s\n" % (b"trap" if spam else b"Inbox-7"), text="pills" if spam else "minutes")
        for spam in is_spam
    ]
    fitted = fit_pipeline(matrix(messages), is_spam, DEFAULT)
    margins = fitted.decision_function(matrix([Message(text="minutes"), Message(text="pills")]))
    assert margins == pytest.approx([-0.6, 0.6], abs=0.05)


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda data: b"", "cut short"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:], "damaged"),
        (lambda data: b"Subject: not a model at all\n", "not a Synsift model"),
        (lambda data: data[:8] + b"\x63" + data[9:], "format 99"),
    ],
)
def test_a_spoilt_file_is_refused_with_its_cause(saved, tmp_path, spoil, complaint):
    (tmp_path / "model").write_bytes(spoil(saved[1].read_bytes()))
    with pytest.raises(ModelError, match=complaint) as refusal:
        Model.load(tmp_path / "model")
    assert isinstance(refusal.value, OutdatedModel) == complaint.startswith("format")
    assert ("synsift train" in str(refusal.value)) != complaint.startswith("format")


def test_a_model_of_other_features_is_refused(saved, monkeypatch):
    monkeypatch.setattr(model_module, "FEATURE_VERSION", 0)
    with pytest.raises(OutdatedModel, match="reads mail differently"):
        Model.load(saved[1])


def test_a_model_that_lacks_an_array_is_outdated(saved, tmp_path):
    about, arrays = model_module.read_model_file(saved[1])
    del arrays["trust"]
    write_model_file(tmp_path / "model", about, arrays)
    with pytest.raises(OutdatedModel, match="lacks the array 'trust'"):
        Model.load(tmp_path / "model")


def test_a_failed_save_leaves_the_old_file(saved, tmp_path, monkeypatch):
    (tmp_path / "model").write_bytes(b"old")

    def no_space(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", no_space)
    with pytest.raises(OSError, match="No space"):
        saved[0].save(tmp_path / "model")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"model": b"old"}


def test_too_little_mail_is_refused_with_what_is_missing():
    with pytest.raises(ModelError, match="needs 5 more ham and 5 more spam"):
        train_model(matrix(UNSEEN), [False, True] * 5, DEFAULT)
