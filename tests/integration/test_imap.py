"""IMAP PATHs and watches, against real Dovecot. One server has every extension, and the other none."""

import contextlib
import datetime
import gzip
import json
import os
import pty
import socket
import subprocess
import termios

import pytest
from imapclient import IMAPClient

from support.dovecot import PASSWORD, PLAIN, Account, dovecot
from support.retraining import running
from support.site import SYNSIFT, invoke, serving
from support.smtp import free_port
from support.teaching import mail, put, sample, samples, stored_counts, wait_until
from synsift.admin import evaluations
from synsift.common.errors import InputError
from synsift.learning.folder_reader import Pass
from synsift.learning.folders import read_every_root
from synsift.learning.imap_folders import catch_up
from synsift.learning.roots import watched_roots
from synsift.mail.headers import tag
from synsift.mail.identity import identity
from synsift.mail.imap import connection, mailbox
from synsift.mail.imap.logins import LoginError, Logins
from synsift.mail.intake import Reading
from synsift.mail.verdict import Verdict
from synsift.retrainer.imap_watches import troubles
from synsift.settings import load_settings
from synsift.settings.editing import save_settings
from synsift.setup.doctor.access import watched_sites_and_accounts, watches_in_force
from synsift.store.messages import open_store


@pytest.fixture(scope="module")
def server():
    with dovecot() as started:
        yield started


@pytest.fixture(scope="module")
def plain_server():
    with dovecot(PLAIN, 'a \\ "b') as started:
        yield started


@pytest.fixture
def account(server, home):
    return Account(server, home)


def reading(home, label, *urls, others=()):
    return Reading(label, urls, others, Logins(home.path))


def identities(messages):
    return sorted(identity(getattr(one, "raw", one)) for one in messages)


def label_of(home, raw):
    with open_store(home.path) as store:
        labelling = store.labelling(identity(raw))
    return labelling and labelling.label


def lesson_count(home):
    with open_store(home.path) as store:
        return store.newest_lesson()


def watching(home, ham, spam):
    save_settings(home, {"watch.ham": ham, "watch.spam": spam})
    return running(home)


def test_train_finds_the_folders_by_their_marks_and_changes_no_flag(account, home, run):
    account.put("INBOX", samples("ham", 12))
    account.put("INBOX", samples("ham", 1, 20), ["\\Deleted"])
    account.put("Lists", [sample("ham", 21), tag(sample("spam", 22), Verdict("spam", 9, 5))])
    account.put("Nope", samples("spam", 11))
    account.put("Gone", samples("spam", 2, 30))
    account.put("Out", [mail("Hello", sender=account.user, to="friend@example.net")])
    before = sorted(account.maildir.rglob("*,S=*"))

    said = json.loads(run(home, "train", "--ham", account.url(), "--spam", account.url("Junk"), "--json"))

    assert stored_counts(home) == (13, 11) and said["model"]
    left_out = {url.rpartition("/")[2]: one["left_out"] for url, one in said["ham"]["by_folder"].items()}
    assert left_out == {
        "INBOX": {"deleted": 1}, "Lists": {"flagged": 1}, "Nope": {"junk": 11}, "Gone": {"trash": 2},
        "Out": {"sent": 1},
    }  # fmt: skip
    assert len(before) == 29 and sorted(account.maildir.rglob("*,S=*")) == before
    assert [letter.addressees for letter in _read(reading(home, "ham", account.url())).letters] == [
        ("friend@example.net",)
    ]


def _read(found):
    list(found)
    return found


def test_a_server_without_extensions_is_read_by_its_names(plain_server, home, monkeypatch):
    has = IMAPClient.has_capability
    monkeypatch.setattr(
        IMAPClient, "has_capability", lambda self, name: name != "AUTH=PLAIN" and has(self, name)
    )
    account = Account(plain_server, home)
    for number, folder in enumerate(("INBOX", "INBOX/Spam", "INBOX/Trash", "INBOX/v1.2")):
        account.put(folder, [sample("ham", number)])
    whole, inbox = account.url(tls=False), account.url("inbox", tls=False)
    assert identities(reading(home, "ham", inbox)) == identities([sample("ham", 0), sample("ham", 3)])
    for url in (whole, account.url("Junk", tls=False)):
        assert identities(reading(home, "spam", url, others=[inbox])) == identities([sample("ham", 1)])
    assert identities(reading(home, "ham", account.url("v1.2", tls=False))) == identities([sample("ham", 3)])


