"""The table that makes a correction count at once, published beside the model.

It is derived from the store and replaced whole. It holds hashes, and no text of any message.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from synsift.common.files import replacing
from synsift.mail import Message
from synsift.store.fingerprints import Anchor, Fingerprint, anchors, fingerprint, likeness, probes
from synsift.store.messages import Label, Store

FILE_NAME = "corrections"
FORMAT = 1
# Bounds the work on a message that shares its opening with a great many corrections.
MOST_COMPARED = 24


class _Filed(msgspec.Struct, array_like=True, gc=False):
    checksum: int
    anchors: list[Anchor]
    fingerprint: msgspec.Raw
    """Decoded only when a message is compared with it."""


class Match(NamedTuple):
    likeness: float
    time: float
    label: Label
    number: int
    """Its place in the table."""


def pack(message: Message) -> bytes:
    """What the store keeps of a message for the table."""
    marks = fingerprint(message)
    encode = msgspec.msgpack.encode
    return encode(_Filed(marks.checksum, anchors(message), msgspec.Raw(encode(marks))))


def publish(store: Store, models: Path, limit: int) -> None:
    """Write the table as the store now has it. The store's lock keeps an older one from landing last."""
    with store.writing():
        rows = [(label, time, msgspec.Raw(packed)) for label, time, packed in store.fingerprints(limit)]
        table = msgspec.msgpack.encode((FORMAT, rows))
        path = models / FILE_NAME
        if table != (path.read_bytes() if path.exists() else msgspec.msgpack.encode((FORMAT, []))):
            with replacing(path) as file:
                file.write(table)


class Corrections:
    def __init__(self, rows: Iterable[tuple[Label, float, _Filed]] = ()) -> None:
        self._rows: list[tuple[Label, float, _Filed]] = []
        self._labels: set[str] = set()
        self._by_anchor: dict[Anchor, list[int]] = defaultdict(list)
        self._by_checksum: dict[int, list[int]] = defaultdict(list)
        for row in rows:
            self._file(*row)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Raises `ValueError` if the file is damaged or of another format."""
        version, rows = msgspec.msgpack.decode(path.read_bytes(), type=tuple[int, msgspec.Raw])
        if version != FORMAT:
            raise ValueError(f"it has format {version}, not {FORMAT}")
        return cls(msgspec.msgpack.decode(rows, type=list[tuple[Label, float, _Filed]]))

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, message: Message, label: Label, time: float) -> None:
        """In this process only."""
        self._file(label, time, msgspec.msgpack.decode(pack(message), type=_Filed))

    def overruling(self, message: Message, verdict: str) -> Match | None:
        """The correction most like the message, the newest among equals, unless it agrees with `verdict`."""
        if self._labels <= {verdict}:
            return None
        filed = [self._by_anchor[anchor] for anchor in self._by_anchor.keys() & probes(message)]
        if all(self._rows[number][0] == verdict for numbers in filed for number in numbers):
            return None
        marks = fingerprint(message)
        hits = Counter(number for numbers in filed for number in numbers)
        candidates = [number for number, _ in hits.most_common(MOST_COMPARED)]
        matches = (self._match(n, marks) for n in candidates + self._by_checksum.get(marks.checksum, []))
        best = max(matches)
        return best if best.likeness and best.label != verdict else None

    def _file(self, label: Label, time: float, filed: _Filed) -> None:
        self._by_checksum[filed.checksum].append(len(self._rows))
        for anchor in filed.anchors:
            self._by_anchor[anchor].append(len(self._rows))
        self._rows.append((label, time, filed))
        self._labels.add(label)

    def _match(self, number: int, marks: Fingerprint) -> Match:
        label, time, filed = self._rows[number]
        taught = msgspec.msgpack.decode(filed.fingerprint, type=Fingerprint)
        # Phishing is a near copy of wanted mail, from someone else and with links that lead elsewhere.
        imitation = label == "ham" and marks.sender != taught.sender and not marks.sites <= taught.sites
        return Match(0.0 if imitation else likeness(taught, marks), time, label, number)
