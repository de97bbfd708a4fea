"""Parsed messages, kept compressed: a large corpus needs its memory for features."""

import pickle
import zlib
from collections.abc import Iterable, Iterator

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
        wanted = set(rows)
        return [message for row, message in enumerate(self) if row in wanted]

    def __iter__(self) -> Iterator[Message]:
        return (message for batch in self.batches() for message in unpacked(batch))


def unpacked(batch: bytes) -> list[Message]:
    messages: list[Message] = pickle.loads(zlib.decompress(batch))
    return messages


def _packed(messages: list[Message]) -> bytes:
    return zlib.compress(pickle.dumps(messages), 1)
