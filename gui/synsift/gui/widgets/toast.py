"""The last thing said, with a button to undo or redo what it tells of."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import (
    QFrame,
    QWidget,
)

from synsift.common.text import printable
from synsift.gui.deeds import Deed
from synsift.gui.session import Session
from synsift.gui.theme import em
from synsift.gui.widgets.controls import button
from synsift.gui.widgets.labels import label
from synsift.gui.widgets.layouts import row

TOAST_MILLISECONDS = 7000


class Toast(QFrame):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self.setObjectName("toast")
        self.text, self.undo_button = label(wrap=True), button("", self._turn)
        self.setLayout(row((self.text, 1), self.undo_button, gap=14))
        self.setContentsMargins(16, 9, 12, 9)
        self._session, self._is_undo = session, True
        self._deed: Deed | None = None
        session.said.connect(self._say)
        self._fade = QTimer(self, singleShot=True, interval=TOAST_MILLISECONDS)
        self._fade.timeout.connect(self.hide)
        self.hide()

    def _say(self, text: str, deed: Deed | None) -> None:
        self.text.setText(printable(text))
        self.setAccessibleName(text)
        self._deed, self._is_undo = deed, deed not in self._session.deeds.undone
        self.undo_button.setVisible(deed is not None)
        self.undo_button.setText("Undo" if self._is_undo else "Redo")
        self.undo_button.setToolTip("Ctrl+Z" if self._is_undo else "Ctrl+Shift+Z")
        self.place()
        self.show()
        self.raise_()
        self._fade.start()

    def _turn(self) -> None:
        self._session.turn(self._is_undo, self._deed)

    def place(self) -> None:
        if room := self.parentWidget():
            wanted = self.fontMetrics().horizontalAdvance(self.text.text()) + 36
            wanted += 0 if self.undo_button.isHidden() else self.undo_button.sizeHint().width() + 14
            width = min(wanted, em(44))
            self.resize(width, max(self.heightForWidth(width), em(2.4)))
            self.move((room.width() - width + em(11)) // 2, room.height() - self.height() - em(4))
