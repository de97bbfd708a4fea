"""Choosing a corpus and what to try on it, and running that."""

from typing import get_args

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QRadioButton, QSpinBox, QWidget

from synsift.admin.evaluations import Evaluation, run_evaluation
from synsift.admin.interface import request
from synsift.evaluation.plans import PROTOCOLS, CorpusSource, Plan
from synsift.evaluation.studies import STUDIES
from synsift.evaluation.variants import is_pipeline_key
from synsift.gui.backend import CANCELLED, CallError
from synsift.gui.pages.page import Pane
from synsift.gui.session import Session
from synsift.gui.theme import GAP, em
from synsift.gui.widgets.controls import Choice, button
from synsift.gui.widgets.dropping import DropTarget
from synsift.gui.widgets.labels import Line, label, named, restyle
from synsift.gui.widgets.layouts import STRETCH, card, column, panel, row, rule
from synsift.gui.widgets.signs import Meter
from synsift.settings.presets import PresetName

# For a corpus whose layout leaves a doubt: the field of `CorpusSource`, its name, and what holds if empty.
HINTS = {
    "text_column": ("Text column", "automatic"),
    "label_column": ("Label column", "automatic"),
    "spam_labels": ("Spam labels", "junk, phishing"),
    "ham_labels": ("Ham labels", "inbox, work"),
    "encoding": ("Encoding", "utf-8"),
}


