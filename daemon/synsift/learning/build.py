"""Building a model from the store, and deciding whether it becomes the active one.

One rebuild runs in a home at a time. Whatever happens to it, the active model stays whole, and how it
ended is recorded for `status`.
"""

import contextlib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from synsift.common.errors import ModelError, SynsiftError
from synsift.learning import quality_gate
from synsift.learning.dataset import tidy_cache
from synsift.learning.fitting import Fit, fit, lacking, still_taught
from synsift.learning.folders import read_every_root
from synsift.learning.site_import import SiteImport, Survey
from synsift.learning.teaching import Report, record, settle
from synsift.learning.trigger import pipeline_values, why_due
from synsift.mail.batching import batches
from synsift.mail.filing import later_label
from synsift.mail.identity import identity
from synsift.mail.imap.logins import Logins, Passwords
from synsift.mail.intake import Reading
from synsift.mail.unwrapping import unwrapped
from synsift.mail.verdict import Label
from synsift.progress import Cancelled, Progress, silent
from synsift.readiness import missing_for_training
from synsift.settings import Home, Settings, load_settings
from synsift.settings.extras import check_extras
from synsift.store import ham_survey, people
from synsift.store.languages import LanguageFiles
from synsift.store.locks import is_locked, locked
from synsift.store.messages import Store, open_store
from synsift.store.senders import keep_letters
from synsift.store.unwrap_stored import unwrap_stored
from synsift.store.versions import Rebuild, RebuildOutcome, Step, Version, Versions


@dataclass(frozen=True)
class Training:
    """What `train` did. `version` is None if there is too little mail, and `rebuild.reason` says so."""

    ham: Report
    spam: Report
    folders: Report
    conflicts: int
    """Messages given as both ham and spam. `later_label` says which they count as."""
    rebuild: Rebuild
    version: Version | None
    released: bool
    """A rollback was in force until now."""
    site: Survey | None = None


def train(
    home: Home,
    ham: Sequence[str | Path] = (),
    spam: Sequence[str | Path] = (),
    overrides: Mapping[str, Any] | None = None,
    progress: Progress = silent,
    passwords: Passwords = None,
    sites: Sequence[str] = (),
    per_user: int | None = None,
) -> Training:
    """Record the messages and what is new in the watched folders, then build and activate a model.

    Those `overrides` that belong to the pipeline are saved, for automatic rebuilds to go on using.
    """
    settings = load_settings(home, overrides)
    check_extras(settings)
    logins = Logins(home.path, passwords)
    readings: dict[Label, Reading] = {
        "spam": Reading("spam", spam, ham, logins),
        "ham": Reading("ham", ham, spam, logins),
    }
    reports = {label: Report(account=reading.account) for label, reading in readings.items()}
    site = SiteImport(home, settings, sites, per_user) if sites else None
    versions = Versions(home.models)
    with locked(versions.train_lock, _waiting(progress)), rebuilding(versions, progress) as progress:
        if site:  # first, so that a watch on it finds its old mail dealt with
            site.choose(progress)
            site.store(progress)
        folders = read_every_root(home, settings)
        conflicts = _record(home, settings, readings, reports, progress)
        keep_letters(home, readings["ham"].letters)
        was_pinned = versions.pinned
        built = rebuild(home, settings, progress, explicit=True)
        if saved := {key: value for key, value in (overrides or {}).items() if key in built.pipeline}:
            from synsift.settings.editing import save_settings

            save_settings(home, saved)
    version = versions.get(built.version)
    return Training(
        reports["ham"],
        reports["spam"],
        folders,
        conflicts,
        built,
        version,
        was_pinned and not versions.pinned,
        site.survey if site else None,
    )


def rebuild_if_due(home: Home, settings: Settings) -> Rebuild | None:
    """An automatic rebuild: it yields to `train`, a rollback, and an active model that is clearly better."""
    versions = Versions(home.models)

    def give_way(step: str, done: int, total: int) -> None:
        if is_locked(versions.train_lock):
            raise Cancelled

    if versions.pinned or not why_due(home, settings):
        return None
    before = versions.last_rebuild()
    with contextlib.suppress(Cancelled), rebuilding(versions, give_way) as progress:
        # A `train` that this waited for may have saved another pipeline than `settings` has.
        if not versions.pinned and versions.last_rebuild() == before:
            return rebuild(home, settings, progress)
    return None


def _waiting(progress: Progress) -> Callable[[], None]:
    def wait() -> None:
        progress("Waiting for a running rebuild", 0, 0)
        time.sleep(0.05)

    return wait