def test_folders_of_any_name_are_found_and_their_messages_can_be_named(account, trained, server, run):
    server.admit(trained, account)
    names = {"Old mail.R&D #1?": "Old mail/R&D #1?", "Важное": "%D0%92ажное", "2024": "2024", "50%;": "50%;"}
    for number, name in enumerate(names):
        account.put(name, [sample("spam", 100 + number)])
    said = run(trained, "classify", "--json", *map(account.url, names.values()))
    lines = list(map(json.loads, said.splitlines()))
    assert [line["verdict"] for line in lines] == ["spam"] * 4
    run(trained, "learn", "--ham", lines[0]["source"], lines[3]["source"])
    assert [label_of(trained, sample("spam", 100 + n)) for n in range(4)] == ["ham", None, None, "ham"]
    assert "correction" in run(trained, "explain", "--json", lines[0]["source"])
    assert "It has 2024, 50%;, INBOX" in run(trained, "classify", account.url("Typo"), status=1)


def test_all_mail_gives_only_what_was_archived(account, home):
    when = datetime.datetime(2026, 5, 1)
    inbox, sent, archived = (mail("word " * size, number=size) for size in (1, 2, 3))
    for folder, raws in {"INBOX": [inbox], "Out": [sent], "Everything": [inbox, sent, archived]}.items():
        account.put(folder, raws, when=when)
    for url in (account.url(), account.url("Everything")):
        assert identities(reading(home, "ham", url)) == identities([inbox, archived])


def test_evaluate_reads_folders_or_an_account_and_keeps_what_it_shows(account, home, run):
    account.put("INBOX", samples("ham", 20))
    account.put("Nope", samples("spam", 15))
    account.put("Gone", samples("spam", 2, 30))
    for words in (["--ham", account.url(), "--spam", account.url("Junk")], [account.url()]):
        run(home, "evaluate", *words, "--folds=2", "--jobs=1")
        evaluation = evaluations.load_evaluation(home, "last")
        items = evaluations.load_details(home, evaluation.id).items
        assert len(items) == 35
        assert items[0].source.startswith(account.url())
        assert evaluations.read_message(home, evaluation, items[0].source).text


@pytest.mark.parametrize("renumbers", [False, True])
def test_reading_goes_on_after_a_dropped_connection(account, home, monkeypatch, renumbers):
    monkeypatch.setattr(mailbox, "BATCH_MESSAGES", 2)
    raws = [mail("word " * size, number=size) for size in range(1, 7)]
    account.put("INBOX", raws)
    messages = iter(found := reading(home, "ham", account.url("INBOX")))
    first = next(messages)
    account.disconnect()
    if renumbers:
        account.renumber("INBOX")
    assert identities([first, *messages]) == identities(raws)
    assert not found.account.unreadable


def test_a_huge_or_damaged_message_costs_no_other(account, home, monkeypatch):
    monkeypatch.setattr(mailbox, "MAX_MESSAGE_BYTES", 5000)
    account.put("INBOX", [*samples("ham", 3), mail("word " * 2000), mail("Damaged", number=9)])
    next(file for file in account.maildir.rglob("*,S=*") if b"Damaged" in file.read_bytes()).chmod(0)
    found = reading(home, "ham", account.url("INBOX"))
    assert identities(found) == identities(samples("ham", 3))
    assert sorted(source[-5:] for source, _ in found.account.unreadable) == ["UID=4", "UID=5"]


def test_a_certificate_must_be_trusted_and_bear_the_name(account, home):
    with pytest.raises(InputError, match="not trusted: IP address mismatch"):
        reading(home, "ham", account.url().replace("localhost", "127.0.0.1"))
    (home.path / "imap-ca.pem").unlink()
    with pytest.raises(InputError, match=r"not trusted.*imap-ca\.pem"):
        reading(home, "ham", account.url())


def test_beyond_loopback_no_password_goes_in_clear(account, plain_server, home, monkeypatch):
    assert connection.is_loopback("::1") and not connection.is_loopback("192.0.2.1")
    monkeypatch.setattr(connection, "is_loopback", lambda address: False)
    reading(home, "ham", account.url(tls=False))
    log = account.server.folder / "log"
    wait_until(lambda: f"Login: user=<{account.user}>" in log.read_text())
    assert all(", TLS," in line for line in log.read_text().splitlines() if f"user=<{account.user}>" in line)

    other = Account(plain_server, home)
    (home.path / "imap-ca.pem").unlink()
    monkeypatch.setattr(Logins, "password", lambda *_: pytest.fail("the password was fetched"))
    with pytest.raises(InputError, match="offers no STARTTLS"):
        reading(home, "ham", other.url(tls=False))
    with pytest.raises(InputError, match="not trusted"):
        reading(home, "ham", account.url(tls=False))


