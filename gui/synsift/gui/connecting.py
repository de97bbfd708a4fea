"""Choosing the machine whose home the window shows."""

import threading
from collections.abc import Callable

from PySide6.QtCore import QSettings, Qt, Signal
from PySide6.QtWidgets import QComboBox, QDialog, QWidget

from synsift.admin.homes import about
from synsift.admin.transport.client import Remote
from synsift.common.text import printable
from synsift.gui.backend import CallError
from synsift.gui.theme import em
from synsift.gui.widgets.controls import button
from synsift.gui.widgets.labels import label, named, restyle
from synsift.gui.widgets.layouts import STRETCH, column, row

MOST_REMEMBERED = 20
_KEY = "connection/servers"

Opener = Callable[[str | None], Remote]
"""Starts to connect to that host or, given None, to this computer's home."""


class ConnectDialog(QDialog):
    connected = Signal(object, object)
    """The `Remote`, which is now the receiver's to close, and its `About`."""
    failed = Signal(str)
    _answered = Signal(object, object)

    def __init__(self, memory: QSettings, opener: Opener, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._memory, self._opener = memory, opener
        self._pending: Remote | None = None
        self.setWindowTitle("Connect – Synsift")
        self.server = QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert)
        self.server.addItems(self._remembered())
        if typed := self.server.lineEdit():
            typed.setPlaceholderText("ann@mx.example.org")
        self.said = label(kind="muted", wrap=True)
        self.said.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.forget = button("Forget", self._forget, "quiet")
        self.here = button("This computer", lambda: self.connect_to(None))
        self.go = button("Connect", lambda: self.connect_to(self._typed()), "primary")
        self.go.setDefault(True)
        purpose = "Synsift logs in with your own ssh, so its keys and the names in ~/.ssh/config apply."
        self.setLayout(
            column(
                column(label("Connect to a server", "heading"), label(purpose, "muted", wrap=True), gap=2),
                row(named("&Server", self.server), (self.server, 1), self.forget),
                (self.said, 1),
                row(self.here, STRETCH, button("Cancel", self.reject), self.go),
                margin=18,
            )
        )
        self.setMinimumSize(em(32), em(16))
        self.server.editTextChanged.connect(self._offer)
        self._answered.connect(self._take, Qt.ConnectionType.QueuedConnection)
        self.rejected.connect(self._abandon)
        self._offer()

    def _wait_for(self, admin: Remote) -> None:
        def ask() -> None:
            try:
                outcome: object = admin.call(about)
            except Exception as error:
                outcome = CallError.of(error)
            if admin is self._pending:
                self._answered.emit(admin, outcome)

        self._pending = admin
        self._say(f"Connecting to {admin.host or 'this computer'}…", "muted")
        threading.Thread(target=ask, daemon=True).start()

    def connect_to(self, host: str | None) -> None:
        if host:
            self.server.setEditText(host)
        try:
            self._wait_for(self._opener(host))
        except Exception as error:
            self._fail(CallError.of(error))

    def _fail(self, failure: CallError) -> None:
        self._abandon()
        self._say(failure.text, "error")
        self.server.setFocus()
        self.failed.emit(failure.text)

    def _take(self, admin: Remote, outcome: object) -> None:
        if admin is not self._pending:
            return
        if isinstance(outcome, CallError):
            self._fail(outcome)
            return
        self._pending = None
        if admin.host:
            self._remember([admin.host, *self._remembered()])
        self.connected.emit(admin, outcome)
        self.accept()

    def _abandon(self) -> None:
        admin, self._pending = self._pending, None
        if admin:
            close_aside(admin)

    def _say(self, text: str, kind: str) -> None:
        self.said.setText(printable(text[:2000]))
        restyle(self.said, "kind", kind)
        self._offer()

    def _offer(self) -> None:
        is_free = self._pending is None
        self.server.setEnabled(is_free)
        self.here.setEnabled(is_free)
        self.go.setEnabled(is_free and bool(self._typed()))
        self.forget.setEnabled(is_free and self._typed() in self._remembered())

    def _typed(self) -> str:
        return self.server.currentText().strip()

    def _forget(self) -> None:
        self._remember([host for host in self._remembered() if host != self._typed()])
        self.server.clear()
        self.server.addItems(self._remembered())
        self._offer()

    def _remembered(self) -> list[str]:
        """The last one used is first."""
        return str(self._memory.value(_KEY, "")).split()

    def _remember(self, hosts: list[str]) -> None:
        self._memory.setValue(_KEY, " ".join(list(dict.fromkeys(hosts))[:MOST_REMEMBERED]))
        self._memory.sync()


def close_aside(admin: Remote, after: threading.Thread | None = None) -> None:
    """Closing can take seconds. The program does not end before it has."""

    def close() -> None:
        if after:
            after.join()
        admin.close()

    threading.Thread(target=close).start()
