"""The pipe filter, alone and under each delivery agent with the snippet that `init` prints."""

import errno
import io
import itertools
import os
import shutil
import signal
import socketserver
import sys
import threading
import time

import pytest

from support.site import FORGED, SYNSIFT, invoke, mail_in, maildir, open_folder, program, run, synsift_as
from support.smtp import wait_until
from support.teaching import outdate, sample, verdict_on
from synsift.admin.history import search_history
from synsift.cli.filter import upgrade
from synsift.filtering import piping
from synsift.filtering.judge import Judge
from synsift.mail.headers import header_values, our_verdict, without_verdicts
from synsift.settings import Home, load_settings
from synsift.store.history import Query
from synsift.store.locks import locked
from synsift.store.versions import Versions

HAM, SPAM = sample("ham", 100), sample("spam", 100)
_IMPATIENT = "import synsift.cli as c, synsift.filtering.piping as p; p.UPGRADE_SECONDS = 2; c.main()"


def sharing_outdated_models(trained, folder):
    """A home with a trainer's models and none of its messages."""
    home = Home.open(folder / "sharing")
    shutil.copytree(trained.models, home.models, symlinks=True, dirs_exist_ok=True)
    outdate(home)
    return home


def filtered(home, raw, **overrides):
    sink = io.BytesIO()
    assignments = tuple(f"{key.replace('__', '.')}={value}" for key, value in overrides.items())
    done = piping.filter_message(io.BytesIO(raw), sink, lambda: home, upgrade, "", assignments)
    return "deferred" if done.is_deferred else done.verdict, sink.getvalue()


@pytest.mark.parametrize(
    "raw",
    [
        HAM.replace(b"\n", b"\r\n"),
        b"From sender@example.org Mon Jan  4 10:00:00 2027\n" + HAM + b"\nFrom here 10:00\nTo: x\n>From me",
        b"\x1f\x8b\x00\xff no mail at all",
        b"\nOnly a body",
    ],
)
def test_no_byte_of_the_message_changes(trained, raw):
    verdict, output = filtered(trained, raw)
    assert verdict.reason == "model" and b"X-Spam-Status: " in output
    assert without_verdicts(output) == raw


def test_forged_verdicts_go_and_the_message_is_recorded(trained):
    _, output = filtered(trained, FORGED + SPAM, proxy__subject_tag="[SPAM]")
    assert our_verdict(output) == "spam" and len(header_values(output, "X-Spam-Status")) == 1
    assert header_values(output, "Subject")[0].startswith(b"[SPAM] ")
    assert search_history(trained, Query(), 1)[0].subject.encode() == header_values(SPAM, "Subject")[0]


def test_what_exceeds_the_scored_part_passes_through(trained, monkeypatch):
    monkeypatch.setattr(piping, "MAX_HELD", len(SPAM))
    raw = SPAM + b"more\n" * 100_000
    verdict, output = filtered(trained, raw)
    assert verdict.label == "spam" and without_verdicts(output) == raw


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL), "error"),
        (lambda *_, **__: 1 / 0, "error"),
        (lambda *_, **__: sum(itertools.repeat(0)), "timeout"),
    ],
)
def test_a_crash_or_a_hang_lets_the_message_out(trained, monkeypatch, fault, reason):
    monkeypatch.setattr("synsift.filtering.judge.Judge.judge", fault)
    verdict, output = filtered(
        trained, FORGED + SPAM, proxy__scan_seconds=0.05 if reason == "timeout" else 60
    )
    assert (verdict.label, verdict.reason) == ("unscanned", reason)
    assert without_verdicts(output) == SPAM and not header_values(output, "X-Spam-Flag")


def test_a_busy_machine_delays_the_message_and_then_defers_it(trained, monkeypatch):
    judge = Judge.judge
    monkeypatch.setattr(Judge, "judge", lambda *given: time.sleep(1) or judge(*given))
    assert filtered(trained, SPAM, proxy__scan_seconds=0.4)[0].label == "spam"
    monkeypatch.setattr(piping, "STUCK_SECONDS", 0.1)
    assert filtered(trained, SPAM, proxy__scan_seconds=0.4)[0] == "deferred"


