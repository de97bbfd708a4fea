"""The milter's protocol by itself, and a daemon that is nothing but a milter."""

import json
import os
import random
import subprocess
import sys
import urllib.request

import pytest

from support.serving import SPAM, Daemon
from support.smtp import MESSAGE, connect, wait_until
from synsift.common.errors import SynsiftError
from synsift.mail import parse
from synsift.mail.route import Received
from synsift.mail.verdict import Verdict
from synsift.milter import protocol
from synsift.milter.arrival import Client, received_field
from synsift.milter.client import OFFER, message_packets, probe_milter
from synsift.milter.conversation import GO_ON, Conversation
from synsift.milter.protocol import Malformed, packet, packets_in
from synsift.server.access import Clients
from synsift.server.failures import Failure
from synsift.server.spool import Spool
from synsift.server.state import daemon_state
from synsift.settings import Home, settings_from
from synsift.setup.doctor.network import ports

BORDER = "0123456789abcdef"
SETTINGS = settings_from({"milter.border": BORDER, "proxy.subject_tag": "[S]", "proxy.max_recipients": 100})
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1500"))
END = packet(protocol.END)
LOGIN = packet(protocol.MACROS, b"Mi\0Q1\0{auth_authen}\0sam\0")


def converse(wire, step=None):
    """The replies, and each whole message with the bytes that would be judged."""
    conversation = Conversation(SETTINGS, Clients([]), lambda: Spool("/tmp", 1 << 22))
    replies, messages, step = b"", [], step or len(wire) + 1
    try:
        for at in range(0, len(wire), step):
            replies += conversation.receive(wire[at : at + step])
            while conversation.is_whole:
                messages.append((conversation.arrival, conversation.arrival.spool.head))
                replies += conversation.acceptance(Verdict("spam", 9.0, 5.0, "model", "1"))
                conversation.forget_message()
                replies += conversation.receive(b"")
    finally:
        conversation.forget_message()
    return replies, messages


@pytest.mark.parametrize("step", [None, 1, 7])
def test_a_message_is_put_together_and_answered_once(step):
    message = b"X-Tight:a\r\n\tb\r\n" + MESSAGE
    replies, [(arrival, raw)] = converse(OFFER + message_packets(message), step)
    assert raw.endswith(b"with ESMTP\r\n" + message)
    assert (arrival.envelope.client, arrival.envelope.recipients) == ("192.0.2.1", ("recipient@example.org",))
    assert bytes(command for command, _ in packets_in(replies)[0]) == b"Omiiiiiiic"


def test_nothing_passes_from_one_message_to_the_next():
    whole = message_packets(MESSAGE)
    aborted = LOGIN + message_packets(SPAM).removesuffix(END) + packet(protocol.ABORT)
    _, messages = converse(
        OFFER + LOGIN + whole + whole + aborted + whole + packet(protocol.NEXT_CLIENT) + whole
    )
    assert [(one.envelope.user, one.queue_id) for one, _ in messages] == [("sam", "Q1"), *[("", "")] * 3]
    assert all(raw.endswith(b"ESMTP\r\n" + MESSAGE) for _, raw in messages[1:])


@pytest.mark.parametrize(("secret", "counts"), [(BORDER, True), (BORDER[::-1], False), ("", False)])
def test_only_the_true_border_vouches_for_what_stands_above_it(secret, counts):
    head = f"Authentication-Results: mx; dkim=pass header.d=example.org\r\nX-Synsift-Border: {secret}\r\n"
    _, [(_, raw)] = converse(OFFER + message_packets(head.encode() + MESSAGE))
    assert bool(parse(raw, arriving=True).verified) == counts


@pytest.mark.parametrize("address", [b"2001:db8::9", b"IPv6:2001:DB8::9"])
def test_the_true_address_is_read_whatever_the_greeting(address):
    client = Client(*protocol.client_in(b"[x]\x006\x00\x19%s\0" % address), b"a ([10.0.0.1])\n\xff")
    value = received_field(client, b"mx").partition(b":")[2].replace(b"\n", b"")
    assert Received(value).origin()[1] == b"Received: from a??[10.0.0.1]??? [2001:db8::9]\n"


@pytest.mark.parametrize(
    ("extra", "failure"),
    [
        (packet(protocol.RECIPIENT, b"<a@example.org>\0") * 100, Failure.TOO_MANY_RECIPIENTS),
        (packet(protocol.HEADER, b"A\0%s\0" % (b"a" * 100_000)) * 11, Failure.HEADER_TOO_LARGE),
    ],
    ids=["recipients", "header"],
)
def test_limits_bound_what_is_kept(extra, failure):
    _, [(arrival, _)] = converse(OFFER + message_packets(b"A: b\r\n\r\n").removesuffix(END) + extra + END)
    assert arrival.failed.failure == failure
    assert len(arrival.recipients) <= 100
    assert sum(map(len, arrival.fields)) <= 1 << 20


