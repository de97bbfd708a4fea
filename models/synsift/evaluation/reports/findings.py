"""What several runs say together, in sentences."""

import re
from collections.abc import Callable
from typing import Any

from synsift.evaluation.comparing import FLAGGED_HAM_COST
from synsift.evaluation.reports.summary import majority, percent
from synsift.evaluation.results import Evaluation, Run

# The IFS measures whose gaps are never squared, whatever their parameters.
_PLAIN_GAPS = re.compile(
    r".*_hamming.*|wang_xin_1|chen.*|hong_kim|zhang_fu|hung_yang_(hausdorff_.|lp_.|w.|pk[13]|new2)"
)
# Higher is better.
_MERITS: dict[str, Callable[[Run], float]] = {
    "accuracy": lambda run: run.figures.accuracy,
    "kappa": lambda run: run.figures.kappa,
    "1−ROCA": lambda run: -(run.figures.roc_error_percent or 0),
    "accuracy at the classifier's own decision": lambda run: run.own["accuracy"] if run.own_confusion else 0,
}


def findings(evaluation: Evaluation) -> list[str]:
    """What several runs say together."""
    if len(evaluation.runs) < 2:
        return []
    best = evaluation.run(evaluation.best)
    weighing = f", counting a flagged ham as {FLAGGED_HAM_COST} errors" * evaluation.corpus.is_spam_corpus
    lines = [f"Best is run {best.number}{weighing}: {best.name}.", *_other_leaders(evaluation, best)]
    lines += _against_baseline(evaluation.runs) + _below_majority(evaluation)
    if evaluation.recommended == 1:
        lines.append("Keep the present settings: none of the others is clearly better.")
    elif evaluation.recommended:
        lines.append(
            f"Recommended: run {evaluation.recommended}, which beats the present settings beyond noise."
        )
    return lines


def _other_leaders(evaluation: Evaluation, best: Run) -> list[str]:
    rivals = [best, *(run for run in evaluation.runs if run.against_best and not run.leaks)]
    leads: dict[int, list[str]] = {}
    for name, merit in _MERITS.items():
        if (leader := max(rivals, key=merit)) is not best:
            leads.setdefault(leader.number, []).append(name)
    return [
        f"Run {number} ({evaluation.run(number).name}) leads in {' and in '.join(names)}."
        for number, names in leads.items()
    ]


def _below_majority(evaluation: Evaluation) -> list[str]:
    below = [run for run in evaluation.runs if run.figures.accuracy < majority(evaluation, run)[1]]
    if not below:
        return []
    name, share = majority(evaluation, below[0])
    lines = [
        f"Less accurate than always answering {name} ({percent(share)}): "
        f"{len(below)} of {len(evaluation.runs)} runs."
    ]
    if explained := sum(map(_averages_plain_gaps, below)):
        which = "each" if explained == len(below) else explained
        lines.append(
            f"In {which} of those the cause is the IFS measure, which adds up unsquared gaps. Most words "
            "are absent from any text, so the class with the shortest texts is nearest to nearly all. "
            "The paper has the same: 24% to 28% on BBC Sport."
        )
    return lines


def _averages_plain_gaps(run: Run) -> bool:
    kind, measure, weights = (run.settings[key] for key in ("classifier.kind", "ifs.measure", "ifs.weights"))
    return kind == "ifs" and weights == "uniform" and bool(_PLAIN_GAPS.fullmatch(measure))


def _against_baseline(runs: list[Run]) -> list[str]:
    def classifier(run: Run) -> tuple[Any, ...]:
        return tuple(item for item in run.settings.items() if item[0].startswith("classifier."))

    baseline = {classifier(r): r.figures.kappa for r in runs if r.parameters.get("scenario") == "baseline"}
    gains: dict[str, list[float]] = {}
    for run in runs:
        if (scenario := run.parameters.get("scenario")) != "baseline" and classifier(run) in baseline:
            gains.setdefault(str(scenario), []).append(run.figures.kappa - baseline[classifier(run)])
    return [
        f"Scenario {scenario}: kappa beats the baseline's in {sum(gain > 0 for gain in all_gains)} of "
        f"{len(all_gains)} runs, and equals it in {all_gains.count(0)}."
        for scenario, all_gains in gains.items()
    ]