def test_a_model_of_another_release_is_rebuilt_before_the_verdict(trained, tmp_path):
    home = Home.open(shutil.copytree(trained.path, tmp_path / "home", symlinks=True))
    outdate(home)
    verdict, _ = filtered(home, SPAM)
    assert (verdict.label, verdict.reason) == ("spam", "model")


def test_a_message_is_deferred_if_that_model_cannot_be_rebuilt(trained, tmp_path):
    home = sharing_outdated_models(trained, tmp_path)
    done = run(*SYNSIFT, "filter", "--defer", "--home", home.path, input=SPAM, check=False)
    assert done.returncode == os.EX_TEMPFAIL and without_verdicts(done.stdout) == SPAM
    assert b"Traceback" not in done.stderr and b"synsift train" in done.stderr


def test_a_long_rebuild_outlasts_the_message_that_started_it(trained, tmp_path, monkeypatch):
    home = Home.open(shutil.copytree(trained.path, tmp_path / "home", symlinks=True))
    outdate(home)
    with locked(Versions(home.models).rebuild_lock):
        done = run(
            sys.executable,
            "-c",
            _IMPATIENT,
            "filter",
            "--defer",
            "--home",
            home.path,
            input=SPAM,
            check=False,
        )
    assert done.returncode == os.EX_TEMPFAIL and b"waited too long" in done.stderr
    wait_until(lambda: verdict_on(home, SPAM).reason == "model")


def test_a_lack_of_files_is_not_taken_for_a_damaged_model(trained, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EMFILE, "Too many open files")

    with monkeypatch.context() as patch:
        patch.setattr("mmap.mmap", refuse)
        judge = Judge(trained, load_settings(trained))
    assert judge.must_wait
    judge.refresh()
    assert judge.model and not (judge.must_wait or judge.problem)


@pytest.mark.parametrize(
    ("settings", "words", "complaint"),
    [
        ("[proxy", [], b"not valid TOML"),
        ("", ["--set", "nonsense"], b"has no value"),
        ("", ["--verbose"], b"No such option"),
        ("", ["--home", "/dev/null/home"], b"Cannot create"),
    ],
)
def test_a_wrong_set_up_lets_the_message_out(tmp_path, settings, words, complaint):
    (tmp_path / "synsift.toml").write_text(settings)
    done = run(*SYNSIFT, "filter", "--home", tmp_path, *words, input=FORGED + SPAM)
    assert our_verdict(done.stdout) == "unscanned" and without_verdicts(done.stdout) == SPAM
    assert complaint in done.stderr and b"Traceback" not in done.stderr


def test_an_inaccessible_home_lets_the_message_out():
    command, options = synsift_as("nobody")
    with open_folder() as folder:
        done = run(*command, "filter", "--home", Home.open(folder / "home").path, input=SPAM, **options)
    assert without_verdicts(done.stdout) == SPAM and b"no access" in done.stderr


@pytest.mark.parametrize(
    ("style", "raw", "code"), [("spamc", SPAM, 1), ("bogofilter", SPAM, 0), ("bogofilter", HAM, 1)]
)
def test_exit_codes_for_old_scripts(trained, style, raw, code):
    done = run(*SYNSIFT, "filter", "--home", trained.path, f"--exit-codes={style}", input=raw, check=False)
    assert done.returncode == code and without_verdicts(done.stdout) == raw


def test_a_mistake_is_never_spam_to_a_bogofilter_script(tmp_path):
    done = run(*SYNSIFT, "filter", "--exit-codes", "bogofilter", "-p", input=HAM, check=False)
    assert done.returncode == 3 and without_verdicts(done.stdout) == HAM


def test_a_message_that_cannot_be_written_is_a_temporary_failure(tmp_path):
    done = run(
        "sh", "-c", '"$@" >/dev/full', "-", *SYNSIFT, "filter", "--home", tmp_path, input=HAM, check=False
    )
    assert done.returncode == os.EX_TEMPFAIL and b"No space left" in done.stderr


