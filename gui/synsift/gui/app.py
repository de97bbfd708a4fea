"""Opening the window on a home, and moving it to another."""

import gc
import signal
import sys
from collections.abc import Callable
from functools import partial
from types import TracebackType

from PySide6.QtCore import QSettings, QTimer
from PySide6.QtWidgets import QApplication

from synsift.admin.homes import About
from synsift.admin.interface import Admin
from synsift.admin.transport.client import Remote
from synsift.gui.backend import CallError
from synsift.gui.connecting import ConnectDialog, Opener, close_aside
from synsift.gui.memory import choose_theme, users_memory
from synsift.gui.session import Session
from synsift.gui.window import SETUP, Window


def open_window(admin: Admin, memory: QSettings, home: About | None = None) -> Window:
    """`memory` keeps the layout from one time to the next. Without `home`, this waits for it."""
    session = Session(admin, memory, home)
    choose_theme(memory)
    window = Window(session)
    if session.home.is_new and not session.read_only:
        window.go_to(SETUP)
    else:
        window.resume()
    window.show()
    gc.freeze()  # Else each full collection walks all the libraries' objects, and the window stutters.
    return window


class Desk:
    """The window and its connection. Each home gets a new window, so that no undo reaches the wrong one."""

    def __init__(self, memory: QSettings, opener: Opener) -> None:
        self.window: Window | None = None
        self._memory, self._opener = memory, opener
        self._admin: Remote | None = None
        self.dialog: ConnectDialog | None = None

    def ask(self) -> ConnectDialog:
        choose_theme(self._memory)
        self.dialog = ConnectDialog(self._memory, self._opener, self.window)
        self.dialog.connected.connect(self.show)
        self.dialog.finished.connect(self.dialog.deleteLater)
        self.dialog.finished.connect(lambda: setattr(self, "dialog", None))
        self.dialog.open()
        return self.dialog

    def show(self, admin: Remote, home: About | None = None) -> None:
        old = self.window
        if old and not old.may_close():
            close_aside(admin)
            return
        self.window = open_window(admin, self._memory, home)
        self.window.connecting.connect(lambda: self.dialog or self.ask())
        if old and self._admin:
            old.hide()
            close_aside(self._admin, old.session.close())
            old.deleteLater()
        self._admin = admin

    def close(self) -> None:
        if self.dialog:
            self.dialog.reject()
        if self.window and self._admin:
            self.window.session.close().join()
            self._admin.close()


def run(local: Remote | None, host: str | None, opener: Opener, on_failure: Callable[[str], object]) -> bool:
    """Needs a `QApplication`. Without a `local` home, it connects to `host`, or asks for one.

    Returns when the window is closed, or on Ctrl-C or SIGTERM, and says whether a home was opened.
    """
    desk = Desk(users_memory(), opener)
    if local:
        desk.show(local)
    else:
        (dialog := desk.ask()).failed.connect(on_failure)
        if host:  # only now, or the dialog would take the keyboard from what ssh asks
            dialog.connect_to(host)

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        sys.__excepthook__(kind, error, trace)
        if desk.window:
            QTimer.singleShot(0, partial(desk.window.complain, CallError.of(error)))

    sys.excepthook = report
    # Signals are noticed only while Python runs.
    waking = QTimer(interval=500)
    waking.timeout.connect(lambda: None)
    waking.start()
    stops = (signal.SIGINT, signal.SIGTERM)
    handlers = {number: signal.signal(number, lambda *_: QApplication.exit()) for number in stops}
    try:
        QApplication.exec()
    finally:
        desk.close()
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return desk.window is not None
