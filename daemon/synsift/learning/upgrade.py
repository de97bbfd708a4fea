"""Rebuilding a model that this release cannot load, from the messages that it was built from."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from synsift.common.errors import ModelError, OutdatedModel
from synsift.learning import quality_gate
from synsift.learning.build import rebuild, rebuilding
from synsift.learning.fitting import fit, lacking, settings_of, still_taught
from synsift.learning.teaching import Report, settle
from synsift.progress import Progress, silent
from synsift.readiness import missing_for_training
from synsift.scoring import Model
from synsift.settings import Home, Settings, load_settings
from synsift.store import ham_survey
from synsift.store.languages import LanguageFiles
from synsift.store.messages import open_store, store_copied
from synsift.store.versions import Version, Versions


def rebuild_if_outdated(home: Home, settings: Settings, progress: Progress = silent) -> None:
    """If another release wrote the active model, return once it has been replaced, here or elsewhere."""
    mend(home, settings, OutdatedModel, progress)


@contextlib.contextmanager
def upgraded_copy(home: Home, settings: Settings, scratch: Path | None, progress: Progress) -> Iterator[Home]:
    """For a command that must change nothing: the release that wrote the home may still be serving it."""
    with store_copied(home.path, scratch) as folder:
        copy = Home(folder)
        shutil.copytree(home.models, copy.models, ignore=shutil.ignore_patterns(".*"), symlinks=True)
        LanguageFiles(folder).folder.symlink_to(LanguageFiles(home.path).folder)
        rebuild_if_outdated(copy, settings, progress)
        yield copy


def mend(home: Home, settings: Settings, fault: type[ModelError], progress: Progress = silent) -> None:
    """Replace the active model if loading it raises `fault`. A pinned version keeps its number and pin."""
    versions = Versions(home.models)
    if not isinstance(_fault_of(versions, versions.active_number()), fault):
        return
    with rebuilding(versions, progress) as progress:
        if not isinstance(found := _fault_of(versions, versions.active_number()), fault):
            return
        with open_store(home.path) as store:
            if not store.revision().latest:
                raise ModelError(
                    f"{found} This home has no messages to rebuild it from. "
                    "Upgrade Synsift on the machine that trains, or run `synsift train` there."
                )
            counts = store.counts()
        _convert_corrections(home, settings)
        pinned = versions.get(versions.active_number()) if versions.pinned else None
        if pinned and not missing_for_training(counts["ham"], counts["spam"]):
            _refit(home, versions, pinned, progress)
        else:
            rebuild(home, settings, progress, is_unusable=True)


def make_usable(home: Home, number: int, progress: Progress = silent) -> None:
    """For a version that is about to be chosen by hand. Raises `ModelError` if it is damaged."""
    versions = Versions(home.models)
    fault, version = _fault_of(versions, number), versions.get(number)
    if isinstance(fault, OutdatedModel) and version:
        with rebuilding(versions, progress) as progress:
            _convert_corrections(home, load_settings(home))
            _refit(home, versions, version, progress)
    elif fault and version:
        raise fault


def _convert_corrections(home: Home, settings: Settings) -> None:
    """Before the model, so that they are in force when mail moves again."""
    with open_store(home.path, create=True) as store:
        ham_survey.update(store, home.models)
        settle(store, home, settings, Report())


def _refit(home: Home, versions: Versions, version: Version, progress: Progress) -> None:
    labels = still_taught(home, quality_gate.load_scores(versions.scores_file(version.number)))
    settings = settings_of(version)
    refitted = fit(home, settings, progress, None if lacking(labels) else labels)
    refitted.save(versions, version.number, version.refusal, version.created)


def _fault_of(versions: Versions, number: int | None) -> ModelError | None:
    try:
        if number:
            Model.load(versions.model_file(number))
    except ModelError as error:
        return error
    return None