@contextlib.contextmanager
def rebuilding(versions: Versions, progress: Progress) -> Iterator[Progress]:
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
    readings: dict[Label, Reading],
    reports: dict[Label, Report],
    progress: Progress,
) -> int:
    """Store the messages, spam first. Returns the number that were given under both labels."""
    done, total = 0, sum(reading.size() for reading in readings.values())
    conflicts: set[bytes] = set()
    with open_store(home.path, create=True) as store:
        try:
            for label, reading in readings.items():
                spam = {item.identity for item in reports["spam"].taught}
                for batch in batches(unwrapped(reading, label == "spam", reports[label].note_unwrapped)):
                    with store.writing():
                        for message in batch:
                            if spam and (name := identity(message.raw)) in spam:
                                conflicts.add(name)
                                if later_label(message.raw) == "spam":
                                    continue
                            reports[label].taught.append(record(store, message, label, "train", picked=False))
                    done += sum(len(message.raw) for message in batch)
                    progress("Storing messages", min(done, total), total)
        finally:
            settle(store, home, settings, reports["ham"])
    return len(conflicts)


def rebuild(
    home: Home, settings: Settings, progress: Progress, explicit: bool = False, is_unusable: bool = False
) -> Rebuild:
    """Needs the `rebuilding` block. Only an `explicit` one, which a person asked for, skips the gate."""
    versions, started = Versions(home.models), time.monotonic()
    with open_store(home.path, create=True) as store:
        unwrap_stored(store)
        revision, listed = listing = store.listing()
    counts = Counter(one.label for one in listed)
    languages = LanguageFiles(home.path).checksums()

    def ended(outcome: RebuildOutcome, reason: str, at: int, number: int | None = None) -> Rebuild:
        seconds = time.monotonic() - started
        noted = Rebuild(
            outcome, reason, time.time(), seconds, at, pipeline_values(settings), number, languages
        )
        versions.record_rebuild(noted)
        return noted

    accepted = versions.accepted()
    has_forgotten = accepted is not None and revision.forgot > accepted.revision
    if missing := missing_for_training(counts["ham"], counts["spam"]):
        with versions.switching():
            if explicit or is_unusable or (has_forgotten and not versions.pinned):
                versions.activate(None)
        tidy_cache(home, settings.pipeline, [])
        return ended("untrained", f"A model needs {missing}.", revision.latest)
    try:
        choice = _Choice(fit(home, settings, progress, listing=listing))
        if accepted and not explicit:
            is_unfit = is_unusable or not versions.active_link.exists()
            is_unfit |= accepted.pipeline != pipeline_values(settings) or accepted.languages != languages
            choice = _through_the_gate(
                home, settings, progress, choice.candidate, accepted, is_unfit, has_forgotten
            )
        progress("Saving the model", 0, 0)
        chosen = choice.stand_in and choice.stand_in.save(versions, versions.next_number())
        version = choice.candidate.save(versions, versions.next_number(), choice.refusal)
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
    outcome: RebuildOutcome = "refused" if choice.refusal else "activated"
    reason, chosen = choice.refusal, chosen if choice.refusal else version
    with versions.switching():
        if versions.pinned and not (explicit or is_unusable):
            outcome, reason = ("refused", reason) if reason else ("held", "A rollback is in force.")
        elif chosen or choice.must_go:
            versions.activate(chosen.number if chosen else None)
            if choice.stand_in and chosen:
                reason += f" Model {chosen.number} is active, built without the doubtful lessons."
    with open_store(home.path, create=True) as store:
        if outcome == "activated":
            _retire_fingerprints(store, choice.candidate.scores)
        ham_survey.update(store, home.models)
        people.publish(store, home.models, settings.store.near_copies, everyone=True)
        limits = settle(store, home, settings, Report())
    with versions.switching():
        versions.prune(settings.retrain.keep_models if explicit else limits["retrain.keep_models"])
    return ended(outcome, reason, version.revision, version.number)


class _Choice(NamedTuple):
    candidate: Fit
    refusal: str = ""
    must_go: bool = False
    """The active model cannot stay, although the candidate is refused."""
    stand_in: Fit | None = None


def _through_the_gate(
    home: Home,
    settings: Settings,
    progress: Progress,
    candidate: Fit,
    accepted: Version,
    is_unfit: bool,
    has_forgotten: bool,
) -> _Choice:
    """Where the accepted model has to go, what is left of its lessons makes the one to beat, or to use."""
    scores = quality_gate.load_scores(Versions(home.models).scores_file(accepted.number))
    refusal = quality_gate.why_worse(candidate.scores, scores)
    if not (refusal and (is_unfit or has_forgotten)):
        return _Choice(candidate, refusal)
    trusted = still_taught(home, scores)
    if len(trusted) == len(scores) and not is_unfit:
        return _Choice(candidate, refusal)
    if trusted == dict(quality_gate.labels_of(candidate.scores)):
        return _Choice(candidate)
    if lacking(trusted):
        return _Choice(candidate, refusal, must_go=True)
    stand_in = fit(home, settings, progress, trusted)
    refusal = quality_gate.why_worse(candidate.scores, stand_in.scores)
    return _Choice(candidate, refusal, True, stand_in) if refusal else _Choice(candidate)


def _retire_fingerprints(store: Store, scores: quality_gate.Scores) -> None:
    """Mail taught in bulk leaves the corrections table once a model that never saw it gets it right."""
    if store.bulk_fingerprinted():
        right = quality_gate.judged_right(scores)
        with store.writing():
            for name, _ in right.intersection(store.bulk_fingerprinted()):
                store.set_fingerprint(name, None)