def test_any_bytes_give_whole_replies_or_malformed():
    chance, whole = random.Random(0), 0
    marked = b"X-Synsift-Border: %s\r\nX-Spam-Flag: NO\r\n" % BORDER.encode()
    usual = packets_in(OFFER + message_packets(marked + SPAM) + LOGIN + message_packets(MESSAGE))[0]
    for _ in range(ROUNDS):
        packets = list(usual)
        for _ in range(chance.randint(1, 4)):
            command, data = packets[at := chance.randrange(len(packets))]
            cut, noise = chance.randint(0, len(data)), bytes(chance.choices(b"\0\n\r: \xff%46<", k=3))
            packets[at : at + 1] = chance.choice(
                [
                    [],
                    [chance.choice(usual), (command, data)],
                    [(command, data[:cut])],
                    [(command, data[:cut] + noise + data[cut + chance.choice([0, 3]) :])],
                    [(chance.choice(b"ODCHMRTLNBEUAQKx"), data)],
                ]
            )
        wire = bytearray(b"".join(packet(*one) for one in packets))
        if chance.random() < 0.1:
            wire[chance.randrange(len(wire))] = chance.randrange(256)
        try:
            replies, messages = converse(bytes(wire), chance.choice([None, 50]))
        except Malformed:
            continue
        answers, rest = packets_in(replies)
        assert not rest
        assert all(data[4:].count(0) == 2 for command, data in answers if command in b"im")
        whole += len([arrival.envelope.packed() for arrival, _ in messages])
    assert whole > ROUNDS / 2


def test_a_unix_socket_health_and_the_doctor_without_a_proxy(serve, tmp_path):
    daemon = serve({"milter.listen": [f"unix:{tmp_path}/m"], "metrics.listen": "127.0.0.1:0"}, listen=[])
    assert probe_milter(daemon.state.milter[0], SPAM).added["X-Spam-Flag"] == "YES"
    with urllib.request.urlopen(f"http://{daemon.state.metrics[0]}/health") as reply:
        assert json.load(reply).items() >= {"healthy": True, "workers": 1, "next_hop": None}.items()
    assert "judges mail" in next(ports(daemon.home, SETTINGS)).text


def test_strangers_and_other_protocols_are_dropped_and_a_slow_upload_is_not(serve):
    daemon = serve({"milter.listen": ["127.0.0.1:0"]}, idle_seconds=0.2)
    with connect(daemon.state.milter[0]) as waiting:
        waiting.sendall(OFFER)
        waiting.recv(1000)
        for first in (b"EHLO example.org\r\n", b""):
            with connect(daemon.state.milter[0]) as other:
                other.sendall(first)
                assert other.recv(1000) == b""
        waiting.sendall(message_packets(SPAM))
        assert waiting.recv(1000).endswith(GO_ON)
    daemon = serve({"milter.listen": ["127.0.0.1:0"]}, allowed_clients=["192.0.2.1"])
    with pytest.raises(SynsiftError, match="No milter answers"):
        probe_milter(daemon.state.milter[0])


def test_stopping_lets_a_message_under_way_finish(tmp_path):
    with Daemon(tmp_path, {"milter.listen": ["127.0.0.1:0"]}, listen=[]) as daemon:
        with connect(daemon.state.milter[0]) as busy, connect(daemon.state.milter[0]) as idle:
            for connection, more in ((busy, message_packets(SPAM).removesuffix(END)), (idle, b"")):
                connection.sendall(OFFER + more)
                connection.recv(1000)
            daemon.process.terminate()
            assert idle.recv(1000) == b""
            busy.sendall(END)
            assert busy.recv(1000).endswith(GO_ON)
        assert daemon.process.wait(30) == 0


def test_the_option_alone_starts_no_proxy(tmp_path):
    command = [sys.executable, "-m", "synsift.cli", "--home", tmp_path]
    with subprocess.Popen([*command, "serve", "--milter=127.0.0.1:0", "--set=proxy.workers=1"]) as process:
        try:
            state = wait_until(lambda: daemon_state(Home(tmp_path)))
            said = subprocess.run([*command, "status"], capture_output=True, text=True).stdout
        finally:
            process.terminate()
    assert not state.listen
    assert f"milter on {state.milter[0]}" in said
    assert "hop" not in said
