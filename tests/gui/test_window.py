import dataclasses
import time

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QHeaderView,
    QLabel,
    QMessageBox,
    QScrollArea,
    QSplitter,
    QTabWidget,
)

from support.gui import CONTROL, choose, click, opened, press, settle, type_into, wait
from synsift.admin.setup import Finding
from synsift.common.errors import InputError
from synsift.gui.backend import CallError
from synsift.gui.pages.model.groups import Groups
from synsift.gui.theme import COLORS, color, theme
from synsift.gui.window import SCREENS, SETUP
from synsift.server.state import DEFERRAL, DaemonState, LoggedError
from synsift.settings import load_settings
from synsift.settings.catalogue import catalogue


def each_tab(page):
    tabs = page.findChild(QTabWidget)
    for number in range(tabs.count() if tabs else 1):
        if tabs:
            tabs.setCurrentIndex(number)
        QApplication.processEvents()
        yield number


@pytest.mark.parametrize("screen", [*SCREENS, SETUP])
def test_a_screen_fits_is_named_and_is_reached_by_tab(window, screen, monkeypatch):
    monkeypatch.setattr(Groups, "refresh", lambda _: None)
    page = window.go_to(screen)
    for _ in each_tab(page):
        settle(window)
        holder = page.parentWidget().parentWidget()
        assert isinstance(holder, QScrollArea)
        assert holder.horizontalScrollBar().maximum() == holder.verticalScrollBar().maximum() == 0
        stops = set()
        for _ in range(80):
            press(window, Qt.Key.Key_Tab)
            stops.add(window.focusWidget())
        assert window.current == screen
        for view in page.findChildren(QAbstractItemView):
            if view.isVisible() and not isinstance(view, QHeaderView):
                assert view.accessibleName()
                assert view in stops
    guessing = [label for label in page.findChildren(QLabel) if label.textFormat() != Qt.TextFormat.PlainText]
    assert guessing == []


def test_control_and_a_number_open_a_screen(window):
    window.screens.setFocus()
    press(window, Qt.Key.Key_3, CONTROL)
    assert window.current == "teach"
    assert window.focusWidget() is window.pages["teach"].targets[None]


def test_leaving_the_set_up_shows_one_screen(window):
    window.go_to(SETUP)
    press(window, Qt.Key.Key_2, CONTROL)
    assert (
        [name for name, page in window.pages.items() if page.isVisible()] == [window.current] == ["history"]
    )


@pytest.mark.parametrize("choice", ["light", "dark"])
def test_text_has_contrast_in_both_themes(window, choice):
    def luminance(name):
        parts = color(name).getRgbF()[:3]
        linear = [part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in parts]
        return 0.05 + sum(
            weight * part for weight, part in zip((0.2126, 0.7152, 0.0722), linear, strict=True)
        )

    theme().choose(choice)
    assert window.grab().toImage().pixelColor(1275, 3).name() == COLORS["window"][choice == "dark"]
    for name in ("text", "muted", "accent", "ham", "unsure", "spam", "unscanned"):
        pair = luminance(name), luminance("surface")
        assert max(pair) / min(pair) >= 4.5, name


def test_every_setting_is_offered_with_its_own_help(window):
    page, seen = window.go_to("settings"), {}
    page.sections.setCurrentRow(0)
    assert "proxy.relay" in page.form.keys and len(page.form.keys) < 15
    page.go_to("classifier")
    assert page.form.keys == ["classifier.kind", "classifier.c", "classifier.two_sided"]
    choose(page.form.fields["classifier.kind"].editor, "knn")
    assert page.form.keys == ["classifier.kind", "classifier.neighbors", "classifier.metric"]
    page.draft.revert()
    page.show_all.setChecked(True)
    for number in range(page.sections.count()):
        page.sections.setCurrentRow(number)
        seen |= {key: page.form.fields[key].editor.accessibleDescription() for key in page.form.keys}
    assert seen == {key: setting.description for key, setting in catalogue().items()}
    assert page.draft.changes == {}


