"""A compiled model: key to column in one look-up, then frequency, weight, scale and the head.

A score is a starting point and three parts: who sent it, what it says, and how it was sent.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from synsift.features import FEATURE_VERSION, Counts, Extractor
from synsift.features.concepts import ConceptTable
from synsift.features.extractor import batches
from synsift.features.layout import Occurrences
from synsift.features.translation import Translator
from synsift.mail import Message
from synsift.mail.verdict import SPAM_POINTS
from synsift.methods.weighting.frequency import term_frequencies
from synsift.scoring.crediting import feature_evidence, identity_evidence, passage_evidence, route_doubt
from synsift.scoring.evidence import Evidence
from synsift.scoring.file import Arrays, outdated, read_model_file
from synsift.scoring.heads import Head, SidedHead, load_head
from synsift.scoring.info import ModelInfo
from synsift.scoring.prior import Prior, Standing
from synsift.scoring.readings import hides_much, passages, passes_on, unhidden
from synsift.scoring.rows import Rows, Scaling
from synsift.settings.weighting import Frequency

_Part = TypeVar("_Part", ConceptTable, Scaling)

_FULL_SUSPICION = 0.2
"""The margin of route and identity from which the worst passage stands for the whole text."""
_HAM_TO_HALF_KNOW_ROUTES = 150
_HAMLIKE_CONTENT = -0.2
_MOST_A_PASSAGE_SAYS = 0.8
_TELLING_PASSAGE = (0.0, 0.25)
"""The margins between which a passage comes to count. Any long text has one that is merely unfamiliar."""
_ROUNDING_ERROR = 1e-3


class About(msgspec.Struct, frozen=True):
    """The JSON part of a model file."""

    feature_version: int
    info: ModelInfo
    frequency: Frequency
    merges_by_or: bool
    head: str
    languages: list[str] = []


class _Judged(NamedTuple):
    margins: NDArray[np.float64]
    standing: Standing
    route_shares: NDArray[np.float64]
    readings: list[Message]
    """Each message as it was read: with its hidden text shown, if that is worse."""
    worst: dict[int, tuple[Message, float]]
    """For some, a passage and its share of what the message says."""


class Model:
    def __init__(self, about: About, arrays: Arrays, head: Head) -> None:
        self.info = about.info
        self._about, self._head = about, head
        self._extractor = Extractor(
            about.info.pipeline,
            _part_of(arrays, ConceptTable),
            about.info.marks,
            translator=Translator.stored(arrays, about.languages),
        )
        self._column_of_key, self._weights = arrays["column_of_key"], arrays["weights"]
        self._scaling = _part_of(arrays, Scaling)
        self._is_sided = isinstance(head, SidedHead)
        self._prior = Prior._make(arrays[name] for name in Prior._fields)

    @classmethod
    def load(cls, path: Path) -> Self:
        described, arrays = read_model_file(path)
        if described["feature_version"] != FEATURE_VERSION:
            raise outdated(path, "was trained by a release that reads mail differently")
        try:
            about = msgspec.convert(described, About)
            return cls(about, arrays, load_head(about.head, arrays, path))
        except msgspec.ValidationError as error:
            raise outdated(path, f"has settings that this release lacks ({error})") from error
        except KeyError as error:
            raise outdated(path, f"lacks the array {error}, which this release needs") from error

    def points(self, messages: Sequence[Message]) -> NDArray[np.float64]:
        judged = map(self._judged, batches(messages))
        points = [self.info.calibration.points(one.margins, one.standing) for one in judged]
        return np.concatenate(points) if points else np.zeros(0)

    @cached_property
    def start(self) -> float:
        """The score with no evidence either way."""
        nobody = self._prior.standing(self._extractor.identities([Message()]))
        return float(self.info.calibration.points(self._head.margins(self._rows([], 1)), nobody)[0])

    def explain(self, message: Message) -> list[Evidence]:
        """All that moved the score from `start`, strongest first."""
        judged, line = self._judged([message]), self.info.calibration
        evidence = self._evidence(message, float(judged.route_shares[0]))
        evidence += self._other_readings(message, judged)
        evidence.append(route_doubt(judged.margins, judged.standing, line))
        if (table := self._extractor.identities([message])).any():
            is_distrusted = bool(self._prior.distrusts(table)[0])
            own = self.info.marks.without_banners(message)
            evidence += identity_evidence(own, judged.margins, judged.standing, is_distrusted, line)
        moved = float(line.points(judged.margins, judged.standing)[0]) - self.start
        # Only a linear classifier's score is the sum of its features' points.
        if abs(rest := moved - sum(item.points for item in evidence)) > _ROUNDING_ERROR:
            evidence.append(Evidence("structure", "What the reasons do together, and none alone", (), rest))
        # A credit that was cancelled may be left a hair on the side of spam.
        return sorted(
            (item for item in evidence if round(item.points, 6)), key=lambda item: -abs(item.points)
        )

    def counted(self, messages: Sequence[Message]) -> Counts:
        """Their features, as training counted those of the taught mail."""
        return self._extractor.count(messages)

    def knows_sender(self, address: str) -> bool:
        """Whether it holds a hash of that address, as one that sent only ham."""
        return bool(self._prior.knows(self._extractor.identities([Message(sender=address)]))[0])

    def _judged(self, batch: Sequence[Message]) -> _Judged:
        standing = self._prior.standing(self._extractor.identities(batch))
        says, how = self._sides(batch)
        of_route = standing.route_shares(how) if self._is_sided else np.ones(len(how))
        hamlike = _HAMLIKE_CONTENT * self.info.calibration.unit
        for at, (content, route) in enumerate(zip(says.tolist(), how.tolist(), strict=True)):
            # A good route in full may make up for spam that its sender only shows, as in "Is this real?"
            if route < 0 and content > hamlike and passes_on(batch[at]):
                of_route[at] = min(of_route[at] - (content - hamlike) / route, 1)
        how *= of_route
        readings = list(batch)
        if hiding := [at for at, message in enumerate(batch) if hides_much(message)]:
            shown = [unhidden(batch[at]) for at in hiding]
            for at, reading, margin in zip(hiding, shown, self._sides(shown)[0], strict=True):
                if margin > says[at]:
                    says[at], readings[at] = margin, reading
        worst = {}
        for at, share in self._suspects(says, how, standing):
            cuts = passages(self.info.marks.without(batch[at]))
            margins = np.concatenate([self._sides(some)[0] for some in batches(cuts)])
            share *= float(np.interp(margins.max() / self.info.calibration.unit, _TELLING_PASSAGE, (0, 1)))
            if share and margins.max() > says[at]:
                says[at] += share * (margins.max() - says[at])
                worst[at] = cuts[margins.argmax()], share
        return _Judged(says + how, standing.with_sides(says, how), of_route, readings, worst)

    def _suspects(
        self, says: NDArray[np.float64], how: NDArray[np.float64], standing: Standing
    ) -> Iterator[tuple[int, float]]:
        """The messages that a passage could make spam, and the share of the say that it would get.

        Innocent padding cannot mend a suspect route or sender, and ham that holds some spam has neither.
        To a young filter, though, many a good route looks suspect.
        """
        calibration = self.info.calibration
        suspicion = how / calibration.unit + standing.margins
        if not self._is_sided or max(suspicion.tolist()) <= 0:
            return
        maturity = self.info.ham / (self.info.ham + _HAM_TO_HALF_KNOW_ROUTES)
        shares = maturity * np.minimum(suspicion / _FULL_SUSPICION, 1)
        either = np.array([says, says + shares * (_MOST_A_PASSAGE_SAYS * calibration.unit - says)])
        before, after = calibration.points(either + how, standing.with_sides(either, how)).tolist()
        for at, share in enumerate(shares.tolist()):
            if share > 0 and before[at] < SPAM_POINTS <= after[at]:
                yield at, share

    def _sides(self, batch: Sequence[Message]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The margins of the content and of the headers. A head that cannot part them gives the first all."""
        rows = self._rows(self._extractor.find(batch), len(batch))
        if isinstance(self._head, SidedHead):
            return self._head.sides(rows)
        return self._head.margins(rows), np.zeros(len(batch))

    def _evidence(self, message: Message, route_share: float) -> list[Evidence]:
        occurrences = list(self._extractor.find([message]))
        row = self._rows(occurrences, 1)
        points = self._head.contributions(row) * self.info.calibration.points_per_margin
        row, as_read = row._replace(values=points.astype(np.float32)), self.info.marks.without(message)
        return feature_evidence(as_read, occurrences, self._column_of_key, row, route_share)

    def _other_readings(self, message: Message, judged: _Judged) -> Iterator[Evidence]:
        """What its hidden text, and then its worst passage, added to the message as it is shown."""
        reading, (passage, share) = judged.readings[0], judged.worst.get(0, (message, 0.0))
        if reading is not message or share:
            says = self._sides([message, reading, passage])[0] * self.info.calibration.points_per_margin
            shown, unhidden, worst = says.tolist()
            yield passage_evidence("Hidden text", message.hidden, unhidden - shown)
            name = "Judged by its worst passage" if passage.text else "Judged by its subject, links and form"
            yield passage_evidence(name, passage.text or passage.subject, share * (worst - unhidden))

    def _rows(self, occurrences: Iterable[Occurrences], count: int) -> Rows:
        # The column of a key that the model does not use has every bit set, which puts it in no row.
        codes = [self._column_of_key.take(found.keys) | found.row_codes for found in occurrences]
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
