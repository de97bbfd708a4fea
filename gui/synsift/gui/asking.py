"""What ssh asks, as a dialog. ssh runs it as its SSH_ASKPASS, in a process apart from the window's."""

import os

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QDialog, QLineEdit

from synsift.common.text import printable
from synsift.gui.memory import choose_theme, users_memory
from synsift.gui.theme import em
from synsift.gui.widgets.controls import button
from synsift.gui.widgets.labels import label
from synsift.gui.widgets.layouts import STRETCH, column, row


class Question(QDialog):
    """`kind` is SSH_ASKPASS_PROMPT: "confirm", "none" for a notice such as to touch a key, or nothing."""

    def __init__(self, prompt: str, kind: str = "") -> None:
        super().__init__()
        self.setWindowTitle("ssh – Synsift")
        self.setWindowFlag(Qt.WindowType.WindowStaysOnTopHint)
        is_host_key = "(yes/no" in prompt
        self._is_secret = not (kind or is_host_key)
        lines = prompt[:4000].splitlines()
        text = label("\n".join(map(printable, lines)), wrap=True)
        text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.secret = QLineEdit(echoMode=QLineEdit.EchoMode.Password)
        self.secret.setAccessibleName(printable("".join(lines[-1:])))
        self.yes = button("Trust this server" if is_host_key else "Continue", self.accept, "primary")
        self.no = button("Cancel", self.reject)
        self.setLayout(column(text, self.secret, row(STRETCH, self.no, self.yes), margin=18))
        self.secret.setVisible(self._is_secret)
        self.yes.setVisible(kind != "none")
        (self.yes if self._is_secret else self.no).setDefault(True)  # A stray Enter trusts nobody.
        self.setMinimumWidth(em(36))

    @property
    def answer(self) -> str:
        return self.secret.text() if self._is_secret else "yes"


def ask(prompt: str, kind: str) -> str | None:
    choose_theme(users_memory())
    question, ssh = Question(prompt, kind), os.getppid()
    watching = QTimer(question, interval=250)  # for the connection to be given up
    watching.timeout.connect(lambda: question.reject() if os.getppid() != ssh else None)
    watching.start()
    return question.answer if question.exec() else None
