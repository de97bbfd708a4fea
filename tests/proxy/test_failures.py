"""Each row of the table of failures, and a next hop that misbehaves at each step."""

import os
import signal
import socket
import threading
from pathlib import Path

import pytest

from support.serving import SPAM, Daemon
from support.smtp import HANG_UP, MESSAGE, STALL, Client, send, wait_until, without_ours
from synsift.mail.headers import GTUBE, header_values
from synsift.server.failures import Failure

STEPS = {
    "greeting": Failure.NEXT_HOP_DOWN,
    "EHLO": Failure.NEXT_HOP_DOWN,
    "MAIL": Failure.NEXT_HOP_LOST,
    "RCPT": Failure.NEXT_HOP_LOST,
    "DATA": Failure.NEXT_HOP_LOST,
    "content": Failure.NOT_CONFIRMED,
    "dot": Failure.NOT_CONFIRMED,
}
LARGE = MESSAGE + (b"x" * 998 + b"\r\n") * 400


def verdict_of(delivery):
    return header_values(delivery.content, "X-Synsift-Verdict")[0].split(b"; model")[0]


def test_only_faults_of_the_message_are_permanent():
    permanent = {failure for failure in Failure if not failure.smtp_reply.startswith(b"4")}
    assert permanent == {Failure.TOO_LARGE, Failure.HEADER_TOO_LARGE, Failure.REJECTED_AS_SPAM}


def test_the_manual_has_every_reply():
    manual = (Path(__file__).parents[2] / "docs" / "proxy.md").read_text()
    assert [failure for failure in Failure if failure.smtp_reply.decode() not in manual] == []


def test_a_next_hop_that_is_down(serve):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        daemon = serve(relay=f"127.0.0.1:{unused.getsockname()[1]}")
        assert send(daemon.address) == Failure.NEXT_HOP_DOWN.smtp_reply
    wait_until(lambda: any("cannot be reached" in error.text for error in daemon.state.errors))


def test_a_next_hop_that_refuses_service_bounces_nothing(daemon, hop):
    hop.script["greeting"] = b"554 5.3.2 No service"
    assert send(daemon.address) == Failure.NEXT_HOP_DOWN.smtp_reply


@pytest.mark.parametrize("step", STEPS)
def test_a_next_hop_that_hangs_up_or_babbles(daemon, hop, step):
    for action in (HANG_UP, b"Hello?", b"250-Fine\r\n451 or not", b"250-" + b"x" * 600_000):
        hop.script[step] = action
        assert send(daemon.address) == STEPS[step].smtp_reply
    hop.script.clear()
    assert send(daemon.address).startswith(b"250")


@pytest.mark.parametrize("step", STEPS)
def test_a_next_hop_that_stalls(serve, hop, step):
    reached = threading.Event()
    hop.script[step] = lambda line: reached.set() or STALL
    address = serve(relay_seconds=0.1 if step in ("content", "dot") else 0.3).address
    # On a busy machine an earlier step may be too slow as well.
    reply = wait_until(lambda: (reply := send(address)) and reached.is_set() and reply)
    assert reply == STEPS[step].smtp_reply


def test_a_next_hop_that_is_slow_to_confirm_gets_the_message_once(serve, hop):
    hop.script["dot"] = lambda line: threading.Event().wait(2) and None
    assert send(serve(relay_seconds=1).address).startswith(b"250")
    assert len(hop.deliveries) == 1


def test_a_next_hop_that_stops_reading_a_large_message(serve, hop):
    hop.script["content"] = STALL
    assert send(serve(relay_seconds=1).address, LARGE * 40).startswith(b"4")


@pytest.mark.parametrize(
    ("step", "reply"), [("DATA", b"250 Ok"), ("RCPT", b"354 Go on"), ("dot", b"354 Again")]
)
def test_a_reply_that_does_not_fit_its_command(daemon, hop, step, reply):
    hop.script[step] = reply
    assert send(daemon.address) == STEPS[step].smtp_reply


def test_a_confirmation_that_comes_before_the_message_is_not_believed(daemon, hop):
    hop.script["DATA"] = b"354 Go on\r\n250 Ok"
    assert send(daemon.address).startswith(b"4")


@pytest.mark.parametrize("step", ["MAIL", "RCPT", "DATA"])
@pytest.mark.parametrize("action", [HANG_UP, b"421 4.4.2 Timeout exceeded"])
def test_a_stale_connection_is_replaced_once(serve, hop, step, action):
    address = serve(reuse_seconds=60).address
    send(address)
    hop.once(step, action)
    assert send(address).startswith(b"250")
    assert [(sent.connection, len(sent.envelope)) for sent in hop.deliveries] == [(0, 2), (1, 2)]
    hop.script[step] = action
    assert send(address).startswith(b"421")
    assert len(hop.connections) == 3


