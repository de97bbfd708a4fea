"""Targets for files that are dropped, pasted or opened. They only ever copy."""

from pathlib import Path

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import (
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QKeyEvent,
    QKeySequence,
)
from PySide6.QtWidgets import QApplication, QFileDialog, QFrame, QWidget

from synsift.common.errors import InputError
from synsift.gui.widgets.controls import button
from synsift.gui.widgets.labels import CENTER, label, restyle
from synsift.gui.widgets.layouts import STRETCH, column, row
from synsift.gui.widgets.signs import Glyph

_OUTLOOK = ("FileGroupDescriptor", "Chromium Web Custom MIME Data")
_CLIENT_ADDRESSES = ("mailbox:", "mailbox-message:", "imap:", "imap-message:", "news:")
_SAVE_FIRST = "Save the message as an .eml file first, and drop that."


def dropped(data: QMimeData) -> list[str] | bytes:
    """The paths, or a message's own bytes. Raises `InputError` with the reason if there is neither."""
    # Asked once only: Thunderbird writes its temporary files again each time.
    if urls := data.urls():
        if paths := [url.toLocalFile() for url in urls if url.isLocalFile()]:
            return paths
        raise InputError(f"That is an address, not a file, and nothing is fetched. {_SAVE_FIRST}")
    if data.hasFormat("message/rfc822"):
        return bytes(data.data("message/rfc822").data())
    if any(mark in kind for kind in data.formats() for mark in _OUTLOOK):
        raise InputError(f"That program hands over no file. {_SAVE_FIRST}")
    if (text := data.text()).strip() and not text.startswith(_CLIENT_ADDRESSES):
        return text.encode(errors="replace")
    raise InputError(f"There is no message in that. {_SAVE_FIRST}")


class DropTarget(QFrame):
    received = Signal(object)
    """Paths, or the bytes of one message."""
    refused = Signal(str)

    def __init__(self, title: str, hint: str, glyph: str, tone: str) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.setProperty("kind", "drop")
        self.setAccessibleName(f"{title}: drop or paste here")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.title, self.hint = label(title, "heading"), label(hint, "muted", wrap=True)
        self.open_files = button("Open files…", self._choose_files)
        self.open_folder = button("Folder…", self._choose_folder)
        self.open_files.setAccessibleName(f"{title}: open files")
        self.open_folder.setAccessibleName(f"{title}: open a folder")
        for text in (self.title, self.hint):
            text.setAlignment(CENTER)
        top = row(STRETCH, Glyph(glyph, tone), STRETCH)
        buttons = row(STRETCH, self.open_files, self.open_folder, STRETCH, gap=6, margin=4)
        self.setLayout(column(STRETCH, top, self.title, self.hint, buttons, STRETCH, gap=4, margin=10))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        # Everything is let in, so that what cannot be used gets its explanation.
        self.dragMoveEvent(event)
        restyle(self, "over", event.isAccepted())

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        _accept_as_copy(event)

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        restyle(self, "over", False)

    def dropEvent(self, event: QDropEvent) -> None:
        restyle(self, "over", False)
        if _accept_as_copy(event):
            self._take(event.mimeData())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Paste):
            self._take(QApplication.clipboard().mimeData() or QMimeData())
        else:
            super().keyPressEvent(event)

    def _take(self, data: QMimeData) -> None:
        try:
            self.received.emit(dropped(data))
        except InputError as error:
            self.refused.emit(str(error))

    def _choose_files(self) -> None:
        if paths := QFileDialog.getOpenFileNames(self, self.title.text())[0]:
            self.received.emit(paths)

    def _choose_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, self.title.text()):
            self.received.emit([path])


def ask_where_to_save(parent: QWidget, title: str, name: str, formats: dict[str, str]) -> Path | None:
    """`formats` has each one's name and suffix. A name typed without a suffix gets the chosen one's."""
    suffixes = {f"{kind} (*{suffix})": suffix for kind, suffix in formats.items()}
    dialog = QFileDialog(parent, title, filter=";;".join(suffixes))
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(next(iter(formats.values())))
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(suffixes[chosen]))
    dialog.selectFile(name)
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None


def _accept_as_copy(event: QDropEvent) -> bool:
    """After a move, the source would delete the user's mail."""
    event.setDropAction(Qt.DropAction.CopyAction)
    event.setAccepted(bool(event.possibleActions() & Qt.DropAction.CopyAction))
    return event.isAccepted()
