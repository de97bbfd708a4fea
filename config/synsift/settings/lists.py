"""Settings of the allow and block lists and of proving senders, and the spelling of entries."""

import ipaddress
import os
import re
from typing import Annotated, NamedTuple

from msgspec import Meta

from synsift.mail.addresses import ascii_domain
from synsift.settings.addresses import Address, parse_address
from synsift.settings.section import Section

UNVERIFIED = "unverified"
NO_NAME_SERVER = "none"
NAME_SERVER_VARIABLE = "SYNSIFT_NAME_SERVER"

_ENTRY = re.compile(
    r"(?:(?P<user>[^\s@*?<>,;]+)@|(?P<anyone>\*?@)?(?P<below>\*?\.)?)(?P<domain>[\w-]+(?:\.[\w-]+)*)\.?"
)
_WITH_NAME = re.compile(r"[^<>]*<([^<>]*)>")


class Entry(NamedTuple):
    text: str
    keys: tuple[str, ...]
    """Each is `user@domain`, `@domain` for anyone there, or `.domain` for anyone below it."""
    needs_proof: bool

    @property
    def sender(self) -> str:
        """The same for all spellings of the entry."""
        return self.keys[0][1:] if len(self.keys) > 1 else re.sub(r"^\.", "*.", self.keys[0])


def parse_entry(text: str) -> Entry:
    """Raises `ValueError`."""
    spelling, marked = re.subn(rf"\s{UNVERIFIED}$", "", text.strip().lower())
    named = _WITH_NAME.fullmatch(spelling := spelling.strip())
    found = _ENTRY.fullmatch(named[1].strip() if named else spelling)
    if not found:
        raise ValueError(
            f"{text!r} is no sender. Write user@example.org, @example.org for anyone there, "
            "*.example.org for its subdomains, or example.org for both"
        )
    domain = ascii_domain(found["domain"])
    prefixes = ["."] if found["below"] else ["@"] if found["anyone"] else ["@", "."]
    keys = [f"{found['user']}@{domain}"] if found["user"] else [prefix + domain for prefix in prefixes]
    return Entry(text.strip(), tuple(keys), not marked)


def parse_name_server(text: str) -> Address:
    """Raises `ValueError`."""
    try:
        has_port = text.count(":") == 1 or text.startswith("[")
        address = parse_address(text) if has_port else Address(text, 53)
        ipaddress.ip_address(address.host)
    except ValueError:
        raise ValueError(
            f"{text!r} is no name server. Write an IP address such as 127.0.0.1 or [::1]:5353, "
            f'or "{NO_NAME_SERVER}"'
        ) from None
    return address


class ListSettings(Section, frozen=True):
    """Senders whose mail is allowed or blocked whatever it says, and how a sender is proved."""

    allow: Annotated[
        tuple[str, ...],
        Meta(
            description="Addresses and domains in From whose mail is ham, once the sender is proved. "
            f'An entry such as "printer@example.org {UNVERIFIED}" needs no proof, so anyone can forge it.'
        ),
    ] = ()
    block: Annotated[
        tuple[str, ...], Meta(description="Addresses and domains in From whose mail is spam.")
    ] = ()
    own_aliases: Annotated[
        tuple[str, ...],
        Meta(
            description="Aliases that each reach only one user, "
            "whose lessons then junk their mail. * is a wildcard."
        ),
    ] = ()
    authserv_ids: Annotated[
        tuple[str, ...],
        Meta(
            description="The names with which your own servers begin their Authentication-Results headers. "
            "Without any, such a header counts if it stands above your own Received line."
        ),
    ] = ()
    trusted_hops: Annotated[
        int,
        Meta(
            description="How many Received lines may stand above such a header. Count only lines that "
            "your own servers add to all mail, and the first server's only if it deletes forged results.",
            ge=0,
            le=20,
        ),
    ] = 0
    name_server: Annotated[
        str,
        Meta(
            description="The IP address, with any port, at which to look up DKIM keys. "
            f'"{NO_NAME_SERVER}" makes no look-up. '
            f"Empty means ${NAME_SERVER_VARIABLE}, or else the system's name servers."
        ),
    ] = ""

    @property
    def name_server_in_use(self) -> str:
        """Empty for the system's."""
        return (self.name_server or os.environ.get(NAME_SERVER_VARIABLE, "")).strip().lower()

    def __post_init__(self) -> None:
        if self.name_server_in_use not in ("", NO_NAME_SERVER):
            parse_name_server(self.name_server_in_use)
        for text in self.allow:
            parse_entry(text)
        for text in self.block:
            if not parse_entry(text).needs_proof:
                raise ValueError(f"{text!r} is in block, which needs no proof. Leave out {UNVERIFIED!r}")
