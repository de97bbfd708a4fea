import pytest
from PySide6.QtCore import Qt

from support.gui import CONTROL, click, drop, files, opened, press, settle, wait
from support.teaching import put, samples, stored_counts
from synsift.admin.undoing import Reversal
from synsift.gui.deeds import Deeds
from synsift.settings import Home, load_settings


def mailbox(folder, label, count, start):
    for number, raw in enumerate(samples(label, count, start)):
        put(folder / f"{number}.eml", raw)
    return files(folder)


def undo(window, modifier=CONTROL):
    press(window, Qt.Key.Key_Z, modifier)
    settle(window)
    return window.toast.text.text()


def redo(window):
    return undo(window, CONTROL | Qt.KeyboardModifier.ShiftModifier)


def test_undo_and_redo_follow_the_order_of_the_deeds_and_name_them(window, tmp_path):
    home = window.home

    def state():
        return *stored_counts(home), load_settings(home).verdict.threshold

    ham, spam, threshold = state()
    teach = window.go_to("teach")
    drop(teach.targets["ham"], mailbox(tmp_path / "Inbox", "ham", 4, 100))
    drop(teach.targets["spam"], mailbox(tmp_path / "Junk", "spam", 3, 100))
    # The drops are still being read, and so end after this.
    page = window.go_to("model", "Threshold")
    box = page.thresholds.boxes["threshold"]
    box.setFocus()
    box.setValue(7)
    click(page.bar.save)
    settle(window)
    assert state() == (ham + 4, spam + 3, 7)
    assert undo(window) == "Undid the change of verdict.threshold."
    assert (state(), box.value()) == ((ham + 4, spam + 3, threshold), threshold)
    assert undo(window) == "Undid teaching Junk as spam: 3 labels."
    assert state() == (ham + 4, spam, threshold)
    assert redo(window) == "Redid teaching Junk as spam: 3 labels."
    assert redo(window) == "Redid the change of verdict.threshold."
    assert redo(window) == "There is nothing to redo."
    box.setValue(8)
    assert undo(window).startswith("Nothing was undone")
    assert state() == (ham + 4, spam + 3, 7)
    click(page.bar.revert)


def test_a_drop_in_the_set_up_is_undone_even_if_it_has_not_ended(qapp, tmp_path):
    home = Home.open(tmp_path / "home")
    with opened(home, overrides={"retrain.enabled": False}) as window:
        drop(window.pages["setup"].targets["ham"], mailbox(tmp_path / "Inbox", "ham", 4, 0))
        assert undo(window) == "Undid teaching Inbox as ham: 4 labels."
        assert stored_counts(home) == (0, 0)
        assert window.toast.undo_button.text() == "Redo"
        click(window.toast.undo_button)
        wait(lambda: stored_counts(home) == (4, 0))


@pytest.fixture
def deeds():
    made = Deeds(lambda deed, reversal, is_undo: made.started.append(deed.name))
    made.started = []
    return made


def test_an_undo_that_fails_stops_those_asked_after_it_and_can_be_tried_again(deeds):
    first, second = deeds.begin("first"), deeds.begin("second")
    for deed in (first, second):
        deeds.end(deed, Reversal([1]))
    deeds.turn(True)
    deeds.turn(True)
    deeds.put_back(second, Reversal([1]), True)
    assert (deeds.started, deeds.done, deeds.undone) == (["second"], [first, second], [])
    assert deeds.turn(True) is second


def test_undoing_what_turns_out_to_change_nothing_takes_back_nothing_else(deeds):
    deeds.end(deeds.begin("first"), Reversal([1]))
    empty = deeds.begin("empty")
    deeds.turn(True)
    deeds.end(empty, Reversal())
    assert (deeds.started, [deed.name for deed in deeds.done], deeds.undone) == ([], ["first"], [])
