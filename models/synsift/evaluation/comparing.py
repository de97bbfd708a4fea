"""Which run is best, whether a gap is more than noise, and which messages a run got wrong."""

import math
from collections.abc import Sequence

from msgspec import Struct

from synsift.evaluation.results import SIGNIFICANCE, Comparison, Details, Evaluation, Item, Outcome, Run

FLAGGED_HAM_COST = 9


class Judged(Struct, frozen=True):
    """A tested message. Its title and sender are a stranger's text."""

    source: str
    title: str
    sender: str
    truth: str
    given: str
    score: float | None


def recommend(runs: Sequence[Run], best: Run) -> int:
    """The best run's number if it clearly beats the first, which has the present settings; else 1.

    The best of many tries is flattered by chance, so the level is divided among them (Bonferroni). A
    threshold that merely fell lower wins no recommendation: the run must also rank mail as well, and
    flag no more ham.
    """
    present, gap = runs[0].figures, runs[0].against_best
    is_clear = (
        gap is not None
        and gap.only_first_wrong > gap.only_second_wrong
        and gap.p_value < SIGNIFICANCE / (len(runs) - 1)
        and (best.figures.ham_flagged or 0) <= (present.ham_flagged or 0)
        and (best.figures.roc_error_percent or 0) <= (present.roc_error_percent or 0)
    )
    return best.number if is_clear else 1


def _cost(run: Run) -> tuple[float, float]:
    """Lower is better: errors a message, a flagged ham counting nine times; then 1−ROCA."""
    figures = run.figures
    if figures.ham_flagged is None or figures.spam_missed is None:
        return 1 - figures.accuracy, 1 - figures.macro_f1
    errors = FLAGGED_HAM_COST * figures.ham_flagged + figures.spam_missed
    return errors / figures.tested_on, figures.roc_error_percent or 0.0


def ranked(runs: Sequence[Run]) -> list[Run]:
    """Best first, and those that leak last."""
    return sorted(runs, key=lambda run: (run.leaks, _cost(run)))


def mcnemar(items: Sequence[Item], first: Outcome, second: Outcome) -> Comparison:
    """McNemar's exact test. Copies of a message are not independent trials, so each text counts once."""
    wrong = [
        {items[row].group: given != items[row].label for row, given in zip(o.tested, o.given, strict=True)}
        for o in (first, second)
    ]
    shared = wrong[0].keys() & wrong[1].keys()
    only_first = sum(wrong[0][group] > wrong[1][group] for group in shared)
    only_second = sum(wrong[0][group] < wrong[1][group] for group in shared)
    return Comparison(len(shared), only_first, only_second, sign_test(only_first, only_second))


def sign_test(only_first: int, only_second: int) -> float:
    """The two-sided chance of so uneven a split."""
    trials = only_first + only_second
    tail = sum(
        math.exp(
            math.lgamma(trials + 1) - math.lgamma(k + 1) - math.lgamma(trials - k + 1) - trials * math.log(2)
        )
        for k in range(min(only_first, only_second) + 1)
    )
    return min(1.0, 2 * tail)


def judged(evaluation: Evaluation, details: Details, number: int) -> list[Judged]:
    """Every message that a run was tested on."""
    outcome, classes = details.outcomes[number - 1], evaluation.corpus.classes
    items = [details.items[row] for row in outcome.tested]
    scores: Sequence[float | None] = outcome.scores or [None] * len(items)
    return [
        Judged(item.source, item.title, item.sender, classes[item.label], classes[given], score)
        for item, given, score in zip(items, outcome.given, scores, strict=True)
    ]


def misclassified(evaluation: Evaluation, details: Details, number: int) -> list[Judged]:
    """By true class, so flagged ham comes first, and within a class the worst first."""
    wrong = [message for message in judged(evaluation, details, number) if message.truth != message.given]
    return sorted(wrong, key=lambda m: (m.truth, (m.score or 0) * (-1 if m.given > m.truth else 1)))
