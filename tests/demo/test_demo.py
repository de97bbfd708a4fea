import json
import os
import signal
import subprocess
import sys

import pytest

from support.serving import is_alive
from support.smtp import wait_until
from synsift.admin.daemon import start_daemon, stop_daemon
from synsift.common.errors import SettingsError
from synsift.demo.receiver import Receiver
from synsift.demo.sandbox import Sandbox
from synsift.mail.headers import our_verdict
from synsift.server.greeting import send_test_message
from synsift.server.state import daemon_state
from synsift.settings import Home

DEMO = [sys.executable, "-m", "synsift.cli", "demo"]


def confined_to(folder):
    return os.environ | {"TMPDIR": str(folder), "SYNSIFT_HOME": str(folder / "users-home")}


def test_unseen_samples_get_right_verdicts_with_reasons_and_nothing_is_left(tmp_path):
    done = subprocess.run([*DEMO, "--json"], env=confined_to(tmp_path), capture_output=True, check=True)
    results = [json.loads(line) for line in done.stdout.splitlines()]
    assert [result["verdict"] for result in results] == ["ham", "spam"] * 5
    assert all(result["reasons"] for result in results)
    assert list(tmp_path.iterdir()) == []


def test_a_terminated_demo_stops_its_daemon(tmp_path):
    with subprocess.Popen(DEMO, env=confined_to(tmp_path), stdout=subprocess.PIPE) as demo:
        assert b"written by a language model" in demo.stdout.readline()
        demo.send_signal(signal.SIGSTOP)
        state = daemon_state(Home(next(tmp_path.glob("*/home"))))
        demo.terminate()
        demo.send_signal(signal.SIGCONT)
        demo.communicate()
    assert list(tmp_path.iterdir()) == []
    wait_until(lambda: not is_alive(state.pid))


def test_mail_flows_again_after_the_daemon_is_restarted(monkeypatch):
    with Sandbox() as sandbox:
        delivered, send = [], sandbox.send
        monkeypatch.setattr(sandbox, "send", lambda sample: delivered.append(send(sample)))
        stop_daemon(sandbox.home)
        with sandbox.mail_flowing(seconds_apart=0.05):
            start_daemon(sandbox.home)
            wait_until(lambda: len(delivered) >= 2)
    assert {our_verdict(raw) for raw in delivered} == {"ham", "spam"}


def test_samples_cannot_be_sent_elsewhere():
    with pytest.raises(SettingsError, match=r"proxy\.relay"):
        Sandbox({"proxy.relay": "127.0.0.1:1"})


@pytest.mark.parametrize("protocol", ["smtp", "lmtp"])
def test_the_receiver_keeps_mail_as_it_came(protocol):
    raw = b"Subject: a\r\n\r\n.\xff\r\n"
    with Receiver(protocol) as receiver:
        send_test_message(receiver.address, raw, protocol=protocol)
        assert receiver.next_message() == raw
