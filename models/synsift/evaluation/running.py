"""Carrying out a plan on a corpus.

Messages are featurised once for each distinct way of reading them. Pipelines with the same
representation then go to a worker together, a task for each fold and each calibration fold.
"""

import contextlib
import math
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from synsift import training
from synsift.common.errors import InputError
from synsift.common.version import __version__
from synsift.evaluation.comparing import mcnemar, ranked, recommend
from synsift.evaluation.corpora import Corpus
from synsift.evaluation.feature_report import feature_report
from synsift.evaluation.featurising import featurise, set_aside
from synsift.evaluation.fitting import Task, run_task, step_keys
from synsift.evaluation.plans import Plan, Workers
from synsift.evaluation.pool import Pool, open_pool
from synsift.evaluation.replaying import replay
from synsift.evaluation.results import FORMAT, SPAM, Details, Evaluation, FeatureReport, Outcome, Run
from synsift.evaluation.splits import Fold, make_folds, thinned
from synsift.evaluation.studies import study_named
from synsift.evaluation.tallying import FoldFits, make_run
from synsift.evaluation.variants import Variant, expand
from synsift.features import Extractor
from synsift.features.identity_table import Table, table_in
from synsift.progress import Progress, silent
from synsift.readiness import missing_for_training
from synsift.settings import PipelineSettings

# In characters of mail, each of which costs about a tenth of a microsecond in one fit.
_FIXED_COST_OF_A_FIT = 1_000_000
_COST_OF_A_PROCESS = 25_000_000
_MOST_IN_MEMORY = 120_000_000

_Fits = dict[int, list[FoldFits]]
_Report = Callable[[float], None]


def evaluate(
    corpus: Corpus,
    plan: Plan = Plan(),  # noqa: B008 (frozen)
    present: Mapping[str, Any] | None = None,
    progress: Progress = silent,
    workers: Workers = Workers(),  # noqa: B008
) -> tuple[Evaluation, Details]:
    """`present` is the settings in use, by dotted key. `progress` may raise `Cancelled` between tasks."""
    started = time.time()
    plan = _with_protocol(plan, corpus)
    folds, notes = make_folds(corpus, plan)
    if not corpus.info.is_spam_corpus and (len(corpus.info.classes) == 2 or SPAM in corpus.info.classes):
        notes.append("For a spam filter's figures, say which classes are spam with --spam-label.")
    if codes := [language.code for language in corpus.languages]:
        notes.append(f"Concepts were read in English and in the added languages: {', '.join(codes)}.")
    plan = _with_calibration(plan, corpus, folds, notes)
    variants = _suited(expand(plan, present or {}), corpus, notes)
    if _is_filters_own(plan) and any(variant.leaks for variant in variants):
        raise InputError("The filter cannot replay a scenario that leaks. Choose another protocol.")
    work = _Work(corpus, plan, variants, folds, progress)
    with open_pool(workers, work.worthwhile_jobs()) as pool:
        runs, outcomes = work.carry_out(pool)
    if work.untrained:
        notes.append(
            "Where there was too little mail to calibrate a model, all mail passed, as it would in use."
        )
    runs, best = _compared(runs, outcomes, corpus, variants)
    evaluation = Evaluation(
        id=secrets.token_hex(4),
        created=started,
        version=__version__,
        corpus=corpus.info,
        plan=plan,
        runs=runs,
        best=best.number,
        recommended=recommend(runs, best) if study_named(plan.study).recommends else None,
        languages=codes,
        notes=notes,
        seconds=time.time() - started,
        format=FORMAT,
    )
    return evaluation, Details(corpus.items, outcomes, work.features)


def _with_protocol(plan: Plan, corpus: Corpus) -> Plan:
    usual = "given" if corpus.is_test is not None else "time" if corpus.info.layout == "store" else "split"
    if usual == "time":
        # Ham and spam are often collected years apart, and then a split by time has one class on a side.
        try:
            test = make_folds(corpus, Plan(protocol="time", test_share=plan.test_share))[0][0].test
        except InputError:
            usual = "split"
        else:
            usual = (
                "time" if np.bincount(corpus.labels[test], minlength=2).min() >= len(test) / 20 else "split"
            )
    return msgspec.structs.replace(plan, protocol=plan.protocol or study_named(plan.study).protocol or usual)


