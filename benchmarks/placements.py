"""The milter beside the after-queue proxy, each behind the real Postfix and OpenDKIM: scores and CPU.

    sudo python benchmarks/placements.py CORPUS [--messages 1000]

CORPUS holds train/ and test/. Every third message is signed, and every third bears a forged result. Each
comes on a connection of its own, from a public address. The placements take turns, with 100
messages from 10 clients.
"""

import argparse
import collections
import contextlib
import functools
import json
import random
import re
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dkim
from loopback import serving, trained_home, unseen_mail, usage

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.opendkim import opendkim
from support.postfix import Postfix
from support.signing import signed
from support.smtp import Client, NextHop, free_port, wait_until
from synsift.filtering.judge import Judge
from synsift.settings import load_settings

BORDER = "0123456789abcdef"
FORGED = b"Authentication-Results: mx.example.org; dkim=pass header.d=example.com\r\n"
MORE = """
smtpd_authorized_xclient_hosts = 127.0.0.1
local_header_rewrite_clients =
message_size_limit = 20000000
hopcount_limit = 200
"""
TURN, CLIENTS = 100, 10


def varied(number, wire):
    raw = (b"\r\n" + wire).replace(b"\r\n.", b"\r\n")[2:]
    with contextlib.suppress(dkim.DKIMException, IndexError):
        return FORGED + raw if number % 3 == 1 else raw if number % 3 else signed(raw, linesep=b"\r\n")
    return raw


def send(postfix, recipient, raw):
    with Client(postfix.smtp) as client:
        client.say(b"XCLIENT ADDR=203.0.113.9 NAME=out.example.net PORT=4000")
        return client.send(raw, recipients=[recipient.encode()]).startswith(b"250")


def take_turns(sites, mailbox, state, mail):
    def turn(name, prefix, start):
        part = mail[start : start + TURN]
        recipients = [f"{prefix}{start + number}@example.org" for number in range(len(part))]
        before, count = usage(state)[0], len(mailbox.deliveries)
        with ThreadPoolExecutor(CLIENTS) as clients:
            count += sum(clients.map(functools.partial(send, sites[name]), recipients, part))
        wait_until(lambda: len(mailbox.deliveries) >= count)
        time.sleep(0.5)  # the history is written later
        return usage(state)[0] - before

    cpu = collections.Counter()
    for name in sites:
        turn(name, "first", 0)  # the first messages pay for loading the model
    for start in range(0, len(mail), TURN):
        for name in sites:
            cpu[name] += turn(name, name, start)
    print(json.dumps({f"{name}_cpu_ms": round(1000 * cpu[name] / len(mail), 2) for name in sites}))


def compare_scores(home, mailbox, count):
    lines = (home.path / "daemon.log").read_text().splitlines()
    live = {line["to"]: line["score"] for line in map(json.loads, lines) if line["event"] == "message"}
    stored = {re.split("[<>]", one.envelope[-1].decode())[1]: one.content for one in mailbox.deliveries}
    judge, counts = Judge(home, load_settings(home)), collections.Counter()
    for number in range(count):
        milter, proxy = (f"{name}{number}@example.org" for name in ("milter", "proxy"))
        if milter in stored and proxy in stored:
            verdict, message = judge.judge([stored[milter]])[0]
            counts["delivered"] += 1
            counts["with results"] += bool(message.verified)
            counts["milter as proxy"] += live[milter] == live[proxy]
            counts["milter as mailbox"] += live[milter] == round(verdict.score, 2)
    print(json.dumps(counts))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--messages", type=int, default=1000)
    options = parser.parse_args()
    sample = unseen_mail(options.corpus)
    random.Random(0).shuffle(sample)
    mail = [varied(*pair) for pair in enumerate(sample[: options.messages])]
    with contextlib.ExitStack() as stack:
        enter, ports = stack.enter_context, (free_port(), free_port())
        home, mailbox = enter(trained_home(options.corpus)), enter(NextHop())
        verifier = f"smtpd_milters = {enter(opendkim(Path(enter(tempfile.TemporaryDirectory()))))}"
        changes = {":8895": f":{ports[0]}", "SECRET": BORDER, "smtpd_milters =": verifier}
        sites = {
            "milter": enter(Postfix("postfix-milter.main.cf", 0, mailbox.where.port, changes, MORE)),
            "proxy": enter(
                Postfix("postfix-after-queue.master.cf", ports[1], mailbox.where.port, {}, MORE + verifier)
            ),
        }
        settings = {
            "milter_listen": f"127.0.0.1:{ports[0]}",
            "milter_border": BORDER,
            "proxy_listen": f"127.0.0.1:{ports[1]}",
            "proxy_relay": sites["proxy"].back,
            "log_format": "json",
        }
        take_turns(sites, mailbox, enter(serving(home, mailbox.where, **settings)), mail)
        compare_scores(home, mailbox, len(mail))


if __name__ == "__main__":
    main()
