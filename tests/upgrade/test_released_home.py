"""A home that release 0.1.0 really wrote opens whole. `write_home.py` says what is in it."""

import json
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from support.serving import Daemon
from support.site import invoke
from support.smtp import wait_until
from support.teaching import put, sample, verdict_on
from synsift.admin.comparisons import report_file
from synsift.admin.evaluations import load_evaluation
from synsift.filtering.judge import Judge
from synsift.learning.folders import reconcile
from synsift.learning.upgrade import rebuild_if_outdated
from synsift.mail import parse
from synsift.server.state import daemon_state
from synsift.settings import Home, load_settings
from synsift.setup.doctor import delivery, learning
from synsift.store.versions import Versions
from synsift.upkeep.backup import backup


@pytest.fixture
def home(tmp_path):
    with tarfile.open(Path(__file__).with_name("home-0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return Home(tmp_path / "home")


def said(home, name):
    return (home.path.parent / "said" / name).read_text()


def run(home, *words, stdin=b""):
    command = [sys.executable, "-m", "synsift.cli", "--home", home.path, *words]
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout.decode()


def holds(new, old):
    """Whether all that the release said is still said. More may be."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize(
    ("name", "words"),
    [("history", ["history"]), ("models", ["models"]), ("evaluation", ["evaluate", "--show", "last"])],
)
def test_listings_say_what_they_said(home, name, words):
    new, old = (
        list(map(json.loads, text.splitlines())) for text in (run(home, *words, "--json"), said(home, name))
    )
    assert old and holds(new, old)


def test_no_command_that_only_reads_changes_it(home, tmp_path):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in home.path.rglob("*")}

    message, before = put(tmp_path / "message.eml", sample("ham", 100)), contents()
    for words in (
        *(["status"], ["history"], ["lessons"], ["lists"], ["report"], ["models"], ["review"]),
        *(["export", "--label", "ham"], ["explain", message], ["backup", tmp_path / "backup"]),
    ):
        assert invoke(*words, "--home", home.path).exit_code == 0 and contents() == before, words
    assert json.loads(run(home, "classify", "--json", message))["reason"] == "correction"
    assert contents() == before


def test_messages_and_settings_are_whole(home):
    def messages(mbox):
        return [line for line in mbox.splitlines() if not line.startswith("From ")]

    for label in ("ham", "spam"):
        assert messages(run(home, "export", "--label", label)) == messages(said(home, label))
    assert run(home, "history", "--show", "2") == said(home, "message")
    assert load_settings(home).verdict.unsure == 2.5


def test_the_pipe_filter_rebuilds_the_pinned_model_before_it_judges(home):
    assert "X-Synsift-Verdict: spam" in run(home, "filter", stdin=sample("spam", 300))
    versions = Versions(home.models)
    assert (versions.active_number(), versions.pinned) == (1, True)
    assert (versions.get(1).ham, versions.get(1).spam) == (29, 30)


def test_corrections_still_overrule_the_model(home):
    rebuild_if_outdated(home, load_settings(home))
    verdicts = [verdict_on(home, sample(label, 100)) for label in ("ham", "spam")]
    assert [(one.label, one.reason) for one in verdicts] == [("spam", "correction"), ("ham", "correction")]


@pytest.mark.parametrize("words", [["models", "release"], ["models", "activate", "2"]])
def test_another_old_version_can_be_chosen(home, words):
    run(home, *words)
    assert verdict_on(home, sample("spam", 300)).reason == "model"
    # This version has learned the message, and may need no correction to get it right.
    assert Judge(home, load_settings(home)).corrections.overruling(parse(sample("ham", 100)), "ham")


def test_the_doctor_finds_no_fault_with_a_model_that_is_yet_to_be_rebuilt(home):
    settings = load_settings(home)
    found = [*learning.model(home, settings), *delivery.gtube(home, settings)]
    assert [one.state for one in found] == ["warning", "warning", "ok"]
    assert not any("synsift train" in one.text for one in found)


def test_the_daemon_rebuilds_by_itself_even_with_retraining_off(home, tmp_path):
    with Daemon(tmp_path):
        wait_until(lambda: verdict_on(home, sample("spam", 300)).reason == "model")
        assert not daemon_state(home).errors


def test_its_backup_restores_whole(home, tmp_path):
    other = Home.open(tmp_path / "other")
    run(other, "restore", "-", stdin=b"".join(backup(home)))
    assert holds(
        *(
            [*map(json.loads, text.splitlines())]
            for text in (run(other, "history", "--json"), said(home, "history"))
        )
    )
    assert not reconcile(other, load_settings(other), settle_seconds=0).taught


def test_a_saved_evaluation_shows_both_operating_points(home):
    old = json.loads(said(home, "evaluation").splitlines()[0])
    shown = load_evaluation(home, "last").runs[0]
    (passed, _), (_, caught) = old["confusion"]
    assert old["calibrated"] and shown.figures.accuracy == (passed + caught) / old["tested_on"]
    assert all(shown.own[name] == old[name] for name in ("accuracy", "precision", "recall", "kappa"))
    assert b"By class" in report_file(home, old["evaluation"], ".html")
