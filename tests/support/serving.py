"""A real `synsift serve` for tests. Reloading is far cheaper than starting, so most tests share one."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support.corpus import labelled_texts
from support.smtp import PATIENCE, wait_until
from synsift.common.files import replacing
from synsift.server.state import running_daemons
from synsift.settings import Home

BASE = {"proxy.listen": ["127.0.0.1:0"], "proxy.workers": 1, "log.format": "json", "retrain.enabled": False}
SPAM = (
    b"From: someone@example.org\r\nSubject: prize\r\n\r\ncasino jackpot lottery viagra winner cash poker\r\n"
)


def mail_of(text):
    return b"From: someone@example.org\r\nSubject: note\r\n\r\n%s\r\n" % text.encode()


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def require(condition, reason):
    """Skip for want of a program or a right, except in CI, which must have them."""
    if not condition:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


class Daemon:
    """Settings are given by dotted key, or by a keyword for those of the proxy."""

    def __init__(self, folder, settings=None, environment=None, before_start=None, **proxy):
        self.home = Home.open(folder / "home")
        self.hanging = folder / "hanging"
        self._log, self._log_start = folder / "log", 0
        self.write_settings(settings, **proxy)
        if before_start:
            before_start()
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    Path(__file__).with_name("faulty_serve.py"),
                    "serve",
                    "--home",
                    self.home.path,
                ],
                stderr=log,
                env=os.environ | {"HANGING": str(self.hanging)} | (environment or {}),
                start_new_session=True,
            )

    def __enter__(self):
        wait_until(lambda: self.state or self.process.poll() is not None)
        assert self.state, self._log.read_text()
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait(PATIENCE)

    @property
    def state(self):
        return next((state for state in running_daemons(self.home) if state.pid == self.process.pid), None)

    @property
    def address(self):
        return self.state.listen[0]

    @property
    def children(self):
        pid = self.process.pid
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def write_settings(self, settings=None, **proxy):
        values = BASE | {f"proxy.{key}": value for key, value in proxy.items()} | (settings or {})
        lines = (f"{key} = {json.dumps(value, default=str)}\n" for key, value in values.items())
        with replacing(self.home.settings_file) as file:
            file.write("".join(lines).encode())

    def configure(self, settings=None, **proxy):
        """Wait until none but new workers serve, and begin the log anew."""
        old = self.state.workers
        self._log_start = self._log.stat().st_size
        self.write_settings(settings, **proxy)
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: not any(map(is_alive, old)) or "settings are refused" in self.log_text)
        wait_until(lambda: self.state.workers != old or "settings are refused" in self.log_text)
        return self

    @property
    def log_text(self):
        return self._log.read_bytes()[self._log_start :].decode()

    @property
    def logged_messages(self):
        events = (json.loads(line) for line in self.log_text.split("\n")[:-1])
        return [event for event in events if event["event"] == "message"]

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log_text)


def train(home):
    from synsift.learning.build import train

    for number, (label, text) in enumerate(labelled_texts(400)):
        folder = home.path.parent / label
        folder.mkdir(exist_ok=True)
        if number % 25:  # without the ones that read like the other class
            (folder / f"{number}.eml").write_bytes(mail_of(text))
    train(home, ham=[home.path.parent / "ham"], spam=[home.path.parent / "spam"], overrides={})
