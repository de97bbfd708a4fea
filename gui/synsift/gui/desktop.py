"""Connecting to the desktop. Where Qt cannot, it would abort with a core dump."""

import os
from collections.abc import Callable

from PySide6.QtCore import QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication


def connect(explain: Callable[[list[str]], None]) -> None:
    """Make the `QApplication`. If that fails, `explain` gets Qt's messages, and the process ends."""
    said: list[str] = []

    def hear(kind: QtMsgType, _: object, text: str) -> None:
        said.append(text)
        if kind == QtMsgType.QtFatalMsg:
            explain(said)
            os._exit(1)  # No exception passes through Qt.

    qInstallMessageHandler(hear)
    QApplication(["synsift"]).setDesktopFileName("synsift")
    qInstallMessageHandler(None)