class Planning(Pane):
    finished = Signal(str)
    """With the saved evaluation's id."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.path = ""
        self.meter, self.note = Meter(self._cancel), label(wrap=True)
        self.run = button("Run the evaluation", self._run, "primary")
        self._choices = panel(
            row((column((self._corpus_card(), 1), self._protocol_card()), 1), (self._plan_card(), 1), gap=GAP)
        )
        self.setLayout(column((self._choices, 1), row((self.note, 1), (self.meter, 1), self.run, gap=GAP)))
        self.follow(session.looked)

    @property
    def is_running(self) -> bool:
        return self in self.session.backend.queues

    def refresh(self) -> None:
        status = self.session.status
        self.corpus.set(self.path or "Your mail")
        counts = f"The {status.ham:,} ham and {status.spam:,} spam that you have taught." if status else ""
        self._corpus_remark.setText("It is only read. Nothing of it is taught." if self.path else counts)
        self.use_own.setVisible(bool(self.path))
        self._hints.setVisible(bool(self.path))
        self.folds.setEnabled(self.protocol.value in ("kfold", None))

    def _corpus_card(self) -> QWidget:
        hint = "A folder for each class, a CSV file, or an archive"
        self.target = DropTarget("Drop a corpus", hint, "folder", "accent")
        self.target.received.connect(self._received)
        self.target.refused.connect(lambda _: self._received(b""))
        self.corpus, self._corpus_remark = Line("strong"), label(kind="muted", wrap=True)
        self.use_own = button("Use my mail", lambda: self._received([""]))
        self.hints, grid = {}, QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        for place, (field, (name, hint)) in enumerate(HINTS.items()):
            self.hints[field] = QLineEdit(placeholderText=hint)
            grid.addWidget(named(name, self.hints[field]), place // 2, place % 2 * 2)
            grid.addWidget(self.hints[field], place // 2, place % 2 * 2 + 1)
        self._hints = panel(column(label("Only if the layout leaves a doubt:", "small"), grid, gap=4))
        chosen = row((column(self.corpus, self._corpus_remark, gap=1), 1), self.use_own)
        return card(label("Corpus", "heading"), chosen, (self.target, 1), self._hints)

    def _plan_card(self) -> QWidget:
        self.studies = {name: QRadioButton(name or "Compare presets") for name in ("", *STUDIES)}
        self.presets = {name: QCheckBox(name) for name in get_args(PresetName)}
        boxes, grid = QGridLayout(), QGridLayout()
        boxes.setContentsMargins(em(1.4), 0, 0, 0)
        for place, box in enumerate(self.presets.values()):
            boxes.addWidget(box, place // 3, place % 3)
        boxes.addWidget(
            label("With none ticked, your present settings are evaluated.", "small", True), 2, 0, 1, 3
        )
        self._presets = panel(boxes)
        grid.setColumnStretch(1, 1)
        grid.setHorizontalSpacing(em(1))
        grid.setVerticalSpacing(em(0.7))
        for place, (name, study) in enumerate(STUDIES.items()):
            self.studies[name].setAccessibleDescription(study.summary)
            grid.addWidget(self.studies[name], place, 0, Qt.AlignmentFlag.AlignTop)
            grid.addWidget(label(study.summary, "muted", wrap=True), place, 1)
        self.studies[""].setChecked(True)
        self.studies[""].toggled.connect(self._presets.setEnabled)
        presets = label("What to try", "heading"), self.studies[""], self._presets
        return card(*presets, rule(), label("Or run a study", "muted"), grid, STRETCH, gap=10)

    def _protocol_card(self) -> QWidget:
        titles = {title[0].upper() + title[1:]: name for name, title in PROTOCOLS.items()}
        self.protocol = Choice("Protocol", {"What suits the corpus": None} | titles)
        self.folds, self.seed = QSpinBox(minimum=2, maximum=100, value=10), QSpinBox(maximum=999_999)
        self.protocol.chosen.connect(self.refresh)
        numbers = named("&Folds", self.folds), (self.folds, 1), named("&Seed", self.seed), (self.seed, 1)
        return card(row(label("How to test", "heading"), (self.protocol, 1), gap=GAP), row(*numbers))

    def _received(self, what: list[str] | bytes) -> None:
        if isinstance(what, bytes) or len(what) > 1:
            self._tell(
                "A corpus is one folder or file. For a ham and a spam folder, drop the folder above them."
            )
            return
        self.path = what[0]
        self._tell("")
        for hint in self.hints.values():
            hint.clear()
        self.refresh()

    def _source(self) -> CorpusSource:
        texts = {field: hint.text().strip() for field, hint in self.hints.items()}

        def labels(field: str) -> tuple[str, ...]:
            return tuple(filter(None, map(str.strip, texts[field].split(","))))

        return CorpusSource(
            self.path,
            ham_labels=labels("ham_labels"),
            spam_labels=labels("spam_labels"),
            text_column=texts["text_column"],
            label_column=texts["label_column"],
            encoding=texts["encoding"] or CorpusSource().encoding,
        )

    def _run(self) -> None:
        if not self.path and (status := self.session.status) and not (status.ham and status.spam):
            self._tell("Drop a corpus, or first teach some ham and some spam.")
            return
        study = next(name for name, choice in self.studies.items() if choice.isChecked())
        plan = Plan(
            presets=() if study else tuple(name for name, box in self.presets.items() if box.isChecked()),
            study=study,
            changes={key: value for key, value in self.session.overrides.items() if is_pipeline_key(key)},
            protocol=self.protocol.value,
            folds=self.folds.value(),
            seed=self.seed.value(),
        )
        self._tell("")
        self._set_running(True)
        self.meter.report("Starting")
        work = request(run_evaluation, self._source(), plan)
        self.session.call(work, self._done, self._failed, self.meter.report, self)

    def _cancel(self) -> None:
        self.meter.report("Cancelling")
        self.session.backend.cancel(self)

    def _set_running(self, running: bool) -> None:
        self._choices.setEnabled(not running)
        self.meter.setVisible(running)
        self.run.setVisible(not running)
        self.note.setVisible(not running)
        if self.isVisible():
            (self.meter.cancel if running else self.run).setFocus()

    def _done(self, evaluation: Evaluation) -> None:
        self._set_running(False)
        self.finished.emit(evaluation.id)

    def _failed(self, failure: CallError) -> None:
        self._set_running(False)
        self._tell("Cancelled. Nothing was saved." if failure == CANCELLED else failure.text[:600])
        restyle(self.note, "kind", "muted" if failure == CANCELLED else "error")
        if not self.isVisible():
            self.session.say(f"The evaluation has ended. {failure.text[:200]}")

    def _tell(self, problem: str) -> None:
        self.note.setText(problem)
        restyle(self.note, "kind", "error")
