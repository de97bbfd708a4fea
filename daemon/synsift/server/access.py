"""Who may connect, and who may teach."""

import functools
import ipaddress
from collections.abc import Iterable

from synsift.settings.addresses import UNIX_CLIENT, parse_networks
from synsift.settings.proxy import ProxySettings

_LOOPBACK = ("127.0.0.0/8", "::1")


class Clients:
    """A list of addresses and networks, which may also name the clients of Unix sockets."""

    def __init__(self, entries: Iterable[str]) -> None:
        names = set(entries)
        self._has_unix = UNIX_CLIENT in names
        self._networks = parse_networks(names - {UNIX_CLIENT})
        self.has = functools.lru_cache(1024)(self._has)

    def _has(self, client: str) -> bool:
        if client == UNIX_CLIENT:
            return self._has_unix
        try:
            address = ipaddress.ip_address(client)
        except ValueError:
            return False
        address = getattr(address, "ipv4_mapped", None) or address
        return any(address in network for network in self._networks)


def allowed_clients(proxy: ProxySettings) -> Clients:
    """A Unix socket's own permissions decide who comes through it."""
    return Clients((*(proxy.allowed_clients or _LOOPBACK), UNIX_CLIENT))


def client_name(peer: object) -> str:
    """The IP address in a socket's peer name. A client that has already gone has none, and is in no list."""
    if isinstance(peer, tuple):
        return str(peer[0])
    return "unknown" if peer is None else UNIX_CLIENT