def _with_calibration(plan: Plan, corpus: Corpus, folds: list[Fold], notes: list[str]) -> Plan:
    usual = study_named(plan.study).calibrated and plan.protocol != "loo"
    calibrated = corpus.info.is_spam_corpus and (usual if plan.calibrated is None else plan.calibrated)
    if calibrated and (missing := _missing(corpus, folds[-1])):
        notes.append(f"To calibrate a threshold, training needs {missing}.")
        calibrated = False
    return msgspec.structs.replace(plan, calibrated=calibrated)


def _is_filters_own(plan: Plan) -> bool:
    return plan.protocol == "replay" and bool(plan.calibrated)


def _missing(corpus: Corpus, fold: Fold) -> str | None:
    return missing_for_training(*np.bincount(corpus.labels[fold.train], minlength=2).tolist())


def _suited(variants: list[Variant], corpus: Corpus, notes: list[str]) -> list[Variant]:
    """e-SDRS and SDRS know two classes. With more, the rest of a pipeline can still be tried."""

    def is_unsuited(variant: Variant) -> bool:
        pipeline = variant.pipeline
        return pipeline.reduction.method in ("esdrs", "sdrs") and "concepts" in pipeline.features.views

    unsuited = [variant for variant in variants if is_unsuited(variant)]
    if len(corpus.info.classes) == 2 or not unsuited:
        return variants
    if any(key.startswith(("esdrs.", "sdrs.")) for variant in unsuited for key in variant.parameters):
        raise InputError(
            f"e-SDRS and SDRS take two classes, and {corpus.info.name} has {len(corpus.info.classes)}. "
            "Choose two with --class, or name the spam with --spam-label."
        )
    notes.append("Synsets are not merged, because e-SDRS and SDRS take only two classes.")

    def unreduced(pipeline: PipelineSettings) -> PipelineSettings:
        return msgspec.structs.replace(
            pipeline, reduction=msgspec.structs.replace(pipeline.reduction, method="none")
        )

    return [replace(v, pipeline=unreduced(v.pipeline)) if is_unsuited(v) else v for v in variants]


def _compared(
    runs: list[Run], outcomes: list[Outcome], corpus: Corpus, variants: list[Variant]
) -> tuple[list[Run], Run]:
    """Runs at different imbalances face different tests, so only those at the first contend."""
    rivals = [
        run for run, variant in zip(runs, variants, strict=True) if variant.imbalance == variants[0].imbalance
    ]
    best = ranked(rivals)[0]
    against = {
        run.number: mcnemar(corpus.items, outcomes[run.number - 1], outcomes[best.number - 1])
        for run in rivals
        if run is not best
    }
    return [msgspec.structs.replace(run, against_best=against.get(run.number)) for run in runs], best


@dataclass(frozen=True)
class _Job:
    """A task, and where its fits belong."""

    task: Task
    variants: Sequence[int]

    @property
    def is_inner(self) -> bool:
        return not self.task.wants_decisions


