"""The watched folders: mail that is put there teaches the filter."""

from typing import get_args

from PySide6.QtWidgets import QFileDialog, QInputDialog, QMenu, QWidget

from synsift.admin import folders
from synsift.admin.folders import Label, Root
from synsift.admin.interface import request
from synsift.common.wording import counted
from synsift.gui.pages.page import Pane
from synsift.gui.session import DROPPING, Session
from synsift.gui.widgets.controls import button, menu_button
from synsift.gui.widgets.labels import label
from synsift.gui.widgets.layouts import card, row
from synsift.gui.widgets.tables import Column, Table


class Folders(Pane):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        columns: list[Column[Root]] = [
            Column("Teaches", lambda root: root.label, 5, pill=lambda root: root.label),
            Column("Folder or mbox", lambda root: root.path),
            Column("", self._remark, 12, muted=True),
        ]
        self.table = Table("Watched folders", columns)
        self.remove = button("Stop watching", self._remove, tip="What it has taught stays learned")
        self.table.picked.connect(self._offer_removal)
        hint = label(
            "While the filter runs, it learns what is put there. It changes no file.", "muted", wrap=True
        )
        top = row((hint, 1), *map(self._adder, get_args(Label)), self.remove)
        self.setLayout(row(card(top, (self.table, 1))))
        self.follow(session.settings_changed)

    def refresh(self) -> None:
        self.session.call(request(folders.watched), self._show, topic=self)

    def watch(self, label: Label, path: str) -> None:
        session = self.session

        def learned(count: int) -> str:
            return f"Watching {path}. Learned {counted(count, 'message')}."

        def saved(_: object) -> str:
            if not (session.status and session.status.daemon):
                session.do(f"learning from {path}", request(folders.read_folders), learned, queue=DROPPING)
            return f"Watching {path}."

        session.do(f"watching {path}", request(folders.watch, label, [path]), saved)

    def _show(self, roots: list[Root]) -> None:
        self.table.show_rows(roots)
        self._offer_removal()

    def _adder(self, label: Label) -> QWidget:
        made = button(f"Add {label}…")
        menu, title = QMenu(made), f"Watch for {label}"

        def add(path: str) -> None:
            if path:
                self.watch(label, path)

        if server := self.session.server:
            question = f"The full path of a folder, Maildir or mbox on {server}:"
            made.clicked.connect(lambda: add(QInputDialog.getText(self, title, question)[0].strip()))
            return made
        menu.addAction("A folder or Maildir…", lambda: add(QFileDialog.getExistingDirectory(self, title)))
        menu.addAction("An mbox file…", lambda: add(QFileDialog.getOpenFileName(self, title)[0]))
        return menu_button(made, menu)

    def _remark(self, root: Root) -> str:
        problems = self.session.status.problems if self.session.status else ()
        if any(problem.path == root.path for problem in problems):
            return "missing or unreadable"
        return "built in" if root.is_own else ""

    def _offer_removal(self) -> None:
        self.remove.setEnabled(bool((root := self.table.current()) and not root.is_own))

    def _remove(self) -> None:
        root = self.table.current()
        said = f"No longer watching {root.path}."
        self.session.do(f"ending the watch on {root.path}", request(folders.unwatch, root), lambda _: said)
