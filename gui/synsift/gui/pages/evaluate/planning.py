"""Choosing a corpus and what to try on it, and running that."""

import re
from typing import get_args

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QRadioButton, QSpinBox, QWidget

from synsift.admin.evaluations import Evaluation, run_evaluation
from synsift.admin.interface import request
from synsift.common.errors import SettingsError
from synsift.evaluation.plans import PROTOCOLS, Plan, parse_grid
from synsift.evaluation.studies import STUDIES
from synsift.evaluation.variants import expand, is_pipeline_key
from synsift.gui.backend import CANCELLED, CallError
from synsift.gui.pages.evaluate.corpus import CorpusCard
from synsift.gui.pages.page import Pane
from synsift.gui.session import Session
from synsift.gui.theme import GAP, em
from synsift.gui.widgets.controls import Choice, button
from synsift.gui.widgets.labels import label, named, restyle
from synsift.gui.widgets.layouts import STRETCH, card, column, panel, row, rule
from synsift.gui.widgets.signs import Meter
from synsift.settings.classifier import ClassifierKind
from synsift.settings.presets import PresetName


class Planning(Pane):
    finished = Signal(str)
    """With the saved evaluation's id."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.corpus = CorpusCard(session)
        self.meter, self.note = Meter(self._cancel), label(wrap=True)
        self.run = button("Run the evaluation", self._run, "primary")
        self._choices = panel(
            row((column((self.corpus, 1), self._protocol_card()), 1), (self._plan_card(), 1), gap=GAP)
        )
        self.setLayout(column((self._choices, 1), row((self.note, 1), (self.meter, 1), self.run, gap=GAP)))
        self.follow(session.looked)

    @property
    def is_running(self) -> bool:
        return self in self.session.backend.queues

    def refresh(self) -> None:
        self.corpus.refresh()
        protocol = self.protocol.value
        for numbers, protocols in self._numbers:
            numbers.setVisible(protocol in protocols)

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
        grid.setVerticalSpacing(em(0.35))
        for place, (name, study) in enumerate(STUDIES.items()):
            self.studies[name].setAccessibleDescription(study.summary)
            grid.addWidget(self.studies[name], place, 0, Qt.AlignmentFlag.AlignTop)
            grid.addWidget(label(study.summary, "muted", wrap=True), place, 1)
        self.studies[""].setChecked(True)
        self.studies[""].toggled.connect(self._presets.setEnabled)
        presets = label("What to try", "heading"), self.studies[""], self._presets
        studies = label("Or run a study", "muted"), grid
        return card(*presets, rule(), *studies, rule(), self._changes(), STRETCH, gap=8)

    def _changes(self) -> QGridLayout:
        kinds = {kind: kind for kind in get_args(ClassifierKind)}
        self.classifier = Choice("Classifier", {"As the preset or study has it": ""} | kinds)
        self.grid = QLineEdit(placeholderText="esdrs.md=2,3,4; classifier.c=1,10")
        self.grid.setToolTip("A run for each combination of these settings' values")
        fields = QGridLayout()
        for place, (name, field) in enumerate((("&Classifier", self.classifier), ("&Grid", self.grid))):
            fields.addWidget(named(name, field), place, 0)
            fields.addWidget(field, place, 1)
        return fields

    def _protocol_card(self) -> QWidget:
        titles = {title[0].upper() + title[1:]: name for name, title in PROTOCOLS.items()}
        self.protocol = Choice("Protocol", {"What suits the corpus": None} | titles)
        self.folds, self.seed = QSpinBox(minimum=2, maximum=100, value=10), QSpinBox(maximum=999_999)
        self.test_share = QSpinBox(minimum=1, maximum=99, value=25, suffix="%")
        self.taught = QSpinBox(minimum=1, maximum=100, value=100, suffix="%")
        self.delay = QSpinBox(maximum=999_999)
        self.delay.setToolTip("How many more messages arrive before one is taught")
        self.protocol.chosen.connect(self.refresh)
        fields = (
            ("&Test share", self.test_share, (None, "split", "time", "curve")),
            ("&Folds", self.folds, ("kfold",)),
            ("Taught", self.taught, ("replay",)),
            ("Delay", self.delay, ("replay",)),
        )
        self._numbers = [(panel(row(named(name, box), (box, 1))), when) for name, box, when in fields]
        numbers = row(*((one, 1) for one, _ in self._numbers), named("&Seed", self.seed), self.seed)
        return card(row(label("How to test", "heading"), (self.protocol, 1), gap=GAP), numbers)

    def _plan(self) -> Plan:
        study = next(name for name, choice in self.studies.items() if choice.isChecked())
        changes = {key: value for key, value in self.session.overrides.items() if is_pipeline_key(key)}
        plan = Plan(
            presets=() if study else tuple(name for name, box in self.presets.items() if box.isChecked()),
            study=study,
            changes=changes | ({"classifier.kind": self.classifier.value} if self.classifier.value else {}),
            grid=parse_grid(re.findall(r"[^\s;]+", re.sub(r"\s*([=,+])\s*", r"\1", self.grid.text()))),
            protocol=self.protocol.value,
            folds=self.folds.value(),
            test_share=self.test_share.value() / 100,
            seed=self.seed.value(),
            feedback_delay=self.delay.value(),
            feedback_share=self.taught.value() / 100,
        )
        expand(plan, {})  # A mistyped grid is refused before a corpus is sent.
        return plan

    def _run(self) -> None:
        if not self.corpus.path and (status := self.session.status) and not (status.ham and status.spam):
            self._tell("Drop a corpus, or first teach some ham and some spam.")
            return
        try:
            plan = self._plan()
        except SettingsError as error:
            self._tell(CallError.of(error).text)
            return
        self._tell("")
        self._set_running(True)
        self.meter.report("Starting")
        work = request(run_evaluation, self.corpus.source(), plan)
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