@dataclass
class _Work:
    corpus: Corpus
    plan: Plan
    variants: list[Variant]
    folds: list[Fold]
    progress: Progress
    features: FeatureReport | None = None
    untrained: bool = False

    def worthwhile_jobs(self) -> int:
        size = self.corpus.messages.characters
        fits = len(self.variants) * len(self.folds) * (4 if self.plan.calibrated else 1)
        return max(
            1, min(fits * (size + _FIXED_COST_OF_A_FIT) // _COST_OF_A_PROCESS, _MOST_IN_MEMORY // (size + 1))
        )

    def carry_out(self, pool: Pool) -> tuple[list[Run], list[Outcome]]:
        by_reading: dict[str, list[int]] = {}
        for index, variant in enumerate(self.variants):
            by_reading.setdefault(Extractor(variant.pipeline).signature, []).append(index)
        results: dict[int, tuple[Run, Outcome]] = {}
        for indexes in by_reading.values():
            with tempfile.TemporaryDirectory(prefix="synsift-") as scratch:
                results |= self._run_together(indexes, pool, Path(scratch), len(results))
        return [results[i][0] for i in sorted(results)], [results[i][1] for i in sorted(results)]

    def _run_together(
        self, indexes: list[int], pool: Pool, scratch: Path, finished: int
    ) -> dict[int, tuple[Run, Outcome]]:
        corpus = self.corpus
        X, seconds = featurise(corpus, self.variants[indexes[0]].pipeline, pool, self.progress)
        identities = table_in(X)
        if pool.shares_files:
            X = set_aside(X, scratch)

        def report(done: float) -> None:
            share = (finished + len(indexes) * done) / len(self.variants)
            self.progress("Training and testing", int(100 * share), 100 if share else 0)

        report(0)
        if _is_filters_own(self.plan):
            fits = self._replayed(indexes, X, pool, report)
        else:
            fits = self._fitted(indexes, X, identities, pool, report)
        fuzzy = [i for i in indexes if self.variants[i].pipeline.selection.method == "fuzzy"]
        if fuzzy and self.features is None:
            first = max(fuzzy, key=lambda index: self.variants[index].training_share)
            self.features = feature_report(
                first + 1, self.variants[first].pipeline, corpus, X, fits[first][-1].fold.train
            )
        return {i: make_run(i + 1, self.variants[i], fits[i], corpus, self.plan, seconds) for i in indexes}

    def _fitted(self, indexes: list[int], X: Any, identities: Table, pool: Pool, report: _Report) -> _Fits:
        corpus = self.corpus
        y = corpus.labels == 1 if len(corpus.info.classes) == 2 else corpus.labels
        jobs = list(self._jobs(indexes, pool.jobs, identities))
        fits: _Fits = {index: [] for index in indexes}
        with contextlib.closing(
            pool.map(run_task, ((X, identities, y, job.task) for job in jobs))
        ) as results:
            for done, (job, task_fits) in enumerate(zip(jobs, results, strict=True), 1):
                for index, fit in zip(job.variants, task_fits, strict=True):
                    if job.is_inner:
                        fits[index][-1].inner.append((job.task.fold.test, fit))
                    else:
                        fits[index].append(FoldFits(job.task.fold, fit))
                report(done / len(jobs))
        return fits

    def _replayed(self, indexes: list[int], X: Any, pool: Pool, report: _Report) -> _Fits:
        fits: _Fits = {index: [] for index in indexes}
        for index in indexes:
            variant = self.variants[index]
            folds = thinned(self.folds, self.corpus, self.plan.seed, variant.imbalance, 1)
            self.untrained |= bool(_missing(self.corpus, folds[0]))
            with contextlib.closing(replay(self.corpus, X, self.plan, variant, folds, pool)) as served:
                for fold in served:
                    fits[index].append(fold)
                    report(sum(map(len, fits.values())) / len(indexes) / len(folds))
        return fits

    def _jobs(self, indexes: list[int], processes: int, identities: Table) -> Iterator[_Job]:
        """For each variant, a fold's job comes just before those of its inner folds."""
        keys = {index: step_keys(self.variants[index].pipeline) for index in indexes}
        sharing: dict[tuple[Any, ...], list[int]] = {}
        for index in sorted(indexes, key=lambda index: keys[index][:-1]):
            variant = self.variants[index]
            together = variant.imbalance, variant.training_share, variant.leaks, variant.pipeline.seed
            sharing.setdefault((*together, keys[index][0]), []).append(index)
        # Sharing gives way where it would leave processes idle.
        pieces = math.ceil(processes / (len(sharing) * len(self.folds)))
        is_spam_corpus = self.corpus.info.is_spam_corpus
        for (imbalance, share, leaks, seed, _), members in sharing.items():
            for fold in thinned(self.folds, self.corpus, self.plan.seed, imbalance, share):
                inner = self._inner_folds(fold, seed, identities)
                for piece in (part.tolist() for part in np.array_split(members, min(pieces, len(members)))):
                    pipelines = [self.variants[index].pipeline for index in piece]
                    yield _Job(Task(fold, pipelines, is_spam_corpus, True, leaks), piece)
                    yield from (_Job(Task(each, pipelines, True, False, leaks), piece) for each in inner)

    def _inner_folds(self, fold: Fold, seed: int, identities: Table) -> list[Fold]:
        if not self.plan.calibrated:
            return []
        if _missing(self.corpus, fold):
            self.untrained = True
            return []
        is_spam = self.corpus.labels[fold.train] == 1
        groups = training.kin(identities[fold.train], is_spam, self.corpus.groups[fold.train])
        held_out = training.folds(is_spam, groups, seed)
        return [Fold(fold.train[~held], fold.train[held]) for held in held_out]
