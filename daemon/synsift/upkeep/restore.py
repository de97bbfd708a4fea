"""Making a home what a backup holds.

The backup is unpacked into a hidden folder and checked to its last byte before the home changes. It can make
only plain, owner-only files and folders. What the home held is set aside, never deleted.
"""

import contextlib
import decimal
import gzip
import os
import shutil
import sqlite3
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

import msgspec

from synsift.common.errors import InputError, SynsiftError
from synsift.common.files import hand_to_folder_owner
from synsift.common.swapping import ASIDE_PREFIX, contents, swap
from synsift.progress import Progress, silent
from synsift.server.state import OWN_LOG, daemon_state
from synsift.settings import Home
from synsift.store import feature_cache, history, messages
from synsift.store.database import DamagedError, StoreError
from synsift.store.locks import create_private, is_locked, locked
from synsift.store.versions import Versions
from synsift.upkeep.backup import DATABASE_SUFFIXES, FORMAT, MANIFEST, PIECE_BYTES, Manifest, is_bare

STAGING = ".restoring"
# The disk may also hold the mail queue.
FREE_BYTES_LEFT = 50_000_000

_MAX_MANIFEST_BYTES = 50_000_000
_DATABASES = [
    name.removesuffix(".db") + suffix
    for name in (messages.FILE_NAME, history.FILE_NAME, feature_cache.FILE_NAME)
    for suffix in DATABASE_SUFFIXES
]


@dataclass(frozen=True)
class Restored:
    home: str
    created: float
    """When the backup was made."""
    ham: int
    spam: int
    scans: int
    model: int | None
    set_aside: str | None
    """The folder with what the home held before."""
    notes: list[str]


def restore(home: Home, source: IO[bytes], replace: bool = False, progress: Progress = silent) -> Restored:
    """Without `replace`, only into a home that has nothing to lose."""
    with locked(home.path / ".restore.lock"), _staging(home) as staged:
        _check_free(home, replace)
        manifest = _unpack(source, staged.path, progress)
        with messages.open_store(staged.path) as store:
            counts, notes = store.counts(), list(_notes(home, staged, manifest))
        try:
            with history.open_history(staged.path) as scans:
                entries = scans.count(history.Query())
        except DamagedError:
            entries = 0
            notes.append(f"{home.path / history.FILE_NAME} was damaged before the backup. Move it away.")
        versions = Versions(Home.open(staged.path).models)
        if manifest.active and versions.model_file(manifest.active).exists():
            versions.activate(manifest.active, versions.pinned)
        model = versions.active_number()
        for lock in staged.path.glob(".*"):
            lock.unlink()
        os.sync()
        _check_free(home, replace)
        aside = swap(home.path, staged.path)
    if aside and is_bare(aside):
        shutil.rmtree(aside)
        aside = None
    ham, spam, set_aside = counts["ham"], counts["spam"], str(aside) if aside else None
    return Restored(str(home.path), manifest.created, ham, spam, entries, model, set_aside, notes)


def at_stake(home: Home) -> str:
    """What a restore would replace, or nothing. Raises if something is at work in the home."""
    _check_idle(home)
    try:
        with messages.open_store(home.path) as store, history.open_history(home.path) as scans:
            taught, entries = sum(store.counts().values()), scans.count(history.Query())
            if store.newest_lesson() or entries:
                return f"{taught:,} taught messages and {entries:,} entries of history"
    except StoreError:
        return "a database that cannot be read"
    of_any_home = {*_DATABASES, home.settings_file.name, OWN_LOG, "run"}
    for path in contents(home.path):
        is_empty = path.is_dir() and not any(
            inner.name[0] != "." or inner.is_dir() for inner in path.iterdir()
        )
        if not (is_empty or path.name in of_any_home):
            return f"files, such as {path.name}"
    return ""


def _check_free(home: Home, replace: bool) -> None:
    if (held := at_stake(home)) and not replace:
        raise SynsiftError(f"{home.path} already holds {held}. Restore into another home, or add --yes.")


