"""Telling systemd how the daemon is doing, as sd_notify(3) describes."""

import contextlib
import os
import socket


class Notifier:
    def __init__(self) -> None:
        # Taken out of the environment, so that no child can speak for the daemon.
        name = os.environ.pop("NOTIFY_SOCKET", "")
        self._name = "\0" + name[1:] if name.startswith("@") else name

    def say(self, *assignments: str) -> None:
        if self._name:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, contextlib.suppress(OSError):
                manager.settimeout(1)
                manager.sendto("\n".join(assignments).encode(), self._name)
