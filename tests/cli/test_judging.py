import json
import subprocess
import sys

import pytest

from synsift.demo.samples import training_samples, unseen_samples, write_samples
from synsift.mail.headers import GTUBE
from synsift.mail.mailboxes import write_mbox


def synsift(home, *arguments, given=b""):
    command = [sys.executable, "-m", "synsift.cli", *map(str, arguments), f"--home={home}"]
    return subprocess.run(command, input=given, capture_output=True)


def verdicts(home, *paths, given=b""):
    return list(map(json.loads, synsift(home, "classify", "--json", *paths, given=given).stdout.splitlines()))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    write_samples(training_samples(), folder)
    assert (
        synsift(folder / "home", "train", "--ham", folder / "ham", "--spam", folder / "spam").returncode == 0
    )
    return folder / "home"


def test_files_and_an_mbox_get_the_same_verdicts_in_order_on_several_processes(home, tmp_path):
    samples = unseen_samples() * 60
    for number, sample in enumerate(samples):
        (tmp_path / f"{number:03}").write_bytes(sample.raw)
    of_files = verdicts(home, tmp_path)
    with (tmp_path / "mbox").open("wb") as mbox:
        write_mbox(mbox, (sample.raw for sample in samples))
    of_mbox = verdicts(home, tmp_path / "mbox")
    assert [line["source"] for line in of_files] == [str(tmp_path / f"{n:03}") for n in range(600)]
    assert [line["source"] for line in of_mbox] == [f"{tmp_path}/mbox:{n}" for n in range(1, 601)]
    assert [line["verdict"] for line in of_files] == [sample.label for sample in samples]
    assert [line["score"] for line in of_mbox] == pytest.approx([line["score"] for line in of_files])


def test_without_a_model_mail_is_unscanned_but_gtube_is_spam(tmp_path):
    assert verdicts(tmp_path, "-", given=b"Subject: hello\n\nhello")[0]["verdict"] == "unscanned"
    assert verdicts(tmp_path, "-", given=b"\n" + GTUBE.encode())[0]["verdict"] == "spam"


def test_an_unreadable_file_is_named_and_the_rest_is_classified(home, tmp_path):
    (tmp_path / "a.pdf").write_bytes(b"%PDF-1.7")
    (tmp_path / "b.eml").write_bytes(unseen_samples()[0].raw)
    result = synsift(home, "classify", tmp_path)
    assert result.returncode == 1
    assert b"a.pdf: it is a PDF file" in result.stderr
    assert b"1 ham, 1 unscanned." in result.stderr


def test_a_missing_path_is_an_error_without_a_traceback(home):
    assert synsift(home, "classify", "nowhere").stderr.startswith(b"Error: nowhere does not exist.")


@pytest.mark.parametrize("command", ["classify", "explain"])
def test_a_subject_cannot_drive_the_terminal(home, command):
    shown = synsift(home, command, "-", given=b"Subject: =?utf-8?q?one=1B]0;x=07two?=\n\nfree money").stdout
    assert b"two" in shown
    assert not set(shown) & {0x1B, 0x07}


def test_explain_gives_the_verdict_and_the_words(home):
    lottery = next(sample.raw for sample in unseen_samples() if "lottery" in sample.subject)
    shown = synsift(home, "explain", "-", given=lottery).stdout.decode()
    assert shown.startswith("-: spam, ")
    assert "bank account" in shown
    described = json.loads(synsift(home, "explain", "--json", "-", given=lottery).stdout)
    assert {"view": "concepts", "name": "bank account"}.items() <= next(
        item for item in described["evidence"] if item["words"] == ["bank account"]
    ).items()