def test_a_recipient_is_not_dropped_when_the_envelope_is_repeated(serve, hop):
    address = serve(reuse_seconds=60).address
    send(address)
    hop.script["DATA"] = lambda line: hop.script.update(DATA=None, RCPT=b"550 5.1.1 Gone") or HANG_UP
    assert send(address) == Failure.NEXT_HOP_LOST.smtp_reply


def test_a_message_is_never_sent_twice(serve, hop):
    address = serve(reuse_seconds=60).address
    send(address)
    hop.once("dot", HANG_UP)
    assert send(address) == Failure.NOT_CONFIRMED.smtp_reply
    assert hop.commands.count(b"DATA\r\n") == 2


def test_a_next_hop_that_tires_of_a_slow_client_is_called_again(daemon, hop):
    with Client(daemon.address) as client:
        client.begin()
        hop.connections[0].shutdown(socket.SHUT_WR)
        wait_until(lambda: hop.ended)
        assert client.say(MESSAGE + b".").startswith(b"250")
    assert len(hop.deliveries[0].envelope) == 2


def test_a_bug_of_ours_defers_and_tells_the_client_nothing_more(daemon, hop):
    assert send(daemon.address, b"X-Fault: bug\r\n" + MESSAGE) == Failure.INTERNAL_ERROR.smtp_reply
    assert "planted in the session" in daemon.log_text
    assert not hop.deliveries


@pytest.mark.parametrize(
    ("fault", "rest", "reason"),
    [
        (b"raise", MESSAGE, b"error"),
        (b"raise", LARGE, b"error"),
        (b"crash", LARGE, b"error"),
        (b"spin", MESSAGE, b"timeout"),
        (b"spin", LARGE, b"timeout"),
        (b"library", LARGE, b"error"),
    ],
    ids=["error", "error-large", "crash-large", "overrun", "overrun-large", "overrun-in-a-library"],
)
def test_a_failure_to_score_lets_the_mail_through_marked_and_logged(serve, hop, fault, rest, reason):
    daemon, message = (
        serve(scan_seconds=0.3 if fault in (b"spin", b"library") else 60),
        b"X-Fault: %s\r\n%s" % (fault, rest),
    )
    assert send(daemon.address, message).startswith(b"250")
    assert verdict_of(hop.deliveries[0]) == b"unscanned; reason=" + reason
    assert without_ours(hop.deliveries[0].content) == message
    assert '"level": "error"' in daemon.log_text
    wait_until(
        lambda: send(daemon.address, rest) and verdict_of(hop.deliveries[-1]).endswith(b"reason=model")
    )


def test_a_costly_message_and_a_slow_client_stall_nobody(serve, hop):
    daemon = serve(scan_seconds=60)
    daemon.hanging.unlink(missing_ok=True)
    with Client(daemon.address) as costly, Client(daemon.address) as slow:
        costly.begin(), slow.begin()
        costly.sock.sendall(b"X-Fault: hang\r\n" + LARGE + b".\r\n")
        slow.sock.sendall(b"Subject: ")
        wait_until(lambda: daemon.hanging.exists() and daemon.hanging.read_text())
        send(daemon.address, MESSAGE), send(daemon.address, LARGE)
        assert [verdict_of(sent).endswith(b"reason=model") for sent in hop.deliveries] == [True, True]
        os.kill(int(daemon.hanging.read_text()), signal.SIGALRM)
        assert costly.reply().startswith(b"250")


def test_mail_passes_without_a_model_with_a_damaged_one_and_without_history(tmp_path, hop):
    (tmp_path / "home" / "history.db").mkdir(parents=True)
    with Daemon(tmp_path, relay=hop.address) as daemon:
        send(daemon.address), send(daemon.address, MESSAGE + GTUBE.encode() + b"\r\n")
        (daemon.home.models / "active").write_bytes(b"not a model")
        send(daemon.address)
        assert [verdict_of(sent) for sent in hop.deliveries] == [
            b"unscanned; reason=untrained",
            b"spam; reason=gtube",
            b"unscanned; reason=error",
        ]
        daemon.wait_for_log("The model cannot be used")
        daemon.wait_for_log("History is not being recorded")


