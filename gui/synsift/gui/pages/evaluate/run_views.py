"""The pictures of a run: ROC curves, the MD × RS heat map, and the confusion matrix with its messages."""

from functools import cached_property
from typing import NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from synsift.admin.comparisons import CellMessages, cell_messages
from synsift.admin.interface import request
from synsift.admin.reading import read_evaluated
from synsift.common.wording import counted
from synsift.evaluation.comparing import Judged
from synsift.evaluation.reports.charts import accuracies, roc_axes
from synsift.evaluation.reports.summary import HeatMap, heat_maps, majority
from synsift.evaluation.results import Evaluation, Run
from synsift.gui import wording
from synsift.gui.session import Session
from synsift.gui.theme import SERIES
from synsift.gui.widgets.charts import Chart, legend
from synsift.gui.widgets.controls import Choice
from synsift.gui.widgets.labels import Line, label
from synsift.gui.widgets.layouts import card, column, panel, row, split
from synsift.gui.widgets.matrix import Cell, Matrix
from synsift.gui.widgets.message import MessageView
from synsift.gui.widgets.sheets import Sheet
from synsift.gui.widgets.signs import OrEmpty
from synsift.gui.widgets.tables import Column, Table


class SavedRun(NamedTuple):
    evaluation: Evaluation
    run: Run


class Roc(OrEmpty):
    def __init__(self) -> None:
        self.runs: list[Run] = []
        self._chart, self._legend = Chart("ROC curves", self._draw, "Ham flagged", "Spam missed"), QWidget()
        self._column = column(self._legend, (self._chart, 1), gap=0)
        super().__init__(panel(self._column), "evaluate")

    def show_runs(self, items: list[SavedRun]) -> None:
        self.runs = [item.run for item in items if item.run.roc][: len(SERIES)]
        names = legend(
            {f"{run.number}. {run.name}": tone for run, tone in zip(self.runs, SERIES, strict=False)}, True
        )
        self._column.replaceWidget(self._legend, names)
        self._legend.hide()
        self._legend.deleteLater()
        self._legend = names
        self._chart.redraw()
        self.fill_if(self.runs, "No curve", "An ROC curve needs a corpus of ham and spam.")

    def _draw(self) -> None:
        if not self.runs:
            return
        across, up = roc_axes(max(self.runs, key=lambda run: run.figures.tested_on))
        marks = ([(axis.place(share), axis.label(share)) for share in axis.ticks()] for axis in (across, up))
        self._chart.frame((-0.02, 1.04), (-0.03, 1.04), *marks)
        for run, tone in zip(self.runs, SERIES, strict=False):
            self._chart.curve(
                [across.place(x) for x, _ in run.roc], [up.place(1 - y) for _, y in run.roc], tone
            )


class Ranking(OrEmpty):
    """Each run's accuracy, best first, beside that of always giving the commonest class."""

    def __init__(self) -> None:
        self._item: SavedRun | None = None
        self._chart, self._about = (
            Chart("Accuracy of each run", self._draw, "Runs, best first"),
            Line("small"),
        )
        super().__init__(panel(column(self._about, (self._chart, 1), gap=0)), "evaluate")

    def show_run(self, item: SavedRun) -> None:
        self._item = item
        name, share = majority(*item)
        self._about.set(f"The chosen run is marked. The line is for always answering {name}: {share:.1%}.")
        self._chart.redraw()
        self.fill_if(len(accuracies(item.evaluation)) > 1, "One run", "Compare presets, or run a study.")

    def _draw(self) -> None:
        if self._item is None:
            return
        runs, (_, baseline) = accuracies(self._item.evaluation), majority(*self._item)
        tenths = min(int(10 * min(baseline, *(run.figures.accuracy for run in runs))), 9)
        marks = [(n / 100, f"{n}%") for n in range(100, 10 * tenths - 1, -20 if tenths < 5 else -5)]
        places = [(n, str(n)) for n in range(1, len(runs) + 1) if n == 1 or len(runs) <= 13 or n % 10 == 0]
        self._chart.frame((0.3, len(runs) + 0.7), (tenths / 10 - 0.01, 1.01), places, marks)
        self._chart.curve([0, len(runs) + 1], [baseline] * 2, "unsure")
        spots = [(place, run.figures.accuracy) for place, run in enumerate(runs, 1)]
        self._chart.dots(spots, "faint")
        self._chart.dots(
            (s for s, run in zip(spots, runs, strict=True) if run is self._item.run), "accent", "d"
        )


