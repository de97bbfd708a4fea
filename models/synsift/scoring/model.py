"""A compiled model: key to column in one look-up, then frequency, weight, scale and the head."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from synsift.features import FEATURE_VERSION, Counts, Extractor
from synsift.features.concepts import ConceptTable
from synsift.features.extractor import batches
from synsift.features.layout import Occurrences
from synsift.mail import Message
from synsift.methods.weighting.frequency import term_frequencies
from synsift.scoring.evidence import Evidence, gather_evidence
from synsift.scoring.file import Arrays, outdated, read_model_file
from synsift.scoring.heads import Head, load_head
from synsift.scoring.info import ModelInfo
from synsift.scoring.readings import unhidden
from synsift.scoring.rows import Rows, Scaling
from synsift.settings.weighting import Frequency

_Part = TypeVar("_Part", ConceptTable, Scaling)


class About(msgspec.Struct, frozen=True):
    """The JSON part of a model file."""

    feature_version: int
    info: ModelInfo
    frequency: Frequency
    merges_by_or: bool
    head: str


class Model:
    def __init__(self, about: About, arrays: Arrays, head: Head) -> None:
        self.info = about.info
        self._about, self._head = about, head
        self._extractor = Extractor(about.info.pipeline, _part_of(arrays, ConceptTable), about.info.marks)
        self._column_of_key, self._weights = arrays["column_of_key"], arrays["weights"]
        self._scaling = _part_of(arrays, Scaling)

    @classmethod
    def load(cls, path: Path) -> Self:
        described, arrays = read_model_file(path)
        if described["feature_version"] != FEATURE_VERSION:
            raise outdated(path, "was trained by a release that reads mail differently")
        try:
            about = msgspec.convert(described, About)
        except msgspec.ValidationError as error:
            raise outdated(path, f"has settings that this release lacks ({error})") from error
        return cls(about, arrays, load_head(about.head, arrays, path))

    def points(self, messages: Sequence[Message]) -> NDArray[np.float64]:
        """Text that seems hidden may count against a message, and never for it."""
        margins = self._margins(messages)
        hiding = [at for at, message in enumerate(messages) if message.hidden]
        margins[hiding] = np.maximum(
            margins[hiding], self._margins([unhidden(messages[at]) for at in hiding])
        )
        return self.info.calibration.points(margins)

    def explain(self, message: Message) -> list[Evidence]:
        """All that moved the score from the one that an empty message gets, strongest first."""
        if message.hidden:
            readings = [message, unhidden(message)]
            message = readings[self._margins(readings).argmax()]
        occurrences = list(self._extractor.find([message]))
        row = self._rows(occurrences, 1)
        points = self._head.contributions(row) * self.info.calibration.points_per_margin
        return gather_evidence(
            occurrences, self._column_of_key, row._replace(values=points.astype(np.float32))
        )

    def _margins(self, messages: Sequence[Message]) -> NDArray[np.float64]:
        margins = [
            self._head.margins(self._rows(self._extractor.find(batch), len(batch)))
            for batch in batches(messages)
        ]
        return np.concatenate(margins) if margins else np.zeros(0)

    def _rows(self, occurrences: Iterable[Occurrences], count: int) -> Rows:
        # The column of a key that the model does not use has every bit set, which puts it in no row.
        codes = np.concatenate(
            [self._column_of_key.take(found.keys) | found.row_codes for found in occurrences]
        )
        tally = Counts.tally(codes, count)
        counts = np.ones_like(tally.counts) if self._about.merges_by_or else tally.counts
        values = term_frequencies(counts, tally.indptr, self._about.frequency)
        rows = Rows(tally.indptr, tally.keys.astype(np.intp), values)  # else each look-up converts them
        values *= self._weights.take(rows.columns)
        if self._scaling:
            self._scaling.apply(rows)
        return rows


def _part_of(arrays: Arrays, kind: type[_Part]) -> _Part | None:
    return kind._make(arrays[name] for name in kind._fields) if kind._fields[0] in arrays else None
