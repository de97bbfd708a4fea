"""Parsed messages, kept compressed: a large corpus needs its memory for features."""

import itertools
import pickle
import zlib
from collections.abc import Iterable, Iterator, Sequence

from synsift.mail import Message

BATCH = 512


class Shelf:
    """Messages in batches, each of which can be sent to another process as it is."""

    def __init__(self) -> None:
        self.characters = 0
        self._packed: list[bytes] = []
        self._loose: list[Message] = []

    def add(self, message: Message) -> None:
        self.characters += len(message.text) + len(message.headers)
        self._loose.append(message)
        if len(self._loose) == BATCH:
            self._packed.append(_packed(self._loose))
            self._loose = []

    def batches(self) -> list[bytes]:
        return [*self._packed, _packed(self._loose)] if self._loose else self._packed

    def pick(self, rows: Iterable[int]) -> list[Message]:
        """The messages at these places, in the order of the shelf."""
        picked = []
        for number, places in itertools.groupby(sorted(set(rows)), lambda row: row // BATCH):
            batch = unpacked(self._packed[number]) if number < len(self._packed) else self._loose
            picked += [batch[row % BATCH] for row in places]
        return picked

    def in_order(self, rows: Sequence[int]) -> list[Message]:
        found = dict(zip(sorted(set(rows)), self.pick(rows), strict=True))
        return [found[row] for row in rows]

    def __iter__(self) -> Iterator[Message]:
        return (message for batch in self.batches() for message in unpacked(batch))


def unpacked(batch: bytes) -> list[Message]:
    messages: list[Message] = pickle.loads(zlib.decompress(batch))
    return messages


def _packed(messages: list[Message]) -> bytes:
    return zlib.compress(pickle.dumps(messages), 1)
