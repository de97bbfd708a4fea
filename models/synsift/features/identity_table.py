"""The identity view as numbers: a row for each message, under the last feature keys.

No classifier sees these columns. There is one for each fact and one for the kind of mail. Then come hashes
of the address, domain and subject, each spread over three columns because a count has only ten bits.
"""

import zlib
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
_SHIFTS = np.array([0, 10, 20])
TABLE_WIDTH = IS_HTML + 1 + len(_HASHED) * len(_SHIFTS)

_NOT_LETTERS = bytes(byte for byte in range(128) if not chr(byte).isalpha())


def table_of(messages: Sequence[Message]) -> Table:
    table = np.zeros((len(messages), TABLE_WIDTH), np.uint16)
    cells: list[int] = []
    hashes: list[int] = []
    for first, message in zip(range(0, table.size, TABLE_WIDTH), messages, strict=True):
        identity = identify(message)
        cells += [first + COLUMN_OF_FACT[fact] for fact in identity.facts]
        if identity.facts and "type:text/html" in message.traits:
            cells.append(first + IS_HTML)
        # A campaign varies the numbers in its subject.
        subject = message.subject.encode(errors="replace").lower().translate(None, _NOT_LETTERS)
        hashes += map(zlib.crc32, (identity.address.encode(), identity.own_domain.encode(), subject))
    table.put(cells, 1)
    digits = np.array(hashes, np.int64)[:, None] >> _SHIFTS & 1023
    table[:, IS_HTML + 1 :] = digits.reshape(-1, len(_HASHED) * len(_SHIFTS))
    return table


def table_in(X: Any) -> Table:
    """From a matrix of counted features. It is all zeros if the view is not in use."""
    return np.asarray(X[:, -TABLE_WIDTH:].toarray(), np.uint16)


def hashes_in(table: Table, name: Hashed) -> NDArray[np.int64]:
    """0 where there is nothing to hash."""
    first = IS_HTML + 1 + _HASHED.index(name) * len(_SHIFTS)
    return np.asarray(table[:, first : first + len(_SHIFTS)] @ (1 << _SHIFTS))