def test_a_password_comes_from_a_command_and_only_a_private_file(account, home, run, tmp_path):
    account.put("INBOX", samples("ham", 1))
    (tmp_path / "secret").write_text(f"{PASSWORD}\r\nlogin: other\n")
    file = home.path / "imap.toml"
    file.write_text(f'["{account.user}@localhost"]\npassword_command = "cat {tmp_path}/secret"\n')
    assert "1 added" in run(home, "learn", "--ham", account.url())
    file.chmod(0o640)
    assert "chmod 600" in run(home, "learn", "--ham", account.url(), status=1)
    file.unlink()
    said = run(home, "learn", "--ham", account.url(), status=1)
    assert all(part in said for part in (str(file), "600", f'["{account.user}@localhost"]', "password = '"))
    account.server.admit(home, account, "not-the-one")
    said = run(home, "learn", "--ham", account.url(), status=1)
    assert "refused the password" in said and "not-the-one" not in said


def test_no_letter_of_a_password_that_cannot_be_sent_is_shown(account, home, monkeypatch):
    monkeypatch.setattr(IMAPClient, "has_capability", lambda self, name: False)
    with pytest.raises(LoginError, match=r"^localhost takes only a name and a password in ASCII\.$"):
        reading(home, "ham", account.url())


def test_a_typed_password_is_not_shown_or_kept(account, home):
    account.put("INBOX", samples("ham", 1))
    (home.path / "imap.toml").unlink()
    ours, theirs = pty.openpty()
    command = [*SYNSIFT, "learn", "--ham", account.url(), f"--home={home.path}"]
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    ) as child:
        os.close(theirs)
        shown = b""
        for count, typed in enumerate(("mistyped", PASSWORD), 1):
            while shown.count(b"Password for") < count:
                shown += os.read(ours, 1000)
            wait_until(lambda: not _echoes(ours))
            os.write(ours, f"{typed}\n".encode())
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 1000):
                shown += piece
    os.close(ours)
    assert child.returncode == 0 and b"1 added" in shown and b"refused" in shown
    assert b"mistyped" not in shown and b"cret" not in shown and not (home.path / "imap.toml").exists()


def _echoes(terminal):
    return termios.tcgetattr(terminal)[3] & termios.ECHO


def test_no_backup_or_report_holds_the_password(account, home, run, tmp_path):
    save_settings(home, {"watch.ham": [account.url()]})
    run(home, "backup", tmp_path / "backup")
    shown = gzip.decompress((tmp_path / "backup").read_bytes()).decode(errors="replace")
    shown += run(home, "settings")
    assert account.url() in shown and "sécret" not in shown


@pytest.mark.parametrize("is_plain", [False, True])
def test_a_watch_learns_moves_and_outlives_a_dropped_connection(server, plain_server, home, is_plain):
    account, junk = Account(plain_server if is_plain else server, home), "INBOX/Junk" if is_plain else "Nope"
    missed = tag(sample("spam", 1), Verdict("ham", 0, 5))
    account.put("INBOX", [sample("ham", 0), missed])
    account.put(junk, [sample("spam", 2), tag(sample("spam", 3), Verdict("spam", 9, 5))])
    whole = [account.url(tls=not is_plain)]
    with watching(home, whole, whole):
        wait_until(lambda: stored_counts(home) == (1, 1), 20)
        for source, target, label in [
            ("INBOX", junk, "spam"),
            (junk, "INBOX", "ham"),
            ("INBOX", junk, "spam"),
        ]:
            account.move(source, target)
            wait_until(lambda label=label: label_of(home, missed) == label, 20)
            account.disconnect()
    assert stored_counts(home) == (1, 2)


