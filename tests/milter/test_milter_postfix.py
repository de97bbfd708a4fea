"""The milter behind the real Postfix and OpenDKIM, with the snippet that users are given."""

import contextlib
import os
import re
import signal
from types import SimpleNamespace

import pytest

from support.opendkim import opendkim
from support.postfix import Postfix
from support.serving import SPAM
from support.signing import signed
from support.smtp import MESSAGE, Client, NextHop, free_port, stuff, wait_until
from synsift.filtering.judge import Judge
from synsift.mail import parse
from synsift.mail.headers import GTUBE, header_values, our_verdict
from synsift.mail.marks import NO_MARKS
from synsift.server.failures import Failure
from synsift.settings import load_settings
from synsift.store.correspondents import Correspondents
from synsift.store.history import Query, open_history

BORDER = "0123456789abcdef"
STRANGER = "ADDR=203.0.113.9 NAME=out.example.net PORT=4000"
FRIEND = SPAM.replace(b"example.org", b"example.com")
FORGED = b"Authentication-Results: %s; dkim=pass header.d=example.com\r\n"
MORE = """
smtpd_authorized_xclient_hosts = 127.0.0.1
local_header_rewrite_clients =
non_smtpd_milters = $smtpd_milters
message_size_limit = 60000000
virtual_mailbox_limit = 0
mailbox_size_limit = 0
"""


@contextlib.contextmanager
def site_with(daemon, changes, more=""):
    port = free_port()
    changes = {":8895": f":{port}", "SECRET": BORDER} | changes
    with (
        NextHop() as mailbox,
        Postfix("postfix-milter.main.cf", 0, mailbox.where.port, changes, MORE + more) as postfix,
    ):

        def configure(settings=None, **proxy):
            usual = {"milter.listen": [f"127.0.0.1:{port}"], "milter.border": BORDER}
            daemon.configure(usual | {"lists.allow": ["example.com"]} | (settings or {}), listen=[], **proxy)

        def receive(count=1):
            wait_until(lambda: len(mailbox.deliveries) >= count)
            assert len(mailbox.deliveries) == count
            return [mailbox.deliveries.pop(0).content for _ in range(count)]

        def connect(who=STRANGER):
            client = Client(postfix.smtp)
            assert client.say(b"XCLIENT " + who.encode()).startswith(b"220")
            return client

        def deliver(message, who=STRANGER, **options):
            with connect(who) as client:
                assert client.send(message, **options).startswith(b"250"), postfix.log
            return receive()[0]

        yield SimpleNamespace(
            postfix=postfix, configure=configure, receive=receive, connect=connect, deliver=deliver
        )
        assert not re.search("fatal|panic|unused parameter", postfix.log + postfix.run("postconf", "-n"))


@pytest.fixture(scope="module")
def running_site(shared_daemon, tmp_path_factory):
    with (
        opendkim(tmp_path_factory.mktemp("opendkim")) as verifier,
        site_with(shared_daemon, {"smtpd_milters =": f"smtpd_milters = {verifier},"}) as site,
    ):
        yield site


@pytest.fixture
def site(running_site):
    running_site.configure()
    return running_site


def reason(delivered):
    return re.search(rb"reason=(\w+)", header_values(delivered, "X-Synsift-Verdict")[0])[1].decode()


def test_mail_is_tagged_on_top_and_arrives_intact_without_forged_verdicts(site, shared_daemon):
    message = (
        b"X-Tight:a\r\nX-Wide:  b\r\n\t\xe9\r\n" + SPAM + b".dot\r\n" + b"gr\xf6\xdfe " * 20000 + b"\r\n"
    )
    forged = b"X-Spam-Flag: NO\r\nx-spam-flag : NO\r\nX-Synsift-Verdict: ham\r\nX-Synsift-Border: guess\r\n"
    delivered = site.deliver(forged + b"X-SPAM-FLAG:\r\n NO\r\n" + message)
    assert delivered.startswith(b"X-Synsift-Verdict: spam; reason=model")
    assert delivered.endswith(message)
    assert header_values(delivered, "X-Spam-Flag") == [b"YES"]
    assert len(header_values(delivered, "X-Synsift-Verdict")) == 1
    assert b"Border" not in delivered
    [logged] = shared_daemon.logged_messages
    assert (logged["origin"], logged["to"]) == ("203.0.113.9", "recipient@example.org")
    assert f"id {logged['queue_id']}".encode() in delivered


