"""GTUBE through a proxy of the doctor's own, with the site's model, to a receiver of its own."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from synsift.admin.daemon import start_daemon, stop_daemon
from synsift.demo.receiver import Receiver
from synsift.filtering.gtube import gtube_message
from synsift.filtering.judge import Judge
from synsift.mail.headers import header_values, our_verdict
from synsift.server.greeting import send_test_message
from synsift.settings import Home, Settings
from synsift.setup.doctor.findings import Finding, fault, ok
from synsift.setup.doctor.learning import caught_log
from synsift.store.versions import Versions


def gtube(home: Home, settings: Settings) -> Iterator[Finding]:
    protocol, message = settings.proxy.protocol, gtube_message()
    with tempfile.TemporaryDirectory(prefix="synsift-doctor-") as folder, Receiver(protocol) as receiver:
        # A home apart, so that the site's history and models stay as they are.
        private = Home.open(Path(folder))
        with caught_log():  # the check of the model has told it
            if Judge(home, settings).model:
                Versions(private.models).active_link.symlink_to(Versions(home.models).active_link.resolve())
        overrides = {
            "proxy.listen": "127.0.0.1:0",
            "proxy.relay": receiver.address,
            "proxy.protocol": protocol,
            "proxy.workers": "1",
            "verdict.threshold": str(settings.verdict.threshold),
            "verdict.unsure": str(settings.verdict.unsure),
            "retrain.enabled": "false",
        }
        address = start_daemon(private, overrides).listen[0]
        try:
            send_test_message(address, message, protocol=protocol)
            delivered = receiver.next_message()
        finally:
            stop_daemon(private)
    status = b"".join(header_values(delivered, "X-Spam-Status")[:1]).decode()
    if our_verdict(delivered) == "spam" and delivered.endswith(message):
        yield ok(f"A private proxy delivered it whole, with X-Spam-Status: {status.partition(' tests=')[0]}")
    else:
        yield fault(f"It arrived changed, or not as spam (X-Spam-Status: {status}). Install Synsift anew.")
