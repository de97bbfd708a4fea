"""Only a message's own cost leaves it unscanned. For any other cause it waits, and is then deferred."""

import contextlib
import shutil

from support.documents import attached, pdf
from support.serving import SPAM, Daemon
from support.smtp import MESSAGE, Client, send, without_ours
from support.teaching import outdate
from synsift.mail.headers import header_values
from synsift.server.failures import Failure
from synsift.settings import Home

PADDING = (b"x" * 998 + b"\r\n") * 70


def reasons(hop):
    verdicts = {
        without_ours(sent.content): header_values(sent.content, "X-Synsift-Verdict")[0]
        for sent in hop.deliveries
    }
    return {
        message: verdict.split(b"; ")[1].removeprefix(b"reason=") for message, verdict in verdicts.items()
    }


def send_together(address, messages):
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(Client(address)) for _ in messages]
        for client in clients:
            client.begin()
        for client, message in zip(clients, messages, strict=True):
            client.sock.sendall(message + b".\r\n")
        return [client.reply()[:3] for client in clients]


def test_a_costly_or_faulty_message_changes_no_verdict_in_its_batch(serve, hop):
    for fault, reason in ((b"spin", b"timeout"), (b"raise", b"error")):
        hop.deliveries.clear()
        others = [b"X-Number: %d\r\n%s" % (number, SPAM) for number in range(10)]
        faulty = b"X-Fault: %s\r\n%s" % (fault, MESSAGE)
        send_together(serve(scan_seconds=0.4).address, [*others[:5], faulty, *others[5:]])
        assert reasons(hop) == dict.fromkeys(others, b"model") | {faulty: reason}


def test_neither_a_queue_nor_a_busy_host_counts_against_a_message(serve, hop):
    messages = [b"X-Fault: starved %d\r\n%s" % (n, SPAM + PADDING * (n > 0)) for n in range(5)]
    assert send_together(serve(scan_seconds=0.4).address, messages) == [b"250"] * 5
    assert reasons(hop) == dict.fromkeys(messages, b"model")


def test_a_scanner_that_is_killed_costs_no_verdict(daemon, hop):
    daemon.hanging.unlink(missing_ok=True)
    send(daemon.address, b"X-Fault: killed once\r\n" + SPAM + PADDING)
    assert daemon.hanging.exists() and list(reasons(hop).values()) == [b"model"]


def test_a_small_message_with_a_pdf_is_not_read_in_the_worker(daemon, hop):
    daemon.hanging.unlink(missing_ok=True)
    send(daemon.address, b"X-Fault: killed once\r\n" + attached(pdf()).replace(b"\n", b"\r\n"))
    assert daemon.hanging.exists() and list(reasons(hop).values()) == [b"model"]


def test_mail_is_deferred_while_scanners_are_stuck_or_a_shared_model_is_outdated(
    shared_daemon, hop, tmp_path
):
    home = Home.open(tmp_path / "home")
    shutil.copytree(shared_daemon.home.models, home.models, symlinks=True, dirs_exist_ok=True)
    with Daemon(tmp_path, environment={"STUCK_SECONDS": "2"}, relay=hop.address) as daemon:
        assert send(daemon.address, b"X-Fault: hang\r\n" + SPAM + PADDING) == Failure.TOO_BUSY.smtp_reply
        outdate(home)
        assert send_together(daemon.address, [SPAM, SPAM + PADDING]) == [b"451"] * 2
        daemon.wait_for_log(Failure.MODEL_NOT_READY.text)
        assert not hop.deliveries
        with Client(daemon.address) as client:
            client.begin()
            client.sock.sendall(SPAM + b".\r\n")
            shutil.copy((shared_daemon.home.models / "active").resolve(), tmp_path / "rebuilt")
            (tmp_path / "rebuilt").replace((home.models / "active").resolve())
            assert client.reply().startswith(b"250")
    assert reasons(hop) == {SPAM: b"model"}
