"""Socket addresses and client lists as settings spell them. Wrong text raises `ValueError`."""

import ipaddress
import re
from collections.abc import Iterable
from typing import NamedTuple

Network = ipaddress.IPv4Network | ipaddress.IPv6Network

UNIX_CLIENT = "unix"
"""The name of every client that comes through a Unix socket."""

_HOST_AND_PORT = re.compile(r"(?:\[([\w:.%-]+)\]|([\w.-]+)):(\d{1,5})", re.ASCII)
_WRONG_LABEL = re.compile(r"^\[?\.|\.\.|[\w%-]{64}")  # for these the resolver raises no `OSError`


class Address(NamedTuple):
    """A host and port, or the path of a Unix socket."""

    host: str = ""
    port: int = 0
    path: str = ""

    def __str__(self) -> str:
        if self.path:
            return f"unix:{self.path}"
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        """By its spelling alone: no name is looked up."""
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def parse_address(text: str) -> Address:
    text = text.strip()
    if (path := text.removeprefix("unix:")).startswith("/"):
        return Address(path=path)
    found = _HOST_AND_PORT.fullmatch(text)
    if not found or int(found[3]) > 65535 or _WRONG_LABEL.search(text):
        raise ValueError(f"{text!r} is no address; write 127.0.0.1:10025, [::1]:10025 or unix:/full/path")
    return Address(found[1] or found[2], int(found[3]))


def parse_networks(texts: Iterable[str]) -> list[Network]:
    networks = []
    for text in texts:
        try:
            # Postfix's mynetworks, from which such lists are copied, puts IPv6 in brackets.
            networks.append(ipaddress.ip_network(re.sub(r"[][]", "", text.strip()), strict=False))
        except ValueError:
            raise ValueError(f"{text!r} is no IP address or network, such as 192.0.2.0/24") from None
    return networks
