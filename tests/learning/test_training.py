import numpy as np
import pytest

from support.teaching import mail, put, sample, samples, stored_counts, teach, verdict_on
from synsift.admin import models
from synsift.admin.review import suspect_labels
from synsift.admin.status import read_status
from synsift.common.errors import ModelError
from synsift.filtering.judge import Judge
from synsift.learning import build, featuriser, teaching, upgrade
from synsift.learning.dataset import load_dataset
from synsift.learning.trigger import why_due
from synsift.mail import parse
from synsift.progress import Cancelled
from synsift.settings import load_settings
from synsift.store.locks import locked
from synsift.store.versions import Versions


def points(home):
    probes = [parse(raw) for raw in samples("ham", 5, 500) + samples("spam", 5, 500)]
    return Judge(home, load_settings(home)).model.points(probes).tolist()


def active(home):
    return models.list_models(home).active


def problems(home):
    return " ".join(map(str, read_status(home, load_settings(home)).problems))


def rebuilt(home):
    return build.rebuild_if_due(home, load_settings(home))


def poison(home):
    teach(home, "spam", samples("ham", 80, 100))
    teach(home, "ham", samples("spam", 80, 100))


def test_forget_is_exact_and_the_order_of_teaching_is_irrelevant(trained, home):
    stray = mail("words that are in no other message")
    teach(home, "spam", [stray, sample("ham", 3), *reversed(samples("spam", 40))])
    teach(home, "ham", samples("ham", 40))
    build.train(home)
    assert points(home) != points(trained)
    teach(home, "forget", [stray])
    assert rebuilt(home).outcome == "activated"
    assert points(home) == points(trained)


def test_too_little_mail_gives_no_model_and_status_says_what_is_missing(home, trained):
    put(home.spam / "1", sample("spam", 1))
    assert build.train(home).version is None
    assert "10 more ham and 9 more spam" in problems(home)
    teach(trained, "forget", samples("ham", 35))
    assert rebuilt(trained).outcome == "untrained"
    assert verdict_on(trained, sample("spam", 100)).reason == "untrained"


def test_a_message_given_as_both_is_ham(home, tmp_path):
    path = put(tmp_path / "a.eml", sample("ham", 0))
    assert build.train(home, [path], [path]).conflicts == 1
    assert stored_counts(home) == (1, 0)


def test_a_rebuild_parses_only_new_mail(trained, monkeypatch):
    parsed = []
    monkeypatch.setattr(featuriser, "parse", lambda raw: parsed.append(raw) or parse(raw))
    teach(trained, "ham", [sample("ham", 100)])
    assert rebuilt(trained).version == 2
    assert parsed == [sample("ham", 100)]
    assert rebuilt(trained) is None


def test_worker_processes_make_the_same_features_and_a_damaged_cache_is_remade(trained, monkeypatch):
    pipeline = load_settings(trained).pipeline
    expected = load_dataset(trained, pipeline).matrix
    (trained.path / "features.db").write_bytes(b"damaged" * 1000)
    monkeypatch.setattr(featuriser, "CHUNK", 5)
    matrix = load_dataset(trained, pipeline).matrix
    assert all(
        np.array_equal(getattr(matrix, a), getattr(expected, a)) for a in ("data", "indices", "indptr")
    )


def test_a_clearly_worse_rebuild_is_refused(trained):
    poison(trained)
    assert (rebuilt(trained).outcome, active(trained)) == ("refused", 1)
    assert "Model 2 was not activated" in problems(trained)
    assert not why_due(trained, load_settings(trained))


def test_undoing_a_lesson_does_not_let_a_refused_model_in(trained):
    poison(trained)
    rebuilt(trained)
    lesson = teach(trained, "ham", [sample("ham", 400)]).taught[0].lesson
    teaching.undo(trained, load_settings(trained), [lesson])
    assert (rebuilt(trained).outcome, active(trained)) == ("refused", 1)


def test_forgetting_removes_a_message_and_keeps_the_refused_lessons_out(trained, home):
    teach(home, "ham", samples("ham", 39, 1))
    teach(home, "spam", samples("spam", 40))
    build.train(home)
    poison(trained)
    teach(trained, "forget", [sample("ham", 0)])
    assert rebuilt(trained).outcome == "refused"
    assert points(trained) == points(home)


def test_new_settings_do_not_let_refused_lessons_in(trained):
    build.train(trained, overrides={"seed": 7})
    expected = points(trained)
    build.train(trained, overrides={"seed": 0})
    poison(trained)
    trained.settings_file.write_text("seed = 7")
    assert rebuilt(trained).outcome == "refused"
    assert Versions(trained.models).accepted().pipeline["seed"] == 7
    assert points(trained) == expected


