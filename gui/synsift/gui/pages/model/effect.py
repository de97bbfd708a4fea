"""What the changes that are being tried do to the errors."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QGridLayout

from synsift.admin.interface import request
from synsift.admin.trials import Trial, try_pipeline
from synsift.gui.backend import CANCELLED, CallError
from synsift.gui.pages.page import Pane
from synsift.gui.session import Session
from synsift.gui.widgets.drafts import Draft
from synsift.gui.widgets.labels import label
from synsift.gui.widgets.layouts import column, panel

PAUSE_MILLISECONDS = 600
FIGURES = {"Ham flagged": ",", "Spam missed": ",", "1−ROCA%": ".3f"}


class Effect(Pane):
    """Its calls wait in `queue`, so that they share a worker and its caches with the others there."""

    def __init__(self, session: Session, draft: Draft, queue: object) -> None:
        super().__init__(session)
        self._draft, self._queue = draft, queue
        self._asked: object = None
        self._is_running = False
        self.trial: Trial | None = None
        self.note, grid = label(kind="small", wrap=True), QGridLayout()
        self.cells = {(name, side): label() for name in FIGURES for side in (1, 2)}
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        for side, title in ((1, "Now"), (2, "Tried")):
            grid.addWidget(label(title, "muted"), 0, side)
        for line, name in enumerate(FIGURES, 1):
            grid.addWidget(label(name, "muted"), line, 0)
            for side in (1, 2):
                grid.addWidget(self.cells[name, side], line, side)
        self._figures = panel(grid)
        self.setLayout(column(self._figures, self.note, gap=4))
        self._pause = QTimer(self, singleShot=True, interval=PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._try)
        self.follow(draft.changed)

    def refresh(self) -> None:
        tried, now = self._draft.settings.pipeline, self.session.settings
        if (tried, now) == self._asked:
            return
        self._asked, self.trial = (tried, now), None
        self._figures.hide()
        self._pause.stop()
        if not self._draft.changes or tried == now.pipeline:
            self.note.setText("Move a slider to see its effect on errors.")
        else:
            self.note.setText("Testing the effect on errors…")
            self._pause.start()

    def give_way(self) -> None:
        """End a test that is under way. If it is still wanted, it is made again."""
        if self._is_running:
            self.session.backend.cancel(self._queue)

    def _try(self) -> None:
        if not self.isVisible():
            self._asked = None
            return
        if self._queue in self.session.backend.queues:
            self._pause.start()
            return
        self._is_running = True
        shown = partial(self._show, self._asked)
        work = request(try_pipeline, self._draft.settings.pipeline)
        self.session.call(work, shown, shown, queue=self._queue)

    def _show(self, asked: object, trial: Trial | CallError) -> None:
        self._is_running = False
        if asked != self._asked:
            return
        if trial == CANCELLED:
            self._pause.start()
            return
        if isinstance(trial, CallError):
            self.note.setText(trial.text)
            return
        self.trial = trial
        for side, errors in ((1, trial.now), (2, trial.tried)):
            for (name, form), value in zip(FIGURES.items(), errors, strict=True):
                self.cells[name, side].setText(format(value, form))
        self._figures.show()
        gap = "more than" if trial.is_clear else "no more than"
        self.note.setText(
            f"Cross-validated on {trial.ham:,} ham and {trial.spam:,} spam. The gap is {gap} noise."
        )
