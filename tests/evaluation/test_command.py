import csv
import json
import tomllib
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from selectolax.lexbor import LexborHTMLParser
from sklearn import metrics

from support.corpus import labelled_texts, write_table
from synsift.admin import evaluations
from synsift.admin.comparisons import cell_messages
from synsift.cli import synsift
from synsift.common.errors import SynsiftError
from synsift.evaluation.plans import CorpusSource, Plan, Workers
from synsift.learning.teaching import learn
from synsift.mail.mailboxes import RawMessage
from synsift.settings import Home, load_settings
from synsift.settings.catalogue import flatten

HOSTILE = "=1+1 <script>alert(1)</script> <img src=x> \x1b[31m [bold]"
FAST = ("--set", "features.views=words", "--no-calibrate", "--jobs", "1")


@pytest.fixture
def home(tmp_path):
    return Home.open(tmp_path / "home")


@pytest.fixture
def table(tmp_path):
    # The lying texts are the ones that get misclassified.
    rows = [(label, f"{HOSTILE} {text}") for label, text in labelled_texts()]
    return write_table(tmp_path / "<b>sample.csv", [*rows, ("", "no label")])


@pytest.fixture
def evaluate(home):
    def invoke(*arguments, exit_code=0):
        result = CliRunner().invoke(
            synsift, ["evaluate", "--home", home.path, *map(str, arguments)], catch_exceptions=False
        )
        assert result.exit_code == exit_code, result.output
        return result

    return invoke


def lines_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_json_is_a_line_for_each_run_and_unreadable_rows_are_named_beside_it(evaluate, table):
    result = evaluate(table, "--preset", "esdrs", "--grid", "esdrs.md=1,8", "--json", "--jobs", "1")
    narrow, wide = lines_of(result)
    assert 0.8 < wide["accuracy"] <= 1 and 0.6 < wide["kappa"] <= 1
    assert wide["features_after"] < narrow["features_after"] <= narrow["features_before"]
    assert (wide["settings"]["esdrs.md"], wide["seed"], wide["unreadable"]) == (8, 0, 1)
    assert "sample.csv:162: no label" in result.stderr


def test_text_from_mail_stays_text_in_a_terminal_a_page_and_a_spreadsheet(evaluate, table, tmp_path):
    page, errors = tmp_path / "report.html", tmp_path / "errors.csv"
    result = evaluate(
        table, *FAST, "--folds", "2", "--set", "selection.method=fuzzy", "-o", page, "--errors", errors
    )
    assert result.stdout.index("Ham flagged") < result.stdout.index("Accuracy")
    assert "[bold]" in result.stdout and "\x1b" not in result.stdout
    tree = LexborHTMLParser(page.read_text())
    assert not tree.css("script, img, b, a, link, [src]")
    assert "<script>alert(1)</script>" in tree.text()
    assert {svg.attributes["aria-label"] for svg in tree.css("svg")} == {
        "Confusion matrix", "Spam missed against Ham flagged", "Fuzzy decision matrix",
        "Words and concepts by scaled label",
    }  # fmt: skip
    subjects = [row["Subject"] for row in csv.DictReader(errors.read_text("utf-8-sig").splitlines())]
    assert subjects and all(subject.startswith("'=1+1") for subject in subjects)


def test_a_page_plots_the_heat_map_and_the_learning_curve(evaluate, table, tmp_path):
    page, runs = tmp_path / "report.html", tmp_path / "runs.csv"
    grid = ("--grid", "esdrs.md=2", "--grid", "esdrs.rs=0.8,0.9")
    evaluate(table, *FAST, *grid, "--protocol", "curve", "-o", page, "-o", runs)
    labels = {svg.attributes["aria-label"] for svg in LexborHTMLParser(page.read_text()).css("svg")}
    assert labels >= {"Kappa by MD and RS", "Errors against Training messages"}
    sizes = [int(row["trained_on"]) for row in csv.DictReader(runs.read_text("utf-8-sig").splitlines())]
    assert sizes[:7] == [2, 2, 6, 12, 24, 60, 120]


