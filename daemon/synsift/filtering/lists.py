"""The allow and block lists: which entry, if any, decides a message.

The most specific entry that counts wins, and of two alike the block list's. A look-up costs the same
however long the lists are.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from synsift.mail.addresses import ascii_domain
from synsift.mail.authentication import Origin, Result
from synsift.settings.lists import Entry, ListSettings, parse_entry


class Listing(NamedTuple):
    reason: Literal["allowed", "blocked", ""]
    note: str
    """What decided, or why an allow entry did not."""


class SenderLists:
    def __init__(self, settings: ListSettings) -> None:
        self.settings = settings
        self._allow = _by_key(settings.allow)
        self._block = _by_key(settings.block)
        self._servers = {name.strip().lower() for name in settings.authserv_ids}

    def look_up(self, raw: bytes, arriving: bool) -> Listing:
        origin, note = Origin(raw, arriving), ""
        for author in origin.authors:
            user, _, domain = author.rpartition("@")
            domain = ascii_domain(domain)
            for key in _keys(user, domain):
                if entry := self._block.get(key):
                    return Listing("blocked", f"Its sender is on the block list, as {entry.text}.")
                if entry := self._allow.get(key):
                    if not (doubt := self._doubt(entry, origin, domain)):
                        return Listing("allowed", f"Its sender is on the allow list, as {entry.text}.")
                    note = note or f"The allow entry {entry.text} does not count, because {doubt}."
        return Listing("", note)

    def _doubt(self, entry: Entry, origin: Origin, domain: str) -> str:
        if not origin.has_one_author:
            return "the message names more than one sender"
        if not entry.needs_proof:
            return ""
        if not self._servers:
            return "lists.authserv_ids names no server that could verify the sender"
        results = origin.results(self._servers, self.settings.trusted_hops)
        if not results:
            return "no Authentication-Results header of your own server stands where a sender cannot put one"
        return "" if _verified(domain, results) else f"your server did not verify {domain}"


def _by_key(texts: tuple[str, ...]) -> dict[str, Entry]:
    entries = sorted(map(parse_entry, texts), key=lambda entry: not entry.needs_proof)
    return {key: entry for entry in entries for key in entry.keys}


def _keys(user: str, domain: str) -> Iterator[str]:
    """From the most specific to the least."""
    yield f"{user}@{domain}"
    yield f"@{domain}"
    while domain := domain.partition(".")[2]:
        yield f".{domain}"


def _verified(domain: str, results: list[Result]) -> bool:
    """A domain vouches for its subdomains but not for its parent, which strangers may share."""
    if any(result.method == "dmarc" and result.outcome == "fail" for result in results):
        return False
    passed = (ascii_domain(result.domain) for result in results if result.outcome == "pass")
    return any(domain == voucher or ("." in voucher and domain.endswith(f".{voucher}")) for voucher in passed)
