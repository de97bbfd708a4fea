import random

import msgspec
import numpy as np
import pytest

from support.corpus import COMMON_WORDS, HAM_WORDS, SPAM_WORDS, labelled_texts, write_table
from support.teaching import mail, put
from synsift.common.errors import InputError, SettingsError
from synsift.evaluation import fitting
from synsift.evaluation.comparing import misclassified
from synsift.evaluation.corpora import load_corpus
from synsift.evaluation.plans import CorpusSource, Plan, Workers
from synsift.evaluation.reports import summary
from synsift.evaluation.reports.features import EVERY, kinds_in, opening, viewed
from synsift.evaluation.reports.findings import findings
from synsift.evaluation.running import evaluate
from synsift.evaluation.splits import make_folds
from synsift.evaluation.variants import expand
from synsift.features import Extractor
from synsift.progress import Cancelled
from synsift.settings import PipelineSettings
from synsift.training import train_model

ALONE = Workers(jobs=1)
WORDS = {"features.views": ["words"]}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return load_corpus(write_table(tmp_path_factory.mktemp("corpus") / "sample.csv", labelled_texts()))


def run(corpus, workers=ALONE, **plan):
    return evaluate(corpus, Plan(**plan), workers=workers)


def test_plain_text_scores_as_if_no_view_read_headers(corpus):
    views = [view for view in PipelineSettings().features.views if not view.startswith("header")]
    (usual, outcomes), (without, expected) = run(corpus), run(corpus, changes={"features.views": views})
    assert outcomes.outcomes == expected.outcomes
    assert usual.runs[0].figures.features_before == without.runs[0].figures.features_before
    assert "headers" in usual.runs[0].settings["features.views"]  # which --apply would make the home's
    with pytest.raises(InputError, match="plain text"):
        run(corpus, changes={"features.views": ["headers"]})


def test_an_evaluation_scores_as_the_trained_filter_would(tmp_path):
    for number, (label, text) in enumerate(labelled_texts()):
        put(tmp_path / label / f"{number}.eml", mail(text, subject=str(number)))
    corpus = load_corpus(tmp_path)
    evaluation, details = run(corpus)
    (fold,), _ = make_folds(corpus, evaluation.plan)
    X = Extractor(PipelineSettings(), marks=corpus.marks).count(list(corpus.messages)).matrix()
    trained = train_model(
        X[fold.train], corpus.labels[fold.train], PipelineSettings(), groups=corpus.groups[fold.train]
    )
    points, truth, figures = (
        trained.points(X[fold.test]),
        corpus.labels[fold.test],
        evaluation.runs[0].figures,
    )
    assert details.outcomes[0].scores == pytest.approx(points, rel=1e-3, abs=1e-3)
    assert figures.ham_flagged == np.sum(points[truth == 0] >= 5)
    assert figures.spam_missed == np.sum(points[truth == 1] < 5)
    assert figures.accuracy == np.mean((points >= 5) == truth)
    assert evaluation.runs[0].own["accuracy"] == np.mean(trained.fitted.predict(X[fold.test]) == truth) > 0.8
    assert (figures.features_before, figures.features_after) == (
        trained.info.features_before,
        trained.info.features_after,
    )
    assert len(misclassified(evaluation, details, 1)) == figures.ham_flagged + figures.spam_missed


def test_labels_that_mean_nothing_cannot_be_predicted(tmp_path):
    draw = random.Random(0)
    texts = [" ".join(f"w{draw.randrange(3000)}" for _ in range(30)) for _ in range(200)]
    rows = [(("ham", "spam")[n % 2], text) for n, text in enumerate(texts)] * 2
    changes = WORDS | {"selection.method": "chi", "selection.count": 100}
    evaluation, _ = run(
        load_corpus(write_table(tmp_path / "noise.csv", rows)), changes=changes, calibrated=False
    )
    assert evaluation.runs[0].figures.accuracy < 0.65


def test_only_the_theoretical_scenario_sees_test_labels_and_it_says_so(corpus, monkeypatch):
    from synsift.esdrs import ESDRS

    seen, fit = [], ESDRS.fit
    monkeypatch.setattr(ESDRS, "fit", lambda self, X, y: seen.append(X.shape[0]) or fit(self, X, y))
    changes = {"classifier.kind": "naive_bayes", "esdrs.md": 3, "esdrs.rs": 0.8}
    evaluation, _ = run(
        corpus, study="esdrs", changes=changes | {"sdrs.evaluations": 4, "sdrs.population": 4}
    )
    names = {each.parameters["scenario"]: each.name for each in evaluation.runs}
    assert sorted(seen) == [120, 160]
    assert {name for name in names if "LEAKS" in names[name]} == {"theoretical"} < names.keys()
    assert not evaluation.run(evaluation.best).leaks


