"""Saved runs side by side: a sortable table, and the chosen run's curves, matrices and figures."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from PySide6.QtWidgets import QMenu, QMessageBox, QWidget

from synsift.admin import comparisons
from synsift.admin import evaluations as saved
from synsift.admin.interface import Request, request
from synsift.common.text import printable
from synsift.evaluation.reports import summary
from synsift.evaluation.reports.charts import charts
from synsift.evaluation.reports.findings import findings
from synsift.evaluation.results import Evaluation, Figures, Run
from synsift.gui import wording
from synsift.gui.commands import without_commands
from synsift.gui.pages.evaluate.applying import Applying
from synsift.gui.pages.evaluate.run_views import Confusion, HeatMaps, Ranking, Roc, SavedRun
from synsift.gui.pages.page import Pane
from synsift.gui.session import Session
from synsift.gui.theme import GAP, em
from synsift.gui.widgets.controls import Choice, button, menu_button
from synsift.gui.widgets.dropping import ask_where_to_save
from synsift.gui.widgets.labels import label
from synsift.gui.widgets.layouts import card, column, panel, row, scrolling, split, tabs
from synsift.gui.widgets.signs import OrEmpty
from synsift.gui.widgets.tables import Column, Table

EVERY = ""
VIEWS = ("ROC", "MD × RS", "Ranking", "Figures", "Classes", "Notes")
CHART_FORMATS = {"Vector image": ".svg"}
FORMATS = {"Web page": ".html", "Spreadsheet": ".csv", "JSON": ".json"}


def evaluation_title(evaluation: Evaluation) -> str:
    what = evaluation.plan.study or ", ".join(evaluation.plan.presets) or "present settings"
    return f"{evaluation.corpus.name[:60]}  ·  {what}  ·  {wording.moment(evaluation.created)}"


def export(session: Session, report: Request[bytes], path: Path) -> None:
    def write(data: bytes) -> None:
        path.write_bytes(data)
        session.say(f"Wrote {path}.")

    session.call(report, write)


def _figure(
    title: str, width: float, of: Callable[[Figures], float | None], form: str, optional: int = 0
) -> Column[SavedRun]:
    def text(item: SavedRun) -> str:
        return "" if (value := of(item.run.figures)) is None else format(value, form)

    def key(item: SavedRun) -> tuple[bool, float]:
        return (value := of(item.run.figures)) is None, value or 0

    return Column(title, text, width, key, optional=optional)


def _figures_of(run: Run) -> list[tuple[str, str]]:
    rows = [(a, f"{b}, 95%: {c}" if c else b) for a, b, c in summary.figures_table(run).rows]
    folds = summary.folds_table(run)
    rows += [
        (f"{name}, {folds.title.lower()}", f"{mean} ± {sd}, from {low} to {high}")
        for name, mean, sd, low, high in folds.rows
    ]
    return rows + [(f"At its own decision: {name}", value) for name, value in summary.own_table(run).rows]


def _standing(item: SavedRun) -> str:
    return "leaks" if item.run.leaks else summary.standing(*item) if len(item.evaluation.runs) > 1 else ""


def _tone(item: SavedRun) -> str:
    return {"best": "ham", "leaks": "spam", "within noise": "muted"}.get(_standing(item), "unsure")


CORPUS: Column[SavedRun] = Column("Corpus", lambda item: item.evaluation.corpus.name, 8, muted=True)
COLUMNS: list[Column[SavedRun]] = [
    Column(">#", lambda item: str(item.run.number), 2.6, lambda item: item.run.number, muted=True),
    Column("Run", lambda item: item.run.name, least=11),
    _figure(">Ham flagged", 6.3, lambda f: f.ham_flagged, ","),
    _figure(">Spam missed", 6.3, lambda f: f.spam_missed, ","),
    _figure(">1−ROCA%", 5.4, lambda f: f.roc_error_percent, ".4f"),
    _figure(">Accuracy", 5, lambda f: f.accuracy, ".2%"),
    _figure(">Kappa", 4.2, lambda f: f.kappa, ".4f", optional=1),
    _figure(">Features", 5, lambda f: f.features_after, ",", optional=1),
    _figure(">Train s", 4, lambda f: f.train_seconds, ".1f", optional=2),
    Column("Searched", lambda item: summary.searched(item.run), 13, muted=True, optional=1),
    Column("Against the best", _standing, 9.4, pill=_tone),
]


class Results(Pane):
    def __init__(self, session: Session, when_empty: QWidget) -> None:
        super().__init__(session)
        self.wanted = ""
        """The evaluation to show once the list has been read."""
        self._evaluations: list[Evaluation] | None = None
        self.which, self.table = Choice("Evaluation"), Table("Runs", COLUMNS, several=True)
        self.which.setSizeAdjustPolicy(self.which.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.apply = button(
            "Apply these settings…", self._apply, "primary", "Make the chosen run's pipeline yours"
        )
        self.export, self.delete = button("Export…"), button("Delete", self._delete)
        self.exports = QMenu(self)
        self.exports.aboutToShow.connect(self._offer_exports)
        menu_button(self.export, self.exports)
        self.verdict, self.notes = label(kind="small", wrap=True), label(wrap=True)
        self.roc, self.heat, self.confusion = Roc(), HeatMaps(), Confusion(session)
        self.figures = Table("The run's figures", sorts=False)
        self.figures.horizontalHeader().hide()
        self.ranking, self.classes = Ranking(), Table("Figures of each class", sorts=False)
        notes = scrolling(panel(column(self.notes, None)))
        views = self.roc, self.heat, self.ranking, self.figures, self.classes, notes
        self.views = tabs("Views of the run", dict(zip(VIEWS, views, strict=True)), 6)
        below = panel(row((card(self.views, margin=10), 5), (card(self.confusion, margin=10), 4), gap=GAP))
        above = self._above = card((self.table, 1), self.verdict, gap=4, margin=8)
        panes = split(session.memory, "results", (above, 4), (below, 5), down=True)
        top = row((self.which, 1), self.delete, self.export, self.apply)
        self.content = OrEmpty(panel(column(top, (panes, 1))), "evaluate", when_empty)
        self.setLayout(row(self.content))
        self.which.chosen.connect(self._list_runs)
        self.table.picked.connect(self._show_run)
        self.heat.chosen.connect(lambda run: self.table.pick_first(lambda item: item.run is run))
        self.follow(session.evaluations_changed)

    def refresh(self) -> None:
        self.session.call(request(saved.saved_evaluations), self._show, topic=self)

    def export_to(self, path: Path, chart: str = "") -> None:
        evaluation, run = self.table.current()
        export(
            self.session,
            request(comparisons.report_file, evaluation.id, path.suffix.lower(), run.number, chart),
            path,
        )

    def _show(self, evaluations: list[Evaluation]) -> None:
        if evaluations == self._evaluations:
            return
        self._evaluations = evaluations
        self.which.offer([*((evaluation_title(e), e.id) for e in evaluations), ("All saved runs", EVERY)])
        if self.wanted:
            self.which.select(self.wanted)
        self.wanted = ""
        self.content.fill_if(
            evaluations, "No evaluations yet", "Their results are kept here, to compare and apply."
        )
        self._list_runs()

    def _list_runs(self) -> None:
        chosen = [e for e in self._evaluations or () if self.which.value in (e.id, EVERY)]
        runs = [SavedRun(evaluation, run) for evaluation in chosen for run in summary.in_order(evaluation)]
        longest = max((self.fontMetrics().horizontalAdvance(_standing(item)) for item in runs), default=0)
        standing = replace(COLUMNS[-1], width=max(COLUMNS[-1].width, longest / em(1) + 2))
        columns = [*[CORPUS] * (self.which.value == EVERY), *COLUMNS[:-1], standing]
        self.table.show_rows(runs, [c for c in columns if any(map(c.text, runs))] or COLUMNS)
        self.table.pick_first(
            lambda item: item.run.number == (item.evaluation.recommended or item.evaluation.best)
        )
        # A short list leaves its room to the pictures.
        self._above.setMaximumHeight(self.table.verticalHeader().length() + em(7))
        if runs and not any(item.run.roc for item in runs) and self.roc.isVisibleTo(self.views):
            self.views.setCurrentIndex(VIEWS.index("Ranking" if len(runs) > 1 else "Figures"))
        self.delete.setEnabled(self.which.value != EVERY)

    def _show_run(self) -> None:
        item, several = self.table.current(), self.table.selected()
        self.export.setEnabled(item is not None)
        self.apply.setEnabled(len(several) == 1 and not several[0].run.leaks)
        if item is None:
            return
        evaluation, run = item
        self.roc.show_runs(several)
        self.heat.show_run(item)
        self.confusion.show_run(item)
        self.ranking.show_run(item)
        self.figures.show_texts(("Figure", ">Value"), _figures_of(run))
        self.classes.show_texts(*summary.classes_table(evaluation, run)[1:])
        found = findings(evaluation)
        notes = [*found, *summary.describe(evaluation)]
        self.notes.setText("\n\n".join(printable(without_commands(one)) for one in notes))
        remarks = [printable(one) for one in (found[-1:] if evaluation.recommended else found[:3])]
        if run.own_confusion:
            remarks.append(f"Verdicts are at {run.settings['verdict.threshold']:g} points.")
        remarks.append("Ctrl-click a second run to compare." * bool(found))
        self.verdict.setText(summary.LEAK_WARNING if run.leaks else " ".join(remarks).strip())
        if len(several) == 2:
            self._compare(*several)

    def _compare(self, first: SavedRun, second: SavedRun) -> None:
        def said(text: str) -> None:
            if self.table.selected() == [first, second]:
                self.verdict.setText(text)

        pairs = [(item.evaluation.id, item.run.number) for item in (first, second)]
        work = request(saved.compare_runs, pairs[0], pairs[1])
        self.session.call(
            work, lambda found: said(str(found)), lambda failure: said(failure.text), topic=self.table
        )

    @cached_property
    def applying(self) -> Applying:
        return Applying(self, self.session)

    def _apply(self) -> None:
        self.applying.propose(*self.table.current())

    def _offer_exports(self) -> None:
        self.exports.clear()
        self.exports.addAction("The whole report…", self._export)
        self.exports.addSeparator()
        for name, chart in charts(*self.table.current()).items():
            self.exports.addAction(f"Chart: {chart.title}…", partial(self._export_chart, name))

    def _export(self) -> None:
        if path := ask_where_to_save(self, "Export the report", "evaluation", FORMATS):
            self.export_to(path)

    def _export_chart(self, name: str) -> None:
        if path := ask_where_to_save(self, "Export the chart", name, CHART_FORMATS):
            self.export_to(path, name)

    def _delete(self) -> None:
        answer = QMessageBox.question(self, "Synsift", "Delete this evaluation and all its runs?")
        if answer == QMessageBox.StandardButton.Yes:
            work = request(saved.delete_evaluation, self.which.value)
            self.session.call(work, lambda _: self.session.evaluations_changed.emit())