def test_a_message_that_cannot_be_spooled(serve, hop, tmp_path):
    (tmp_path / "spool").mkdir()
    address = serve(spool_folder=tmp_path / "spool").address
    (tmp_path / "spool").rmdir()
    with Client(address) as client:
        assert client.send(LARGE) == Failure.SPOOL_FAILED.smtp_reply
        assert client.send(MESSAGE).startswith(b"250")
    assert len(hop.deliveries) == 1


def test_a_message_that_is_too_large(serve, hop):
    with Client(serve(max_size_mb=1).address) as client:
        assert b"SIZE 1048576" in client.say(b"EHLO client.example.net")
        assert client.say(b"MAIL FROM:<> BODY=7BIT SIZE=1048577") == Failure.TOO_LARGE.smtp_reply
        assert client.send(b"x" * (2**20 - 1) + b"\r\n") == Failure.TOO_LARGE.smtp_reply
        assert client.send(b"x" * (2**20 - 2) + b"\r\n").startswith(b"250")
    assert len(hop.deliveries) == 1


def test_mail_past_a_parsing_limit_is_relayed_with_a_verdict(daemon, hop):
    deep = b"".join(
        b"Content-Type: multipart/mixed; boundary=b%d\r\n\r\n--b%d\r\n" % (n, n) for n in range(2000)
    )
    many = b"Content-Type: multipart/mixed; boundary=b\r\n\r\n" + b"--b\r\n\r\npart\r\n" * 50_000
    for message in (deep, many):
        assert send(daemon.address, message).startswith(b"250")
        assert verdict_of(hop.deliveries[-1]).endswith(b"reason=model")
        assert without_ours(hop.deliveries[-1].content) == message


def test_a_command_that_is_too_long(daemon):
    with Client(daemon.address) as client:
        assert [client.say(b"NOOP " + b"x" * size)[:3] for size in (20_000, 500_000, 10)] == [
            b"500",
            b"500",
            b"250",
        ]


def test_too_many_recipients(serve):
    with Client(serve(max_recipients=100).address) as client:
        assert client.begin(recipients=[b"a@example.org"] * 101) == Failure.TOO_MANY_RECIPIENTS.smtp_reply
        assert client.say(b"DATA").startswith(b"354")


def test_too_many_connections_over_all_workers(serve):
    address = serve(max_connections=3, workers=2).address
    with Client(address), Client(address), Client(address) as third:
        assert third.greeting.startswith(b"220")
        assert send(address) == Failure.TOO_MANY_CONNECTIONS.smtp_reply
    wait_until(lambda: send(address).startswith(b"250"))


def test_a_silent_client_is_dismissed(serve):
    with Client(serve(idle_seconds=0.2).address) as client:
        assert [client.reply(), client.reply()] == [Failure.CLIENT_SILENT.smtp_reply, b""]


def test_neither_a_slow_next_hop_nor_a_steady_sender_counts_as_silence(serve, hop):
    pause = threading.Event().wait
    hop.script["dot"] = lambda line: pause(1.6) and None
    with Client(serve(idle_seconds=1).address) as client:
        client.begin()
        for _ in range(16):
            client.sock.sendall(b"slowly\r\n")
            pause(0.1)
        assert client.say(b".").startswith(b"250")


def test_a_client_that_is_not_allowed(serve, hop):
    address = serve(allowed_clients=["127.0.0.2"]).address
    with Client(address) as stranger, Client(address, source="127.0.0.2") as friend:
        assert [stranger.greeting, stranger.reply()] == [Failure.CLIENT_NOT_ALLOWED.smtp_reply, b""]
        assert friend.send().startswith(b"250")
    assert len(hop.connections) == 1


def test_spam_is_rejected_on_request(serve, hop):
    with Client(serve(reject_score=900).address) as client:
        assert client.send(MESSAGE + GTUBE.encode() + b"\r\n") == Failure.REJECTED_AS_SPAM.smtp_reply
        assert client.send(SPAM).startswith(b"250")
    assert [without_ours(sent.content) for sent in hop.deliveries] == [SPAM]


def test_a_loop_through_the_filter_is_stopped_without_a_bounce(daemon, hop):
    message = MESSAGE
    while (reply := send(daemon.address, message)).startswith(b"250"):
        message = hop.deliveries[-1].content
    assert (reply, len(hop.deliveries)) == (Failure.FILTER_LOOP.smtp_reply, 10)


def test_other_hops_are_left_to_the_mail_server(daemon):
    assert send(daemon.address, b"Received: by relay.example.net\r\n" * 300 + MESSAGE).startswith(b"250")
