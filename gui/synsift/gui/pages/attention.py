"""What needs attention: the status's problems and the doctor's findings, each with its remedy."""

import time
from collections.abc import Callable, Iterable
from functools import cached_property, partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QWidget

from synsift.admin.interface import request
from synsift.admin.setup import Finding, examine, lingering_faults
from synsift.common.text import printable
from synsift.common.wording import counted
from synsift.gui import wording
from synsift.gui.backend import CallError
from synsift.gui.commands import without_commands
from synsift.gui.condition import condition
from synsift.gui.pages.page import Pane
from synsift.gui.pages.rebuilding import rebuild, switch
from synsift.gui.session import Session
from synsift.gui.theme import GAP
from synsift.gui.widgets.controls import button
from synsift.gui.widgets.labels import label
from synsift.gui.widgets.layouts import STRETCH, card, clear, column, panel, row, scrolling
from synsift.gui.widgets.sheets import Sheet
from synsift.gui.widgets.signs import Glyph, OrEmpty

EXAMINE_SECONDS = 600
# The doctor takes a process, which is not to compete with the window's first calls.
PAUSE_MILLISECONDS = 1500
SIGNS = {"ok": ("ham", "ham"), "warning": ("warning", "unsure"), "fault": ("warning", "spam")}

Findings = list[tuple[str, Finding]]


class Attention(Pane):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.findings: Findings = []
        self._examined: object = None
        self._shown: object = None
        self._lines = column(gap=6)
        self.setLayout(row(card(self._lines, margin=10)))
        self._pause = QTimer(self, singleShot=True, interval=PAUSE_MILLISECONDS)
        self._pause.timeout.connect(self._examine)
        self.hide()

    def update_lines(self) -> None:
        self._examine_if_changed()
        if (found := self._gathered()) == self._shown:
            return
        self._shown, session = found, self.session
        rebuilding = "Rebuild now", partial(rebuild, session)
        remedies: dict[str, tuple[str, Callable[[], object]]] = {
            "refused": ("Check the labels", lambda: session.go_to("history", "doubtful")),
            "folder": ("Watched folders", lambda: session.go_to("teach", "folders")),
            "review": ("Review them", lambda: session.go_to("people", "waiting")),
            "undelivered": ("Show them", lambda: session.go_to("history", "refused")),
        }
        if not session.read_only:
            remedies |= dict.fromkeys(("model", "due", "failed"), rebuilding)
            remedies["untrained"] = "Teach it", lambda: session.go_to("teach")
            remedies["held"] = "End the rollback", partial(switch, session, "release")
        clear(self._lines)
        for kind, finding in found:
            self._lines.addWidget(_line(finding, *([button(*remedies[kind])] if kind in remedies else [])))
        self.setVisible(bool(found))

    def _gathered(self) -> Findings:
        """By kind of problem, or by the doctor's check."""
        status, now = self.session.status, condition(self.session).kind
        problems = status.problems if status else []
        needless = {now, *(["due"] if any(one.kind == "model" for one in problems) else [])}
        causes = [("file", self.session.settings_problem)] if self.session.settings_problem else []
        if status and status.refused:
            causes.append(
                ("undelivered", f"The next hop refused {counted(status.refused, 'message')} in 24 hours.")
            )
        if deferral := status and status.deferral:
            when = wording.moment(deferral.time)
            causes.append(
                (
                    "deferred",
                    f"The next hop deferred mail, last at {when}, so it waits at its sender: {deferral.text}",
                )
            )
        causes += [(one.kind, one.cause) for one in problems if one.kind not in needless]
        told = {"settings", *(["next hop"] if now == "unreachable" else [])}
        paths = [one.path for one in problems if one.path]
        findings = [
            (f"doctor: {check}", one)
            for check, one in self.findings
            if check not in told and not any(path in one.text for path in paths)
        ]
        return findings + [(kind, Finding("warning", cause)) for kind, cause in dict.fromkeys(causes)]

    def _examine(self) -> None:
        def found(findings: Findings | CallError) -> None:
            self.findings = (
                [("", Finding("warning", findings.text))] if isinstance(findings, CallError) else findings
            )
            self.update_lines()

        if (page := self.parentWidget()) and page.isVisible():
            self.session.call(request(lingering_faults), found, found, topic=self)
        else:
            self._examined = None

    def _examine_if_changed(self) -> None:
        if status := self.session.status:
            daemon = status.daemon and status.daemon.pid
            state = self.session.saved, daemon, condition(self.session).kind, time.time() // EXAMINE_SECONDS
            if state != self._examined:
                self._examined = state
                self._pause.start()

    @cached_property
    def checkup(self) -> "Checkup":
        return Checkup(self.window(), self.session)

    def check_all(self) -> None:
        self._examined = None
        self.checkup.run()


class Checkup(Sheet):
    """All that `synsift doctor` says."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        self._session, self._lines = session, column(gap=8)
        self.found = OrEmpty(scrolling(panel(column(self._lines, STRETCH))), "warning")
        super().__init__(parent, "The set-up's check", card(self.found), 46)

    def run(self) -> None:
        self.found.explain("", "Checking. A test message goes through a private proxy, and to no mailbox.")
        self.show()
        self._session.call(request(examine), self._show, self._failed, topic=self)

    def _show(self, findings: Iterable[tuple[str, Finding]]) -> None:
        clear(self._lines)
        for _, finding in sorted(findings, key=lambda pair: -list(SIGNS).index(pair[1].state)):
            self._lines.addWidget(_line(finding))
        self.found.fill()

    def _failed(self, failure: CallError) -> None:
        self.found.explain("The check was not finished", failure.text)


def _line(finding: Finding, *actions: QWidget) -> QWidget:
    text = label(printable(without_commands(finding.text)), wrap=True)
    text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)  # for a mail server's command
    text.setAccessibleDescription(finding.state)
    return panel(row(Glyph(*SIGNS[finding.state], 1.7), (text, 1), *actions, gap=GAP))
