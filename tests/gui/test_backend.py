import contextlib
import os
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from support.gui import copy_of, wait
from synsift.admin.interface import request
from synsift.admin.settings import change_settings
from synsift.admin.transport.client import served_here
from synsift.gui.backend import Backend
from synsift.settings.loading import saved_values


@pytest.fixture
def home(trained, tmp_path):
    return copy_of(trained, tmp_path)


@pytest.fixture
def backend(qapp, home):
    with contextlib.closing(served_here(home.path, {})) as admin:
        yield Backend(admin)


def test_the_newest_call_of_a_topic_takes_the_place_of_one_that_waits(backend):
    answers = []
    for days in (1, 2, 3, 4):
        backend.call(request(change_settings, {"history.days": days}), answers.append, topic="days")
    wait(lambda: not backend.queues)
    assert [answer.value["history.days"] for answer in answers] == [1, 4]


def test_closing_lets_the_writes_finish_in_order(backend, home):
    for changes in ({"history.days": 3, "esdrs.md": 2}, {"history.days": 4}):
        backend.call(request(change_settings, changes))
    backend.close().join()
    assert saved_values(home).items() >= {"history.days": 4, "esdrs.md": 2}.items()


def test_closing_does_not_wait_for_a_server_that_is_silent(qapp):
    answers, made = threading.Event(), []
    backend = Backend(SimpleNamespace(run=lambda work, _: made.append(answers.wait(60) and work.arguments)))
    for days in (3, 4):
        backend.call(request(change_settings, {"history.days": days}))
    finishing = backend.close()
    assert finishing.is_alive() and not made
    answers.set()
    finishing.join()
    assert [one["changes"]["history.days"] for one in made] == [3, 4]


def test_the_desk_side_imports_nothing_that_only_unix_has():
    # The standard library asks for some of these only where they exist, so it is imported first.
    program = """
import subprocess, shutil, pathlib, tarfile, sys, importlib
import click, pyqtgraph
sys.modules.update(dict.fromkeys(["fcntl", "pwd", "grp", "resource", "termios", "syslog", "uvloop"]))
from synsift.cli import COMMANDS
for name in ["gui.app", "admin.transport.client", "admin.setup", *(f"cli.{name}" for name in COMMANDS)]:
    importlib.import_module(f"synsift.{name}")
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("prelude", "variables", "advice"),
    [
        ("sys.modules['PySide6'] = None", {}, "pip install '.[gui]'"),
        ("", {}, "There is no display"),
        ("", {"QT_QPA_PLATFORM": "no-such-platform"}, "Qt cannot open a window"),
    ],
)
@pytest.mark.skipif(sys.platform == "darwin", reason="macOS names no display")
def test_the_command_says_what_is_missing(tmp_path, prelude, variables, advice):
    environment = {k: v for k, v in os.environ.items() if "DISPLAY" not in k and k != "QT_QPA_PLATFORM"}
    program = f"import sys\n{prelude}\nfrom synsift.cli import main\nmain()"
    command = [sys.executable, "-c", program, "gui", f"--home={tmp_path}"]
    ended = subprocess.run(command, env=environment | variables, capture_output=True, text=True)
    assert ended.returncode == 1
    assert advice in ended.stderr
    assert "Traceback" not in ended.stderr
