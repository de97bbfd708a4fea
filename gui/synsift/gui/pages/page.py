"""What the window asks of a screen."""

from PySide6.QtCore import SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from synsift.gui.session import Session
from synsift.gui.widgets.drafts import Draft
from synsift.gui.widgets.labels import Line, label
from synsift.gui.widgets.layouts import Part, column, row


class Pane(QWidget):
    """Reads only while it shows: `refresh` is called when it comes into view, and on what it follows."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session

    def refresh(self) -> None:
        pass

    def follow(self, *signals: SignalInstance) -> None:
        for signal in signals:
            signal.connect(self._refresh_if_shown)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def _refresh_if_shown(self) -> None:
        if self.isVisible():
            self.refresh()


class Page(Pane):
    draft: Draft | None = None
    """The settings that it edits."""

    def arrange(self, title: str, purpose: str, *parts: Part, tools: tuple[Part, ...] = ()) -> None:
        names = column(label(title, "title"), Line("muted", purpose), gap=0)
        layout = column(row((names, 1), *tools), *parts)
        layout.setContentsMargins(22, 14, 22, 18)
        self.setLayout(layout)

    def go_to(self, place: str) -> None:
        """Show the part of the screen that has this name."""

    def unfinished(self) -> str:
        """What closing the window now would lose, if anything."""
        return ""
