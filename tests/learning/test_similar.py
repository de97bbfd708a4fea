"""An explanation leads to the wrong lesson, and a report tells nobody of it."""

import json
import shutil

import pytest

from support.teaching import sample
from synsift.filtering.judge import Judge
from synsift.mail.envelope import Envelope
from synsift.server.scanner_process import scans
from synsift.settings import Home, load_settings

WORDS = b"quince medlar damson greengage sloe mulberry loquat pomelo yuzu tamarillo feijoa salak "
WRONG = b"From: grower@orchard.example\nSubject: Private \x1b[31m harvest\n\n" + WORDS
LATER = b"From: grower@orchard.example\nSubject: More fruit\n\n" + WORDS[:60] + b" ripen late this year"


def similar(run, home):
    return json.loads(run(home, "explain", "--json", "-", stdin=LATER))["similar"]


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_a_wrong_lesson_is_found_and_is_gone_once_undone(trained, run, is_rebuilt):
    run(trained, "learn", "--spam", stdin=WRONG)
    if is_rebuilt:
        run(trained, "train")
    first, *others = similar(run, trained)
    assert (first["label"], first["lessons"], first["sender"]) == ("spam", [81], "grower@orchard.example")
    assert all(first["likeness"] > 3 * other["likeness"] for other in others)
    shown = run(trained, "explain", "-", stdin=LATER)
    assert "Lesson 81, from grower" in shown
    assert "[31m harvest" in shown
    assert "\x1b" not in shown
    run(trained, "lessons", "81", "--undo", "--yes")
    assert first["identity"] not in [one["identity"] for one in similar(run, trained)]


def test_a_taught_message_is_most_like_itself(trained, run):
    found = json.loads(run(trained, "explain", "--json", "-", stdin=sample("ham", 3)))["similar"]
    assert [one["label"] for one in found] == ["ham"] * 3
    assert found[0]["likeness"] == 1 > found[1]["likeness"]


def test_a_home_with_only_the_models_explains_the_rest(trained, run, tmp_path):
    proxy = Home.open(tmp_path / "proxy")
    shutil.copytree(trained.models, proxy.models, symlinks=True, dirs_exist_ok=True)
    assert similar(run, proxy) == []
    assert "What it says" in run(proxy, "explain", "-", stdin=LATER)
    assert not (proxy.path / "messages.db").exists()


def test_a_report_tells_nothing_of_what_a_user_taught(trained, run):
    run(trained, "learn", "--spam", "--user", "ann@example.org", stdin=WRONG)
    judge = Judge(trained, load_settings(trained))
    again = WRONG.replace(b"Private", b"Big"), Envelope(recipients=("ann@example.org",))
    (scan,) = scans(judge, [again], True, {})
    report = "\n".join(scan.report)
    assert "Overruled by a rule: personal" in report
    assert not [word for word in ("Private", "lesson", "taught") if word in report]
