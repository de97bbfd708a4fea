"""A whole filter that touches nothing of the user's: a temporary home, the real daemon, and a receiver.

Leaving the `with` block, however that happens, stops the daemon and deletes the home.
"""

import contextlib
import itertools
import socket
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from synsift.admin.daemon import start_daemon, stop_daemon
from synsift.common.errors import ModelError, SettingsError, SynsiftError
from synsift.demo.receiver import Receiver
from synsift.demo.samples import RECIPIENT, Sample, arriving_samples, training_samples, write_samples
from synsift.learning.build import train
from synsift.progress import Progress, silent
from synsift.server.greeting import send_test_message
from synsift.settings import Home, Settings, settings_from
from synsift.settings.editing import save_settings


class Sandbox:
    home: Home
    settings: Settings
    receiver: Receiver

    def __init__(self, overrides: Mapping[str, Any] | None = None, progress: Progress = silent) -> None:
        self._overrides = dict(overrides or {})
        self._progress = progress
        self._resources = contextlib.ExitStack()
        if fixed := sorted(self._overrides.keys() & {"proxy.listen", "proxy.relay"}):
            raise SettingsError(
                f"The demo chooses {fixed[0]} itself, so that no sample leaves it. Use `serve`."
            )

    def __enter__(self) -> Self:
        protocol = settings_from(self._overrides).proxy.protocol
        with contextlib.ExitStack() as resources:
            folder = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="synsift-demo-")))
            self.home = Home.open(folder / "home")
            self.receiver = resources.enter_context(Receiver(protocol))
            addresses = {"proxy.listen": _free_address(), "proxy.relay": self.receiver.address}
            self.settings = save_settings(self.home, self._overrides | addresses)
            write_samples(training_samples(), folder)
            training = train(self.home, [folder / "ham"], [folder / "spam"], progress=self._progress)
            if training.version is None:
                raise ModelError(training.rebuild.reason)
            self._progress("Starting the proxy", 0, 0)
            resources.callback(stop_daemon, self.home)
            start_daemon(self.home)
            self._resources = resources.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def send(self, sample: Sample) -> bytes:
        """Send a message to the proxy, and return it as the receiver got it."""
        proxy = self.settings.proxy
        send_test_message(proxy.listen[0], sample.raw, sample.sender, RECIPIENT, proxy.protocol)
        return self.receiver.next_message()

    @contextlib.contextmanager
    def mail_flowing(self, seconds_apart: float = 3.0, at_once: int = 10) -> Iterator[None]:
        """Send samples in the background while the block runs. Those sent to a stopped daemon are dropped."""
        stop = threading.Event()

        def send_samples() -> None:
            pauses = itertools.chain([0.0] * at_once, itertools.repeat(seconds_apart))
            for sample, pause in zip(arriving_samples(), pauses, strict=False):
                if stop.wait(pause):
                    return
                with contextlib.suppress(SynsiftError):
                    self.send(sample)

        sender = threading.Thread(target=send_samples, name="sender", daemon=True)
        sender.start()
        try:
            yield
        finally:
            stop.set()
            sender.join()


def _free_address() -> str:
    # A fixed port, not 0, so that a daemon restarted from the desktop program is found in the same place.
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"
