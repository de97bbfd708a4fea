import csv

import pytest
from PySide6.QtCore import QItemSelectionModel, Qt

from support.corpus import labelled_texts, write_table
from support.gui import cells, choose, click, click_cell, drop, files, settle, type_into, wait
from synsift.admin.evaluations import run_evaluation, saved_evaluations
from synsift.evaluation.plans import CorpusSource, Plan, Workers
from synsift.settings import load_settings


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("corpus") / "texts.csv", labelled_texts())


def evaluated(window, corpus, **plan):
    plan = Plan(protocol="split", calibrated=False, **plan)
    return run_evaluation(window.home, CorpusSource(str(corpus)), plan, workers=Workers(1))


@pytest.fixture(scope="module")
def grid(window, corpus):
    return evaluated(window, corpus, presets=("esdrs",), grid={"esdrs.md": (1, 6), "esdrs.rs": (0.7, 0.9)})


@pytest.fixture
def results(window, grid):
    pane = window.go_to("evaluate", "results").results
    window.session.evaluations_changed.emit()
    settle(window)
    choose(pane.which, grid.id)
    settle(window)
    return pane


def test_a_run_can_be_cancelled_and_a_dropped_corpus_is_evaluated(window, corpus):
    page, home = window.go_to("evaluate", "new"), window.home
    planning, before = page.planning, len(saved_evaluations(home))
    drop(planning.corpus.target, files(corpus))
    planning.presets["esdrs"].setChecked(True)
    choose(planning.protocol, "split")
    click(planning.run)
    assert page.unfinished()
    click(planning.meter.cancel)
    wait(lambda: planning.note.text().startswith("Cancelled"))
    assert len(saved_evaluations(home)) == before
    click(planning.run)
    wait(lambda: page.results.isVisible() and cells(page.results.table, "Run") == ["esdrs"])
    assert len(saved_evaluations(home)) == before + 1
    assert wait(lambda: page.results.roc.runs)[0].roc


def test_runs_sort_by_value_and_the_heat_map_chooses_one(window, results, grid):
    assert cells(results.table, "#") == ["1", "2", "3", "4"]
    results.table.sortByColumn(0, Qt.SortOrder.DescendingOrder)
    assert cells(results.table, "#") == ["4", "3", "2", "1"]
    results.table.sortByColumn(
        [c.title for c in results.table.source.columns].index(">Features"), Qt.SortOrder.DescendingOrder
    )
    features = [int(text) for text in cells(results.table, "Features")]
    assert features == sorted((run.figures.features_after for run in grid.runs), reverse=True)
    results.views.setCurrentIndex(1)
    click_cell(results.heat.matrix, 1, 0)
    assert results.table.current().run.parameters.items() >= {"esdrs.md": 6, "esdrs.rs": 0.7}.items()
    other = results.table.model().index((results.table.currentIndex().row() + 1) % 4, 0)
    flag = QItemSelectionModel.SelectionFlag
    results.table.selectionModel().select(other, flag.Select | flag.Rows)
    wait(lambda: "p = " in results.verdict.text())
    assert len(results.roc.runs) == 2


def test_a_confusion_cell_opens_its_messages(results):
    confusion = results.confusion
    click_cell(confusion.matrix, 1, 1)
    reading = wait(lambda: confusion.sheet.message.reading)
    assert len(confusion.sheet.table.source.rows) == results.table.current().run.confusion[1][1]
    assert ("spam", reading.text) in set(labelled_texts())
    confusion.sheet.close()


def test_a_run_is_applied_undone_and_exported(window, results, tmp_path):
    home = window.home
    before = load_settings(home)
    results.table.pick_first(lambda item: item.run.parameters["esdrs.md"] == 6)
    settle(window)
    click(results.apply)
    sheet = results.applying
    assert (
        dict(zip(cells(sheet.table, "Setting"), cells(sheet.table, "Would be"), strict=True))["esdrs.md"]
        == "6"
    )
    assert "your own mail" in sheet.caution.text() and "retraining is off" in sheet.note.text()
    assert load_settings(home) == before
    click(sheet.apply)
    wait(lambda: window.session.settings.esdrs.md == 6)
    assert load_settings(home).preset == "esdrs"
    click(window.toast.undo_button)
    wait(lambda: load_settings(home) == before)
    results.export_to(tmp_path / "report.html")
    settle(window)
    assert "md=6" in (tmp_path / "report.html").read_text()
    results.export_to(tmp_path / "map.svg", "md-rs")
    settle(window)
    assert "Kappa by MD and RS" in (tmp_path / "map.svg").read_text()


def test_a_corpus_is_previewed_and_corrected_and_the_plan_is_the_users(window, tmp_path):
    rows = [f"{text},{label[::-1]},{text.upper()}" for label, text in labelled_texts()]
    (path := tmp_path / "doubtful.csv").write_text("\n".join(["one,kind,other", *rows]))
    page = window.go_to("evaluate", "new")
    planning, card = page.planning, page.planning.corpus
    drop(card, files(path))
    wait(lambda: "could be in any" in card.remark.text())
    choose(card.text_column, "3")
    wait(lambda: "which is spam" in card.remark.text())
    type_into(card.hints["spam_labels"], "maps")
    card.hints["spam_labels"].editingFinished.emit()
    assert wait(lambda: cells(card.classes, "Messages")) == ["80", "80"]
    assert cells(card.classes, "First message")[0].isupper()
    assert card.label_column.currentText() == "Found: kind"
    choose(planning.classifier, "naive_bayes")
    planning.test_share.setValue(50)
    type_into(planning.grid, "esdrs.mdd=1")
    click(planning.run)
    assert "no setting" in planning.note.text()
    type_into(planning.grid, "esdrs.md = 1, 2; esdrs.rs=0.9")
    click(planning.run)
    wait(lambda: page.results.isVisible() and len(cells(page.results.table, "Run")) == 2)
    run = page.results.table.current().run
    assert (run.settings["classifier.kind"], run.figures.tested_on) == ("naive_bayes", 80)


def test_the_feature_report_filters_compares_and_exports(window, corpus, tmp_path):
    page = window.go_to("features")
    wait(lambda: page.content.title.text() == "No feature report yet")
    methods = ("fuzzy", "information_gain", "gini", "odds_ratio")
    evaluated(
        window,
        corpus,
        presets=("fuzzy",),
        changes={"features.views": ["words"]},
        grid={"selection.method": methods},
    )
    window.session.evaluations_changed.emit()
    report = wait(lambda: page.report)
    assert (page.kind.value, page.rule.value) == ("Words and concepts", True)
    assert cells(page.table, "Label")[0] == "relevant"
    choose(page.rule, False)
    report = page.report
    assert len(page.table.source.rows) == sum(map(sum, report.counts))
    click_cell(page.matrix, 0, 0)
    assert 0 < len(page.table.source.rows) == report.counts[3][3] < len(report.rows)
    click_cell(page.matrix, 0, 0)
    choose(page.class_name, "spam")
    choose(page.label, "RL")
    assert (set(cells(page.table, "Class")), set(cells(page.table, "Label"))) == ({"spam"}, {"relevant"})
    type_into(page.search, "no such word")
    wait(lambda: page.found.is_empty)
    assert all(cells(page.scores, method)[0].endswith("%") for method in methods)
    page.export_to(tmp_path / "features.csv")
    settle(window)
    with (tmp_path / "features.csv").open(encoding="utf-8-sig") as file:
        assert [row["Feature"] for row in csv.DictReader(file)] == [row.name for row in report.rows]
