"""Correspondents and DKIM in a running daemon."""

import shutil
import threading

from support.serving import SPAM, Daemon
from support.signing import NameServer, signed
from support.smtp import MESSAGE, Client, send, wait_until
from synsift.admin import lists
from synsift.mail.headers import header_values
from synsift.settings import Home
from synsift.store.correspondents import Correspondents

PADDING = (b"x" * 998 + b"\r\n") * 70


def spam_from(domain, padding=b""):
    return signed(SPAM.replace(b"example.org", domain.encode()) + padding, domain, linesep=b"\r\n")


def verdicts(hop):
    return [
        header_values(sent.content, "X-Synsift-Verdict")[0].partition(b"; model")[0]
        for sent in hop.deliveries
    ]


def test_small_and_large_mail_is_proved_with_one_look_up(serve, hop):
    with NameServer() as server:
        daemon = serve({"lists.allow": ["example.com"], "lists.name_server": server.address})
        for raw in (
            spam_from("example.com"),
            spam_from("example.com", PADDING),
            spam_from("example.com") + b"casino jackpot\r\n",
        ):
            send(daemon.address, raw)
    assert verdicts(hop) == [b"ham; reason=allowed"] * 2 + [b"spam; reason=model"]
    assert server.asked == ["mail._domainkey.example.com."]


def test_a_silent_name_server_holds_up_neither_the_worker_nor_the_scanners(serve, hop):
    with NameServer() as server:
        daemon = serve({"lists.allow": ["silent.test"], "lists.name_server": server.address})
        for _ in range(2):  # start both scanners
            send(daemon.address, MESSAGE + PADDING)
        hop.deliveries.clear()
        slow = [
            threading.Thread(target=send, args=(daemon.address, spam_from("silent.test", PADDING)))
            for _ in "123"
        ]
        for thread in slow:
            thread.start()
        wait_until(lambda: server.asked)
        send(daemon.address, MESSAGE + PADDING)
        assert len(hop.deliveries) == 1
        for thread in slow:
            thread.join()
    assert verdicts(hop)[1:] == [b"spam; reason=model"] * 3


def test_outgoing_mail_spares_the_answer_and_a_users_block_refuses_nothing(shared_daemon, hop, tmp_path):
    no_sockets = shutil.ignore_patterns("run")
    home = Home.open(shutil.copytree(shared_daemon.home.path, tmp_path / "home", True, no_sockets))
    stamp = (
        b"Received: from pc (unknown [192.0.2.1])\r\n\tby mx.example.net (Postfix) with ESMTPSA id 1; Mon\r\n"
    )
    letter = stamp + b"From: sam@example.net\r\nMessage-ID: <ours@example.net>\r\n\r\nHello\r\n"
    to_sam = {"recipients": [b"sam@example.net"]}
    with Daemon(tmp_path, {"verdict.threshold": 20, "proxy.reject_score": 22}, relay=hop.address) as daemon:
        with Client(daemon.address) as client:
            client.say(b"EHLO mx.example.net")
            assert client.say(b"XFORWARD ADDR=192.0.2.1").startswith(b"250")
            client.send(letter, hello=b"", recipients=[b"someone@example.org"])
        known = Correspondents(home.models)  # which may already hold other tests' outgoing mail
        wait_until(lambda: known.refresh() or any(known.written(b"<ours@example.net>", "sam@example.net")))
        with Client(daemon.address) as client:
            client.send(b"In-Reply-To: <ours@example.net>\r\n" + SPAM, **to_sam)
            lists.add(home, lists.Owner(user="sam@example.net"), "block", ["example.org"])
            assert client.send(SPAM, **to_sam).startswith(b"250")
            lists.add(home, lists.Owner(domain="example.net"), "block", ["example.com"])
            assert client.send(spam_from("example.com"), **to_sam).startswith(b"5")
    assert verdicts(hop)[1:] == [b"ham; reason=reply", b"spam; reason=personal"]
