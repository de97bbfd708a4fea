"""The watched folders: mail that is put there teaches the filter."""

from functools import partial

from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from synsift.admin import attending
from synsift.gui import wording
from synsift.gui.pages.page import Pane
from synsift.gui.session import Session
from synsift.gui.widgets.basic import button, card, label, menu_button, row
from synsift.gui.widgets.tables import Column, Table
from synsift.learning.folders import Root, watched_roots
from synsift.store.messages import LABELS, Label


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
        top = row((hint, 1), *map(self._adder, LABELS), self.remove)
        self.setLayout(row(card(top, (self.table, 1))))
        self.follow(session.settings_changed)

    def refresh(self) -> None:
        self.table.show_rows(watched_roots(self.session.home, self.session.settings))
        self._offer_removal()

    def watch(self, label: Label, path: str) -> None:
        session = self.session

        def learned(count: int) -> None:
            session.say(f"Watching {path}. Learned {wording.counted(count, 'message')}.")
            session.note_teaching()

        def saved(_: object) -> None:
            session.reload_settings()
            if session.status and session.status.daemon:
                session.say(f"Watching {path}.")
            else:
                session.teacher.call(partial(attending.read_folders, session.home, session.settings), learned)

        session.writer.call(partial(attending.watch, session.home, label, [path]), saved)

    def _adder(self, label: Label) -> QWidget:
        made = button(f"Add {label}…")
        menu, title = QMenu(made), f"Watch for {label}"

        def add(path: str) -> None:
            if path:
                self.watch(label, path)

        menu.addAction("A folder or Maildir…", lambda: add(QFileDialog.getExistingDirectory(self, title)))
        menu.addAction("An mbox file…", lambda: add(QFileDialog.getOpenFileName(self, title)[0]))
        return menu_button(made, menu)

    def _remark(self, root: Root) -> str:
        problems = self.session.status.problems if self.session.status else ()
        if any(problem.kind == "folder" and f"{root.path} " in problem.cause for problem in problems):
            return "missing or unreadable"
        return "built in" if root.is_own else ""

    def _offer_removal(self) -> None:
        self.remove.setEnabled(bool((root := self.table.current()) and not root.is_own))

    def _remove(self) -> None:
        session = self.session
        session.writer.call(
            partial(attending.unwatch, session.home, self.table.current()),
            lambda _: session.reload_settings(),
        )
