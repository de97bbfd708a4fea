"""What an evaluation finds. Plain values that are saved as JSON and need no numpy to read.

An `Evaluation` is small: settings, figures and curves. Its `Details` hold a row for each message.
"""

from typing import Any

from msgspec import Struct

from synsift.common.errors import InputError
from synsift.evaluation.agreement import Interval, agreement
from synsift.evaluation.plans import CorpusSource, Plan

HAM, SPAM = "ham", "spam"
SIGNIFICANCE = 0.05
FORMAT = 2


class Skipped(Struct, frozen=True):
    source: str
    reason: str


class CorpusInfo(Struct, frozen=True):
    name: str
    source: CorpusSource
    layout: str
    fingerprint: str
    classes: tuple[str, ...]
    sizes: tuple[int, ...]
    duplicates: int
    """Messages whose text an earlier one has."""
    unreadable: tuple[Skipped, ...]
    passed_over: tuple[str, ...]
    """Files that belong to no class, such as a read-me."""
    columns: tuple[str, ...] = ()
    """Which columns of a table were read. Tables of one folder may differ."""

    @property
    def is_spam_corpus(self) -> bool:
        return self.classes == (HAM, SPAM)


class Figures(Struct, frozen=True, kw_only=True):
    """Shares are from 0 to 1, and intervals are at 95%. `None` means that a figure does not apply.

    All from flagged ham to TCR follow from the run's confusion matrix.
    """

    ham: int | None = None
    ham_flagged: int | None = None
    ham_flagged_interval: Interval | None = None
    spam: int | None = None
    spam_missed: int | None = None
    spam_missed_interval: Interval | None = None
    accuracy: float
    accuracy_interval: Interval
    precision: float
    recall: float
    """Precision and recall are spam's in a spam corpus, and otherwise the mean over classes."""
    micro_f1: float
    macro_f1: float
    f_score: float
    """The harmonic mean of macro precision and macro recall."""
    kappa: float
    tcr_1: float | None = None
    tcr_9: float | None = None
    tcr_999: float | None = None
    """Also `None` if there was no error, when the ratio is infinite."""
    roc_error_percent: float | None = None
    spam_missed_at_tenth_percent: int | None = None
    degree_of_confidence: float | None = None
    features_before: int
    features_after: int
    trained_on: int
    tested_on: int
    featurise_seconds: float
    train_seconds: float
    test_seconds: float


class Comparison(Struct, frozen=True):
    """Two runs on the messages that both were tested on. Copies of a message count once."""

    shared: int
    only_first_wrong: int
    only_second_wrong: int
    p_value: float

    @property
    def is_significant(self) -> bool:
        return self.p_value < SIGNIFICANCE

    def __str__(self) -> str:
        better = "first" if self.only_first_wrong < self.only_second_wrong else "second"
        finding = f"The {better} is better" if self.is_significant else "The difference could be noise"
        return (
            f"{finding} (p = {self.p_value:.2g}): of {self.shared:,} messages, {self.only_first_wrong:,} "
            f"are wrong only in the first run and {self.only_second_wrong:,} only in the second."
        )


class Run(Struct, frozen=True, kw_only=True):
    """One pipeline's results."""

    number: int
    """From 1, in the order of the evaluation's runs."""
    name: str
    parameters: dict[str, Any]
    """What sets it apart: settings by dotted key, or scenario, stage, steps, imbalance and training."""
    settings: dict[str, Any]
    """The whole pipeline, by dotted key."""
    leaks: bool
    """Its reduction saw the test labels, so its figures flatter it."""
    figures: Figures
    confusion: list[list[int]]
    """Verdicts: a row for each true class and a column for each class given."""
    roc: list[tuple[float, float]]
    """Corners of the ROC curve: the share of ham flagged, and of spam caught."""
    against_best: Comparison | None = None
    """This run first, the best second. `None` for the best, and where the two cannot be compared."""
    own_confusion: list[list[int]] | None = None
    """The classifier's own decisions, as papers report them. `None` where those are the verdicts."""
    folds: list[dict[str, float]] = []
    """In k-fold, the main figures of each fold."""
    searched: list[dict[str, float]] = []
    """For each fold, the IFS parameters that its search chose. It leaves those that change no decision."""
    overruled: tuple[int, int] | None = None
    """In a replay, how many of the model's verdicts corrections mended, and how many they spoiled."""

    @property
    def own(self) -> dict[str, Any]:
        """Accuracy to kappa, of the classifier's own decisions."""
        return agreement(self.own_confusion or self.confusion, self.figures.ham is not None)


class Evaluation(Struct, frozen=True, kw_only=True):
    id: str
    created: float
    version: str
    corpus: CorpusInfo
    plan: Plan
    """With the protocol and the calibration that were used."""
    runs: list[Run]
    best: int
    """The number of the best run among those that do not leak."""
    recommended: int | None = None
    """After tuning, the run to use. It is 1, the present settings, unless another is clearly better."""
    languages: list[str] = []
    """The codes of those that were read as concepts, beside English."""
    notes: list[str]
    seconds: float
    format: int = 1
    """As it was saved. See `upgrading`."""

    def run(self, number: int) -> Run:
        if not 1 <= number <= len(self.runs):
            raise InputError(f"Evaluation {self.id} has no run {number}. Choose from 1 to {len(self.runs)}.")
        return self.runs[number - 1]


class Item(Struct, frozen=True, array_like=True):
    """A message of the corpus. Its title and sender are a stranger's text."""

    source: str
    label: int
    group: int
    title: str
    sender: str


class Outcome(Struct, frozen=True):
    """Parallel lists: the items that a run was tested on, the class that each was given, and its score."""

    tested: list[int]
    given: list[int]
    scores: list[float]
    """Points if calibrated, else the classifier's margin. Empty unless the corpus is of ham and spam."""


class Grade(Struct, frozen=True, array_like=True):
    """A feature by one rule, in the class that it serves best."""

    class_name: str
    x: float
    y: float
    y_relative: float
    """Y against the class's largest, in percent. It has the same bands as X: 25, 50 and 75."""
    z: float
    x_band: str
    y_band: str
    label: str


class FeatureRow(Struct, frozen=True, array_like=True):
    """A feature, with the fields of its `Grade` by the paper's rule. Its name is a stranger's text."""

    name: str
    class_name: str
    x: float
    y: float
    y_relative: float
    z: float
    x_band: str
    y_band: str
    label: str
    chosen: bool
    also_chosen_by: tuple[str, ...]
    view: str = ""
    scaled: Grade | None = None


class Tally(Struct, frozen=True):
    """One view's features in each cell, by the paper's rule or the scaled one."""

    view: str
    is_scaled: bool
    counts: list[list[int]]
    chosen: list[list[int]]


class FeatureReport(Struct, frozen=True):
    """Fuzzy selection on one training set. The matrices are indexed [band of X][band of Y]."""

    run: int
    bands: tuple[str, ...]
    """From least to most relevant."""
    labels: list[list[str]]
    counts: list[list[int]]
    chosen: list[list[int]]
    overlap: dict[str, int]
    """How many of the chosen features each other method chooses too."""
    rows: list[FeatureRow]
    """Best first. Of a cell with very many features, only the best."""
    scaled_labels: list[list[str]] = []
    tallies: list[Tally] = []


class Details(Struct, frozen=True):
    items: list[Item]
    outcomes: list[Outcome]
    features: FeatureReport | None = None
