"""The window against a real daemon, judged by the mail that comes out of the proxy."""

import socket

import pytest
from PySide6.QtCore import Qt

from support.gui import CONTROL, cells, click, drop, files, opened, press, settle, type_into, wait
from synsift.demo.samples import unseen_samples
from synsift.demo.sandbox import Sandbox
from synsift.mail.headers import our_verdict
from synsift.server.state import daemon_state

HAM = [sample for sample in unseen_samples() if sample.label == "ham"]
SPAM = [sample for sample in unseen_samples() if sample.label == "spam"]


@pytest.fixture(scope="module")
def sandbox():
    with Sandbox({"proxy.workers": 1, "retrain.quiet_seconds": 0.2}) as box:
        yield box


@pytest.fixture(scope="module")
def window(qapp, sandbox):
    with opened(sandbox.home) as shown:
        yield shown


def verdict(sandbox, sample):
    return our_verdict(sandbox.send(sample))


def test_the_overview_counts_mail_as_it_flows(sandbox, window):
    page = window.go_to("overview")
    before = sum(window.session.status.last_day.values())
    sandbox.send(HAM[0])
    wait(lambda: page.tiles["Scanned"].value.text() == str(before + 1) and not page.traffic.is_empty)
    assert page.headline.text() == "Mail is flowing"
    assert sum(period.counts.total() for period in page.periods) >= 1
    assert "ham" in page.facts["Learned from"].text()


def test_a_drop_changes_the_verdict_over_smtp_and_the_model_follows(sandbox, window, tmp_path):
    assert verdict(sandbox, HAM[1]) != "spam"
    (tmp_path / "one.eml").write_bytes(HAM[1].raw)
    page, model = window.go_to("teach"), window.session.status.model.number
    drop(page.targets["spam"], files(tmp_path / "one.eml"))
    wait(lambda: "1 added" in page.summary.text())
    assert not cells(page.table, "Before")[0].startswith("spam")
    assert cells(page.table, "After")[0].startswith("spam")
    wait(lambda: verdict(sandbox, HAM[1]) == "spam")
    wait(lambda: "Retrained" in page.retraining.text() and page.drop.listed[0].after.model != str(model))
    assert window.session.status.model.number > model


def test_one_key_corrects_new_mail_and_another_takes_it_back(sandbox, window):
    page = window.go_to("history")
    assert verdict(sandbox, HAM[2]) != "spam"
    wait(lambda: page.rows.rowCount() and (top := page.rows.at(0)) and top.scan.subject == HAM[2].subject)
    page.tables["all"].pick(0)
    page.tables["all"].setFocus()
    press(window, Qt.Key.Key_S)
    wait(lambda: page.tables["all"].current().taught == "spam")
    wait(lambda: verdict(sandbox, HAM[2]) == "spam")
    press(window, Qt.Key.Key_Z, CONTROL)
    wait(lambda: page.tables["all"].current().taught is None)
    wait(lambda: verdict(sandbox, HAM[2]) != "spam")


def test_the_daemon_picks_up_a_saved_setting(sandbox, window):
    page = window.go_to("settings", "proxy")
    type_into(page.form.fields["proxy.subject_tag"].editor, "[JUNK]")
    click(page.bar.save)
    wait(lambda: b"Subject: [JUNK]" in sandbox.send(SPAM[0]))


def test_a_port_that_the_daemon_cannot_take_is_named(sandbox, window):
    page = window.go_to("settings", "metrics")
    field = page.form.fields["metrics.listen"]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        type_into(field.editor, f"127.0.0.1:{taken.getsockname()[1]}")
        click(page.bar.save)
        wait(page.warning.isVisible)
    assert "Cannot listen" in page.warning.text()
    click(field.reset)
    click(page.bar.save)
    wait(page.warning.isHidden)


def test_stop_and_start_and_the_daemon_outlives_the_window(sandbox, window):
    page = window.go_to("overview")
    click(page.switch)
    wait(lambda: page.headline.text() == "The filter is stopped")
    assert daemon_state(sandbox.home) is None
    click(page.switch)
    wait(lambda: window.state.text() == "Filtering")
    settle(window)
    assert window.close()
    assert verdict(sandbox, SPAM[0]) == "spam"
