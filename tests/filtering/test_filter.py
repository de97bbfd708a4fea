"""The pipe filter, alone and under each delivery agent with the snippet that `init` prints."""

import io
import os
import signal
import socketserver
import threading
import time

import pytest

from support.site import FORGED, SYNSIFT, invoke, mail_in, maildir, open_folder, program, run, synsift_as
from support.teaching import sample
from synsift.admin.history import search_history
from synsift.filtering import piping
from synsift.mail.headers import header_values, our_verdict, without_verdicts
from synsift.settings import Home, load_settings
from synsift.store.history import Query

HAM, SPAM = sample("ham", 100), sample("spam", 100)


def filtered(home, raw, **overrides):
    sink = io.BytesIO()
    settings = {key.replace("__", "."): value for key, value in overrides.items()}
    verdict = piping.filter_message(io.BytesIO(raw), sink, lambda: (home, load_settings(home, settings)))
    return verdict, sink.getvalue()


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
        (lambda *_, **__: time.sleep(60), "timeout"),
    ],
)
def test_a_crash_or_a_hang_lets_the_message_out(trained, monkeypatch, fault, reason):
    monkeypatch.setattr("synsift.filtering.judge.Judge.judge", fault)
    verdict, output = filtered(
        trained, FORGED + SPAM, proxy__scan_seconds=0.05 if reason == "timeout" else 60
    )
    assert (verdict.label, verdict.reason) == ("unscanned", reason)
    assert without_verdicts(output) == SPAM and not header_values(output, "X-Spam-Flag")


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


def _procmail(rules, inbox, raw):
    rules.write_text(f"HOME={inbox.parent}\nDEFAULT={inbox}/\n{rules.read_text()}")
    run(program("procmail"), "-m", rules, input=raw)


def _maildrop(rules, inbox, raw):
    rules.write_text(f'HOME="{inbox.parent}"\n{rules.read_text()}\nto "{inbox}/"\n')
    run(program("maildrop"), rules, input=raw)


def _fdm(rules, inbox, raw):
    own = 'set allow-multiple\nset default-user "root"\n' if os.geteuid() == 0 else ""
    text = rules.read_text().replace("%h", str(inbox.parent))
    rules.write_text(f'{own}account "in" stdin\n{text}\nmatch all action maildir "{inbox}"\n')
    run(program("fdm"), "-f", rules, "fetch", input=raw, env={"HOME": str(inbox.parent)})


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
