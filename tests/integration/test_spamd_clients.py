"""The snippets of the programs that scan through the spamd protocol, each under the real program."""

import os
import re
import shutil

import pytest

from support.site import FORGED, PATH, invoke, mail_in, maildir, open_folder, folder_of, program, run, serving
from support.smtp import free_port
from support.teaching import sample
from synsift.mail import parse
from synsift.mail.headers import header_values, our_verdict
from synsift.operations.gtube import gtube_message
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
acl_smtp_rcpt = accept
acl_smtp_data = data
begin acl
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
def home(trained, tmp_path_factory):
    home = Home.open(shutil.copytree(trained.path, tmp_path_factory.mktemp("spamd") / "home", symlinks=True))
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


def through_exim(snippet, raw):
    """Exim cannot be installed beside Postfix, so even CI may be without it. An unpacked one will do."""
    if not (exim := shutil.which("exim4", path=PATH)) or os.geteuid():
        pytest.skip("needs root, and exim4 with content scanning on the PATH")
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