def test_saved_runs_can_be_listed_shown_compared_and_deleted(evaluate, table, home):
    (good,) = lines_of(evaluate(table, *FAST, "--json"))
    (poor,) = lines_of(
        evaluate(table, *FAST, "--json", "--set", "selection.method=df", "--set", "selection.count=1")
    )
    assert lines_of(evaluate("--list", "--json")) == [poor, good]
    assert lines_of(evaluate("--show", good["evaluation"], "--json")) == [good]
    assert "The first is better" in evaluate("--compare", good["evaluation"], "last:1").stdout
    evaluate("--delete", poor["evaluation"])
    assert poor["evaluation"] not in evaluate("--list").stdout
    (saved,) = (home.path / "evaluations").iterdir()
    assert saved.stat().st_mode & 0o077 == 0
    saved.write_text("{")
    assert "damaged" in evaluate("--show", good["evaluation"], exit_code=1).stderr


def test_applying_a_run_makes_its_pipeline_the_homes_and_keeps_the_rest(evaluate, table, home):
    home.settings_file.write_text("# Ours\n[verdict]\nthreshold = 6.0\n[classifier]\nc = 9.0\n")
    arguments = (
        "--preset",
        "esdrs",
        "--grid",
        "esdrs.md=1,2",
        "--run",
        "1",
        "--apply",
        "--json",
        "--no-calibrate",
    )
    (applied,) = lines_of(evaluate(table, *arguments))
    assert applied["settings"].pop("verdict.threshold") == 5
    assert json.loads(json.dumps(flatten(load_settings(home)))).items() >= applied["settings"].items()
    saved = home.settings_file.read_text()
    assert "# Ours" in saved
    assert flatten(tomllib.loads(saved)) == {"preset": "esdrs", "verdict.threshold": 6, "esdrs.md": 1}


def test_tuning_on_the_store_recommends_only_a_clear_gain(evaluate, home):
    assert "has not been taught" in evaluate(exit_code=1).stderr
    for label in ("ham", "spam"):
        raws = [
            f"From: desk@example.org\nSubject: {text}\n\n{text}\n"
            for own, text in labelled_texts()
            if own == label
        ]
        learn(home, load_settings(home), label, [RawMessage("sample", raw.encode()) for raw in raws])
    # Only one word is in so many messages, until a change of min_documents lets the others in.
    home.settings_file.write_text('[features]\nviews = ["words"]\nmin_documents = 40\n')
    plan = Plan(study="tune", calibrated=False)
    poor = evaluations.run_evaluation(home, CorpusSource(), plan, workers=Workers(1))
    first = cell_messages(home, poor.id, 1, "ham", "ham").listed[0]
    assert poor.run(poor.recommended).parameters.keys() == {"features.min_documents"}
    assert evaluations.read_message(home, poor, first.source).subject == first.title
    evaluate("--show", "last", "--apply")
    assert load_settings(home).features.min_documents <= 2
    assert (
        "Nothing was changed"
        in evaluate("--study", "tune", "--no-calibrate", "--jobs", "1", "--apply").stderr
    )


def test_a_report_that_could_not_be_written_is_refused_before_the_work(evaluate, table, home):
    assert "End its name in" in evaluate(table, "-o", "report.pdf", exit_code=1).stderr
    assert evaluations.saved_evaluations(home) == []
    with pytest.raises(SynsiftError, match="no saved evaluation"):
        evaluations.load_evaluation(home, "../synsift")


