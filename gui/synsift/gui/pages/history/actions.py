"""What can be done with one message, besides teaching it."""

from functools import cached_property, partial
from pathlib import Path

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication, QMenu, QPlainTextEdit, QWidget

from synsift.admin import history, lists, stored
from synsift.admin.history import ScannedMail
from synsift.admin.interface import Request, request
from synsift.admin.lists import Kind, Owner
from synsift.admin.review import Suspect
from synsift.common.text import printable
from synsift.gui import wording
from synsift.gui.backend import CallError
from synsift.gui.session import Session
from synsift.gui.widgets.dropping import ask_where_to_save
from synsift.gui.widgets.sheets import Sheet
from synsift.mail.addresses import mailbox_of
from synsift.mail.fields import header_end, header_start

MOST_RECIPIENTS = 12
LONGEST_HEADERS = 100_000

Item = ScannedMail | Suspect


class MessageActions:
    def __init__(self, parent: QWidget, session: Session) -> None:
        self._parent, self._session = parent, session

    def add_to(self, menu: QMenu, item: Item) -> None:
        sender = wording.sender_text(item.author if isinstance(item, ScannedMail) else item.sender)
        recipients = item.recipients.split(", ") if isinstance(item, ScannedMail) else []
        users = list(dict.fromkeys(filter(None, map(mailbox_of, recipients))))[:MOST_RECIPIENTS]
        kinds: tuple[Kind, ...] = ("allow", "block")
        for kind in kinds if "@" in sender and not self._session.read_only else ():
            choices = menu.addMenu(f"{kind.title()} {_entry_text(sender)}")
            for user in (*users, None):
                whom = _entry_text(user or "everyone")
                choices.addAction(f"For {whom}", partial(self._list, kind, sender, user))
        menu.addSeparator()
        menu.addAction("Show the headers", partial(self._session.call, _source(item), self._show_headers))
        menu.addAction("Show its lessons", partial(self._session.go_to, "people", item.identity.hex()))
        menu.addAction("Save as…", partial(self._ask_and_save, item))
        if isinstance(item, ScannedMail) and item.queue_id:
            menu.addAction("Copy the queue id", partial(QApplication.clipboard().setText, item.queue_id))

    def save(self, item: Item, path: Path) -> None:
        def write(raw: bytes) -> None:
            try:
                path.write_bytes(raw)
            except OSError as error:
                self._session.failed.emit(CallError.of(error))
            else:
                self._session.say(f"Wrote {path}.")

        self._session.call(_source(item), write)

    @cached_property
    def headers(self) -> QPlainTextEdit:
        text = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        text.setAccessibleName("The message's headers")
        text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        Sheet(self._parent, "Headers", text, 52)
        return text

    def _show_headers(self, raw: bytes) -> None:
        head = raw[: header_end(raw, header_start(raw), len(raw))[0]][:LONGEST_HEADERS]
        lines = head.decode(errors="replace").expandtabs(4).splitlines()
        self.headers.setPlainText("\n".join(map(printable, lines)))
        self.headers.window().show()

    def _ask_and_save(self, item: Item) -> None:
        name = f"message-{item.id if isinstance(item, ScannedMail) else item.identity.hex()[:12]}"
        if path := ask_where_to_save(self._parent, "Save the message", name, {"Message": ".eml"}):
            self.save(item, path)

    def _list(self, kind: Kind, sender: str, user: str | None) -> None:
        work = request(lists.add_address, Owner(user), kind, sender)
        self._session.do(f"{kind}ing {sender}", work, wording.listing_text)


def _source(item: Item) -> Request[bytes]:
    if isinstance(item, Suspect):
        return request(stored.stored_message, item.identity)
    return request(history.scanned_message, item.id)


def _entry_text(text: str) -> str:
    """In a menu, & would mark a key."""
    return printable(text[:60]).replace("&", "&&")
