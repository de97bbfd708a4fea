"""Choosing a corpus, and seeing how it will be read. The preview reads it here, and sends nothing."""

import contextlib
import threading

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QLineEdit, QWidget

from synsift.common.text import printable
from synsift.evaluation.corpora.preview import Preview, preview
from synsift.evaluation.corpora.tables import Headings
from synsift.evaluation.plans import CorpusSource
from synsift.gui.backend import CallError
from synsift.gui.commands import without_commands
from synsift.gui.session import Session
from synsift.gui.widgets.controls import Choice, button
from synsift.gui.widgets.dropping import DropTarget
from synsift.gui.widgets.labels import Line, label, named, restyle
from synsift.gui.widgets.layouts import card, column, panel, row
from synsift.gui.widgets.tables import Column, Table, count_column
from synsift.progress import Cancelled

# The field of `CorpusSource`, its name, and an example.
HINTS = {
    "spam_labels": ("Spam labels", "junk, phishing"),
    "ham_labels": ("Ham labels", "inbox, work"),
    "classes": ("Only classes", "all"),
    "encoding": ("Encoding", "utf-8"),
}
COLUMNS: list[Column[tuple[str, int, str]]] = [
    Column("Class", lambda one: one[0], 8),
    count_column("Messages", lambda one: one[1], 5.4),
    Column("First message", lambda one: one[2], muted=True),
]


class CorpusCard(QWidget):
    _previewed = Signal(object, object)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.path = session, ""
        self._wanted: CorpusSource | None = None
        """What the preview is of, or is being made of."""
        self.target = DropTarget(
            "Drop a corpus", "A folder for each class, a CSV file, or an archive", "folder", "accent"
        )
        self.target.received.connect(self._received)
        self.target.refused.connect(lambda _: self._received(b""))
        self.name, self.remark = Line("strong"), label(kind="muted", wrap=True)
        self.clear = button("Choose another", lambda: self._received([""]))
        self.classes = Table("Classes of the corpus", COLUMNS, sorts=False)
        self.text_column, self.label_column = Choice("Text column"), Choice("Label column")
        self.hints, grid = {}, QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        for place, (field, (name, example)) in enumerate(HINTS.items()):
            hint = self.hints[field] = QLineEdit(placeholderText=example)
            hint.editingFinished.connect(self._look)
            grid.addWidget(named(name, hint), place // 2, place % 2 * 2)
            grid.addWidget(hint, place // 2, place % 2 * 2 + 1)
        for choice in (self.text_column, self.label_column):
            choice.setSizeAdjustPolicy(choice.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            choice.chosen.connect(self._look)
        text, labels = self.text_column, self.label_column
        self._columns = panel(
            row(named("Text column", text), (text, 1), named("Label column", labels), (labels, 1))
        )
        self._preview = panel(column((self.classes, 1), self._columns, grid, gap=6))
        chosen = row((column(self.name, self.remark, gap=1), 1), self.clear)
        self.setLayout(row(card(label("Corpus", "heading"), chosen, (self.target, 1), (self._preview, 1))))
        self.setAcceptDrops(True)
        self.dragEnterEvent = self.target.dragEnterEvent  # type: ignore[method-assign]
        self.dragMoveEvent = self.target.dragMoveEvent  # type: ignore[method-assign]
        self.dropEvent = self.target.dropEvent  # type: ignore[method-assign]
        self._previewed.connect(self._show)
        self._received([""])

    def source(self) -> CorpusSource:
        texts = {field: hint.text().strip() for field, hint in self.hints.items()}

        def labels(field: str) -> tuple[str, ...]:
            return tuple(filter(None, map(str.strip, texts[field].split(","))))

        return CorpusSource(
            self.path,
            ham_labels=labels("ham_labels"),
            spam_labels=labels("spam_labels"),
            classes=labels("classes"),
            text_column=self.text_column.value or "",
            label_column=self.label_column.value or "",
            encoding=texts["encoding"] or CorpusSource().encoding,
        )

    def refresh(self) -> None:
        if not self.path and (status := self._session.status) and self.remark.property("kind") != "error":
            self._say(f"The {status.ham:,} ham and {status.spam:,} spam that you have taught.")

    def _received(self, what: list[str] | bytes) -> None:
        if isinstance(what, bytes) or len(what) > 1:
            above = "For a ham and a spam folder, drop the folder above them."
            self._say(f"A corpus is one folder or file. {above}", "error")
            return
        self.path, self._wanted = what[0], None
        self.name.set(self.path or "Your mail")
        for hint in self.hints.values():
            hint.clear()
        self._offer(None)
        self._say("")
        self.target.setVisible(not self.path)
        self.clear.setVisible(bool(self.path))
        self._preview.setVisible(bool(self.path))
        self.refresh()
        self._look()

    def _look(self) -> None:
        if not self.path or (source := self.source()) == self._wanted:
            return
        self._wanted = source
        self._say("Reading…")
        self.classes.show_rows([])
        # No daemon: on leaving, it must first remove what it has unpacked.
        threading.Thread(target=self._read, args=(source,)).start()

    def _read(self, source: CorpusSource) -> None:
        def go_on(*_: object) -> None:
            if source is not self._wanted or not threading.main_thread().is_alive():
                raise Cancelled

        try:
            found = preview(source, go_on)
        except Exception as error:
            found = Preview(problem=CallError.of(error).text)
        with contextlib.suppress(RuntimeError):  # The window may have closed.
            self._previewed.emit(source, found)

    def _show(self, source: CorpusSource, found: Preview) -> None:
        if source is not self._wanted:
            return
        self.classes.show_rows(found.classes)
        self._offer(found.columns)
        if found.problem:
            self._say(without_commands(found.problem)[:600], "error")
            return
        left_out = f", {found.left_out:,} left out" * bool(found.left_out)
        total = sum(size for _, size, _ in found.classes)
        self._say(f"Read as {found.layout}: {total:,} messages{left_out}. Nothing of it is taught.")

    def _offer(self, columns: Headings | None) -> None:
        self._columns.setVisible(columns is not None)
        names, label_column, text_column = columns or Headings(())
        for choice, found in ((self.text_column, text_column), (self.label_column, label_column)):
            automatic = "Automatic" if found is None or choice.value else f"Found: {names[found][:30]}"
            choice.offer(
                [(automatic, ""), *((f"{n}. {name[:30]}", str(n)) for n, name in enumerate(names, 1))]
            )

    def _say(self, text: str, kind: str = "muted") -> None:
        self.remark.setText(printable(text))
        restyle(self.remark, "kind", kind)
