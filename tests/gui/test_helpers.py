import os
import subprocess
import sys
import time
from functools import partial

import pytest
from PySide6.QtCore import QObject

from support.gui import wait
from synsift.gui import helpers
from synsift.gui.helpers import CANCELLED, Helper


@pytest.fixture
def helper(qapp, monkeypatch):
    monkeypatch.setattr(helpers, "CANCEL_MILLISECONDS", 50)
    owner = QObject()
    made = Helper(owner)
    yield made
    made.close()


def test_work_runs_elsewhere_in_order_and_the_newest_of_a_topic_wins(helper):
    answers = []
    helper.call(os.getpid, answers.append)
    helper.call(partial(print, "noise"))
    for number in range(3):
        helper.call(partial(str, number), answers.append, topic="one")
    wait(lambda: not helper.is_busy)
    assert answers[0] != os.getpid()
    assert answers[1:] == ["2"]


def test_a_fault_a_death_and_a_deaf_call_each_end_only_that_call(helper):
    outcomes = []
    helper.call(partial(int, "x"), failed=outcomes.append)
    helper.call(partial(os._exit, 1), failed=outcomes.append)
    wait(lambda: len(outcomes) == 2)
    helper.call(partial(time.sleep, 600), failed=outcomes.append)
    helper.cancel()
    helper.call(partial(abs, -1), outcomes.append)
    fault, death, cancelled, answer = wait(lambda: len(outcomes) == 4 and outcomes)
    assert "ValueError" in fault.trace
    assert "ended unexpectedly" in death.text
    assert (cancelled, answer) == (CANCELLED, 1)


def test_closing_lets_corrections_finish(helper, tmp_path):
    for name in "ab":
        helper.call((tmp_path / name).touch)
    helper.close(finish=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]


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
