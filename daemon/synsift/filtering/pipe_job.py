"""The work on one piped message, which is the same in `synsift filter` and in a daemon that does it instead.

Nothing heavy is imported until it is needed, since asking a daemon must cost less than loading numpy.
"""

import contextlib
import os
import socket
import time
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from synsift.common.version import __version__
from synsift.mail.envelope import Envelope
from synsift.mail.verdict import Verdict
from synsift.settings.home import Home

if TYPE_CHECKING:
    from synsift.mail import Message
    from synsift.settings import Settings

DAEMON_SECONDS = 8
"""By the clock. A daemon that has not answered by then is done without."""
RECORDING_SECONDS = 30


class Filtered(msgspec.Struct, frozen=True):
    verdict: Verdict
    subject_tag: str = ""
    is_deferred: bool = False
    """It is unscanned through no fault of its own, and a later try may do better."""


def own_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith("SYNSIFT_")}


def socket_path(home: Home) -> Path:
    return home.path / "run" / "filter.sock"


def place_of(home: Home) -> tuple[int, int]:
    """A socket goes along when its home is moved or linked elsewhere, while the daemon reads the old path."""
    status = home.path.stat()
    return status.st_dev, status.st_ino


class Job(msgspec.Struct, frozen=True):
    """All of the caller's on which the verdict depends. A daemon's own `--set` has no say in it."""

    raw: bytes
    envelope: Envelope
    assignments: tuple[str, ...]
    variables: dict[str, str] = msgspec.field(default_factory=own_variables)
    version: str = __version__

    def ask_daemon(self, home: Home) -> Filtered | None:
        """None for whatever cause. The caller then does the work, and meets that cause itself if it lasts."""
        with contextlib.suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as daemon:
            daemon.settimeout(DAEMON_SECONDS)
            daemon.connect(str(socket_path(home)))
            daemon.sendall(msgspec.msgpack.encode((place_of(home), self)))
            daemon.shutdown(socket.SHUT_WR)
            with daemon.makefile("rb") as answer:
                return msgspec.json.decode(answer.readline(), type=Filtered)
        return None

    def settings(self, home: Home) -> "Settings":
        from synsift.settings import load_settings, parse_assignments

        return load_settings(home, parse_assignments(self.assignments))

    def record(self, home: Home, settings: "Settings", verdict: Verdict, message: "Message") -> None:
        raw, envelope = self.raw, self.envelope
        if envelope.user:
            from synsift.mail.letters import submitted_letter
            from synsift.store.senders import keep_letters

            if letter := submitted_letter(raw, envelope):
                keep_letters(home, [letter])
        if settings.history.enabled:
            from synsift.store.history import HistoryEntry
            from synsift.store.history_recorder import HistoryRecorder

            sender, recipients = envelope.sender or "", envelope.recipients
            recorder = HistoryRecorder(home.path, settings.history)
            recorder.record(
                HistoryEntry(
                    time.time(), sender, recipients, "", message.subject, verdict, raw, message.sender
                )
            )
            recorder.close()


def say(filtered: Filtered, descriptor: int) -> None:
    os.write(descriptor, msgspec.json.encode(filtered) + b"\n")