def _check_idle(home: Home) -> None:
    """A process with the old databases open would write its lessons where nothing reads them."""
    if daemon := daemon_state(home):
        raise SynsiftError(
            f"The daemon (process {daemon.pid}) is running on {home.path}, so nothing was restored. Stop it "
            "first, for instance with `sudo systemctl stop synsift`. The mail server keeps mail meanwhile."
        )
    if is_locked(Versions(home.models).rebuild_lock) or any(map(_is_open, home.path.glob("*.db"))):
        raise SynsiftError(f"Another command is at work in {home.path}. Restore once it has ended.")


def _is_open(database: Path) -> bool:
    try:
        with contextlib.closing(sqlite3.connect(database, timeout=1, isolation_level=None)) as db:
            db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; ROLLBACK")
    except sqlite3.Error as error:
        return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
    return False


@contextlib.contextmanager
def _staging(home: Home) -> Iterator[Home]:
    folder = home.path / STAGING
    shutil.rmtree(folder, ignore_errors=True)
    try:
        _make_folder(folder)
        yield Home(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _unpack(source: IO[bytes], folder: Path, progress: Progress) -> Manifest:
    manifest = None
    try:
        with gzip.open(source) as unzipped, tarfile.open(fileobj=unzipped, mode="r|") as archive:
            for done, member in enumerate(archive):
                progress("Unpacking the backup", done, 0)
                if manifest is None:
                    manifest = _manifest(archive, member)
                else:
                    _extract(archive, member, folder)
            while unzipped.read(PIECE_BYTES):  # The checksum is at the very end.
                pass
    except (gzip.BadGzipFile, zlib.error, EOFError, tarfile.TarError, ValueError, ArithmeticError) as error:
        if manifest:
            raise InputError(
                f"The backup is damaged or cut short ({error}). Nothing was restored."
            ) from error
    if manifest is None:
        raise InputError("That is not a file that `synsift backup` wrote. Nothing was restored.")
    return manifest


def _manifest(archive: tarfile.TarFile, member: tarfile.TarInfo) -> Manifest:
    if not (member.name == MANIFEST and member.isreg() and (file := archive.extractfile(member))):
        raise ValueError("no manifest")
    text = file.read(_MAX_MANIFEST_BYTES)
    if msgspec.json.decode(text, type=dict).get("format", FORMAT) != FORMAT:
        raise InputError("A newer Synsift made that backup. Upgrade this one first. Nothing was restored.")
    return msgspec.json.decode(text, type=Manifest)


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    parts = PurePosixPath(member.name).parts
    is_inside = (
        parts and not parts[0].startswith(("/", ".", ASIDE_PREFIX, "lost+found")) and ".." not in parts
    )
    path = folder.joinpath(*parts)
    if not (is_inside and (member.isreg() or member.isdir()) and path.parent.is_dir() and not path.exists()):
        raise InputError(
            f"The backup holds {member.name!r}, which has no place in a home. Nothing was restored."
        )
    if member.isdir():
        _make_folder(path)
        return
    if shutil.disk_usage(folder).free - member.size < FREE_BYTES_LEFT:
        raise SynsiftError(f"The disk of {folder.parent} has no room for the backup. Nothing was restored.")
    create_private(path)
    content = archive.extractfile(member)
    assert content
    with path.open("wb") as file:
        shutil.copyfileobj(content, file, PIECE_BYTES)
    modified = int(decimal.Decimal(member.pax_headers.get("mtime", member.mtime)) * 10**9)
    os.utime(path, ns=(modified, modified))


def _make_folder(path: Path) -> None:
    path.mkdir(mode=0o700)
    hand_to_folder_owner(path)


def _notes(home: Home, staged: Home, manifest: Manifest) -> Iterator[str]:
    for name, target in manifest.links.items():
        fate = "It was left out" if "/" in name else "A copy stands in its place"
        yield f"{name} was a link to {target}. {fate}: make the link again if you need it."
    settings = staged.settings_file.read_text(errors="replace") if staged.settings_file.is_file() else ""
    if manifest.home != str(home.path) and f"{manifest.home}/" in settings:
        yield f"{home.settings_file} names paths in the former home, {manifest.home}. Check them."
