"""The identity view as numbers: a row for each message, under the last feature keys.

No classifier sees these columns. There is one for each fact and one for the kind of mail. Then come hashes
of the address, domain and subject, each spread over three columns because a count has only ten bits.
"""

import zlib
from array import array
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from synsift.features.facts import FACTS
from synsift.features.identity import identify
from synsift.mail import Message

Table = NDArray[np.uint16]
Hashed = Literal["address", "domain", "subject"]

COLUMN_OF_FACT = {name: column for column, name in enumerate(FACTS)}
IS_HTML = len(FACTS)
_HASHED: tuple[Hashed, ...] = ("address", "domain", "subject")
_SHIFTS = (0, 10, 20)
_PLACE_VALUES = 1 << np.array(_SHIFTS)
TABLE_WIDTH = IS_HTML + 1 + len(_HASHED) * len(_SHIFTS)

_NOT_LETTERS = bytes(byte for byte in range(128) if not chr(byte).isalpha())


def table_of(messages: Sequence[Message]) -> Table:
    """Filled in Python, since most tables have one row, for which numpy's calls would cost more."""
    cells = array("H")
    for message in messages:
        identity, row = identify(message), [0] * (IS_HTML + 1)
        for fact in identity.facts:
            row[COLUMN_OF_FACT[fact]] = 1
        row[IS_HTML] = bool(identity.facts) and "type:text/html" in message.traits
        # A campaign varies the numbers in its subject.
        subject = message.subject.encode(errors="replace").lower().translate(None, _NOT_LETTERS)
        hashes = map(zlib.crc32, (identity.address.encode(), identity.own_domain.encode(), subject))
        cells.fromlist(row + [hashed >> shift & 1023 for hashed in hashes for shift in _SHIFTS])
    return np.ndarray((len(messages), TABLE_WIDTH), np.uint16, cells)


def table_in(X: Any) -> Table:
    """From a matrix of counted features. It is all zeros if the view is not in use."""
    return np.asarray(X[:, -TABLE_WIDTH:].toarray(), np.uint16)


def hashes_in(table: Table, name: Hashed) -> NDArray[np.int64]:
    """0 where there is nothing to hash."""
    first = IS_HTML + 1 + _HASHED.index(name) * len(_SHIFTS)
    return np.asarray(table[:, first : first + len(_SHIFTS)].dot(_PLACE_VALUES))
