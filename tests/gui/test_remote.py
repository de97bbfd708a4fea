"""The window on a server's home, through a real sshd."""

import os
import sys

import pytest
from PySide6.QtCore import QEvent, QSettings
from PySide6.QtWidgets import QApplication, QInputDialog, QPushButton

from support.gui import click, drop, files, settle, wait
from support.site import run
from support.teaching import put, sample, stored_counts
from synsift.admin import lessons
from synsift.admin.site import Site
from synsift.admin.transport.client import served_here
from synsift.admin.transport.ssh import OverSsh
from synsift.cli import ASKING_VARIABLE
from synsift.gui.app import Desk
from synsift.gui.asking import Question
from synsift.gui.window import PAGES
from synsift.settings.loading import saved_values


@pytest.fixture
def desk(qapp, mx, tmp_path):
    def opener(host):
        return served_here(tmp_path / "local", {}) if host is None else OverSsh(host, resends=False)

    made = Desk(QSettings(str(tmp_path / "gui.ini"), QSettings.Format.IniFormat), opener)
    yield made
    made.close()
    made.window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def connect(desk, host):
    dialog, before = desk.dialog or desk.ask(), desk.window
    dialog.server.setEditText(host)
    click(dialog.go)
    wait(lambda: desk.window is not before or dialog.go.isEnabled())
    return desk.window


def test_connecting_failing_and_moving_on(desk):
    for host, said in (("-oProxyCommand=true", "no server's name"), ("una@mx", "has no access")):
        assert connect(desk, host) is None and said in desk.dialog.said.text()
    window, failures = connect(desk, "hal@mx"), []
    window.session.failed.connect(failures.append)
    assert window.windowTitle() == "Synsift – hal@mx:/var/lib/synsift (read-only)"
    for name in PAGES:
        window.go_to(name)
        settle(window)
    assert failures == []
    click(window.machine)
    assert [desk.dialog.server.itemText(n) for n in range(desk.dialog.server.count())] == ["hal@mx"]
    click(desk.dialog.here)
    wait(lambda: desk.window is not window)
    assert desk.window.machine.text().strip() == "This computer"


def test_a_drop_outlasts_an_outage_and_can_be_undone(desk, mx, tmp_path, monkeypatch):
    def given():
        return len(Site(mx.home.path).call(lessons.numbers, lessons.Selection()))

    window, before, counts = connect(desk, "mx"), given(), stored_counts(mx.home)
    page = window.go_to("teach")
    settle(window)
    mx.network.loses_replies = True
    drop(page.targets["spam"], files(put(tmp_path / "1.eml", sample("spam", 700))))
    wait(lambda: given() > before)
    mx.network.is_down = True
    mx.network.cut()
    wait(lambda: "Cannot reach mx" in window.outage.text() and window.reconnect.isEnabled())
    assert "1 change will be sent" in window.outage.text() and not page.isEnabled()
    mx.network.is_down = False
    wait(lambda: page.drop.counts)
    assert (page.drop.counts, given(), window.outage.isVisible()) == ({"added": 1}, before + 1, False)
    click(page.undo)
    settle(window)
    assert stored_counts(mx.home) == counts

    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("/var/lib/synsift/filed ", True))
    window.go_to("teach", "folders")
    click(next(one for one in page.folders.findChildren(QPushButton) if one.text() == "Add ham…"))
    settle(window)
    assert saved_values(mx.home)["watch.ham"] == ["/var/lib/synsift/filed"]


def test_what_ssh_asks_is_shown_as_text_and_trusts_nobody_by_default(qtbot):
    qtbot.addWidget(secret := Question("Enter passphrase for key '<b>id</b>': "))
    secret.secret.setText("a phrase")
    assert secret.answer == "a phrase" and secret.yes.isDefault()
    qtbot.addWidget(key := Question("Are you sure you want to continue connecting (yes/no/[fingerprint])? "))
    assert key.answer == "yes" and key.no.isDefault() and key.secret.isHidden()


@pytest.mark.parametrize(("agrees", "outcome"), [(True, (0, b"yes\n")), (False, (1, b""))])
def test_the_program_answers_as_sshs_askpass(tmp_path, agrees, outcome):
    program = f"""
from synsift.gui.asking import Question
from synsift.cli import main
Question.exec = lambda _: {agrees}
main()
"""
    variables = os.environ | {ASKING_VARIABLE: "1", "XDG_CONFIG_HOME": str(tmp_path)}
    done = run(sys.executable, "-c", program, "Continue (yes/no)? ", env=variables, check=False)
    assert (done.returncode, done.stdout) == outcome
