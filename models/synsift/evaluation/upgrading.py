"""Format 1 gave accuracy to kappa for the classifier's own decisions, beside a matrix of verdicts."""

from msgspec.structs import replace

from synsift.evaluation.agreement import agreement
from synsift.evaluation.results import FORMAT, Evaluation, Run


def upgraded(evaluation: Evaluation) -> Evaluation:
    if evaluation.format == FORMAT or not evaluation.plan.calibrated:
        return evaluation
    return replace(evaluation, runs=list(map(_with_both_matrices, evaluation.runs)))


def _with_both_matrices(run: Run) -> Run:
    """With two classes, accuracy and recall give the whole matrix back."""
    figures, (ham, spam) = run.figures, map(sum, run.confusion)
    caught = round(figures.recall * spam)
    passed = round(figures.accuracy * (ham + spam)) - caught
    own = [[passed, ham - passed], [spam - caught, caught]]
    return replace(run, own_confusion=own, figures=replace(figures, **agreement(run.confusion, True)))
