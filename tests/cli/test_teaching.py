import errno
import json
import mailbox
import os
import subprocess
import sys

import pytest

from support.teaching import mail, put, sample, samples, stored_counts, teach, verdict_on
from synsift.mail.identity import identity


def test_learn_reads_standard_input_and_loads_nothing_heavy(trained):
    program = (
        "import sys; from synsift.cli import synsift; synsift(sys.argv[1:], standalone_mode=False);"
        "assert not {'numpy', 'wcwidth', 'tqdm', 'watchdog', 'tomlkit'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", program, "learn", "--spam", f"--home={trained.path}"]
    said = subprocess.run(command, input=sample("ham", 100), capture_output=True, check=True).stdout
    assert said == b"Spam: 1 added.\n"
    assert verdict_on(trained, sample("ham", 100)).label == "spam"


def test_learn_takes_what_it_can_and_names_the_rest(trained, run, tmp_path):
    for name, raw in {"new": sample("ham", 100), "moved": sample("ham", 1), "scan.pdf": b"%PDF-1.4"}.items():
        put(tmp_path / "drop" / name, raw)
    said = run(trained, "learn", "--spam", "--scores", tmp_path / "drop", status=1)
    assert "1 added, 1 relabelled, 1 unreadable" in said and "scan.pdf" in said and "spam 10.0" in said


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["learn"], 2, "exactly one"),
        (["learn", "--ham", "--spam"], 2, "exactly one"),
        (["learn", "--ham"], 1, "no message in standard input"),
        (["learn", "--ham", "absent"], 1, "absent does not exist"),
        (["train", "--ham", "absent"], 1, "absent does not exist"),
        (["train", "--ham", "-", "--spam", "-"], 2, "only once"),
        (["models", "rollback"], 1, "no earlier model"),
        (["models", "activate", 9], 1, "no model 9"),
        (["review", "--ham", "abcdef123456"], 1, "No stored message"),
        (["export"], 2, "Name a folder"),
    ],
)
def test_a_mistake_is_named(home, run, arguments, status, said):
    assert said in run(home, *arguments, stdin=b"", status=status)
    assert stored_counts(home) == (0, 0)


def test_train_one_class_at_a_time(home, run, tmp_path):
    for label in ("ham", "spam"):
        for number, raw in enumerate(samples(label, 12)):
            put(tmp_path / label / str(number), raw)
    assert "needs 10 more spam" in run(home, "train", "--ham", tmp_path / "ham", "--preset", "esdrs")
    assert "needs 10 more spam" in run(home, "status")
    done = json.loads(run(home, "train", "--spam", tmp_path / "spam", "--json"))
    assert (done["spam"]["added"], done["model"]["pipeline"]["preset"]) == (12, "esdrs")
    state = json.loads(run(home, "status", "--json"))
    assert (state["ham"], state["spam"], state["model"]["number"], state["problems"]) == (12, 12, 1, [])


def test_models_lists_rolls_back_and_releases(trained, run):
    def states(*arguments):
        rows = map(json.loads, run(trained, "models", "--json", *arguments).splitlines())
        return [(row["number"], row["active"], row["held"]) for row in rows]

    assert "Model 2 is active" in run(trained, "train")
    assert states("rollback") == [(2, False, False), (1, True, True)]
    assert "active, pinned" in run(trained, "models")
    assert "rollback is in force" in run(trained, "status")
    assert states("release") == [(2, True, False), (1, False, False)]


def test_status_says_when_only_train_can_rebuild(trained, run):
    teach(trained, "ham", [sample("ham", 100)])
    assert "Run `synsift train`" in run(trained, "status")


def test_review_relabels_a_stored_message_by_its_id(trained, run):
    name = identity(sample("ham", 1)).hex()[:12]
    assert run(trained, "review", "--show", name) == sample("ham", 1).decode()
    assert "1 relabelled" in run(trained, "review", "--spam", name)


def test_export_writes_mboxes_that_teach_the_same_again(trained, home, run, tmp_path):
    teach(trained, "ham", [mail("From here on\n>From there\n\nFrom a@b Mon Jan 4 10:00:00 2027\nX: y")])
    run(trained, "export", tmp_path / "out")
    box = mailbox.mbox(tmp_path / "out/ham.mbox")
    assert len(box) == 41
    box.close()
    assert "41 already known" in run(trained, "learn", "--ham", tmp_path / "out/ham.mbox")
    assert "40 added" in run(home, "learn", "--spam", stdin=run(trained, "export", "--label", "spam"))
    assert "--force" in run(trained, "export", tmp_path / "out", status=1)
    assert "another folder" in run(trained, "export", trained.ham, status=1)
    assert "another folder" in run(trained, "export", tmp_path / "b", f"--set=watch.ham={tmp_path}", status=1)


def test_a_spam_folder_inside_the_ham_folder_is_spam(home, run, tmp_path, monkeypatch):
    for number, name in enumerate(["Inbox/1", "Junk/2", "Junk/3", "Junk/Wanted/4", "Junkyard/5"]):
        put(tmp_path / "Mail" / name, sample("ham", number))
    monkeypatch.chdir(tmp_path)
    run(home, "train", "--ham=./Mail/", f"--spam={tmp_path}/Mail/Junk", "--ham=Mail/Junk/Wanted")
    assert stored_counts(home) == (3, 2)


def test_forgetting_under_a_rollback_says_that_the_model_waits(trained, run):
    run(trained, "models", "rollback", 1)
    assert "models release" in run(trained, "learn", "--forget", stdin=sample("ham", 1))


def test_a_full_disk_is_named_and_leaves_the_active_model(trained, run, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert "No space left on device. Free some" in run(trained, "train", status=1)
    assert verdict_on(trained, sample("spam", 100)).model == "1"