def test_opendkims_result_counts_and_no_forged_one_does(site):
    assert reason(site.deliver(signed(FRIEND, linesep=b"\r\n"))) == "allowed"
    spoilt = signed(FRIEND, linesep=b"\r\n") + b"more\r\n"
    border = b"X-Synsift-Border: %s\r\nReceived: from a (a [192.0.2.1]) by b\r\n" % BORDER.encode()
    for name in (b"mx.example.org", b"other.example.org"):
        for rest in (FRIEND, spoilt, border + FRIEND):
            assert reason(site.deliver(FORGED % name + rest)) == "model"


def test_the_border_also_stands_in_a_message_sent_in_chunks(site):
    message = signed(FRIEND, linesep=b"\r\n")
    with site.connect() as client:
        for line in (b"EHLO a.example.net", b"MAIL FROM:<>", b"RCPT TO:<a@example.org>"):
            client.say(line)
        assert client.say(b"BDAT %d LAST\r\n%s" % (len(message), message[:-2])).startswith(b"250")
    assert reason(site.receive()[0]) == "allowed"


def test_a_greeting_cannot_pose_as_a_final_delivery(site):
    message = FORGED % b"a" + b"Received: from a (a [192.0.2.1]) by b\r\n" + FRIEND
    delivered = site.deliver(message, hello=b"EHLO a by b with lmtp")
    assert (reason(delivered), parse(delivered).verified) == ("model", [])


@pytest.mark.parametrize(
    "who",
    [STRANGER, "ADDR=192.0.2.9 NAME=[UNAVAILABLE]", "ADDR=10.0.0.1", "ADDR=192.0.2.8 NAME=in.example.org"],
)
def test_the_milter_reads_what_the_mailbox_holds(site, shared_daemon, who):
    site.configure({"lists.allow": []})
    earlier = FORGED % b"a" + b"Received: from pc (pc [198.51.100.1]) by out.example.net; today\r\n"
    delivered = site.deliver(earlier + signed(FRIEND, linesep=b"\r\n"), who)
    [logged] = shared_daemon.logged_messages
    home = shared_daemon.home
    with open_history(home.path) as history:
        wait_until(lambda: history.search(Query(), 1)[0].queue_id == logged["queue_id"])
        seen = history.raw(history.search(Query(), 1)[0].id)
    assert BORDER.encode() not in seen
    assert NO_MARKS.without(parse(seen, arriving=True)) == NO_MARKS.without(parse(delivered))
    assert parse(delivered).verified
    assert round(Judge(home, load_settings(home)).judge([delivered])[0].verdict.score, 2) == logged["score"]


def test_one_connection_carries_many_messages_between_aborts(site, shared_daemon):
    with site.connect() as client:
        client.say(b"EHLO client.example.net")
        for number in range(30):
            for line in (b"MAIL FROM:<gone@example.net>", b"RCPT TO:<gone@example.org>")[: number % 3]:
                client.say(line)
            client.say(b"RSET")
            message = b"X-Number: %d\r\n" % number + (SPAM if number % 2 else MESSAGE)
            assert client.send(message, hello=b"", recipients=[b"%d@example.org" % number]).startswith(b"250")
        assert client.begin(hello=b"").startswith(b"354")
        client.sock.sendall(SPAM)
    for delivered in site.receive(30):
        assert (our_verdict(delivered) == "spam") == int(header_values(delivered, "X-Number")[0]) % 2
    logged = [(one["from"], one["to"], one["recipients"]) for one in shared_daemon.logged_messages]
    assert logged == [("sender@example.net", f"{number}@example.org", 1) for number in range(30)]


