"""Making a run's pipeline the filter's, after showing what that changes."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from synsift.admin.evaluations import application_of, apply_run
from synsift.admin.interface import request
from synsift.common.errors import SettingsError
from synsift.common.text import printable
from synsift.common.wording import counted
from synsift.evaluation.reports.summary import shown
from synsift.evaluation.results import CorpusInfo, Evaluation, Run
from synsift.gui.backend import CallError
from synsift.gui.pages.rebuilding import retraining_note
from synsift.gui.session import Session
from synsift.gui.theme import em
from synsift.gui.widgets.controls import button
from synsift.gui.widgets.labels import label
from synsift.gui.widgets.layouts import STRETCH, card, column, panel, row
from synsift.gui.widgets.sheets import Sheet
from synsift.gui.widgets.tables import Column, Table

COLUMNS: list[Column[list[str]]] = [
    Column("Setting", lambda cells: cells[0], 14),
    Column("Now", lambda cells: cells[1], muted=True),
    Column("Would be", lambda cells: cells[2]),
]


class Applying(Sheet):
    def __init__(self, parent: QWidget, session: Session) -> None:
        self._session = session
        self.heading, self.caution = label(kind="heading", wrap=True), label(kind="error", wrap=True)
        self.table, self.note = Table("Settings that would change", COLUMNS, sorts=False), label(wrap=True)
        self.cancel, self.apply = button("Cancel", self.close), button("Apply", self._apply, "primary")
        buttons = row(STRETCH, self.cancel, self.apply)
        content = column(self.heading, self.caution, (card(self.table, margin=8), 1), self.note, buttons)
        super().__init__(parent, "Apply these settings", panel(content))
        self.resize(self.width(), min(self.height(), em(28)))
        self.setWindowModality(Qt.WindowModality.WindowModal)

    def propose(self, evaluation: Evaluation, run: Run) -> None:
        session, self._run = self._session, run
        try:
            changes = application_of(run, session.saved).changes
        except SettingsError as error:
            session.failed.emit(CallError.of(error))
            return
        if not changes:
            session.say("Those are your settings already.")
            return
        self.heading.setText(f"This changes {counted(len(changes), 'setting')} of the mail filter")
        self.caution.setText(printable(_caution(evaluation.corpus)))
        self.caution.setVisible(bool(self.caution.text()))
        self.table.show_rows([[key, *map(shown, values)] for key, values in changes.items()])
        self.note.setText(retraining_note(session, changes))
        self.show()
        self.cancel.setFocus()

    def _apply(self) -> None:
        def applied(changed: dict[str, object]) -> str:
            return f"Changed {counted(len(changed), 'setting')}. {retraining_note(self._session, changed)}"

        self.close()
        self._session.do(f"applying the settings of {self._run.name}", request(apply_run, self._run), applied)


def _caution(corpus: CorpusInfo) -> str:
    if corpus.source.is_store:
        return ""
    kind = "" if corpus.is_spam_corpus else f", whose {len(corpus.classes)} classes are not ham and spam"
    advice = "It may do worse on your own mail, so evaluate that first."
    return f"The run was made on {corpus.name[:80]}{kind}. {advice}"
