"""Building a model from the store, and deciding whether it becomes the active one.

One rebuild runs in a home at a time. Whatever happens to it, the active model stays whole, and how it
ended is recorded for `status`.
"""

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synsift.common.errors import ModelError, SynsiftError
from synsift.learning import quality_gate
from synsift.learning.dataset import load_dataset, tidy_cache
from synsift.learning.folders import reconcile
from synsift.learning.teaching import Report, record, settle
from synsift.learning.trigger import pipeline_values, why_due
from synsift.mail.batching import batches
from synsift.mail.mailboxes import list_files, messages_in
from synsift.progress import Cancelled, Progress, silent
from synsift.readiness import missing_for_training
from synsift.settings import Home, Settings, load_settings
from synsift.store.locks import is_locked, locked
from synsift.store.messages import Label, Revision, open_store
from synsift.store.versions import Rebuild, RebuildOutcome, Step, Version, Versions


@dataclass(frozen=True)
class Training:
    """What `train` did. `version` is None if there is too little mail, and `rebuild.reason` says so."""

    ham: Report
    spam: Report
    folders: Report
    conflicts: int
    """Messages given as both ham and spam. They count as ham."""
    rebuild: Rebuild
    version: Version | None
    released: bool
    """A rollback was in force until now."""


def train(
    home: Home,
    ham: Sequence[str | Path] = (),
    spam: Sequence[str | Path] = (),
    overrides: Mapping[str, Any] | None = None,
    progress: Progress = silent,
) -> Training:
    """Record the messages and what is new in the watched folders, then build and activate a model.

    Those `overrides` that belong to the pipeline are saved, for automatic rebuilds to go on using.
    """
    settings = load_settings(home, overrides)
    reports: dict[Label, Report] = {"spam": Report(), "ham": Report()}
    files: dict[Label, list[str]] = {
        "spam": _files_given(spam, ham, reports["spam"]),
        "ham": _files_given(ham, spam, reports["ham"]),
    }
    versions = Versions(home.models)
    with locked(versions.train_lock, _waiting(progress)), _rebuilding(versions, progress) as progress:
        folders = reconcile(home, settings, settle_seconds=0)
        conflicts = _record(home, settings, files, reports, progress)
        held = versions.held
        rebuild = _rebuild(home, settings, progress, explicit=True)
        if saved := {key: value for key, value in (overrides or {}).items() if key in rebuild.pipeline}:
            from synsift.settings.editing import save_settings

            save_settings(home, saved)
    version = versions.get(rebuild.version)
    return Training(
        reports["ham"], reports["spam"], folders, conflicts, rebuild, version, held and not versions.held
    )


def rebuild_if_due(home: Home, overrides: Mapping[str, Any] | None = None) -> Rebuild | None:
    """An automatic rebuild: it yields to `train`, a rollback, and an active model that is clearly better."""
    versions = Versions(home.models)

    def give_way(step: str, done: int, total: int) -> None:
        if is_locked(versions.train_lock):
            raise Cancelled

    with contextlib.suppress(Cancelled), _rebuilding(versions, give_way) as progress:
        # Read only now: the `train` that this waited for may have saved another pipeline.
        settings = load_settings(home, overrides)
        if not versions.held and why_due(home, settings):
            return _rebuild(home, settings, progress, explicit=False)
    return None


def _files_given(paths: Sequence[str | Path], others: Sequence[str | Path], report: Report) -> list[str]:
    """The files under `paths`, less what the other class names inside them, such as a mailbox's Junk."""
    files: list[str] = []
    resolved = [Path(os.path.realpath(other)) for other in others]
    for path in map(str, paths):
        top = Path(os.path.realpath(path))
        inner = (
            tuple(f"{Path(path, o.relative_to(top))}/" for o in resolved if top in o.parents)
            if top.is_dir()
            else ()
        )
        listed = list_files([path], report.note_unreadable)
        files += [file for file in listed if not (inner and f"{Path(file)}/".startswith(inner))]
    return files


def _waiting(progress: Progress) -> Callable[[], None]:
    def wait() -> None:
        progress("Waiting for a running rebuild", 0, 0)
        time.sleep(0.05)

    return wait


@contextlib.contextmanager
def _rebuilding(versions: Versions, progress: Progress) -> Iterator[Progress]:
    """Take the rebuild lock, and yield a `Progress` that other processes can follow too."""

    def report(step: str, done: int, total: int) -> None:
        versions.record_step(Step(step, done, total))
        progress(step, done, total)

    with locked(versions.rebuild_lock, _waiting(progress)):
        report("Starting", 0, 0)
        yield report


