"""The table that makes a correction count at once, published beside the model.

It is derived from the store and replaced whole. It holds hashes, and no text of any message.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import msgspec

from synsift.common.files import write_if_changed
from synsift.mail import Message
from synsift.mail.verdict import Label
from synsift.store import ham_survey
from synsift.store.fingerprints import Anchor, Fingerprint, Words, anchors, files, fingerprint, probes, runs
from synsift.store.likeness import Ordinary, is_other_notice, likeness, own_part

if TYPE_CHECKING:
    from synsift.store.messages import Store

FILE_NAME = "corrections"
FORMAT = 2
# These bound the work on a message that shares its opening, a banner say, with a great many corrections.
MOST_PER_ANCHOR = 3
MOST_COMPARED = 12

_NO_TEXT = msgspec.Raw(msgspec.msgpack.encode([]))


class _Filed(msgspec.Struct, array_like=True, gc=False):
    checksum: int
    anchors: list[Anchor]
    files: list[int]
    """And its sender's address, if that may be a service's: of both it matters whether ham has them too."""
    fingerprint: msgspec.Raw
    """Decoded only when a message is compared with it."""


_Row = tuple[Label, int, _Filed]


class _Table(msgspec.Struct, array_like=True):
    rows: list[_Row]
    stock_text: msgspec.Raw
    ham_files: list[int] | None
    """Those of the spam's files that ham carries too. None until the ham has been surveyed."""


class Match(NamedTuple):
    likeness: float
    lesson: int
    label: Label
    number: int
    """Its place in the table."""


def pack(message: Message) -> bytes:
    """What the store keeps of a message for the table."""
    marks = fingerprint(message)
    encode = msgspec.msgpack.encode
    carried = sorted(marks.documents | marks.pictures) + [marks.source.address] * marks.source.links_home
    return encode(_Filed(marks.checksum, anchors(message), carried, msgspec.Raw(encode(marks))))


def publish(store: "Store", models: Path, limit: int) -> None:
    """Write the table as the store now has it. The store's lock keeps an older one from landing last."""
    with store.writing():
        packed, path = store.fingerprints(limit), models / FILE_NAME
        if not packed and not path.exists():
            return
        write_if_changed(path, encode(store, models, packed))


def encode(store: "Store", models: Path, packed: Iterable[tuple[Label, int, bytes]]) -> bytes:
    """A table of these labels, lessons and fingerprints, which knows what the store's ham has in common."""
    decode = msgspec.msgpack.Decoder(_Filed).decode
    rows = [(label, lesson, decode(filed)) for label, lesson, filed in packed]
    table = _Table(rows, _NO_TEXT, None)
    if rows and (survey := ham_survey.load(models)):
        _unfile_stock_text(rows, survey)
        table = _Table(rows, survey.text, _ham_files(store, survey, rows))
    return msgspec.msgpack.encode((FORMAT, table))


def _unfile_stock_text(rows: list[_Row], survey: ham_survey.Survey) -> None:
    """Or all mail under a banner would be compared with the corrections under it."""
    stock = {part for run in msgspec.msgpack.decode(survey.text, type=list[Words]) for part in runs(run, 3)}
    for _, _, filed in rows:
        filed.anchors[1:] = [anchor for anchor in filed.anchors[1:] if anchor not in stock]


def _ham_files(store: "Store", survey: ham_survey.Survey, rows: list[_Row]) -> list[int]:
    def is_still_ham(identity: bytes) -> bool:
        labelling = store.labelling(identity)
        return labelling is not None and labelling.label == "ham"

    in_spam = {file for label, _, filed in rows if label == "spam" for file in filed.files}
    carriers = survey.carriers_by_file() if in_spam else {}
    return sorted(file for file in in_spam if any(map(is_still_ham, carriers.get(file, ()))))


class Corrections:
    """Of rows that share an anchor, those given first are the ones compared."""

    def __init__(
        self, rows: Iterable[_Row] = (), stock_text: bytes = b"", ham_files: Iterable[int] | None = ()
    ) -> None:
        self._rows: list[_Row] = []
        self._by_anchor: dict[Label, dict[Anchor, list[int]]] = {}
        self._by_checksum: dict[int, list[int]] = defaultdict(list)
        self._by_file: dict[int, list[int]] = defaultdict(list)
        self._stock_text = stock_text
        self._knows_ham_files = ham_files is not None
        self._ham_files = set(ham_files or ())
        self._decoded: dict[int, Fingerprint] = {}
        for row in rows:
            self._file(*row)

    @classmethod
    def decode(cls, data: bytes) -> Self:
        """Raises `ValueError` if the table is damaged or of another format."""
        version, rest = msgspec.msgpack.decode(data, type=tuple[int, msgspec.Raw])
        if version != FORMAT:
            raise ValueError(f"it has format {version}, not {FORMAT}")
        table = msgspec.msgpack.decode(rest, type=_Table)
        return cls(table.rows, bytes(table.stock_text), table.ham_files)

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, message: Message, label: Label, lesson: int) -> None:
        """In this process only."""
        self._file(label, lesson, msgspec.msgpack.decode(pack(message), type=_Filed))

    def overruling(self, message: Message, verdict: str) -> Match | None:
        """The correction most like the message, the newest among equals, unless it agrees with `verdict`."""
        if self._by_anchor.keys() <= {verdict}:
            return None
        keys = set(probes(message))
        filed = [index[anchor] for index in self._by_anchor.values() for anchor in index.keys() & keys]
        if self._by_file and message.files:
            filed += [self._by_file[file] for file in self._by_file.keys() & frozenset.union(*files(message))]
        hits = Counter(number for numbers in filed for number in numbers)
        if all(self._rows[number][0] == verdict for number in hits):
            return None
        marks = own_part(fingerprint(message), self._ordinary)
        candidates = [number for number, _ in hits.most_common(MOST_COMPARED)]
        best = max(self._match(n, marks) for n in candidates + self._by_checksum.get(marks.checksum, []))
        return best if best.likeness and best.label != verdict else None

    @functools.cached_property
    def _ordinary(self) -> Ordinary:
        text = msgspec.msgpack.decode(self._stock_text or _NO_TEXT, type=frozenset[Words])
        return Ordinary(text, self._ham_files)

    def _file(self, label: Label, lesson: int, filed: _Filed) -> None:
        number, index = len(self._rows), self._by_anchor.setdefault(label, {})
        self._rows.append((label, lesson, filed))
        self._by_checksum[filed.checksum].append(number)
        places = [index.setdefault(anchor, []) for anchor in filed.anchors]
        if label == "spam":
            places += [self._by_file[file] for file in filed.files if file not in self._ham_files]
        elif not self._ham_files.issuperset(filed.files):
            self._ham_files.update(filed.files)
            self._decoded.clear()
        for numbers in places:
            if len(numbers) < MOST_PER_ANCHOR:
                numbers.append(number)

    def _match(self, number: int, marks: Fingerprint) -> Match:
        label, lesson, filed = self._rows[number]
        if (taught := self._decoded.get(number)) is None:
            if len(self._decoded) > 20 * MOST_COMPARED:
                self._decoded.clear()
            taught = own_part(msgspec.msgpack.decode(filed.fingerprint, type=Fingerprint), self._ordinary)
            self._decoded[number] = taught
        if label == "spam" and is_other_notice(taught, marks, self._ordinary):
            return Match(0, lesson, label, number)
        return Match(likeness(taught, marks, label == "spam", self._knows_ham_files), lesson, label, number)
