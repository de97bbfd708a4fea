"""Which messages train and which test.

No message is tested twice. No text is on both sides of a fold, except in a replay: a filter meets copies.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from synsift.common.errors import InputError
from synsift.evaluation.corpora import Corpus
from synsift.evaluation.plans import Plan

Rows = NDArray[np.intp]

MAX_LEFT_OUT = 5000
MAX_REBUILDS = 1000
REPLAY_GROWTH = 1.25
REPLAY_LEAST_STEP = 20


@dataclass(frozen=True)
class Fold:
    train: Rows
    test: Rows


def make_folds(corpus: Corpus, plan: Plan) -> tuple[list[Fold], list[str]]:
    """The protocol's folds, and what the user should know about them."""
    notes: list[str] = []
    rows = np.arange(len(corpus.labels))
    match plan.protocol:
        case "given" | "curve" if corpus.is_test is not None:
            test = rows[corpus.is_test]
            train = _without_copies(rows[~corpus.is_test], test, corpus)
            if copies := len(rows) - len(test) - len(train):
                notes.append(f"Left out of training, as copies of test messages: {copies:,}.")
            folds = [Fold(train, test)]
        case "given":
            raise InputError(f"{corpus.info.name} has no train and test of its own. Choose another protocol.")
        case "kfold":
            position, _ = _positions(corpus, rows, plan.seed)
            folds = _folds_by(np.floor(position * plan.folds))
        case "loo":
            if (count := corpus.groups.max() + 1) > MAX_LEFT_OUT:
                raise InputError(
                    f"Leave-one-out would train {count:,} times, and the limit is {MAX_LEFT_OUT:,}. "
                    "Use --protocol kfold."
                )
            folds = _folds_by(corpus.groups)
        case "time":
            folds = _by_time(corpus, _in_time(corpus, notes), plan.test_share, notes)
        case "replay":
            folds = _replayed(corpus, _in_time(corpus, notes), plan, notes)
        case _:
            position, rank = _positions(corpus, rows, plan.seed)
            is_test = (rank > 0) & ((position >= 1 - plan.test_share) | (rank == 1))
            folds = [Fold(rows[~is_test], rows[is_test])]
    if plan.protocol == "curve":
        part = "the corpus's own test part" if corpus.is_test is not None else f"{100 * plan.test_share:g}%"
        notes.append(f"Every size is tested on the same {len(folds[0].test):,} messages: {part}.")
    if not any(len(fold.test) for fold in folds) or not all(_can_train(f.train, corpus) for f in folds):
        raise InputError(
            f"{corpus.info.name} leaves too little to train and test on under this protocol: training needs "
            "two classes, and testing needs other texts. Add messages, or choose another protocol."
        )
    return folds, notes


def gets_feedback(corpus: Corpus, plan: Plan) -> NDArray[np.bool_]:
    """The messages that a replay teaches."""
    return np.random.default_rng(plan.seed).random(len(corpus.labels)) < plan.feedback_share


def thinned(folds: list[Fold], corpus: Corpus, seed: int, imbalance: float, share: float) -> list[Fold]:
    """The folds with classes cut to `imbalance` to one (unless 0), and training cut to `share`.

    A smaller sample lies within each larger one. Every class keeps a training message.
    """
    kept = np.ones(len(corpus.info.classes))
    if imbalance:
        sizes = np.array(corpus.info.sizes)
        steps = np.argsort(np.argsort(-sizes, kind="stable")) / (len(sizes) - 1)
        wanted = imbalance**-steps
        kept = wanted * (sizes / wanted).min() / sizes

    def thin(rows: Rows, shares: NDArray[np.float64]) -> Rows:
        if (shares >= 1).all():
            return rows
        position, rank = _positions(corpus, rows, seed + 1)
        return rows.compress((position < shares[corpus.labels[rows]]) | (rank == 0))

    return [Fold(thin(fold.train, kept * share), thin(fold.test, kept)) for fold in folds]


