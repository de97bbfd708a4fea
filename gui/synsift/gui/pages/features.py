"""The fuzzy feature selection report: its decision matrix, the X–Y plot, the features, and the rivals."""

from pathlib import Path

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QWidget

from synsift.admin import comparisons
from synsift.admin.interface import request
from synsift.common.wording import counted
from synsift.evaluation.reports import features
from synsift.evaluation.reports.features import BANDS, LABELS
from synsift.evaluation.results import Evaluation, FeatureReport, FeatureRow
from synsift.gui.pages.evaluate.results import CHART_FORMATS, evaluation_title, export
from synsift.gui.pages.page import Page
from synsift.gui.session import Session
from synsift.gui.theme import GAP, em
from synsift.gui.widgets.charts import Chart, legend
from synsift.gui.widgets.controls import Choice, Search, button
from synsift.gui.widgets.dropping import ask_where_to_save
from synsift.gui.widgets.labels import Figure, label
from synsift.gui.widgets.layouts import STRETCH, card, column, panel, row, split, tabs
from synsift.gui.widgets.matrix import Cell, Matrix
from synsift.gui.widgets.signs import OrEmpty
from synsift.gui.widgets.tables import Column, Table

BAND_EDGES = (0, 25, 50, 75, 100)
RIVALS = {"information_gain": "information gain", "gini": "the Gini index", "odds_ratio": "the odds ratio"}
RULES = {"Scaled labels": True, "The paper's rule": False}
_SHORT = {"information_gain": "IG", "gini": "Gini", "odds_ratio": "OR"}

COLUMNS: list[Column[FeatureRow]] = [
    Column("Feature", lambda f: f.name + " (concept)" * (f.view == "concepts"), least=8),
    Column("Class", lambda f: f.class_name, 3.8, muted=True),
    Column(">X", lambda f: f"{f.x:.0f}", 2.6, lambda f: f.x, optional=1),
    Column(">Y", lambda f: f"{f.y_relative:.0f}", 2.6, lambda f: f.y_relative, optional=1),
    Column(">Z", lambda f: f"{f.z:,g}", 3.2, lambda f: f.z, optional=1),
    Column("Label", lambda f: LABELS[f.label], 6, lambda f: list(LABELS).index(f.label)),
    Column(
        "Chosen by",
        lambda f: " ".join(["fuzzy"] * f.chosen + [_SHORT.get(name, name) for name in f.also_chosen_by]),
        8.4,
        lambda f: (f.chosen, len(f.also_chosen_by)),
        muted=True,
        optional=2,
    ),
]


class FeaturesPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.report: FeatureReport | None = None
        """As it is shown: of one kind of feature, by one rule."""
        self._whole: FeatureReport | None = None
        self.kind, self.rule = Choice("Kind of feature"), Choice("Rule", RULES)
        for choice in (self.kind, self.rule):
            choice.chosen.connect(self._view)
        self._key = label(kind="small", wrap=True)
        self._evaluations: list[Evaluation] | None = None
        self.which, self.export = Choice("Evaluation"), button("Export…", self._export)
        self.which.setFixedWidth(em(20))
        self.which.chosen.connect(self._read)
        self.matrix, self.chart = (
            Matrix("Decision matrix"),
            Chart("X and Y of each feature", self._draw, "X", "Y, % of largest"),
        )
        self.matrix.opened.connect(self._choose_cell)
        dots = legend({"chosen": "accent", "left out": "faint"})
        left = column(
            row((self.kind, 1), (self.rule, 1)),
            (
                card(
                    row(
                        label("Decision matrix", "strong"), STRETCH, label("features chosen / seen", "small")
                    ),
                    (self.matrix, 1),
                    gap=0,
                    margin=10,
                ),
                1,
            ),
            (
                card(
                    row(label("X and Y, with their bands", "strong"), STRETCH, dots),
                    (self.chart, 1),
                    gap=0,
                    margin=10,
                ),
                1,
            ),
        )
        panes = split(session.memory, "features", (panel(left), 3), (self._table_card(), 5))
        self.parts = tabs(
            "Parts of the report", {"Report": panes, "Against IG, Gini and odds ratio": self._rivals()}
        )
        start = button("Prepare the fuzzy study", lambda: session.go_to("evaluate", "fuzzy"), "primary")
        self.content = OrEmpty(self.parts, "features", start)
        self._tools = panel(row(self.which, self.export))
        self._tools.hide()
        self.arrange(
            "Features", "What fuzzy selection keeps, and why.", (self.content, 1), tools=(self._tools,)
        )
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.search.setFocus)
        self.follow(session.evaluations_changed)

    def refresh(self) -> None:
        self.session.call(request(comparisons.fuzzy_evaluations), self._list, topic=self)

    def export_to(self, path: Path) -> None:
        kind = ".svg" if path.suffix.lower() == ".svg" else "features"
        chart = "fuzzy-scaled" if self.rule.value else "fuzzy"
        export(self.session, request(comparisons.report_file, self.which.value.id, kind, None, chart), path)

    def _table_card(self) -> QWidget:
        self.search, self.table, self.count = (
            Search("Find"),
            Table("Features", COLUMNS),
            label(kind="small"),
        )
        self.cell, self.label, self.class_name = Choice("Cell"), Choice("Label"), Choice("Class")
        self.search.settled.connect(self._filter)
        for choice in (self.cell, self.label, self.class_name):
            choice.chosen.connect(self._filter)
            choice.setSizeAdjustPolicy(choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            choice.setMinimumContentsLength(6)
        self.found = OrEmpty(self.table, "search")
        filters = row((self.search, 1), (self.cell, 1), (self.label, 1), (self.class_name, 1), gap=6)
        return card(filters, (self.found, 1), self.count, self._key, margin=10)

    def _rivals(self) -> QWidget:
        self.overlaps = {method: Figure(f"Shared with {name}") for method, name in RIVALS.items()}
        self.scores = Table("Macro F1 by method of selection", sorts=False)
        self._scored = OrEmpty(self.scores, "evaluate")
        tiles = row(*((card(figure, margin=12), 1) for figure in self.overlaps.values()), gap=GAP)
        return panel(
            column(
                tiles, (card(label("Macro F1 with each method's features", "strong"), (self._scored, 1)), 1)
            )
        )

    def _list(self, evaluations: list[Evaluation]) -> None:
        if evaluations == self._evaluations:
            return
        self._evaluations = evaluations
        self.which.offer((evaluation_title(evaluation), evaluation) for evaluation in evaluations)
        self.which.setCurrentIndex(0)
        self._tools.setVisible(bool(evaluations))
        if evaluations:
            self._read()
        else:
            self._show(None)

    def _read(self) -> None:
        work = request(comparisons.feature_report, self.which.value.id)
        self.session.call(work, self._show, topic=self.which)

    def _show(self, report: FeatureReport | None) -> None:
        self.report = self._whole = report
        why = "Run the fuzzy study on your mail or on any corpus, and its report appears here."
        self.content.fill_if(report, "No feature report yet", why)
        if report is None:
            return
        self.kind.offer((kind, kind) for kind in features.kinds_in(report))
        self.kind.setCurrentIndex(0)
        self.rule.offer(list(RULES.items())[not report.tallies :])
        self._view()
        self._compare(report)

    def _view(self) -> None:
        assert self._whole
        report = self.report = features.viewed(self._whole, self.kind.value, self.rule.value)
        rule = features.SCALED_RULE if self.rule.value else features.PAPERS_RULE
        self._key.setText(f"{rule} Z is the class's messages that have it.")
        order = range(len(report.bands))[::-1]
        self.matrix.show_cells(
            [f"X {BANDS[report.bands[x]]}" for x in order],
            [f"Y {BANDS[report.bands[y]]}" for y in order],
            [[_cell(report, x, y) for y in order] for x in order],
        )
        bands = report.bands[::-1]
        self.cell.offer(
            [("Any cell", None), *((f"X {BANDS[x]}, Y {BANDS[y]}", (x, y)) for x in bands for y in bands)]
        )
        labels = dict.fromkeys(report.labels[x][y] for x in order for y in order)
        self.label.offer([("Any label", None), *((LABELS[name].capitalize(), name) for name in labels)])
        self.class_name.offer(
            [("Any class", None), *((name, name) for name in self.which.value.corpus.classes)]
        )
        self._filter()

    def _compare(self, report: FeatureReport) -> None:
        chosen = sum(map(sum, report.chosen))
        for method, figure in self.overlaps.items():
            shared = report.overlap.get(method, 0)
            figure.set(f"{shared / (chosen or 1):.0%}", f"{shared:,} of the {chosen:,} chosen features")
        table = comparisons.selection_table(self.which.value)
        self.scores.show_texts(table.columns, table.rows)
        self._scored.fill_if(table.rows, "Only one method ran", "The fuzzy study runs all four side by side.")

    def _choose_cell(self, y: int, x: int) -> None:
        """Choosing a cell again shows all."""
        assert self.report
        bands = self.report.bands[::-1]
        cell = bands[y], bands[x]
        self.cell.select(None if self.cell.value == cell else cell)
        self._filter()

    def _filter(self) -> None:
        if self.report is None:
            return
        cell, grade, name, words = (
            self.cell.value,
            self.label.value,
            self.class_name.value,
            self.search.text().casefold().strip(),
        )
        rows = [
            feature
            for feature in self.report.rows
            if cell in (None, (feature.x_band, feature.y_band))
            and grade in (None, feature.label)
            and name in (None, feature.class_name)
            and words in feature.name.casefold()
        ]
        self.table.show_rows(rows)
        self.found.fill_if(rows, "No such feature", "Try another cell, label or class.")
        is_cut = len(self.report.rows) < sum(map(sum, self.report.counts))
        self.count.setText(
            counted(len(rows), "feature") + ". Of a crowded cell, only the best are listed." * is_cut
        )
        if cell:
            self.matrix.setCurrentCell(*map(self.report.bands[::-1].index, cell))
        else:
            self.matrix.clearSelection()
        self.chart.redraw()

    def _draw(self) -> None:
        marks = [(edge, str(edge)) for edge in BAND_EDGES]
        names = zip(BAND_EDGES, reversed(BANDS.values()), strict=False)
        self.chart.frame(
            (-3, 103), (-5, 105), [*marks, *((edge + 12.5, name) for edge, name in names)], marks
        )
        for edge in BAND_EDGES:
            self.chart.rule(edge, upright=True)
        for chosen, tone, symbol in ((False, "faint", "x"), (True, "accent", "o")):
            # Features that fall on one spot are drawn once.
            spots = {(round(f.x), round(f.y_relative)) for f in self.table.source.rows if f.chosen == chosen}
            self.chart.dots(spots, tone, symbol)

    def _export(self) -> None:
        formats = {"Spreadsheet": ".csv"} | CHART_FORMATS
        if path := ask_where_to_save(self, "Export the features", "features", formats):
            self.export_to(path)


def _cell(report: FeatureReport, x: int, y: int) -> Cell:
    seen, chosen = report.counts[x][y], report.chosen[x][y]
    return Cell(
        LABELS[report.labels[x][y]],
        f"{chosen:,} / {seen:,}",
        "accent" if chosen else "muted",
        0.7 * chosen / (seen or 1),
    )