def test_a_grid_shares_its_stages_and_gives_what_separate_runs_give(corpus, monkeypatch):
    fitted, fit = [], fitting._fitted
    monkeypatch.setattr(fitting, "_fitted", lambda *arguments: fitted.append(1) or fit(*arguments))
    grid = {"classifier.kind": ("naive_bayes", "linear_svm"), "weighting.scheme": ("binary", "tfidf1")}
    evaluation, details = run(corpus, changes=WORDS, grid=grid, calibrated=False)
    assert (len(evaluation.runs), len(fitted)) == (4, 2)
    for each, outcome in zip(evaluation.runs, details.outcomes, strict=True):
        assert run(corpus, changes=WORDS | each.parameters, calibrated=False)[1].outcomes == [outcome]


@pytest.mark.parametrize(
    "workers", [Workers(jobs=2), Workers(jobs=1, dask="local")], ids=["processes", "dask"]
)
def test_other_processes_give_the_same_results(corpus, workers):
    if workers.dask:
        pytest.importorskip("distributed")
    plan = {"changes": WORDS, "grid": {"classifier.c": (0.1, 1)}, "calibrated": False}
    assert run(corpus, workers, **plan)[1] == run(corpus, **plan)[1]


def test_progress_rises_to_its_end_and_can_cancel(corpus):
    steps = []
    plan = Plan(changes=WORDS, protocol="kfold", folds=3, calibrated=False)
    evaluate(corpus, plan, progress=lambda *step: steps.append(step), workers=ALONE)
    assert [done for name, done, _ in steps if name == "Training and testing"] == [0, 33, 66, 100]

    def cancel(name, done, total):
        if name == "Training and testing" and done:
            raise Cancelled

    with pytest.raises(Cancelled):
        evaluate(corpus, plan, progress=cancel, workers=ALONE)


def test_a_replay_passes_mail_until_a_model_can_be_calibrated(tmp_path):
    corpus = load_corpus(write_table(tmp_path / "short.csv", labelled_texts(70)))
    evaluation, details = run(corpus, changes=WORDS, protocol="replay")
    outcome = details.outcomes[0]
    assert outcome.tested == list(range(2, 70))
    assert not any(outcome.given[:20])
    assert any(outcome.scores[-8:])
    assert any("all mail passed" in note for note in evaluation.notes)


def test_more_than_two_classes_have_no_spam_figures_and_no_esdrs(tmp_path):
    draw = random.Random(0)
    topics = {"work": HAM_WORDS, "games": SPAM_WORDS, "other": COMMON_WORDS}
    rows = [(topic, " ".join(draw.choices(words, k=6))) for topic, words in topics.items() for _ in range(20)]
    corpus = load_corpus(write_table(tmp_path / "topics.csv", rows))
    evaluation, _ = run(corpus, grid={"classifier.kind": ("linear_svm", "ifs")})
    svm, ifs = (each.figures for each in evaluation.runs)
    assert (svm.accuracy, svm.ham_flagged, svm.degree_of_confidence) == (1, None, None)
    assert ifs.degree_of_confidence > 0
    with pytest.raises(InputError, match="two classes"):
        run(corpus, study="md-rs")


def test_the_fuzzy_report_names_the_features_that_the_run_used(corpus):
    evaluation, details = run(corpus, changes=WORDS | {"selection.method": "fuzzy"}, calibrated=False)
    report, figures = details.features, evaluation.runs[0].figures
    assert np.sum(report.counts) == len(report.rows) == figures.features_before
    assert np.sum(report.chosen) == sum(row.chosen for row in report.rows) == figures.features_after
    assert {row.name for row in report.rows if row.class_name == "spam"} >= set(SPAM_WORDS)
    assert all(
        report.bands[int(np.ceil(round(row.y_relative, 6) / 25)) - 1] == row.y_band for row in report.rows
    )


@pytest.mark.parametrize(
    ("study", "count"),
    [("md-rs", 13), ("esdrs", 135), ("ifs", 62), ("fuzzy", 24), ("coevolution", 186), ("preprocessing", 360)],
)
def test_each_study_is_its_papers_grid(study, count):
    assert len(expand(Plan(study=study), {})) == count


def test_a_users_grid_replaces_a_studys_axis_and_a_change_fixes_it():
    plan = Plan(
        study="esdrs",
        grid={"esdrs.md": ("1", "5")},
        changes={"classifier.kind": "logistic", "esdrs.rs": "0.9"},
    )
    found = [(v.parameters["scenario"], v.parameters.get("esdrs.md")) for v in expand(plan, {})]
    assert found[:5] == [("baseline", None), ("real", 1), ("real", 5), ("theoretical", 1), ("theoretical", 5)]
    assert {v.parameters["classifier.kind"] for v in expand(plan, {})} == {"logistic"}


