import os
import time

import pytest

from support.teaching import mail, put, sample, samples, stored_counts, teach, verdict_on
from synsift.learning import teaching
from synsift.learning.folders import reconcile
from synsift.mail.identity import identity
from synsift.settings import load_settings
from synsift.store import messages
from synsift.store.messages import open_store

RAW = sample("spam", 0)


def undo(home, lessons):
    return teaching.undo(home, load_settings(home), lessons)


def lessons_of(report):
    return [taught.lesson for taught in report.taught]


def recorded(home, raw=RAW):
    with open_store(home.path) as store:
        return store.lessons_on(identity(raw))


def look(home):
    return reconcile(home, load_settings(home))


def teach_by_a_fast_clock(monkeypatch, home, action, raw, ahead):
    with monkeypatch.context() as patch:
        now = time.time()
        patch.setattr(time, "time", lambda: now + ahead)
        teach(home, action, [raw])


def test_a_lesson_says_who_taught_what_and_through_what_and_is_never_changed(home):
    teach(home, "ham", [RAW], teacher="sales@example.org", channel="spamd")
    [first] = recorded(home)
    undo(home, lessons_of(teach(home, "spam", [RAW])))
    assert recorded(home)[0] == first
    assert [(one.label, one.teacher, one.channel, one.undoes) for one in recorded(home)] == [
        ("ham", "sales@example.org", "spamd", None),
        ("spam", "", "learn", None),
        (None, "", "learn", 2),
    ]
    assert stored_counts(home) == (1, 0)


def test_undoing_the_undoing_redoes_and_nothing_is_undone_twice(trained):
    raw = sample("ham", 100)
    lessons = lessons_of(teach(trained, "spam", [raw]))
    for _ in range(2):
        undoing = undo(trained, lessons)
        assert (stored_counts(trained), verdict_on(trained, raw).label) == ((40, 40), "ham")
        assert undo(trained, lessons) == []
        lessons = undo(trained, undoing)
        assert (stored_counts(trained), verdict_on(trained, raw).label) == ((40, 41), "spam")


def test_an_undo_does_not_reach_back_past_forgetting(home):
    teach(home, "ham", [RAW])
    teach(home, "forget", [RAW])
    undo(home, lessons_of(teach(home, "spam", [RAW])))
    assert stored_counts(home) == (0, 0)


def test_a_message_whose_label_was_taken_back_leaves_the_disk_after_a_day(home):
    raw = mail("an unmistakable secret phrase")
    undo(home, lessons_of(teach(home, "ham", [raw])))
    for later, is_kept, lessons in ((0, True, 2), (2 * 86400, False, 2), (100 * 86400, False, 0)):
        with open_store(home.path) as store, store.writing():
            store.expire(time.time() + later)
        assert (b"unmistakable" in (home.path / messages.FILE_NAME).read_bytes()) == is_kept
        assert len(recorded(home, raw)) == lessons


def test_teaching_a_mailbox_every_night_does_not_grow_the_lessons(home):
    for _ in range(5):
        teach(home, "spam", samples("spam", 30))
    assert [lesson.manner for lesson in recorded(home)] == ["bulk", "repeat"]


def test_a_file_teaches_although_the_clock_has_stepped_back_since_the_last_lesson(home, monkeypatch):
    teach_by_a_fast_clock(monkeypatch, home, "ham", RAW, 3600)
    put(home.spam / "a.eml", RAW)
    look(home)
    assert stored_counts(home) == (0, 1)


def test_it_does_even_once_the_clock_has_caught_up(home, monkeypatch):
    teach_by_a_fast_clock(monkeypatch, home, "ham", RAW, 3600)
    look(home)
    path = put(home.spam / "a.eml", RAW)
    monkeypatch.setattr(time, "time", lambda: os.path.getctime(path) + 7200)  # noqa: PTH205
    look(home)
    assert stored_counts(home) == (0, 1)


def test_a_file_that_a_later_lesson_supersedes_is_counted(home):
    put(home.spam / "a.eml", RAW)
    teach(home, "ham", [RAW])
    assert (look(home).superseded, stored_counts(home)) == (1, (1, 0))


def test_a_full_store_keeps_the_latest_lesson_whatever_the_clock_says(home, monkeypatch):
    home.settings_file.write_text("store.max_messages = 10")
    teach(home, "spam", samples("spam", 10, 1))
    teach_by_a_fast_clock(monkeypatch, home, "spam", RAW, -86400)
    assert recorded(home) and not recorded(home, sample("spam", 1))


@pytest.mark.parametrize("ahead", [0, 86400])
def test_of_two_corrections_on_near_copies_the_later_decides(trained, monkeypatch, ahead):
    first, second, third = (sample("ham", 100).replace(b"user@", to) for to in (b"a@", b"b@", b"c@"))
    teach_by_a_fast_clock(monkeypatch, trained, "ham", first, ahead)
    teach(trained, "spam", [second])
    assert verdict_on(trained, third).label == "spam"
