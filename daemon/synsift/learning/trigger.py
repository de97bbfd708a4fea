"""When a rebuild is due, and running one in a process of its own. Nothing heavy is imported here."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from synsift.common.errors import ModelError
from synsift.settings import Home, Settings
from synsift.settings.catalogue import flatten
from synsift.store.languages import LanguageFiles
from synsift.store.locks import is_locked
from synsift.store.messages import open_store
from synsift.store.versions import Versions

RETRY_SECONDS = 15
NEW_LABELS = "the labelled messages have changed"


def pipeline_values(settings: Settings) -> dict[str, Any]:
    """The pipeline by dotted key, as it reads back from a version's file."""
    return dict(json.loads(json.dumps(flatten(settings.pipeline))))


def why_due(home: Home, settings: Settings) -> str:
    """Why the model should be rebuilt, or nothing. An attempt that was refused is not made twice."""
    versions = Versions(home.models)
    last = versions.last_rebuild()
    with open_store(home.path) as store:
        revision = store.revision().latest
    relabelled = NEW_LABELS if revision != (last.revision if last else 0) else ""
    if last is None or last.outcome == "untrained":
        return relabelled
    if last.pipeline != pipeline_values(settings):
        return "the pipeline's settings have changed"
    if last.languages != LanguageFiles(home.path).checksums():
        return "the languages have changed"
    if last.outcome in ("activated", "refused") and not versions.active_link.exists():
        return "the active model is gone"
    if last.outcome == "failed" and abs(time.time() - last.finished) > RETRY_SECONDS:
        return f"the last one failed ({last.reason.removesuffix('.')})"
    return relabelled


def retrainer_lock(home: Home) -> Path:
    # Not in the models folder, which several homes may share.
    return home.path / ".retrainer.lock"


def retrainer_runs(home: Home) -> bool:
    return is_locked(retrainer_lock(home))


def start_rebuild(home: Home, settings: Settings, stderr: int | None = None) -> subprocess.Popen[bytes]:
    """Start a process that mends the active model if need be, and rebuilds at low priority if that is due.

    It goes by `settings`, whatever the file says meanwhile. `Versions.running_step` tells how far it is,
    and `Versions.last_rebuild` how it ended.
    """
    needed = flatten({"store": settings.store, "retrain": settings.retrain}) | pipeline_values(settings)
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "synsift.learning", str(home.path), json.dumps(needed)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=stderr,
        process_group=0,
    )


def await_upgrade(home: Home, settings: Settings) -> None:
    """Have a model of another release rebuilt, by a process that goes on if this one is ended."""
    only_upgrading = replace(settings, retrain=replace(settings.retrain, enabled=False))
    process = start_rebuild(home, only_upgrading, subprocess.PIPE)
    said = process.communicate()[1]
    if process.returncode:
        raise ModelError(why_failed(process.returncode, said))


def why_failed(status: int, said: bytes) -> str:
    """From a rebuild's exit status and standard error."""
    if status < 0:
        return f"The process was killed by signal {-status}, perhaps for lack of memory."
    return said.decode(errors="replace").strip().rpartition("\n")[2] or "The process could not run."
