"""The main window: the sidebar, the screens, and the layout that is remembered."""

from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QActionGroup, QCloseEvent, QIcon, QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import (
    QListWidgetItem,
    QMainWindow,
    QMenu,
    QMessageBox,
    QStackedWidget,
    QWidget,
)

from synsift.common.text import printable
from synsift.common.version import __version__
from synsift.common.wording import counted
from synsift.gui.backend import CANCELLED, CallError
from synsift.gui.condition import condition
from synsift.gui.pages.evaluate.page import EvaluatePage
from synsift.gui.pages.features import FeaturesPage
from synsift.gui.pages.history.page import HistoryPage
from synsift.gui.pages.model.page import ModelPage
from synsift.gui.pages.overview import OverviewPage
from synsift.gui.pages.page import Page
from synsift.gui.pages.people.page import PeoplePage
from synsift.gui.pages.report import ReportPage
from synsift.gui.pages.settings import SettingsPage
from synsift.gui.pages.setup import SetupPage
from synsift.gui.pages.teach.page import TeachPage
from synsift.gui.session import REBUILDING, Session
from synsift.gui.theme import CHOICES, FOLDER, em, icon, theme
from synsift.gui.widgets.controls import button, menu_button, navigation
from synsift.gui.widgets.labels import Line, label
from synsift.gui.widgets.layouts import STRETCH, column, panel, row, rule, scrolling
from synsift.gui.widgets.signs import Glyph, Meter
from synsift.gui.widgets.toast import Toast

PAGES: dict[str, type[Page]] = {
    "overview": OverviewPage,
    "history": HistoryPage,
    "teach": TeachPage,
    "people": PeoplePage,
    "report": ReportPage,
    "model": ModelPage,
    "evaluate": EvaluatePage,
    "features": FeaturesPage,
    "settings": SettingsPage,
    "setup": SetupPage,
}
*SCREENS, SETUP = PAGES