def _record(
    home: Home,
    settings: Settings,
    files: dict[Label, list[str]],
    reports: dict[Label, Report],
    progress: Progress,
) -> int:
    """Store the files' messages, ham last so that it wins a conflict. Returns the number of conflicts."""
    done, total = 0, sum(_size(file) for listed in files.values() for file in listed)
    with open_store(home.path, create=True) as store:
        try:
            for label, report in reports.items():
                messages = (one for file in files[label] for one in messages_in(file, report.note_unreadable))
                for batch in batches(messages):
                    with store.writing():
                        taught = [record(store, message, label, "train", picked=False) for message in batch]
                    report.taught += taught
                    done += sum(len(message.raw) for message in batch)
                    progress("Storing messages", min(done, total), total)
        finally:
            settle(store, home, settings, reports["ham"])
    given = [{item.identity for item in report.taught} for report in reports.values()]
    return len(given[0] & given[1])


def _size(file: str) -> int:
    try:
        return os.path.getsize(file)  # noqa: PTH202 (a Path costs more than the call)
    except OSError:
        return 0


def _rebuild(home: Home, settings: Settings, progress: Progress, explicit: bool) -> Rebuild:
    versions, started = Versions(home.models), time.time()
    with open_store(home.path) as store:
        revision, counts = store.revision(), store.counts()

    def ended(outcome: RebuildOutcome, reason: str, at: int, number: int | None = None) -> Rebuild:
        now = time.time()
        rebuild = Rebuild(outcome, reason, now, now - started, at, pipeline_values(settings), number)
        versions.record_rebuild(rebuild)
        return rebuild

    if missing := missing_for_training(counts["ham"], counts["spam"]):
        with versions.switching():
            active = versions.get(versions.active_number())
            if explicit or (not versions.held and active and revision.forgot > active.revision):
                versions.activate(None)
        tidy_cache(home, settings.pipeline, [])
        return ended("untrained", f"A model needs {missing}.", revision.latest)
    try:
        version = _build(home, settings, progress, explicit)
    except Cancelled:
        raise
    except Exception as error:
        reason = str(error) if isinstance(error, SynsiftError) else f"{type(error).__name__}: {error}"
        # A pipeline that was only tried, and is not saved, is no reason to hold up or start a rebuild.
        if not explicit:
            ended("failed", reason, revision.latest)
        if isinstance(error, ValueError | MemoryError):
            raise ModelError(f"No model could be built, and the active one stays. {reason}") from error
        raise
    outcome: RebuildOutcome = "refused" if version.refusal else "activated"
    with versions.switching():
        if outcome == "activated" and versions.held and not explicit:
            outcome = "held"
        if outcome == "activated":
            versions.activate(version.number)
        versions.prune(settings.retrain.keep_models)
    if outcome == "activated":
        _retire_fingerprints(home, settings, quality_gate.load_scores(versions.scores_file(version.number)))
    reason = "A rollback is in force." if outcome == "held" else version.refusal
    return ended(outcome, reason, version.revision, version.number)


def _build(home: Home, settings: Settings, progress: Progress, explicit: bool) -> Version:
    versions = Versions(home.models)
    data = load_dataset(home, settings.pipeline, progress)
    tidy_cache(home, settings.pipeline, data.messages)
    from synsift.training import train_model

    trained = train_model(data.matrix, data.is_spam, settings.pipeline, progress)
    scores = quality_gate.scores_of(data.messages, trained.cross_validated)
    refusal = ""
    active = versions.get(versions.active_number())
    if active and not explicit and not _must_go(versions, active, data.revision, settings):
        refusal = quality_gate.why_worse(
            scores, quality_gate.load_scores(versions.scores_file(active.number))
        )
    progress("Saving the model", 0, 0)
    number = max([*versions.numbers(), versions.active_number() or 0]) + 1
    trained.save(versions.model_file(number))
    quality_gate.save_scores(versions.scores_file(number), scores)
    info = trained.info
    version = Version(
        number=number,
        created=time.time(),
        revision=data.revision.latest,
        pipeline=pipeline_values(settings),
        ham=info.ham,
        spam=info.spam,
        features_before=info.features_before,
        features_after=info.features_after,
        figures=dict(info.figures),
        refusal=refusal,
    )
    versions.add(version)
    return version


def _retire_fingerprints(home: Home, settings: Settings, scores: quality_gate.Scores) -> None:
    """Mail taught in bulk leaves the corrections table once a model that never saw it gets it right."""
    with open_store(home.path) as store:
        if not store.bulk_fingerprinted():
            return
        right = quality_gate.judged_right(scores)
        with store.writing():
            for identity, _ in right.intersection(store.bulk_fingerprinted()):
                store.set_fingerprint(identity, None)
        settle(store, home, settings, Report())


def _must_go(versions: Versions, active: Version, revision: Revision, settings: Settings) -> bool:
    """Whether the active model is to be replaced even by a worse one."""
    return (
        revision.forgot > active.revision
        or active.pipeline != pipeline_values(settings)
        or versions.unusable_since() is not None
        or not versions.active_link.exists()
    )
