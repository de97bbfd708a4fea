"""Driving the window as a user does. Waiting is always for a condition."""

import contextlib
import shutil
import time

from PySide6.QtCore import QEvent, QEventLoop, QMimeData, QPointF, QSettings, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDragMoveEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from synsift.admin.transport.client import served_here
from synsift.gui.app import open_window
from synsift.mail import parse
from synsift.mail.verdict import Verdict
from synsift.settings import Home, load_settings
from synsift.store.history import HistoryEntry, open_history

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
CONTROL = Qt.KeyboardModifier.ControlModifier


def wait(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        loop = QEventLoop()
        QTimer.singleShot(15, loop.quit)
        loop.exec()
    return found


def settle(window):
    """Until every call has been answered, and those that the answers led to."""
    quiet = []

    def is_quiet():
        quiet.append(window.session.status and not window.session.backend.queues)
        return len(quiet) >= 3 and all(quiet[-3:])

    wait(is_quiet)


@contextlib.contextmanager
def opened(home, memory=None, overrides=None):
    """A window of 1280 x 720. A fault of ours in a call fails the test."""
    file = memory or home.path.with_name("window.ini")
    admin = served_here(home.path, overrides or {})
    window = open_window(admin, QSettings(str(file), QSettings.Format.IniFormat))
    window.home, window.failures = home, []
    window.session.failed.connect(window.failures.append)
    if memory is None:
        window.resize(1280, 720)
    try:
        wait(lambda: window.session.status)
        yield window
    finally:
        window.hide()
        window.session.close().join()
        admin.close()
        window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert [failure.trace for failure in window.failures if failure.trace] == []


def copy_of(home, folder):
    return Home.open(shutil.copytree(home.path, folder / "home", symlinks=True))


def click(widget):
    assert widget.isVisible()
    assert widget.isEnabled()
    QTest.mouseClick(widget, LEFT)


def press(window, key, modifier=PLAIN):
    """To whatever has the keyboard."""
    window.activateWindow()
    wait(window.isActiveWindow)
    QTest.keyClick(window.focusWidget() or window, key, modifier)


def type_into(editor, text):
    editor.selectAll()
    QTest.keyClick(editor, Qt.Key.Key_Delete)
    QTest.keyClicks(editor, text)


def choose(choice, value):
    choice.select(value)
    assert choice.value == value
    choice.activated.emit(choice.currentIndex())


def trigger(menu, *path):
    """Choose an entry, by way of any submenus."""
    action = next(action for action in menu.actions() if action.text() == path[0])
    if path[1:]:
        trigger(action.menu(), *path[1:])
    else:
        action.trigger()


def files(*paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    return data


def drop(target, data, actions=Qt.DropAction.CopyAction | Qt.DropAction.MoveAction):
    """A drag that proposes to move, as a file manager's does with Shift. Returns the drop's event."""
    spot, shift = QPointF(20, 20), Qt.KeyboardModifier.ShiftModifier
    for kind in (QDragEnterEvent, QDragMoveEvent):
        QApplication.sendEvent(target, kind(spot, actions, data, LEFT, shift))
    event = QDropEvent(spot, actions, data, LEFT, shift)
    event.ignore()
    QApplication.sendEvent(target, event)
    return event


def click_cell(view, row, column):
    QTest.mouseClick(view.viewport(), LEFT, pos=view.visualRect(view.model().index(row, column)).center())


def cells(table, title):
    """What a column shows, from the top."""
    model = table.model()
    column = [model.headerData(n, Qt.Orientation.Horizontal) for n in range(model.columnCount())].index(title)
    return [model.index(row, column).data() for row in range(model.rowCount())]


def record(home, raws, label="ham", score=0.0):
    """Put messages into the history, as if they had just been scanned."""
    verdict, entries = Verdict(label, score, 5.0), []
    for raw in raws:
        message = parse(raw)
        entries.append(
            HistoryEntry(
                time.time(), "sender@example.org", [], "", message.subject, verdict, raw, message.sender
            )
        )
    with open_history(home.path, create=True) as history:
        history.add(entries, load_settings(home).history)
