"""Settings of the allow and block lists, and the spelling of their entries."""

import re
from typing import Annotated, NamedTuple

from msgspec import Meta

from synsift.mail.addresses import ascii_domain
from synsift.settings.section import Section

UNVERIFIED = "unverified"

_ENTRY = re.compile(
    r"(?:(?P<user>[^\s@*?<>,;]+)@|(?P<anyone>\*?@)?(?P<below>\*?\.)?)(?P<domain>[\w-]+(?:\.[\w-]+)*)\.?"
)
_WITH_NAME = re.compile(r"[^<>]*<([^<>]*)>")


class Entry(NamedTuple):
    text: str
    keys: tuple[str, ...]
    """Each is `user@domain`, `@domain` for anyone there, or `.domain` for anyone below it."""
    needs_proof: bool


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


class ListSettings(Section, frozen=True):
    """Senders whose mail is allowed or blocked whatever it says."""

    allow: Annotated[
        tuple[str, ...],
        Meta(
            description="Addresses and domains in From whose mail is ham, once your server has verified it. "
            f'An entry such as "printer@example.org {UNVERIFIED}" needs no proof, so anyone can forge it.'
        ),
    ] = ()
    block: Annotated[
        tuple[str, ...], Meta(description="Addresses and domains in From whose mail is spam.")
    ] = ()
    authserv_ids: Annotated[
        tuple[str, ...],
        Meta(
            description="The names with which your own servers begin their Authentication-Results headers. "
            "Without one, no sender is verified."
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

    def __post_init__(self) -> None:
        for text in self.allow:
            parse_entry(text)
        for text in self.block:
            if not parse_entry(text).needs_proof:
                raise ValueError(f"{text!r} is in block, which needs no proof. Leave out {UNVERIFIED!r}")
