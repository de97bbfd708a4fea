"""Opening the window on a home."""

import gc
import signal
import sys
from types import TracebackType

from PySide6.QtCore import QSettings, QTimer
from PySide6.QtWidgets import QApplication

from synsift.admin.interface import Admin
from synsift.gui.backend import CallError
from synsift.gui.session import Session
from synsift.gui.theme import theme
from synsift.gui.window import SETUP, Window


def open_window(admin: Admin, memory: QSettings) -> Window:
    """`memory` keeps the layout from one time to the next."""
    session = Session(admin, memory)
    theme().choose(str(memory.value("window/theme", "system")))
    window = Window(session)
    if session.home.is_new:
        window.go_to(SETUP)
    else:
        window.resume()
    window.show()
    gc.freeze()  # Else each full collection walks all the libraries' objects, and the window stutters.
    return window


def run(admin: Admin) -> None:
    """Needs a `QApplication`. Returns when the window is closed, or on Ctrl-C or SIGTERM."""
    memory = QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "synsift", "gui")
    window = open_window(admin, memory)

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        sys.__excepthook__(kind, error, trace)
        failure = CallError.of(error)
        QTimer.singleShot(0, lambda: window.complain(failure))

    sys.excepthook = report
    # The session's timer runs Python often enough for these to be noticed.
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = {number: signal.signal(number, lambda *_: QApplication.exit()) for number in stops}
    try:
        QApplication.exec()
    finally:
        window.session.close()
        for number, handler in handlers.items():
            signal.signal(number, handler)