class Window(QMainWindow):
    connecting = Signal()
    """The user wants another machine."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.pages: dict[str, Page] = {}
        self.current = ""
        self._holders: dict[str, QWidget] = {}
        place = f"{session.server}:" * bool(session.server) + printable(session.home.path)
        self.setWindowTitle(f"Synsift – {place}{' (read-only)' * session.read_only}")
        self.setWindowIcon(QIcon(str(FOLDER / "synsift.svg")))
        self._stack = QStackedWidget()
        screen = column(self._outage_notice(), (self._stack, 1), gap=0)
        self.setCentralWidget(panel(row(self._sidebar(), (screen, 1), gap=0)))
        self.toast = Toast(self, session)
        self.notice = QMessageBox(self, textFormat=Qt.TextFormat.PlainText)
        self.notice.setWindowTitle("Synsift")
        for number, name in enumerate(SCREENS, 1):
            QShortcut(QKeySequence(f"Ctrl+{number}"), self).activated.connect(partial(self.go_to, name))
        QShortcut(QKeySequence.StandardKey.Undo, self).activated.connect(self._undo)
        redo = QShortcut(self)
        redo.setKeys([QKeySequence("Ctrl+Shift+Z"), QKeySequence("Ctrl+Y")])
        redo.activated.connect(lambda: session.turn(is_undo=False))
        QShortcut(QKeySequence.StandardKey.Open, self).activated.connect(self.connecting)
        QShortcut(QKeySequence("Ctrl+Q"), self).activated.connect(self.close)
        session.looked.connect(self._show_state)
        session.failed.connect(self.complain)
        session.sent_to.connect(self.go_to)
        self._show_state()
        self.setMinimumSize(em(40), em(26))
        self.resize(QSize(em(80), em(48)).boundedTo(self.screen().availableSize()))
        if geometry := session.memory.value("window/geometry"):
            self.restoreGeometry(geometry)

    def resume(self) -> None:
        last = self.session.memory.value("window/screen")
        self.go_to(last if last in SCREENS else SCREENS[0])

    def go_to(self, name: str, place: str = "", enter: bool = True) -> Page:
        """With `enter`, the keyboard goes to the screen too."""
        if name not in self.pages:
            self.pages[name] = PAGES[name](self.session)
            # On a screen too small for it, a page scrolls rather than being cut off.
            self._holders[name] = scrolling(self.pages[name])
            self._stack.addWidget(self._holders[name])
        self.current = name
        # The screen that goes may hand its focus to the list, which then chooses its first row.
        self.screens.blockSignals(True)
        self._stack.setCurrentWidget(self._holders[name])
        self.screens.setCurrentRow(SCREENS.index(name) if name in SCREENS else -1)
        self.screens.blockSignals(False)
        if place:
            self.pages[name].go_to(place)
        if enter and (first := self.pages[name].focusProxy()):
            first.setFocus()
        return self.pages[name]

    def complain(self, failure: CallError) -> None:
        if failure == CANCELLED:
            return
        is_ours = bool(failure.trace)
        self.notice.setIcon(QMessageBox.Icon.Warning)
        preface = "Synsift has met a fault of its own. Please report it, with the details.\n\n" * is_ours
        self.notice.setText(preface + printable(failure.text[:2000]))
        self.notice.setDetailedText(f"Synsift {__version__}\n{failure.trace}" if is_ours else "")
        self.notice.open()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.toast.place()

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.may_close():
            self.hide()
            self.session.close()
        else:
            event.ignore()

    def may_close(self) -> bool:
        """The user is asked if that would lose something. If it may, the layout is saved."""
        losses = [loss for page in self.pages.values() if (loss := page.unfinished())]
        if REBUILDING in self.session.backend.queues:
            losses.append("The rebuild that you asked for would be cancelled.")
        if self.session.backend.connection.problem and (waiting := self.session.backend.changes_waiting()):
            losses.append(f"{counted(waiting, 'change')} may not have reached {self.session.server}.")
        buttons = QMessageBox.StandardButton
        question = " ".join([*losses, "Close anyway? Filtering goes on either way."])
        if (
            losses
            and QMessageBox.question(self, "Synsift", question, defaultButton=buttons.No) != buttons.Yes
        ):
            return False
        self.session.memory.setValue("window/geometry", self.saveGeometry())
        self.session.memory.setValue("window/screen", self.current)
        self.session.memory.sync()
        return True

    def _undo(self) -> None:
        # The last thing that the user did is then this edit, and not the deed before it.
        if (draft := self.pages[self.current].draft) and draft.changes:
            self.session.say("Nothing was undone. Save or revert the changes on this screen first.")
        else:
            self.session.turn(is_undo=True)

    def _sidebar(self) -> QWidget:
        self.screens = navigation("Screens", (f" {name.title()}" for name in SCREENS), 2.2)
        self.screens.setIconSize(QSize(em(1.15), em(1.15)))
        for number, name in enumerate(SCREENS):
            self.screens.item(number).setIcon(icon(name))
            self.screens.item(number).setToolTip(f"Ctrl+{number + 1}")
        self.screens.currentRowChanged.connect(self._chosen)
        self.screens.itemClicked.connect(self._clicked)
        logo = label()
        logo.setPixmap(self.windowIcon().pixmap(QSize(em(1.7), em(1.7)), self.devicePixelRatio()))
        self._dot, self.state, self.rebuilding = Glyph("", "muted", 0.9), Line(), Meter()
        setup, looks = button(" Set-up", lambda: self.go_to(SETUP), "nav"), button(" Appearance", kind="nav")
        setup.setIcon(icon("setup"))
        looks.setIcon(icon("theme"))
        menu_button(looks, self._appearances())
        name = self.session.server or "This computer"
        self.machine = button("", self.connecting.emit, "nav", f"{name}. Connect to another with Ctrl+O")
        # The user's name goes first if it is too long.
        shown = min(
            name, name.rpartition("@")[2], key=lambda one: self.fontMetrics().horizontalAdvance(one) > em(7)
        )
        self.machine.setText(" " + self.fontMetrics().elidedText(shown, Qt.TextElideMode.ElideRight, em(7)))
        self.machine.setIcon(icon("server"))
        self.machine.setAccessibleName(f"{name}. Connect to another")
        access = [row(label("Read-only access", "small"), margin=8)] * self.session.read_only
        sidebar = panel(
            column(
                row(logo, label("Synsift", "heading"), STRETCH, gap=9, margin=8),
                (self.screens, 1),
                row(self.rebuilding, margin=8),
                column(setup, looks, self.machine, *access, gap=0),
                rule(),
                row(self._dot, (self.state, 1), gap=9, margin=8),
                gap=6,
                margin=10,
            )
        )
        sidebar.setObjectName("sidebar")
        sidebar.setFixedWidth(em(11))
        return sidebar

    def _outage_notice(self) -> QWidget:
        self.outage = label(wrap=True)
        self.reconnect = button("Reconnect", self.session.backend.connection.reconnect, "primary")
        notice = panel(row(Glyph("warning", "spam", 2), (self.outage, 1), self.reconnect, margin=10), "card")
        self._outage_holder = panel(row(notice, margin=10))
        return self._outage_holder

    def _show_connection(self) -> None:
        connection, waiting = self.session.backend.connection, self.session.backend.changes_waiting()
        then = " Connecting…" if connection.is_trying else " Synsift keeps trying." * connection.will_try
        kept = f" {counted(waiting, 'change')} will be sent once it is back." * bool(waiting)
        self.outage.setText(printable(connection.problem[:1000]) + kept + then)
        self.reconnect.setEnabled(not connection.is_trying)
        self._outage_holder.setVisible(bool(connection.problem))
        self._stack.setEnabled(not connection.problem)

    def _chosen(self, number: int) -> None:
        # Taking the focus makes the list choose its first row, which must not end the set-up.
        if self.current != SETUP or self.screens.selectedItems() or number > 0:
            self.go_to(SCREENS[number], enter=False)

    def _clicked(self, item: QListWidgetItem) -> None:
        self.go_to(SCREENS[self.screens.row(item)])

    def _appearances(self) -> QMenu:
        def choose(choice: str) -> None:
            self.session.memory.setValue("window/theme", choice)
            theme().choose(choice)

        self.appearances, group = QMenu(self), QActionGroup(self)
        for choice in CHOICES:
            title = "Follow the system" if choice == "system" else choice.title()
            action = group.addAction(self.appearances.addAction(title, partial(choose, choice)))
            action.setCheckable(True)
            action.setChecked(choice == theme().choice)
        return self.appearances

    def _show_state(self) -> None:
        self._show_connection()
        now, status = condition(self.session), self.session.status
        self._dot.set("", now.tone)
        self.state.set(now.brief)
        if status and (step := status.rebuilding):
            self.rebuilding.report("Retraining", step.done, step.total)
        else:
            self.rebuilding.hide()
