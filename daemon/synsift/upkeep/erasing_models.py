"""Replacing the models that learned erased mail.

The active one is built again from what remains of its own messages, under its own settings and labels. So
nothing gets in that the quality gate refused or that a rollback shut out.
"""

import contextlib
import time
from collections.abc import Collection

from synsift.common.errors import ModelError
from synsift.learning import quality_gate
from synsift.learning.fitting import fit, lacking, settings_of, still_taught
from synsift.progress import Progress
from synsift.scoring import Model
from synsift.settings import Home
from synsift.store.messages import open_store
from synsift.store.versions import Rebuild, Version, Versions


def is_known_to_a_model(home: Home, address: str) -> bool:
    """An old version may know a sender whose mail has since left the store."""
    versions = Versions(home.models)
    for number in versions.numbers():
        with contextlib.suppress(ModelError):
            if Model.load(versions.model_file(number)).knows_sender(address):
                return True
    return False


def tainted_versions(
    home: Home,
    erased: Collection[bytes],
    labels: Collection[tuple[bytes, str]],
    stored: Collection[bytes] | None,
) -> list[int]:
    """Those that learned an `erased` message, or a message under one of these `labels`.

    With `stored`, also those that learned messages beyond these, since whose they were cannot be told.
    """
    versions, tainted = Versions(home.models), []
    for number in versions.numbers():
        learned = quality_gate.labels_of(quality_gate.load_scores(versions.scores_file(number)))
        is_unknown = stored is not None and not (learned and all(name in stored for name, _ in learned))
        if is_unknown or any(name in erased or (name, label) in labels for name, label in learned):
            tainted.append(number)
    return tainted


def replace_versions(home: Home, tainted: Collection[int], progress: Progress) -> None:
    """Needs the `rebuilding` block. If the new model cannot be built, the old one goes on for now."""
    versions = Versions(home.models)
    active = versions.get(versions.active_number())
    clean = [version for version in versions.all() if version.number not in tainted]
    successor = _refit(home, versions, active, progress) if active and active.number in tainted else None
    with versions.switching():
        if (number := versions.active_number()) in tainted:
            earlier = (one for one in clean if not one.refusal and one.number < (number or 0))
            chosen = successor or next(earlier, None)
            versions.activate(chosen.number if chosen else None, versions.pinned)
        versions.keep_only({one.number for one in (*clean, successor) if one})


def _refit(home: Home, versions: Versions, version: Version, progress: Progress) -> Version | None:
    started = time.monotonic()
    labels = still_taught(home, quality_gate.load_scores(versions.scores_file(version.number)))
    if lacking(labels):
        return None
    settings = settings_of(version)
    new = fit(home, settings, progress, labels).save(versions, versions.next_number())
    with open_store(home.path) as store:
        revision, listed = store.listing()
    if revision.latest == new.revision and labels == {one.identity: one.label for one in listed}:
        seconds = time.monotonic() - started  # It has all that is taught, so no other rebuild is due.
        versions.record_rebuild(
            Rebuild(
                "activated", "", time.time(), seconds, new.revision, new.pipeline, new.number, new.languages
            )
        )
    return new
