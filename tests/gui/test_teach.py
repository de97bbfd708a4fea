import tempfile
from pathlib import Path

import pytest
from PySide6.QtCore import QMimeData, Qt, QUrl
from PySide6.QtWidgets import QApplication, QFileDialog

from support.gui import CONTROL, cells, click, drop, files, press, settle, wait
from support.teaching import put, sample, samples, stored_counts
from synsift.admin import drops
from synsift.admin.undoing import undo
from synsift.mail.mailboxes import write_mbox
from synsift.progress import Cancelled
from synsift.settings import load_settings


@pytest.fixture
def page(window):
    return window.go_to("teach", "drop")


def test_a_mixed_drop_reports_each_outcome_and_can_be_undone(window, page, tmp_path):
    home = window.home
    ham, spam = stored_counts(home)
    with (tmp_path / "box").open("wb") as box:
        write_mbox(box, [*samples("spam", 2, 100), sample("spam", 0), sample("ham", 0)])
    put(tmp_path / "Maildir" / "cur" / "1:2,S", sample("spam", 102))
    put(tmp_path / "folder" / "deep" / "ü #1.eml", sample("spam", 103))
    put(tmp_path / "mail.msg", b"\xd0\xcf\x11\xe0" + bytes(600))
    names = "box", "Maildir", "folder", "mail.msg", "gone.eml"
    event = drop(page.targets["spam"], files(*(tmp_path / name for name in names)))
    assert (event.isAccepted(), event.dropAction()) == (True, Qt.DropAction.CopyAction)
    settle(window)
    assert page.summary.text() == "Taught as spam: 4 added, 1 known, 1 relabelled, 2 unreadable."
    assert any("Outlook" in text for text in cells(page.table, "Subject"))
    assert stored_counts(home) == (ham - 1, spam + 5)
    click(page.undo)
    settle(window)
    assert stored_counts(home) == (ham, spam)


def test_checking_teaches_nothing_and_opens_the_evidence(window, page, tmp_path, monkeypatch):
    before = stored_counts(window.home)
    with (tmp_path / "box").open("wb") as box:
        write_mbox(box, [sample("ham", 200), sample("spam", 200)])
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(tmp_path / "box")], ""))
    click(page.targets[None].open_files)
    settle(window)
    ham, spam = (item.before for item in page.drop.listed)
    assert ham.score < spam.score
    assert [text.split()[0] for text in cells(page.table, "Verdict")] == [ham.label, spam.label]
    assert stored_counts(window.home) == before
    page.table.pick(1)
    click(page.read)
    assert wait(lambda: page.sheet.message.reading).verdict == spam
    page.sheet.close()


class Thunderbird(QMimeData):
    """Writes a temporary file each time that it is asked, and puts an internal address in the text."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.written = folder, []

    def formats(self):
        return ["text/uri-list", "text/plain"]

    def retrieveData(self, kind, _):
        if kind == "text/plain":
            return "mailbox:///Mail/Inbox?number=1"
        self.written.append(put(self.folder / f"{len(self.written)}.eml", sample("ham", 300)))
        return [QUrl.fromLocalFile(self.written[-1])]


def test_thunderbirds_file_is_asked_for_once_and_may_then_vanish(window, page):
    with tempfile.TemporaryDirectory() as folder:
        data = Thunderbird(Path(folder))
        drop(page.targets[None], data)
        settle(window)
    assert len(data.written) == 1
    click(page.read)
    assert wait(lambda: page.sheet.message.reading).verdict.label == "ham"
    page.sheet.close()


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ('application/x-qt-windows-mime;value="FileGroupDescriptorW"', b"x"),
        ("text/uri-list", b"https://example.org/mail.eml"),
        ("text/plain", b"imap://user@example.org/fetch>UID>/INBOX>1"),
        ("image/png", b"x"),
    ],
)
def test_what_holds_no_message_is_explained(page, kind, content):
    data = QMimeData()
    data.setData(kind, content)
    page.report.fill()
    drop(page.targets["ham"], data)
    assert page.report.is_empty
    assert ".eml" in page.report.text.text()


def test_a_drag_that_can_only_move_is_refused(page, tmp_path):
    data = files(put(tmp_path / "1.eml", sample("ham", 400)))
    assert not drop(page.targets["ham"], data, Qt.DropAction.MoveAction).isAccepted()
    assert not page.unfinished()


def test_a_pasted_message_is_taught(window, page):
    QApplication.clipboard().setText(sample("ham", 500).decode())
    page.targets["ham"].setFocus()
    press(window, Qt.Key.Key_V, CONTROL)
    wait(lambda: page.summary.text().startswith("Taught as ham: 1 added"))


def test_watching_a_folder_and_ending_that(window, page, tmp_path):
    home = window.home
    ham, spam = stored_counts(home)
    put(tmp_path / "a, b" / "1.eml", sample("spam", 600))
    window.go_to("teach", "folders")
    page.folders.watch("spam", str(tmp_path / "a, b"))
    wait(lambda: stored_counts(home) == (ham, spam + 1))
    assert cells(page.folders.table, "Folder or mbox")[-1] == str(tmp_path / "a, b")
    page.folders.watch("ham", str(tmp_path / "a, b"))
    assert "already teaches spam" in wait(lambda: window.failures).pop().text
    window.notice.close()
    page.folders.table.pick(2)
    wait(page.folders.remove.isEnabled)
    click(page.folders.remove)
    wait(lambda: len(page.folders.table.source.rows) == 2)
    assert load_settings(home).watch.spam == ()


def test_a_cancelled_drop_reports_what_it_had_learned(window, tmp_path):
    home, settings = window.home, window.session.settings
    for number, raw in enumerate(samples("ham", 5, 700)):
        put(tmp_path / f"{number}.eml", raw)

    def progress(step, done, total):
        if done == 3:
            raise Cancelled

    done = drops.teach_drop(home, settings, "ham", [str(tmp_path)], progress)
    assert (done.value.cancelled, done.value.counts) == (True, {"added": 3})
    assert len(undo(home, settings, done.reversal).lessons) == 3
