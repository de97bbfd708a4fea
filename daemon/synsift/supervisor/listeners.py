"""The listening sockets, which the supervisor opens and its children inherit.

They stay open while workers come and go, so a client waits in the backlog and is never turned away.
"""

import contextlib
import errno
import grp
import ipaddress
import os
import socket
import stat
from collections.abc import Iterable
from pathlib import Path

from synsift.common.errors import SynsiftError
from synsift.settings import Settings
from synsift.settings.addresses import Address, parse_address
from synsift.settings.milter import MilterSettings
from synsift.settings.proxy import ProxySettings
from synsift.settings.spamd import SpamdSettings

BACKLOG = 1024

Listeners = dict[tuple[str, Address], socket.socket]
"""By service (proxy, milter, spamd or metrics) and by the address that the settings give."""


def open_listeners(settings: Settings, existing: Listeners) -> Listeners:
    """The sockets that the settings ask for, taken from `existing` where possible. All or none."""
    tables: dict[str, ProxySettings | MilterSettings | SpamdSettings] = {
        "proxy": settings.proxy,
        "milter": settings.milter,
        "spamd": settings.spamd,
    }
    wanted = [(service, text) for service, table in tables.items() for text in table.listen]
    wanted += [("metrics", settings.metrics.listen)] if settings.metrics.listen else []
    listeners: Listeners = {}
    try:
        for service, text in dict.fromkeys(wanted):
            address = parse_address(text)
            try:
                listener = existing.get((service, address)) or _bound(address)
                listeners[service, address] = listener
                if address.path:
                    _grant(address.path, tables[service].socket_group if service in tables else "")
                elif not (settings.proxy.allowed_clients or _ip(listener.getsockname()[0]).is_loopback):
                    raise SynsiftError(
                        f"Listening on {address} would let anyone who can reach it use the filter, and make "
                        "the next hop an open relay. List the clients in proxy.allowed_clients, or listen "
                        "on 127.0.0.1."
                    )
                if service == "proxy" and _leads_to(parse_address(settings.proxy.relay), listener):
                    raise SynsiftError(
                        f"The next hop, {settings.proxy.relay}, is the proxy itself, so mail would go round "
                        "for ever. Set proxy.relay to the mail server's port for filtered mail."
                    )
                listener.listen(BACKLOG)
            except OSError as error:
                advice = " Stop what uses it, or" if error.errno == errno.EADDRINUSE else " Mend that, or"
                raise SynsiftError(
                    f"Cannot listen on {address}: {error.strerror or error}.{advice} change {service}.listen."
                ) from error
    except BaseException:
        close_listeners(listener for key, listener in listeners.items() if key not in existing)
        raise
    return listeners


def close_listeners(listeners: Iterable[socket.socket]) -> None:
    for listener in listeners:
        if path := bound_address(listener).path:
            with contextlib.suppress(OSError):
                Path(path).unlink()
        listener.close()


def bound_address(listener: socket.socket) -> Address:
    name = listener.getsockname()
    return Address(path=name) if listener.family == socket.AF_UNIX else Address(*name[:2])


def _bound(address: Address) -> socket.socket:
    if address.path:
        _clear_left_over(address.path)
        family, name = socket.AF_UNIX, address.path
    else:
        found = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
        family, *_, name = min(found, key=lambda entry: entry[0])  # type: ignore[assignment]  # IPv4 first
    listener = socket.socket(family)
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if family == socket.AF_INET6:
            listener.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        listener.bind(name)
    except OSError:
        listener.close()
        raise
    return listener


def _clear_left_over(path: str) -> None:
    """Remove the socket of a daemon that was killed, but no other file and no socket in use."""
    with contextlib.suppress(FileNotFoundError), socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        if stat.S_ISSOCK(os.lstat(path).st_mode) and probe.connect_ex(path) == errno.ECONNREFUSED:
            Path(path).unlink()


def _grant(path: str, group: str) -> None:
    """Nobody can connect before `listen`, so the mode that the socket was born with lets nobody in."""
    if group:
        try:
            os.chown(path, -1, grp.getgrnam(group).gr_gid)
        except KeyError:
            raise SynsiftError(
                f"There is no group {group!r} for {path}. Create it, or name another."
            ) from None
        except PermissionError:
            raise SynsiftError(
                f"Cannot give {path} to the group {group}. Make the daemon's user a member of it."
            ) from None
    Path(path).chmod(0o660 if group else 0o600)


def _leads_to(relay: Address, listener: socket.socket) -> bool:
    own = bound_address(listener)
    if relay.path or own.path:
        return bool(relay.path and own.path) and Path(relay.path).resolve() == Path(own.path).resolve()
    if relay.port != own.port:
        return False
    try:
        targets = socket.getaddrinfo(relay.host, relay.port, listener.family, socket.SOCK_STREAM)
    except OSError:
        return False  # each message will be deferred, with the cause in the log
    for *_, target in targets:
        ip = _ip(str(target[0]))
        if ip == _ip(own.host) or (ip.is_unspecified and _ip(own.host).is_loopback):
            return True
        if _ip(own.host).is_unspecified:
            with socket.socket(listener.family) as probe, contextlib.suppress(OSError):
                probe.bind((str(ip), 0))  # possible only for an address of this machine
                return True
    return False


def _ip(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    return ipaddress.ip_address(host)
