"""Whom a message is from, as far as a lesson about it can reach later mail. It holds hashes only."""

import enum

import msgspec

from synsift.common.patterns import regex
from synsift.mail.headers import header_values
from synsift.mail.message import Message
from synsift.mail.proof import Proof
from synsift.mail.route import entry, network_of
from synsift.store.hashed_tables import hashed

_LIST_ID = regex(rb"(?im)^list-id:(?:.{0,500}<)?[ \t]*([^\s<>]{1,255})")
_BULK = regex(rb"(?im)^list-(?:id|unsubscribe):")


class Vouching(enum.IntEnum):
    NONE = 0
    SIGNED = 1
    """It bears a signature of its domain, which nobody has checked."""
    VERIFIED = 2


class Authorship(msgspec.Struct, array_like=True, frozen=True, gc=False):
    author: int
    """0 unless From has just one address."""
    list_id: int
    is_bulk: bool
    vouching: Vouching
    network: int = 0
    """From which the site got it, which no sender can forge. 0 if unknown, or if it `is_internal`."""
    is_internal: bool = False
    voice: int = 0
    """All of From. A list or a service gives each writer's name under its own address."""

    @property
    def series(self) -> int:
        """The same for each issue of a newsletter, and for one person's posts to one list."""
        return self.author and self.author ^ self.list_id


def authorship(raw: bytes, message: Message, proof: Proof) -> Authorship:
    """No name is looked up, so a message is the same when it arrives and when it is taught."""
    listed = _LIST_ID.search(message.headers)
    arrival, border = entry(received := header_values(raw, "Received"))
    network = network_of(border) if arrival == "outside" else b""
    return Authorship(
        author=hashed(proof.author) if proof.author else 0,
        list_id=hashed(listed[1].lower()) if listed else 0,
        is_bulk=bool(_BULK.search(message.headers)),
        vouching=Vouching.VERIFIED if proof.is_verified else Vouching(bool(proof.signatures)),
        network=hashed(network) if network else 0,
        is_internal=bool(received) and arrival != "outside",
        voice=hashed(message.sender.lower()),
    )
