"""The snippets of the programs that scan through the spamd protocol, each under the real program."""

import os
import re
import shutil

import pytest

from support.doctor import findings
from support.site import FORGED, PATH, folder_of, invoke, mail_in, maildir, open_folder, program, run, serving
from support.smtp import free_port
from support.teaching import sample
from synsift.filtering.gtube import gtube_message
from synsift.mail import parse
from synsift.mail.headers import header_values, our_verdict
from synsift.settings import Home
from synsift.settings.editing import save_settings

HAM, SPAM = sample("ham", 100), sample("spam", 100)

EXIM = """
primary_hostname = mx.example.org
exim_user = nobody
exim_group = nogroup
keep_environment =
host_lookup =
spool_directory = {folder}/spool
log_file_path = {folder}/%slog
{spamd_address}
acl_smtp_rcpt = rcpt
acl_smtp_data = data
begin acl
rcpt:
  accept add_header = :at_start:Authentication-Results: mx.example.org; spf=pass smtp.mailfrom=example.com
data:
{snippet}
  accept
begin routers
everything:
  driver = accept
  transport = mailbox
begin transports
mailbox:
  driver = appendfile
  directory = {folder}/Maildir
  maildir_format
  user = nobody
"""


@pytest.fixture(scope="module")
def home(trained_original, tmp_path_factory):
    home = Home.open(
        shutil.copytree(trained_original.path, tmp_path_factory.mktemp("spamd") / "home", symlinks=True)
    )
    save_settings(home, {"lists.allow": "example.com", "lists.authserv_ids": "mx.example.org"})
    save_settings(home, {"proxy.listen": [], "spamd.listen": f"127.0.0.1:{free_port()}"})
    with serving(home):
        yield home


def test_procmail_through_spamc(home, tmp_path):
    program("spamc")
    inbox, junk = maildir(tmp_path / "Maildir"), maildir(tmp_path / "Maildir" / ".Junk")
    rules = tmp_path / "rules"
    rules.write_text(
        f"HOME={tmp_path}\nDEFAULT={inbox}/\n{invoke('init', 'spamc', '--home', home.path).stdout}"
    )
    for raw in (FORGED + HAM, SPAM + b"\n" * 600_000):
        run(program("procmail"), "-m", rules, input=raw)
    assert [[our_verdict(raw) for raw in mail_in(box)] for box in (inbox, junk)] == [["ham"], ["spam"]]


def installed_exim():
    """Exim cannot be installed beside Postfix, so even CI may be without it. An unpacked one will do."""
    if not (exim := shutil.which("exim4", path=PATH)) or os.geteuid():
        pytest.skip("needs root, and exim4 with content scanning on the PATH")
    return exim


def through_exim(snippet, raw):
    exim = installed_exim()
    with open_folder() as top:
        folder, address = folder_of("nobody", top / "exim"), re.search(r"spamd_address = .*", snippet)[0]
        (top / "exim.conf").write_text(EXIM.format(folder=folder, spamd_address=address, snippet=snippet))
        dialogue = (
            b"EHLO example.com\nMAIL FROM:<sender@example.com>\nRCPT TO:<user@example.org>\nDATA\n%s.\nQUIT\n"
        )
        command = [exim, "-C", top / "exim.conf"]
        said = run(*command, "-bs", "-odq", input=(dialogue % raw).replace(b"\n", b"\r\n")).stdout
        if b"250 OK id=" not in said:
            return said
        run(*command, "-q")
        (delivered,) = mail_in(folder / "Maildir")
        return delivered


@pytest.mark.parametrize(
    ("raw", "label", "status"), [(HAM, "ham", b"No"), (SPAM, "spam", b"Yes")], ids=["ham", "spam"]
)
def test_exim_tags_as_the_proxy_does(home, raw, label, status):
    delivered = through_exim(invoke("init", "exim", "--home", home.path).stdout, FORGED + raw)
    assert our_verdict(delivered) == label and parse(delivered).text == parse(raw).text
    assert header_values(delivered, "X-Spam-Flag") == [b"YES"] * (label == "spam")
    (score,), (stars,) = header_values(delivered, "X-Spam-Score"), header_values(delivered, "X-Spam-Level")
    assert header_values(delivered, "X-Spam-Status") == [
        b"%s, score=%s required=5.0 tests=SYNSIFT_MODEL" % (status, score)
    ]
    assert stars == b"*" * int(float(score))


def test_exims_own_results_verify_an_allowed_sender(home):
    raw = re.sub(rb"From: .*", b"From: sender@example.com", SPAM)
    delivered = through_exim(invoke("init", "exim", "--home", home.path).stdout, raw)
    assert header_values(delivered, "X-Synsift-Verdict") == [b"ham; reason=allowed"]


def test_exim_delivers_while_the_daemon_is_away(tmp_path):
    snippet = invoke("init", "exim", "--home", tmp_path, f"--set=spamd.listen=127.0.0.1:{free_port()}").stdout
    delivered = through_exim(snippet, FORGED + SPAM)
    assert b"X-S" not in delivered and parse(delivered).text == parse(SPAM).text


def test_exims_commented_rule_refuses_the_worst(home):
    snippet = re.sub(
        r"# (deny|  condition|  message)", r"\1", invoke("init", "exim", "--home", home.path).stdout
    )
    assert b"550 This message looks like spam" in through_exim(snippet, gtube_message().replace(b"\r", b""))
    assert our_verdict(through_exim(snippet, HAM)) == "ham"


def test_the_doctor_reads_exims_configuration(home, tmp_path, monkeypatch):
    exim, snippet = installed_exim(), invoke("init", "exim", "--home", home.path).stdout
    address = re.search(r"spamd_address = .*", snippet)[0]
    (tmp_path / "exim4").write_text(f'#!/bin/sh\nexec {exim} -C {tmp_path}/exim.conf "$@"\n')
    (tmp_path / "exim4").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{PATH}")
    for option, acl, told in (
        (address, snippet, ""),
        ("", snippet, "asks 127.0.0.1:783"),
        ("spamd_address = <; ::1 1783 retry=5s ; /run/spamd", snippet, "[::1]:1783 and unix:/run/spamd"),
        (address, "", "no verdict"),
    ):
        (tmp_path / "exim.conf").write_text(EXIM.format(folder=tmp_path, spamd_address=option, snippet=acl))
        found = findings(home, "fault" if told else "ok")
        assert told in found["clients"]
