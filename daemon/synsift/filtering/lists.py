"""The allow and block lists: which entry, if any, decides a message for a recipient.

The recipient's lists come first, then those of the recipient's domain, then the site's. Within each, the
most specific entry that counts wins, and of two alike the block list's.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from synsift.mail.addresses import ascii_domain, spellings
from synsift.mail.proof import Proof
from synsift.settings.lists import Entry, ListSettings, parse_entry
from synsift.store.list_entries import SITE, Kind, PublishedLists


class Listing(NamedTuple):
    reason: Literal["allowed", "blocked", ""]
    note: str
    """What decided, or why an allow entry did not."""
    is_personal: bool = False


class SenderLists:
    def __init__(self, settings: ListSettings, published: PublishedLists) -> None:
        self.settings = settings
        self._published = published
        self._in_settings: dict[str, list[tuple[Kind, Entry]]] = {}
        named: dict[Kind, tuple[str, ...]] = {"allow": settings.allow, "block": settings.block}
        for kind, texts in named.items():
            for entry in map(parse_entry, texts):
                for key in entry.keys:
                    self._in_settings.setdefault(key, []).append((kind, entry))

    def look_up(self, proof: Proof, recipient: str) -> Listing:
        note, keys = "", [key for author in proof.origin.authors for key in _keys(author)]
        for owner, whose in _owners(recipient) if self._published else [(SITE, "the")]:
            for kind, entry in (found for key in keys for found in self._matching(owner, key)):
                said = f"Its sender is on {whose} {kind} list, as {entry.text}."
                if kind == "block":
                    return Listing("blocked", said, owner != SITE and not owner.startswith("@"))
                if proof() if entry.needs_proof else proof.author:
                    return Listing("allowed", said)
                note = note or f"The allow entry {entry.text} does not count, because {proof.doubt}."
        return Listing("", note)

    def _matching(self, owner: str, key: str) -> list[tuple[Kind, Entry]]:
        found = self._in_settings.get(key, []) if owner == SITE else []
        if self._published:
            found = found + self._published.matching(owner, key)
        return sorted(found, key=lambda one: (one[0] == "allow", one[1].needs_proof))


def _owners(recipient: str) -> Iterator[tuple[str, str]]:
    if recipient:
        yield from ((name, "the recipient's") for name in spellings(recipient))
        yield f"@{recipient.rpartition('@')[2]}", "the recipient's domain's"
    yield SITE, "the"


def _keys(author: str) -> Iterator[str]:
    """From the most specific to the least."""
    user, _, domain = author.rpartition("@")
    domain = ascii_domain(domain)
    yield f"{user}@{domain}"
    yield f"@{domain}"
    while domain := domain.partition(".")[2]:
        yield f".{domain}"
