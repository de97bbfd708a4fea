"""Opening the window on a home."""

import gc
import signal
import sys
import traceback
from collections.abc import Mapping
from types import TracebackType
from typing import Any

from PySide6.QtCore import QSettings, QTimer
from PySide6.QtWidgets import QApplication

from synsift.admin.attending import is_new
from synsift.gui.helpers import CallError
from synsift.gui.session import Session
from synsift.gui.theme import theme
from synsift.gui.window import SETUP, Window
from synsift.settings import Home


def open_window(home: Home, overrides: Mapping[str, Any], memory: QSettings) -> Window:
    """`memory` keeps the layout from one time to the next."""
    first_run = is_new(home)
    session = Session(home, overrides, memory)
    session.start()
    theme().choose(str(memory.value("window/theme", "system")))
    window = Window(session)
    if first_run:
        window.go_to(SETUP)
    else:
        window.resume()
    window.show()
    gc.freeze()  # Else each full collection walks all the libraries' objects, and the window stutters.
    return window


def run(home: Home, overrides: Mapping[str, Any]) -> None:
    """Needs a `QApplication`. Returns when the window is closed, or on Ctrl-C or SIGTERM."""
    memory = QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "synsift", "gui")
    window = open_window(home, overrides, memory)

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        sys.__excepthook__(kind, error, trace)
        failure = CallError(f"{kind.__name__}: {error}", "".join(traceback.format_exception(error)))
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
