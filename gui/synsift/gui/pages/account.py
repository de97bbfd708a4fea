"""Asking for an IMAP account, until its server lets us in."""

from urllib.parse import quote

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QLineEdit, QWidget

from synsift.admin.imap import log_in
from synsift.admin.interface import request
from synsift.common.errors import InputError
from synsift.common.text import printable
from synsift.gui.backend import CallError
from synsift.gui.session import Session
from synsift.gui.theme import em
from synsift.gui.widgets.controls import button
from synsift.gui.widgets.labels import label, named, restyle
from synsift.gui.widgets.layouts import STRETCH, column, row
from synsift.mail.imap.urls import parse_url


class AccountDialog(QDialog):
    opened = Signal(str, dict, bool)
    """The account's URL, its `Passwords`, and whether to go on learning from it."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self._session = session
        self.setWindowTitle("Learn from my mail account")
        self.server = QLineEdit(placeholderText="imap.example.org, or imap.example.org:993")
        self.user = QLineEdit(placeholderText="office@example.org")
        self.password = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.starttls = QCheckBox("The server uses STARTTLS, usually on port 143")
        self.keep = QCheckBox("Keep learning as I file mail. The filter then stores the password")
        self.said = label(kind="muted", wrap=True)
        self.go = button("Learn", self._log_in, "primary")
        self.go.setDefault(True)
        self._fields = {"IMAP &server": self.server, "&User name": self.user, "&Password": self.password}
        form = QFormLayout()
        for name, field in self._fields.items():
            form.addRow(named(name, field), field)
            field.textChanged.connect(self._offer)
        about = (
            "Your Inbox and other folders teach what you want, Junk what you do not, and Sent whom you "
            "know. Nothing is changed or marked as read."
        )
        self.setLayout(
            column(
                column(label(self.windowTitle(), "heading"), label(about, "muted", wrap=True), gap=2),
                form,
                self.starttls,
                self.keep,
                (self.said, 1),
                row(STRETCH, button("Cancel", self.reject), self.go),
                margin=18,
            )
        )
        self.setMinimumSize(em(34), em(24))
        self.finished.connect(self.password.clear)
        self._offer()

    def _offer(self) -> None:
        self.go.setEnabled(all(field.text().strip() for field in self._fields.values()))

    def _log_in(self) -> None:
        server, user = self.server.text().strip(), quote(self.user.text().strip(), "@")
        scheme = "imap" if self.starttls.isChecked() or server.endswith(":143") else "imaps"
        try:
            url = parse_url(f"{scheme}://{user}@{quote(server, ':[]')}/")
        except InputError:
            self._say("Give the server as its name, with a colon and a port if it needs one.", "error")
            return
        passwords = {url.account: self.password.text()}

        def answered(failure: CallError | None) -> None:
            self._offer()
            self._say(failure.text if failure else "", "error")
            if self.isVisible() and not failure:
                self.opened.emit(str(url), passwords, self.keep.isChecked())
                self.accept()

        self.go.setEnabled(False)
        self._say(f"Logging in to {url.host}…", "muted")
        self._session.call(request(log_in, str(url), passwords), answered, answered, queue=self)

    def _say(self, text: str, kind: str) -> None:
        self.said.setText(printable(text))
        restyle(self.said, "kind", kind)