def _positions(corpus: Corpus, rows: Rows, seed: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Shuffle each class's groups, and give each row its group's place from 0 to 1.

    The first measure counts messages, which is what stratifies. The second counts groups, and is 0 for
    a class's first group and 1 for its last.
    """
    _, first, group, sizes = np.unique(
        corpus.groups[rows], return_index=True, return_inverse=True, return_counts=True
    )
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    labels = corpus.labels[rows[first]]
    position, rank = np.zeros((2, len(sizes)))
    for label in np.unique(labels):
        members = shuffled[labels[shuffled] == label]
        position[members] = (sizes[members].cumsum() - sizes[members] / 2) / sizes[members].sum()
        rank[members] = np.linspace(0, 1, len(members))
    return position[group], rank[group]


def _folds_by(key: NDArray[np.generic]) -> list[Fold]:
    return [Fold(np.flatnonzero(key != value), np.flatnonzero(key == value)) for value in np.unique(key)]


def _in_time(corpus: Corpus, notes: list[str]) -> Rows:
    undated = int(np.isnan(corpus.times).sum())
    if 2 * undated > len(corpus.times):
        if np.count_nonzero(np.diff(corpus.labels)) < len(corpus.info.classes):
            raise InputError(
                f"{corpus.info.name} has no order in time: most of its messages have no time of receipt, "
                "and it lists one class after another. Choose another protocol."
            )
        order = np.arange(len(corpus.times))
        notes.append("Most messages have no time of receipt or ISO 8601 date, so their listed order is used.")
    else:
        order = np.argsort(np.nan_to_num(corpus.times, nan=-np.inf), kind="stable")
        if undated:
            notes.append(f"Counted as the oldest, for want of a time of receipt: {undated:,}.")
    return order


def _by_time(corpus: Corpus, order: Rows, test_share: float, notes: list[str]) -> list[Fold]:
    train, later = np.split(order, [round(len(order) * (1 - test_share))])
    test = _without_copies(later, train, corpus)
    if copies := len(later) - len(test):
        notes.append(f"Not scored, as copies of messages already learned: {copies:,}.")
    return [Fold(np.sort(train), test)]


def _replayed(corpus: Corpus, order: Rows, plan: Plan, notes: list[str]) -> list[Fold]:
    """A fold for each model: what had been taught when it was built, and what arrived while it served."""
    taught = np.flatnonzero(gets_feedback(corpus, plan)[order])
    _, first_of_class = np.unique(corpus.labels[order[taught]], return_index=True)
    if len(first_of_class) < 2:
        raise InputError(
            f"Teaching {100 * plan.feedback_share:g}% of the {len(order):,} messages teaches no two classes. "
            "Teach a larger share."
        )
    sizes = [int(np.sort(first_of_class)[1]) + 1]
    while sizes[-1] < len(taught):
        usual = max(round(sizes[-1] * REPLAY_GROWTH), sizes[-1] + REPLAY_LEAST_STEP)
        sizes.append(sizes[-1] + plan.rebuild_every if plan.rebuild_every else usual)
    starts = [int(taught[size - 1]) + 1 + plan.feedback_delay for size in sizes[:-1]]
    if starts and starts[0] - plan.feedback_delay < len(order) <= starts[0]:
        raise InputError(
            f"With a delay of {plan.feedback_delay:,}, all {len(order):,} messages arrive before two classes "
            "are taught. Choose a shorter delay."
        )
    starts = [start for start in starts if start < len(order)]
    if len(starts) > MAX_REBUILDS:
        raise InputError(
            f"That is {len(starts):,} rebuilds, and the limit is {MAX_REBUILDS:,}. Rebuild less."
        )
    if starts:
        when = (
            f"after every {plan.rebuild_every:,} lessons"
            if plan.rebuild_every
            else "whenever the taught mail has grown by a quarter"
        )
        notes.append(
            f"Scoring starts after message {starts[0]:,}, once two classes have been taught, and includes "
            f"copies of earlier mail. The model is rebuilt {when}: {len(starts):,} times in all."
        )
    return [
        Fold(np.sort(order[taught[:size]]), order[start:end])
        for size, (start, end) in zip(sizes, itertools.pairwise([*starts, len(order)]), strict=False)
    ]


def _without_copies(rows: Rows, of: Rows, corpus: Corpus) -> Rows:
    return rows[~np.isin(corpus.groups[rows], corpus.groups[of])]


def _can_train(rows: Rows, corpus: Corpus) -> bool:
    return len(np.unique(corpus.labels[rows])) > 1