def _procmail(rules, inbox, raw, check=True):
    rules.write_text(f"HOME={inbox.parent}\nDEFAULT={inbox}/\n{rules.read_text()}")
    return run(program("procmail"), "-m", rules, input=raw, check=check)


def _maildrop(rules, inbox, raw, check=True):
    rules.write_text(f'HOME="{inbox.parent}"\n{rules.read_text()}\nto "{inbox}/"\n')
    return run(program("maildrop"), rules, input=raw, check=check)


def _fdm(rules, inbox, raw, check=True):
    own = 'set allow-multiple\nset default-user "root"\n' if os.geteuid() == 0 else ""
    text = rules.read_text().replace("%h", str(inbox.parent))
    rules.write_text(f'{own}account "in" stdin\n{text}\nmatch all action maildir "{inbox}"\n')
    return run(program("fdm"), "-f", rules, "fetch", input=raw, check=check, env={"HOME": str(inbox.parent)})


@pytest.mark.parametrize(
    ("name", "deliver"), [("procmail", _procmail), ("maildrop", _maildrop), ("fdm", _fdm)]
)
def test_delivery_agents_file_spam_into_junk(trained, tmp_path, name, deliver):
    inbox, junk = maildir(tmp_path / "Maildir"), maildir(tmp_path / "Maildir" / ".Junk")
    text, rules = invoke("init", name, "--home", trained.path).stdout, tmp_path / "rules"
    for raw in (FORGED + HAM, SPAM):
        rules.write_text(text)
        rules.chmod(0o600)
        deliver(rules, inbox, raw)
    assert [our_verdict(raw) for raw in mail_in(inbox)] == ["ham"]
    assert [our_verdict(raw) for raw in mail_in(junk)] == ["spam"]


@pytest.mark.parametrize(
    ("name", "deliver"), [("procmail", _procmail), ("maildrop", _maildrop), ("fdm", _fdm)]
)
def test_no_delivery_agent_loses_a_message_that_cannot_be_scored_yet(trained, tmp_path, name, deliver):
    home, inbox, rules = (
        sharing_outdated_models(trained, tmp_path),
        maildir(tmp_path / "Maildir"),
        tmp_path / "rules",
    )
    rules.write_text(invoke("init", name, "--home", home.path).stdout)
    rules.chmod(0o600)
    done = deliver(rules, inbox, SPAM, check=False)
    expected = (0, ["unscanned"]) if name == "fdm" else (os.EX_TEMPFAIL, [])
    assert (done.returncode, [our_verdict(raw) for raw in mail_in(inbox)]) == expected


class _Pop3(socketserver.StreamRequestHandler):
    """A mailbox of one message."""

    def handle(self):
        message = (FORGED * 5 + SPAM).replace(b"\n", b"\r\n")
        listings = {b"UIDL": b"1 one\r\n", b"LIST": b"1 %d\r\n" % len(message), b"RETR": message}
        self.wfile.write(b"+OK\r\n")
        for line in self.rfile:
            listing = listings.get(line[:4].upper())
            self.wfile.write(b"+OK 1 1\r\n" + (listing + b".\r\n" if listing else b""))


def test_getmail_delivers_tagged_mail(trained, tmp_path):
    getmail, sink = program("getmail"), tmp_path / "delivered"
    with socketserver.TCPServer(("127.0.0.1", 0), _Pop3) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        (tmp_path / "getmailrc").write_text(
            "[retriever]\ntype = SimplePOP3Retriever\nserver = 127.0.0.1\n"
            f"port = {server.server_address[1]}\nusername = user\npassword = secret\n"
            f"[destination]\ntype = MDA_external\npath = /usr/bin/tee\narguments = ('{sink}',)\n"
            "allow_root_commands = true\n"
            f"{invoke('init', 'getmail', '--home', trained.path).stdout}allow_root_commands = true\n"
        )
        run(getmail, "--getmaildir", tmp_path)
    assert our_verdict(sink.read_bytes()) == "spam" and b"score=-99" not in sink.read_bytes()