def test_a_move_teaches_although_only_the_folder_that_it_left_was_looked_at_meanwhile(account, home):
    account.put("INBOX", samples("ham", 1))
    account.put("Nope", [missed := sample("spam", 1)], when=datetime.datetime(2026, 5, 1))
    settings = save_settings(home, {"watch.ham": [account.url("INBOX")], "watch.spam": [account.url("Nope")]})
    read_every_root(home, settings)
    inbox = next(root for root in watched_roots(home, settings) if root.path == account.url("INBOX"))
    for source, target in [("Nope", "INBOX"), ("INBOX", "Nope")]:
        account.move(source, target)
        catch_up(home, settings, inbox, Pass())
    assert label_of(home, missed) == "ham"
    read_every_root(home, settings)
    assert label_of(home, missed) == "spam"


def test_a_watch_fetches_only_what_is_new_and_teaches_nothing_twice(account, home, run, monkeypatch):
    account.put("INBOX", samples("ham", 3))
    account.put("Nope", [sample("ham", 2)])
    settings = save_settings(home, {"watch.ham": [account.url("INBOX")], "watch.spam": [account.url("Nope")]})
    assert len(read_every_root(home, settings).taught) == 4
    run(home, "learn", "--spam", "-", stdin=sample("ham", 0))
    account.put("INBOX", [sample("ham", 3)])
    assert [one.taken for one in read_every_root(home, settings).account.folders.values()] == [1]

    lessons = lesson_count(home)
    account.renumber("INBOX")
    account.renumber("Nope")
    assert sum(one.taken for one in read_every_root(home, settings).account.folders.values()) == 5
    assert lesson_count(home) == lessons and label_of(home, sample("ham", 0)) == "spam"


def test_a_renumbering_hides_no_new_message_of_a_known_size_and_time(account, home):
    when, raws = datetime.datetime(2026, 5, 1), [mail(word, number=1) for word in ("pills", "loans")]
    settings = save_settings(home, {"watch.spam": [account.url("Nope")]})
    for raw in raws:
        account.put("Nope", [raw], when=when)
        account.renumber("Nope")
        assert len(read_every_root(home, settings).taught) == 1


def test_train_can_go_on_watching_what_it_was_given(account, home, run):
    account.put("INBOX", samples("ham", 2))
    account.put("Nope", samples("spam", 1))
    run(home, "train", "--ham", account.url(), "--spam", account.url("Junk"), "--watch")
    assert (
        "holds 1 message in 1 folder"
        in [one.text for one in watched_sites_and_accounts(home, load_settings(home))][-1]
    )
    account.move("INBOX", "Nope")
    assert "Watched folders: 1 relabelled" in run(home, "train")
    assert not read_every_root(home, load_settings(home)).account.folders
    assert stored_counts(home) == (1, 2)


def test_status_tells_of_a_refused_password_until_it_is_mended(server, home, run):
    server.admit(home, account := Account(server), "mistyped")
    account.put("INBOX", samples("ham", 1))
    spamd = f"127.0.0.1:{free_port()}"
    save_settings(home, {"watch.ham": [account.url()], "proxy.listen": [], "spamd.listen": [spamd]})
    with serving(home):
        wait_until(lambda: troubles(home))
        said = run(home, "status")
        assert "teaches nothing. localhost refused the password" in said and "mistyped" not in said
        assert "refused the password" in next(watches_in_force(home, load_settings(home))).text
        (home.path / "imap.toml").unlink()
        server.admit(home, account)
        wait_until(lambda: stored_counts(home) == (1, 0) and not troubles(home), 20)


def test_a_silent_server_holds_up_nothing(home):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"imap://user@127.0.0.1:{silent.getsockname()[1]}/INBOX"
        with watching(home, [url], []), silent.accept()[0]:
            put(home.spam / "1.eml", sample("spam", 1))
            wait_until(lambda: stored_counts(home) == (0, 1), connection.TIMEOUT_SECONDS / 2)
    assert "Cannot reach" in read_every_root(home, load_settings(home)).unreadable[0].reason


def test_over_ssh_the_server_reads_the_account_but_not_for_a_help_desk(
    account, trained, server, tmp_path, monkeypatch
):
    server.admit(trained, account)
    account.put("INBOX", samples("ham", 1, 100))
    for option, expected in (("", '"verdict": "ham"'), ("--read-only", "opens no IMAP account")):
        ssh = tmp_path / "ssh"
        ssh.write_text(f"#!/bin/sh\nexec {' '.join(SYNSIFT)} admin --home {trained.path} {option}\n")
        ssh.chmod(0o700)
        monkeypatch.setenv("SYNSIFT_SSH", str(ssh))
        assert expected in invoke("classify", "--ssh=mx", "--json", account.url()).output
