"""The unit of work: fit some pipelines on one set of rows, and try them on another.

The pipelines of a task share every leading step that they have in common. Test rows reach no `fit`,
except in a task marked as leaking.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import joblib
import numpy as np
from msgspec.structs import asdict, replace
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from synsift.evaluation.featurising import take
from synsift.evaluation.splits import Fold
from synsift.features.identity_table import Table
from synsift.methods.ifs.classifier import IFSClassifier
from synsift.methods.ifs.measures import MEASURES
from synsift.methods.ifs.search import GRID, best_settings
from synsift.scoring.prior import Prior, Standing
from synsift.settings import PipelineSettings
from synsift.settings.ifs import IfsSettings
from synsift.training import build_pipeline, feature_counts
from synsift.training.pipeline import fit_classifier
from synsift.training.sides import margins_given
from synsift.training.trainer import blank_margin


@dataclass(frozen=True)
class Task:
    fold: Fold
    pipelines: Sequence[PipelineSettings]
    wants_margins: bool
    wants_decisions: bool
    leaks: bool


@dataclass(frozen=True)
class Fit:
    """One pipeline on one fold. What was not asked for, or does not apply, is empty."""

    decisions: NDArray[np.intp]
    margins: NDArray[np.float64]
    standing: Standing | None
    confidence: NDArray[np.float64]
    features: tuple[int, int]
    train_seconds: float
    test_seconds: float
    searched: dict[str, float] | None = None
    blank: float = -np.inf
    """The margin of a message with no evidence, which a threshold must exceed."""


@dataclass(frozen=True)
class _Stage:
    """A fitted step, what it made of both sides, and the time spent up to here."""

    key: str
    step: tuple[str, Any]
    train: Any
    test: Any
    seconds: tuple[float, float]
    """In training, and in testing."""
    matchers: dict[IfsSettings, IFSClassifier] = field(default_factory=dict)


def step_keys(pipeline: PipelineSettings) -> list[str]:
    """Two pipelines whose keys begin alike can share those steps."""
    return [joblib.hash(step) for _, step in build_pipeline(pipeline).steps]


def run_task(X: Any, identities: Table, y: NDArray[Any], task: Task) -> list[Fit]:
    train, test = task.fold.train, task.fold.test
    prior = Prior.taught(identities[train], y[train])
    standing = prior.standing(identities[test])
    stages: list[_Stage] = []
    fits = []
    for settings in task.pipelines:
        *transformers, (name, classifier) = build_pipeline(settings).steps
        for depth, step in enumerate(transformers):
            key = joblib.hash(step[1])
            if depth < len(stages) and stages[depth].key == key:
                continue
            del stages[depth:]
            if not stages and task.leaks and (reducer := step[1].reduce) is not None:
                rows = np.union1d(train, test)
                step[1].reduce = FrozenEstimator(clone(reducer).fit(take(X, rows), y[rows]))
            stages.append(_fitted(key, step, stages[-1] if stages else None, X, y, task.fold))
        used = stages[: len(transformers)]
        fits.append(_classified(used, (name, classifier), y[train], task, prior, standing))
    return fits


def _fitted(
    key: str, step: tuple[str, Any], before: _Stage | None, X: Any, y: NDArray[Any], fold: Fold
) -> _Stage:
    start = time.process_time()
    train = step[1].fit_transform(before.train if before else take(X, fold.train), y[fold.train])
    fitted = time.process_time()
    test = step[1].transform(before.test if before else take(X, fold.test))
    seconds = np.add((fitted - start, time.process_time() - fitted), before.seconds if before else 0)
    return _Stage(key, step, train, test, (float(seconds[0]), float(seconds[1])))


def _classified(
    stages: list[_Stage], step: tuple[str, Any], y: NDArray[Any], task: Task, prior: Prior, standing: Standing
) -> Fit:
    last, classifier, nothing = stages[-1], step[1], np.zeros(0)
    start = time.process_time()
    if isinstance(classifier, IFSClassifier):
        classifier = _matcher(classifier, last, y, task)
    else:
        fit_classifier(classifier, stages[0].step[1], last.train, y)
    fitted = time.process_time()
    decisions = classifier.predict(last.test) if task.wants_decisions else nothing
    tested = time.process_time()
    is_confident = task.wants_decisions and isinstance(classifier, IFSClassifier)
    whole = Pipeline([*(stage.step for stage in stages), (step[0], classifier)])
    margins = nothing
    if task.wants_margins:
        margins, standing = margins_given(standing, classifier, last.test)
    return Fit(
        np.asarray(decisions, np.intp),
        margins,
        standing,
        classifier.confidence(last.test) if is_confident else nothing,
        feature_counts(whole),
        last.seconds[0] + fitted - start,
        last.seconds[1] + tested - fitted,
        searched_in(classifier) if isinstance(step[1], IFSClassifier) and step[1].settings.search else None,
        blank_margin(whole, prior) if task.wants_margins and task.wants_decisions else -np.inf,
    )


def searched_in(matcher: IFSClassifier) -> dict[str, float]:
    settings = matcher.settings_
    tunable = MEASURES[settings.measure].tunable
    return {name: getattr(settings, name) for axis in tunable for name in GRID[axis][0]}


def _matcher(wanted: IFSClassifier, stage: _Stage, y: NDArray[Any], task: Task) -> IFSClassifier:
    """Matchers that differ only in their measure share their patterns, and one search of parameters."""
    own = wanted.settings
    if own not in stage.matchers:
        kin = {p.ifs.measure: p.ifs for p in task.pipelines if _but_measure(p.ifs) == _but_measure(own)}
        fitted = IFSClassifier(replace(own, search=False), wanted.seed).fit(stage.train, y)
        chosen = best_settings(stage.train, y, own, kin, wanted.seed) if own.search else kin
        stage.matchers.update({kin[measure]: fitted.using(chosen[measure]) for measure in kin})
    return stage.matchers[own]


def _but_measure(settings: IfsSettings) -> dict[str, Any]:
    return asdict(settings) | {"measure": None}
