"""The folder of models: numbered versions, the link to the active one, and how rebuilding goes.

Everything here is a small file, replaced whole, so that any process can read it without a lock.
A version exists once its `N.json` does, which is written last.
"""

import contextlib
import os
from collections.abc import Container
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec

from synsift.common.files import hand_to_folder_owner, replacing
from synsift.store.locks import create_private, is_locked, locked
from synsift.store.version_retention import worth_keeping

Note = TypeVar("Note")
RebuildOutcome = Literal["activated", "refused", "held", "failed", "untrained"]


class Version(msgspec.Struct, frozen=True):
    number: int
    created: float
    revision: int
    """The store's revision that it was built from."""
    pipeline: dict[str, Any]
    """Its settings, by dotted key."""
    ham: int
    spam: int
    features_before: int
    features_after: int
    figures: dict[str, Any]
    refusal: str = ""
    """Why it was not activated when it was built."""
    set_aside: list[str] = []
    """The marks of the site's own software that were found in its mail, and are no evidence."""
    languages: dict[str, int] = {}
    """The checksum of each language that it reads."""


class Rebuild(msgspec.Struct, frozen=True):
    """How an attempt to build a model ended."""

    outcome: RebuildOutcome
    reason: str
    finished: float
    seconds: float
    revision: int
    pipeline: dict[str, Any]
    version: int | None = None
    languages: dict[str, int] = {}


class Step(msgspec.Struct, frozen=True):
    """How far a running rebuild is. `total` is 0 if unknown."""

    name: str
    done: int = 0
    total: int = 0


class Versions:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.active_link = folder / "active"
        self.rebuild_lock = folder / ".rebuild.lock"
        self.train_lock = folder / ".train.lock"
        self._pin = folder / "held"

    def model_file(self, number: int) -> Path:
        return self.folder / f"{number}.model"

    def scores_file(self, number: int) -> Path:
        return self.folder / f"{number}.scores.npy"

    def sketches_file(self, number: int) -> Path:
        return self.folder / f"{number}.sketches.npy"

    def numbers(self) -> list[int]:
        """Newest first."""
        return sorted((int(p.stem) for p in self.folder.glob("*.json") if p.stem.isdecimal()), reverse=True)

    def next_number(self) -> int:
        return max([*self.numbers(), self.active_number() or 0]) + 1

    def accepted(self) -> Version | None:
        """The active version or, failing that, the newest that was not refused."""
        return self.get(self.active_number()) or next((one for one in self.all() if not one.refusal), None)

    def get(self, number: int | None) -> Version | None:
        return self._read(f"{number}.json", Version) if number else None

    def all(self) -> list[Version]:
        return [version for number in self.numbers() if (version := self.get(number))]

    def add(self, version: Version) -> None:
        self._write(f"{version.number}.json", version)

    def accept(self, version: Version) -> Version:
        """Overrule its refusal."""
        accepted = msgspec.structs.replace(version, refusal="")
        self.add(accepted)
        return accepted

    def active_number(self) -> int | None:
        try:
            return int(self.active_link.readlink().stem)
        except (OSError, ValueError):
            return None

    def switching(self) -> contextlib.AbstractContextManager[None]:
        """Hold this while deciding on, and making, a change of the active version."""
        return locked(self.folder / ".switch.lock")

    def activate(self, number: int | None, pin: bool = False) -> None:
        """Make a version active, or none. While it is pinned, automatic rebuilds leave it so."""
        if pin:
            create_private(self._pin)
        if number is None:
            self.active_link.unlink(missing_ok=True)
        else:
            draft = self.folder / ".active.new"
            draft.unlink(missing_ok=True)
            draft.symlink_to(self.model_file(number).name)
            hand_to_folder_owner(draft)
            draft.replace(self.active_link)
        if not pin:
            self._pin.unlink(missing_ok=True)
        folder = os.open(self.folder, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

    @property
    def pinned(self) -> bool:
        return self._pin.exists()

    def prune(self, keep: float) -> None:
        """Delete old versions, and the drafts of a rebuild that was killed. Needs the rebuild lock."""
        usable = {version.number: version.created for version in self.all() if not version.refusal}
        # A run of refused versions must not push out those that are worth rolling back to.
        self.keep_only({*worth_keeping(usable, keep), *self.numbers()[:1], self.active_number()})

    def keep_only(self, kept: Container[int | None]) -> None:
        """Needs the rebuild lock."""
        for path in self.folder.iterdir():
            number = path.name.lstrip(".").partition(".")[0]
            if number.isdecimal() and (int(number) not in kept or path.name.startswith(".")):
                path.unlink()

    def last_rebuild(self) -> Rebuild | None:
        return self._read("rebuild.json", Rebuild)

    def record_rebuild(self, rebuild: Rebuild) -> None:
        self._write("rebuild.json", rebuild)

    def running_step(self) -> Step | None:
        """What the running rebuild is doing, if there is one."""
        if not is_locked(self.rebuild_lock):
            return None
        return self._read(self.rebuild_lock.name, Step) or Step("Starting")

    def record_step(self, step: Step) -> None:
        # One short write in place, of constant length, since the lock is on this very file.
        with self.rebuild_lock.open("r+b", buffering=0) as file:
            file.write(msgspec.json.encode(step).ljust(512))

    def _read(self, name: str, kind: type[Note]) -> Note | None:
        try:
            return msgspec.json.decode((self.folder / name).read_bytes(), type=kind)
        except (FileNotFoundError, ValueError):
            return None

    def _write(self, name: str, note: object) -> None:
        with replacing(self.folder / name) as file:
            file.write(msgspec.json.format(msgspec.json.encode(note)))