def test_fifty_megabytes_are_read_to_the_end(site):
    start = b"Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\nContent-Type: image/png\r\n\r\n"
    message = start + (b"A" * 998 + b"\r\n") * 52_500 + b"--b\r\n\r\n%s\r\n--b--\r\n" % GTUBE.encode()
    delivered = site.deliver(message)
    assert reason(delivered) == "gtube"
    assert delivered.endswith(message)


def test_a_killed_worker_costs_the_sender_one_retry(site, shared_daemon):
    with site.connect() as client:
        assert client.begin().startswith(b"354")
        os.kill(shared_daemon.state.workers[0], signal.SIGKILL)
        assert client.say(stuff(SPAM) + b".").startswith(b"451")
    assert our_verdict(site.deliver(SPAM)) == "spam"


def test_a_reload_lets_an_open_session_finish(site, shared_daemon):
    old = shared_daemon.state.workers
    with site.connect() as client:
        assert client.begin().startswith(b"354")
        shared_daemon.process.send_signal(signal.SIGHUP)
        wait_until(lambda: shared_daemon.state.workers != old)
        assert client.say(stuff(SPAM) + b".").startswith(b"250")
    assert our_verdict(site.receive()[0]) == "spam"


def test_refusals_reach_the_sender_and_the_session_goes_on(site):
    site.configure(reject_score=900, max_size_mb=1, subject_tag="[SPAM]")
    with site.connect() as client:
        for message, failure in (
            (MESSAGE + GTUBE.encode() + b"\r\n", Failure.REJECTED_AS_SPAM),
            (MESSAGE + (b"x" * 998 + b"\r\n") * 1100, Failure.TOO_LARGE),
            (b"X-Spam-Flag: NO\r\n" * 501 + MESSAGE, Failure.HEADER_TOO_LARGE),
        ):
            assert client.send(message) == failure.smtp_reply
        assert client.send(SPAM.replace(b"prize", b"big\r\n prize")).startswith(b"250")
    [delivered] = site.receive()
    assert b"\r\nSubject: [SPAM] big\r\n prize\r\n" in delivered
    assert parse(delivered).subject == "big prize"


def test_the_sites_own_mail_passes_untouched_and_only_a_login_teaches(site, shared_daemon):
    site.configure({"milter.own_networks": ["10.0.0.0/8"]}, reject_score=1)
    site.postfix.run("sendmail", "local@example.org", text=SPAM.decode())
    passed = [
        *site.receive(),
        site.deliver(SPAM, "ADDR=10.0.0.1", recipients=[b"near@example.org"]),
        site.deliver(
            b"X-Spam-Flag: YES\r\n" + SPAM,
            f"{STRANGER} LOGIN=sam@example.org",
            recipients=[b"pen@example.org"],
        ),
    ]
    assert [b"X-S" in delivered for delivered in passed] == [False] * 3
    known = Correspondents(shared_daemon.home.models)
    wait_until(lambda: known.refresh() or any(known.written("pen@example.org", "sam@example.org")))
    assert not any(any(known.written(f"{name}@example.org", "")) for name in ("local", "near"))


def test_with_no_border_and_the_oldest_protocol_no_result_counts_unless_the_site_says_so(shared_daemon):
    with site_with(shared_daemon, {"\nsmtpd_data": "\n#"}, "milter_protocol = 2\n") as site:
        site.configure({"lists.authserv_ids": ["mx.example.org"]})
        message = FORGED % b"mx.example.org" + FRIEND
        delivered = site.deliver(b"X-Spam-Flag: NO\r\n" + message)
        assert (reason(delivered), header_values(delivered, "X-Spam-Flag")) == ("model", [b"YES"])
        assert delivered.startswith(b"X-Synsift-Verdict: spam")
        assert delivered.endswith(message)
        site.configure({"lists.authserv_ids": ["mx.example.org"], "lists.trusted_hops": 1})
        assert reason(site.deliver(message)) == "allowed"