def test_a_preset_sets_the_present_pipeline_aside_but_not_the_threshold():
    present = {"classifier.c": 7.0, "verdict.threshold": 6.0}
    (own,), (preset,) = expand(Plan(), present), expand(Plan(presets=("default",)), present)
    assert (own.pipeline.classifier.c, own.threshold) == (7, 6)
    assert (msgspec.to_builtins(preset.pipeline), preset.threshold) == (
        msgspec.to_builtins(PipelineSettings()),
        6,
    )


@pytest.mark.parametrize(
    ("grid", "complaint"),
    [
        ({"esdrs.mdd": (2,)}, "no setting"),
        ({"esdrs.md": (99,)}, "cannot be 99"),
        ({"history.days": (1, 2)}, "does not affect"),
        ({"seed": tuple(range(6000))}, "limit"),
    ],
)
def test_a_bad_grid_is_refused(grid, complaint):
    with pytest.raises(SettingsError, match=complaint):
        expand(Plan(grid=grid), {})


def test_scaled_labels_tell_the_classes_words_from_the_common_ones(corpus):
    report = run(corpus, presets=("fuzzy",), calibrated=False)[1].features
    assert "Headers" not in kinds_in(report)
    shown = opening(report)
    assert {row.view for row in shown.rows} == {"words", "concepts"}
    assert np.sum(shown.counts) == len(shown.rows)
    labels = {row.name: row.label for row in shown.rows if row.view == "words"}
    assert "IRL" not in {labels[word] for word in SPAM_WORDS}
    assert {labels[word] for word in COMMON_WORDS} <= {"IRL", "LRL"}
    assert viewed(report, EVERY, is_scaled=False).counts == report.counts


def test_the_md_rs_map_has_the_unreduced_run(corpus):
    evaluation, _ = run(corpus, study="md-rs", changes={"esdrs.md": 3}, calibrated=False)
    (found,) = summary.heat_maps(evaluation)
    figures = found.rows()["Unreduced"][0].figures
    assert figures.features_after == figures.features_before


def test_an_unsquared_measure_falls_to_the_class_of_short_texts_and_the_study_says_so(tmp_path):
    draw, words = random.Random(0), [f"w{n}" for n in range(400)]
    shapes = [("short", words[:300], 8)] * 20 + [("long", words[100:], 40)] * 40 + [("rest", words, 40)] * 20
    rows = [(label, " ".join(draw.choices(own, k=length))) for label, own, length in shapes]
    corpus = load_corpus(write_table(tmp_path / "lengths.csv", rows))
    grid = {"ifs.measure": ("atanassov_hamming", "ye_cosine")}
    evaluation, _ = run(corpus, study="ifs", grid=grid, folds=2)
    hamming, cosine = evaluation.runs
    assert [row.index(max(row)) for row in hamming.confusion] == [2, 2, 2]
    assert any("unsquared gaps" in line for line in findings(evaluation))
    assert summary.searched(hamming) == "any r, r*"
    assert [fold.keys() for fold in cosine.searched] == [{"r", "r_star"}] * 2


def test_a_report_says_which_columns_and_labels_it_read(tmp_path):
    rows = [
        f"{'junk' if label == 'spam' else 'good'},{text},{text[::-1]}" for label, text in labelled_texts()
    ]
    (path := tmp_path / "two.csv").write_text("\n".join(["Label,Text,Mirrored", *rows]))
    for column, said in (("", "2 (Text)"), ("3", "3 (Mirrored)")):
        source = CorpusSource(str(path), text_column=column, spam_labels=("junk",))
        evaluation, _ = run(load_corpus(source), changes=WORDS, calibrated=False)
        expected = f"Read: text from column {said}, labels from column 1 (Label); junk as spam."
        assert expected in summary.describe(evaluation)


@pytest.mark.parametrize(("protocol", "said"), [("split", "87.5/12.5"), ("curve", "messages: 12.5%")])
def test_a_report_states_its_test_share(corpus, protocol, said):
    evaluation, _ = run(corpus, changes=WORDS, calibrated=False, protocol=protocol, test_share=0.125)
    assert said in " ".join(summary.describe(evaluation))


def test_no_evidence_is_not_counted_as_spam_since_the_filter_would_deliver_it(tmp_path):
    wordless = [("spam", f"zq{number}x") for number in range(40)]
    corpus = load_corpus(write_table(tmp_path / "wordless.csv", [*labelled_texts(), *wordless]))
    _, details = run(corpus, presets=("esdrs",))
    (outcome,) = details.outcomes
    rows = zip(outcome.tested, outcome.given, strict=True)
    assert {given for row, given in rows if details.items[row].title.startswith("zq")} == {0}