def test_a_setting_is_checked_saved_beside_comments_and_reset(window, monkeypatch):
    file, page = window.home.settings_file, window.go_to("settings", "history")
    file.write_text("# Mine.\n[history]\ndays = 30  # a month\n[retrain]\nenabled = false\n")
    field = page.form.fields["history.days"]
    wait(lambda: field.editor.text() == "30")
    type_into(field.editor, "soon")
    assert "history.days" in page.bar.note.text()
    assert not page.bar.save.isEnabled()
    type_into(field.editor, "45")
    monkeypatch.setattr(QMessageBox, "question", lambda *_, **__: QMessageBox.StandardButton.No)
    assert not window.close()
    press(window, Qt.Key.Key_S, CONTROL)
    wait(lambda: not page.draft.changes)
    assert load_settings(window.home).history.days == 45
    assert all(comment in file.read_text() for comment in ("# Mine.", "# a month"))
    click(field.reset)
    click(page.bar.save)
    wait(lambda: not page.draft.changes)
    assert "days" not in file.read_text()


def test_a_saved_setting_that_cannot_work_is_named_until_it_is_mended(window, tmp_path):
    page = window.go_to("settings", "log")
    type_into(page.form.fields["log.file"].editor, str(tmp_path / "missing" / "log"))
    click(page.bar.save)
    wait(page.warning.isVisible)
    assert "cannot write to" in page.warning.text()
    attention = window.go_to("overview").attention
    wait(lambda: any("change log.file" in label.text() for label in attention.findChildren(QLabel)))
    window.go_to("settings")
    type_into(page.form.fields["log.file"].editor, str(tmp_path / "log"))
    click(page.bar.save)
    wait(page.warning.isHidden)


def test_the_overviews_rates_follow_the_threshold(window):
    facts = window.go_to("overview").facts
    wait(lambda: facts["Spam missed"].text().endswith("at 5 points"))
    window.session.save({"verdict.threshold": 900}, lambda: None)
    wait(lambda: facts["Spam missed"].text() == "100.00% at 900 points")
    window.session.turn(is_undo=True)
    settle(window)


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("No entry 4. `synsift history` lists them.", "No entry 4. History lists them."),
        (
            "It has 5. Choose two with --class, or name the spam with --spam-label.",
            "It has 5. Name the spam with “Spam labels”.",
        ),
        (
            "Which? Say so, as in --spam-label=junk mail.",
            "Which? Say so, as in junk mail under “Spam labels”.",
        ),
        ("Cannot read /mail/a --b. Grant access.", "Cannot read /mail/a --b. Grant access."),
    ],
)
def test_an_error_names_fields_and_no_options(said, shown):
    assert CallError.of(InputError(said)).text == shown


def test_findings_name_screens_and_keep_the_mail_servers_commands(window):
    attention = window.go_to("overview").attention
    said = {
        "LMTP. Run `synsift settings proxy.protocol=lmtp`.": "LMTP. Set proxy.protocol to lmtp.",
        "Unasked. `synsift init postfix` shows the lines.": "Unasked. Set-up shows the lines.",
        "It loops. Run `postconf -e a=b`. Or see `synsift doctor`.": "It loops. Run `postconf -e a=b`.",
    }
    attention.findings = [("Postfix", Finding("fault", text)) for text in said]
    status = window.session.status
    errors = (LoggedError(time.time(), f"{DEFERRAL}452 No room"),)
    daemon = DaemonState(1, 0, (), "", "smtp", (), (), (), errors)
    window.session.status = dataclasses.replace(status, daemon=daemon)
    attention.update_lines()
    shown = {label.text() for label in attention.findChildren(QLabel)}
    window.session.status, attention.findings = status, []
    assert shown >= set(said.values())
    assert any("deferred mail" in text and text.endswith("452 No room") for text in shown)


def test_a_file_broken_meanwhile_is_named_and_left_alone(window):
    file, page = window.home.settings_file, window.go_to("overview")
    good = file.read_text()
    file.write_text("[history")
    wait(lambda: any("not valid TOML" in label.text() for label in page.attention.findChildren(QLabel)))
    window.session.save({"history.days": 3}, lambda: None)
    assert "not valid TOML" in wait(lambda: window.failures).pop().text
    window.notice.close()
    assert file.read_text() == "[history"
    file.write_text(good)


def test_the_layout_is_remembered(window, tmp_path):
    home, memory = window.home, tmp_path / "layout.ini"
    with opened(home, memory) as first:
        first.resize(780, 590)
        divider = first.go_to("history").findChild(QSplitter)
        QApplication.processEvents()
        divider.moveSplitter(divider.sizes()[0] + 15, 1)
        state = divider.saveState()
        first.appearances.actions()[2].trigger()
        first.close()
    theme().choose("light")
    with opened(home, memory) as second:
        assert (second.current, second.height(), theme().is_dark) == ("history", 590, True)
        assert second.session.memory.value("splitters/history") == state
