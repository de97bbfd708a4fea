"""Windows over the main one."""

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QDialog, QWidget

from synsift.admin.interface import Request
from synsift.admin.reading import OpenedMessage
from synsift.common.text import printable
from synsift.gui.session import Session
from synsift.gui.theme import em
from synsift.gui.widgets.layouts import card, column
from synsift.gui.widgets.message import MessageView


class Sheet(QDialog):
    """A window over the main one, which goes on working."""

    def __init__(self, parent: QWidget, title: str, content: QWidget, width: float = 40) -> None:
        super().__init__(parent)
        self.setWindowTitle(printable(title))
        self.setLayout(column(content, margin=16))
        self.resize(QSize(em(width), em(36)).boundedTo(parent.window().size()))


class MessageSheet(Sheet):
    def __init__(self, parent: QWidget, session: Session) -> None:
        self.message = MessageView(session)
        super().__init__(parent, "Message", card(self.message))

    def read(self, work: Request[OpenedMessage]) -> None:
        self.message.clear()
        self.message.open(work)
        self.show()
