import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from support.gui import cells, choose, click, settle, type_into, wait
from support.teaching import sample, samples, scanned, teach
from synsift.admin import lessons
from synsift.admin.lessons import Selection
from synsift.gui.pages.people import lessons as screen

CARELESS, CAREFUL = "office@example.org", "sales@example.org"


@pytest.fixture(scope="module", autouse=True)
def taught(window):
    wanted, missed = samples("ham", 20, 500), [sample("spam", 600)]
    for raws, user in ((wanted, CARELESS), (missed, CAREFUL)):
        scanned(window.home, raws, to=(user,))
    for raws, user in ((wanted, CARELESS), (missed, CAREFUL)):
        teach(window.home, "spam", raws, teacher=user)


def standing(window, teacher):
    return len(lessons.numbers(window.home, Selection(teacher)))


def test_the_report_counts_reported_errors_and_leads_to_the_mail(window):
    page = window.go_to("report")
    settle(window)
    recipients = page.tables["Recipients"]
    assert (cells(recipients, "Recipient"), cells(recipients, "Misses")) == ([CARELESS, CAREFUL], ["20", "1"])
    assert page.rates["spam_missed"].remark.text().startswith("21 of 21")
    assert sum(map(int, cells(page.tables["Senders"], "Messages"))) == 21
    page.period.changed.emit()
    assert page.scanned.value.text() == "–"
    settle(window)
    recipients.pick(1)
    recipients.activated.emit(recipients.currentIndex())
    wait(lambda: window.pages["history"].count.text() == "1 message")


def test_waiting_lessons_are_confirmed_and_taken_back_beyond_those_listed(window, monkeypatch):
    monkeypatch.setattr(screen, "MOST_LISTED", 5)
    pane = window.go_to("people", "waiting").lessons
    settle(window)
    assert cells(pane.table, "Counts for") == ["waiting"] * 5
    before = standing(window, "")
    pane.table.pick(0)
    wait(pane.confirm.isEnabled)
    click(pane.confirm)
    settle(window)
    assert standing(window, "") == before + 1
    QTest.keyClick(pane.waiting, Qt.Key.Key_Space)
    settle(window)
    assert not pane.all.isEnabled()
    choose(pane.teacher, CARELESS)
    settle(window)
    click(pane.all)
    settle(window)
    assert "20 lessons" in pane.question.text()
    click(next(one for one in pane.question.buttons() if one.text() == "Take all back"))
    settle(window)
    assert (standing(window, CARELESS), standing(window, CAREFUL), pane.found.is_empty) == (0, 1, True)
    click(window.toast.undo_button)
    settle(window)
    assert standing(window, CARELESS) == 20


def test_a_teacher_is_ignored_and_heeded_again(window):
    pane = window.go_to("people").lessons
    settle(window)
    choose(pane.teacher, CAREFUL)
    for expected in ([CAREFUL], []):
        settle(window)
        click(pane.ignore)
        settle(window)
        assert lessons.ignored(window.home) == expected


def test_list_entries_are_added_and_removed(window):
    pane = window.go_to("people", "lists").lists
    type_into(pane.address, "Example.NET")
    type_into(pane.owner, "example.org")
    click(pane.block)
    settle(window)
    assert (cells(pane.table, "Sender"), cells(pane.table, "For")) == (["example.net"], ["@example.org"])
    pane.table.pick(0)
    wait(pane.remove.isEnabled)
    click(pane.remove)
    wait(lambda: pane.found.is_empty)