def test_a_forgotten_message_leaves_no_subject_or_sender_in_a_saved_evaluation(evaluate, home):
    def sample(subject):
        return RawMessage("sample", f"From: desk@example.org\nSubject: {subject}\n\n{subject}\n".encode())

    for label in ("ham", "spam"):
        samples = [sample(f"private {text}") for own, text in labelled_texts() if own == label]
        learn(home, load_settings(home), label, samples)
    evaluate(*FAST, "--folds", 2)
    (saved,) = (home.path / "evaluations").iterdir()
    assert not any(word in saved.read_text() for word in ("private", "desk@"))
    assert "private" in evaluate("--show", "last").stdout

    evaluation = evaluations.load_evaluation(home, "last")
    first = cell_messages(home, evaluation.id, 1, "ham", "ham").listed[0]
    assert "desk@example.org" in first.sender
    learn(
        home,
        load_settings(home),
        "forget",
        [sample(evaluations.read_message(home, evaluation, first.source).subject)],
    )
    gone, kept, *_ = cell_messages(home, evaluation.id, 1, "ham", "ham").listed
    assert (gone.title, gone.sender) == ("(no longer in the store)", "")
    assert kept.title.startswith("private")


def test_options_that_would_do_nothing_are_refused(evaluate, table):
    assert "runs nothing" in evaluate("--show", "last", "--preset", "ifs", exit_code=1).stderr
    assert "is for kfold" in evaluate(table, "--protocol", "loo", "--folds", 3, exit_code=1).stderr


def test_a_corpus_whose_path_is_not_utf8_is_saved(evaluate, table, home):
    evaluate(table.rename(table.with_name("caf\udce9.csv")), *FAST)
    assert evaluations.load_evaluation(home, "last").corpus.name == "caf?.csv"


def test_every_figure_follows_from_the_matrix_beside_it(evaluate, table):
    (run,) = lines_of(evaluate(table, "--folds", 2, "--set", "verdict.threshold=6", "--json", "--jobs", 1))
    assert run["confusion"] != run["own_decision"]["confusion"]
    for point in (run, run["own_decision"]):
        sides = [0, 0, 1, 1], [0, 1, 0, 1]
        counts = [count for row in point["confusion"] for count in row]
        for name in ("accuracy", "precision", "recall", "kappa"):
            score = getattr(metrics, f"{name.replace('kappa', 'cohen_kappa')}_score")
            assert point[name] == pytest.approx(score(*sides, sample_weight=counts))
    assert run["by_class"]["ham"]["recall"] == 1 - run["ham_flagged"] / run["ham"]
    low, high = sorted(fold["accuracy"] for fold in run["folds"])
    assert low <= run["accuracy"] <= high
    assert "threshold of 6 points" in evaluate("--show", "last").stdout


def test_a_corpus_gets_nothing_from_the_home_that_its_report_leaves_out(evaluate, table, home):
    (before,) = lines_of(evaluate(table, "--json", "--jobs", 1))
    home.settings_file.write_text("[verdict]\nthreshold = 40.0\n")
    (after,) = lines_of(evaluate(table, "--json", "--jobs", 1))
    assert (after["confusion"], after["threshold"]) == (before["confusion"], 5)
    home.settings_file.write_text("[classifier]\nc = 7.0\n")
    assert "Preset: default, with features.views=words, classifier.c=7." in evaluate(table, *FAST).stdout


def test_a_worse_run_is_told_in_what_and_one_chart_is_exported(evaluate, table, tmp_path):
    chart = tmp_path / "one.svg"
    grid = "--set", "selection.method=df", "--grid", "selection.count=1,1000"
    said = evaluate(table, *FAST, *grid, "-o", chart, "--chart", "roc").stdout
    poor, good = evaluations.load_evaluation(Home(tmp_path / "home"), "last").runs
    assert f"{poor.figures.spam_missed - good.figures.spam_missed:+} spam missed" in said
    svg = ElementTree.parse(chart).getroot()
    assert (svg.tag, svg.get("aria-label")) == (
        "{http://www.w3.org/2000/svg}svg",
        "Spam missed against Ham flagged",
    )
    assert (
        "has no chart curve"
        in evaluate("--show", "last", "-o", chart, "--chart", "curve", exit_code=1).stderr
    )
