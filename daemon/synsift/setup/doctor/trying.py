"""Whether settings that have just been saved can work. Only what they bear on is tried."""

import time
from collections.abc import Collection, Iterator
from fnmatch import fnmatch

from synsift.server.state import daemon_state
from synsift.server.tls import relay_tls_context, server_tls_context
from synsift.settings import Home, Settings
from synsift.settings.addresses import parse_address
from synsift.setup.doctor import access, learning, network, postfix
from synsift.setup.doctor.checks import Check, named
from synsift.setup.doctor.findings import Finding, fault
from synsift.supervisor.listeners import close_listeners, open_listeners

RELOAD_SECONDS = 4


def _certificates(home: Home, settings: Settings) -> Iterator[Finding]:
    server_tls_context(settings.proxy)
    relay_tls_context(settings.proxy)
    yield from ()


def _listeners(home: Home, settings: Settings) -> Iterator[Finding]:
    """A running daemon tries them itself, and a second try could take the port from under it."""
    saved = home.settings_file.stat().st_mtime if home.settings_file.exists() else 0
    wanted = {*settings.mail_addresses, *filter(None, [settings.metrics.listen])}
    deadline = time.monotonic() + RELOAD_SECONDS
    while daemon := daemon_state(home):
        if refusals := [
            e.text for e in daemon.errors if e.time >= saved and "settings are refused" in e.text
        ]:
            yield fault(refusals[-1])
            return
        served = {*daemon.listen, *daemon.spamd, *daemon.milter, *daemon.metrics}
        if set(map(parse_address, wanted)) == set(map(parse_address, served)) or time.monotonic() > deadline:
            return
        time.sleep(0.2)
    close_listeners(open_listeners(settings, {}).values())


TRIALS: dict[Check, tuple[str, ...]] = {
    _certificates: ("proxy.*tls*",),
    _listeners: ("*.listen", "*.socket_group", "proxy.allowed_clients"),
    network.next_hop: ("proxy.relay", "proxy.relay_tls*", "proxy.protocol"),
    postfix.loops: ("proxy.relay", "proxy.reject_score"),
    access.written_files: ("log.file", "proxy.spool_folder"),
    access.watched_folders: ("watch.ham", "watch.spam"),
    learning.lists: ("lists.*",),
}


def obstacles(home: Home, settings: Settings, keys: Collection[str]) -> Iterator[str]:
    for check, patterns in TRIALS.items():
        if any(fnmatch(key, pattern) for key in keys for pattern in patterns):
            yield from (one.text for _, one in named("", check(home, settings)) if one.state != "ok")