def test_train_applies_however_bad(trained):
    poison(trained)
    assert build.train(trained).version.number == active(trained) == 2


def test_a_failed_rebuild_keeps_the_model_and_says_why(trained, monkeypatch):
    def fail(*_, **options):
        raise ValueError("no convergence")

    monkeypatch.setattr("synsift.training.train_model", fail)
    teach(trained, "ham", [sample("ham", 100)])
    with pytest.raises(ModelError, match="no convergence"):
        rebuilt(trained)
    assert active(trained) == 1
    assert "no convergence" in problems(trained)
    assert not why_due(trained, load_settings(trained))
    with pytest.raises(ModelError):
        build.train(trained, overrides={"seed": 7})
    assert load_settings(trained).seed == 0


def test_a_rollback_holds_until_it_is_released(trained):
    build.train(trained)
    assert models.roll_back(trained).number == 1
    teach(trained, "spam", [sample("ham", 100)])
    assert rebuilt(trained) is None
    assert verdict_on(trained, sample("ham", 100)).label == "spam"
    assert verdict_on(trained, sample("ham", 101)).model == "1"
    assert models.release(trained).number == 2
    teach(trained, "ham", [sample("ham", 100)])
    assert rebuilt(trained).version == active(trained) == 3
    models.activate(trained, 2)
    assert build.train(trained).released


def test_a_damaged_version_cannot_be_chosen_and_a_damaged_active_one_is_rebuilt(trained):
    (trained.models / "1.model").write_bytes(b"damaged")
    with pytest.raises(ModelError):
        models.activate(trained, 1)
    assert "cannot be used" in problems(trained)
    upgrade.mend(trained, load_settings(trained), ModelError)
    assert not problems(trained)


def test_looking_at_a_home_whose_model_cannot_be_loaded_changes_nothing(trained, run):
    def files():
        return {path: path.read_bytes() for path in trained.path.rglob("*") if path.is_file()}

    (trained.models / "1.model").write_bytes(b"damaged")
    before = files()
    assert "cannot be used" in run(trained, "status")
    for command in ("models", "history", "settings"):
        run(trained, command)
    assert files() == before


def test_the_pipeline_given_to_train_is_kept_and_old_versions_go(trained):
    trained.settings_file.write_text("# mine\n[retrain]\nkeep_models = 2\n")
    build.train(trained, overrides={"preset": "esdrs", "esdrs.md": "2", "verdict.threshold": "9"})
    teach(trained, "ham", [sample("ham", 100)])
    pipeline = rebuilt(trained).pipeline
    assert (pipeline["preset"], pipeline["esdrs.md"]) == ("esdrs", 2)
    assert load_settings(trained).verdict.threshold == 5
    build.train(trained)
    assert sorted(path.name for path in trained.models.glob("*.model")) == ["1.model", "3.model", "4.model"]
    assert why_due(trained, load_settings(trained, {"esdrs.md": 1}))


def test_others_see_the_progress_and_cancelling_keeps_the_model(trained):
    versions, seen = Versions(trained.models), []

    def watch(step, done, total):
        seen.append(versions.running_step().name == step)
        if step == "Saving the model":
            raise Cancelled

    with pytest.raises(Cancelled):
        build.train(trained, progress=watch)
    assert len(seen) > 2 and all(seen)
    assert (versions.running_step(), active(trained)) == (None, 1)


def test_an_automatic_rebuild_gives_way_to_train(trained):
    teach(trained, "ham", [sample("ham", 100)])
    with locked(Versions(trained.models).train_lock):
        assert rebuilt(trained) is None
    assert why_due(trained, load_settings(trained))


def test_review_finds_wrong_labels_until_they_are_confirmed(trained):
    teach(trained, "spam", [sample("ham", 100)])
    teach(trained, "ham", [sample("spam", 100)])
    build.train(trained)
    wrong = {(parse(sample("ham", 100)).subject, "spam"), (parse(sample("spam", 100)).subject, "ham")}
    assert {(suspect.subject, suspect.label) for suspect in suspect_labels(trained)} == wrong
    teach(trained, "spam", [sample("ham", 100)])
    assert [suspect.label for suspect in suspect_labels(trained)] == ["ham"]


def test_bulk_mail_leaves_the_corrections_table_once_the_model_has_it(trained):
    teach(trained, "ham", [sample("ham", 99)])
    teach(trained, "ham", samples("ham", 30, 100))
    assert len(Judge(trained, load_settings(trained)).corrections) == 31
    build.train(trained)
    assert len(Judge(trained, load_settings(trained)).corrections) == 1
