"""All the checks, in order. One that cannot be made is a fault, and the rest still run."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import msgspec

from synsift.common.errors import SynsiftError
from synsift.server.state import daemon_state
from synsift.settings import Home, Settings, load_settings
from synsift.setup.doctor import access, clients, delivery, dovecot, learning, network, postfix
from synsift.setup.doctor.findings import Finding, fault, ok

Check = Callable[[Home, Settings], Iterator[Finding]]

CHECKS: list[tuple[str, Check]] = [
    ("ports", network.ports),
    ("ports", network.complaints),
    ("next hop", network.next_hop),
    ("Postfix", postfix.routes),
    ("loops", postfix.loops),
    ("queue", postfix.queue),
    ("clients", clients.spamd_clients),
    ("traffic", clients.traffic),
    ("traffic", clients.first_mail),
    ("Dovecot", dovecot.examine),
    ("files", access.written_files),
    ("folders", access.watcher),
    ("folders", access.watched_folders),
    ("folders", access.watches_in_force),
    ("folders", access.watched_sites_and_accounts),
    ("model", learning.model),
    ("lists", learning.lists),
    ("GTUBE", delivery.gtube),
]
# What is slow, past or not yet begun would only trouble a monitor.
_THOROUGH = (delivery.gtube, network.complaints, clients.first_mail, access.watched_sites_and_accounts)


def examine(
    home: Home, overrides: Mapping[str, Any], quick: bool = False, left_out: Collection[str] = ()
) -> Iterator[tuple[str, Finding]]:
    """Each finding with the name of its check."""
    yield from named("permissions", access.permissions(home))
    try:
        settings = _as_served(home, load_settings(home, overrides))
    except (SynsiftError, OSError) as error:
        yield "settings", fault(f"{_described(error)} The other checks need the settings.")
        return
    yield (
        "settings",
        ok(f"{home.settings_file} is valid." if home.settings_file.exists() else "The defaults."),
    )
    for name, check in CHECKS:
        if name not in left_out and not (quick and check in _THOROUGH):
            yield from named(name, check(home, settings))


def _as_served(home: Home, settings: Settings) -> Settings:
    """A running daemon may have been given other addresses than the file names."""
    if not (daemon := daemon_state(home)):
        return settings
    replace = msgspec.structs.replace
    proxy = replace(settings.proxy, listen=daemon.listen, relay=daemon.relay, protocol=daemon.protocol)
    milter, spamd = (
        replace(settings.milter, listen=daemon.milter),
        replace(settings.spamd, listen=daemon.spamd),
    )
    return replace(settings, proxy=proxy, milter=milter, spamd=spamd)


def named(name: str, findings: Iterator[Finding]) -> Iterator[tuple[str, Finding]]:
    told = set()
    try:
        for finding in findings:
            if finding not in told:
                told.add(finding)
                yield name, finding
    except (SynsiftError, OSError) as error:
        yield name, fault(_described(error))


def _described(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Run this as the home's owner, or as root."
    return str(error)