class HeatMaps(OrEmpty):
    chosen = Signal(object)

    def __init__(self) -> None:
        self.matrix, self._which, self._about = (
            Matrix("Kappa by MD and RS"),
            Choice("Heat map"),
            label(kind="small"),
        )
        self._about.setText("Kappa, and the features left. The stronger the colour, the better.")
        super().__init__(
            panel(column(row((self._about, 1), self._which), (self.matrix, 1), gap=0)), "features"
        )
        self._which.chosen.connect(self._show)
        self.matrix.opened.connect(self._open)

    def show_run(self, item: SavedRun) -> None:
        maps = heat_maps(item.evaluation)
        self._which.offer((found.title, found) for found in maps)
        self._which.setVisible(len(maps) > 1)
        self._which.select(next((found for found in maps if item.run in found.runs.values()), None))
        self.fill_if(maps, "No heat map", "The studies md-rs and esdrs try many values of MD and RS.")
        if maps:
            self._show(self._which.value)
            for y, runs in enumerate(self._which.value.rows().values()):
                if item.run in runs:
                    self.matrix.setCurrentCell(y, runs.index(item.run))

    def _show(self, found: HeatMap) -> None:
        def cell(run: Run | None) -> Cell:
            if run is None:
                return Cell("", tone="muted")
            return Cell(
                f"{run.figures.kappa:.4f}", f"{run.figures.features_after:,}", "accent", found.shade(run)
            )

        rows = found.rows()
        cells = [list(map(cell, runs)) for runs in rows.values()]
        self.matrix.show_cells(list(rows), [f"RS {rs:.0%}" for rs in found.rss], cells)

    def _open(self, y: int, x: int) -> None:
        if run := list(self._which.value.rows().values())[y][x]:
            self.chosen.emit(run)


class CellSheet(Sheet):
    """The messages of one cell of a confusion matrix."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        columns: list[Column[Judged]] = [
            Column(
                ">Score",
                lambda m: "" if m.score is None else wording.points(m.score),
                3.8,
                lambda m: m.score or 0,
            ),
            Column("From", lambda m: wording.sender_text(m.sender), 11, muted=True, optional=1),
            Column("Subject", lambda m: wording.subject_text(m.title)),
        ]
        self.table, self.message, self.heading = (
            Table("Messages", columns),
            MessageView(session),
            Line("heading"),
        )
        self.list = OrEmpty(self.table, "mail")
        panes = split(session.memory, "confusion", (card(self.list, margin=8), 1), (card(self.message), 1))
        super().__init__(parent, "Messages", panel(column(self.heading, (panes, 1))), 64)
        self._session = session
        self._listed_from = ""
        self.table.picked.connect(self._read)

    def read(self, item: SavedRun, truth: str, given: str) -> None:
        def show(found: CellMessages) -> None:
            first = f", the first {len(found.listed):,}" * (len(found.listed) < found.total)
            self.heading.set(f"Is {truth}, called {given}: {counted(found.total, 'message')}{first}")
            self._listed_from = item.evaluation.id
            self.table.show_rows(found.listed)
            self.table.setColumnHidden(1, not any(message.sender for message in found.listed))
            self.table.pick(0)
            self.list.fill_if(found.listed, "None", "No message fell in this cell.")
            self.table.setFocus()

        self.heading.set("")
        self.list.explain("", "Reading…")
        self.message.clear("")
        self.show()
        work = request(cell_messages, item.evaluation.id, item.run.number, truth, given)
        self._session.call(work, show, topic=self)

    def _read(self) -> None:
        if message := self.table.current():
            work = request(read_evaluated, self._listed_from, message.source)
            self.message.open(work)


class Confusion(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._item: SavedRun | None = None
        self.matrix = Matrix("Confusion matrix")
        self.matrix.opened.connect(self._open)
        top = row(
            label("Confusion matrix", "strong"), None, label("A cell opens its messages", "small"), margin=4
        )
        self.setLayout(column(top, (self.matrix, 1), gap=2))

    @cached_property
    def sheet(self) -> CellSheet:
        return CellSheet(self, self._session)

    def show_run(self, item: SavedRun) -> None:
        self._item, classes = item, item.evaluation.corpus.classes
        cells = [
            [_confusion_cell(count, sum(line), truth == given) for given, count in enumerate(line)]
            for truth, line in enumerate(item.run.confusion)
        ]
        is_small = len(classes) <= 3
        rows, columns = (
            [f"{word} {name}" if is_small else name for name in classes] for word in ("Is", "Called")
        )
        self.matrix.show_cells(rows, columns, cells)

    def _open(self, y: int, x: int) -> None:
        if self._item:
            classes = self._item.evaluation.corpus.classes
            self.sheet.read(self._item, classes[y], classes[x])


def _confusion_cell(count: int, total: int, is_right: bool) -> Cell:
    share = count / (total or 1)
    tone = "ham" if is_right else "spam" if count else "muted"
    return Cell(
        f"{count:,}",
        f"{share:.2%}",
        tone,
        0.4 * share if is_right else min(1, 0.25 + 4 * share) * bool(count),
    )
