"""A home as one stream of bytes: a gzipped tar file of plain files, led by a manifest.

The filter goes on meanwhile. Each database is a snapshot of one moment, and the models are read before the
store, so the store holds all that they were built from.
"""

import contextlib
import gzip
import io
import logging
import os
import sqlite3
import stat
import tarfile
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec

from synsift.common.errors import SynsiftError
from synsift.common.swapping import contents
from synsift.common.version import __version__
from synsift.learning.folders import reconcile
from synsift.learning.roots import watched_roots
from synsift.mail.imap.logins import PASSWORDS_FILE
from synsift.progress import Progress, silent
from synsift.settings import Home, load_settings
from synsift.store import feature_cache, messages
from synsift.store.database import copy_database, is_damage
from synsift.store.versions import Versions

FORMAT = 1
MANIFEST = "synsift-backup.json"
PIECE_BYTES = 1 << 20
DATABASE_SUFFIXES = (".db", ".db-wal", ".db-shm", ".db-journal")

_GZIP_NAME = "synsift-backup.tar"
_REMADE = ("run", feature_cache.FILE_NAME)

log = logging.getLogger(__name__)


class Manifest(msgspec.Struct, frozen=True):
    format: int
    version: str
    created: float
    home: str
    active: int | None
    """The model version."""
    links: dict[str, str]
    """The symbolic links, with their targets. Those at the top of the home were followed."""


def is_backup(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(10 + len(_GZIP_NAME))[10:] == _GZIP_NAME.encode()


def is_bare(folder: Path) -> bool:
    """Whether it has no more than the empty folders that any command makes."""
    return all(path.is_dir() and not (path.is_symlink() or any(path.iterdir())) for path in contents(folder))


def backup(home: Home, progress: Progress = silent) -> Iterator[bytes]:
    if is_bare(home.path):
        raise SynsiftError(f"{home.path} holds nothing to back up. Name the filter's home with --home.")
    _learn_what_was_dropped(home)
    packed = io.BytesIO()
    with gzip.GzipFile(_GZIP_NAME, "wb", compresslevel=1, fileobj=packed) as packer:
        for block in _tar(home, progress):
            packer.write(block)
            if packed.tell() >= PIECE_BYTES:
                yield packed.getvalue()
                packed.seek(0)
                packed.truncate()
    yield packed.getvalue()


def _learn_what_was_dropped(home: Home) -> None:
    """Once restored, a file that was never read would seem newer than every lesson on its message."""
    if any(home.ham.iterdir()) or any(home.spam.iterdir()):
        # A home with wrong settings or a full disk needs its backup all the more.
        with contextlib.suppress(SynsiftError, OSError):
            if not messages.is_of_earlier_release(home.path):  # which must be able to use the backup
                settings = load_settings(home)
                reconcile(home, settings, [root for root in watched_roots(home, settings) if root.is_own])


def _tar(home: Home, progress: Progress) -> Iterator[bytes]:
    versions, links = Versions(home.models), dict[str, str]()
    active = versions.active_number()
    with contextlib.ExitStack() as stack:
        paths = [path for top in contents(home.path) for path in _walk(home, top, links)]
        links.pop(str(versions.active_link.relative_to(home.path)), None)
        # A rebuild may delete a version at any time, but not from under an open file.
        held = {path: _open(path) for path in paths if path.parent == home.models and path.is_file()}
        for file in filter(None, held.values()):
            stack.enter_context(file)
        manifest = Manifest(FORMAT, __version__, time.time(), _text(home.path), active, links)
        text = msgspec.json.encode(manifest)
        yield _header(MANIFEST, len(text), time.time_ns()) + text + _padding(len(text))
        for done, path in enumerate(paths):
            progress("Backing up", done, len(paths))
            name = str(path.relative_to(home.path))
            if path.is_dir():
                yield _header(name, None, time.time_ns())
            elif _is_ours(home, path) and path.suffix == ".db":
                if snapshot := _snapshot(path):
                    yield from _member(name, snapshot)
            elif opened := held[path] if path in held else _open(path):
                yield from _member(name, opened)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _walk(home: Home, path: Path, links: dict[str, str]) -> Iterator[Path]:
    is_top = path.parent == home.path
    if is_top and path.name in (*_REMADE, PASSWORDS_FILE):
        return
    if _is_ours(home, path) and (path.name.startswith(".") or path.name.endswith(DATABASE_SUFFIXES[1:])):
        return
    if path.is_symlink():
        links[_text(path.relative_to(home.path))] = _text(path.readlink())
        if not is_top:
            return
    with contextlib.suppress(FileNotFoundError):
        if stat.S_ISDIR(mode := path.stat().st_mode):
            yield path
            for child in sorted(path.iterdir()):
                yield from _walk(home, child, links)
        elif stat.S_ISREG(mode) and (path.suffix == ".db" or not is_backup(path)):
            yield path


def _is_ours(home: Home, path: Path) -> bool:
    """People fill `ham` and `spam`, where a name such as `.Junk` or `Thumbs.db` means nothing to us."""
    return not (path.is_relative_to(home.ham) or path.is_relative_to(home.spam))


def _open(path: Path) -> BinaryIO | None:
    try:
        return path.open("rb")
    except FileNotFoundError:
        return None


def _snapshot(path: Path) -> BinaryIO | None:
    """A copy with no name, so that nothing is left however the backup ends."""
    with tempfile.TemporaryDirectory(prefix="synsift-backup-") as folder:
        copy = Path(folder, path.name)
        try:
            copy_database(path, copy)
        except sqlite3.Error as error:
            if is_damage(error):
                if path.name == messages.FILE_NAME:  # An earlier backup must not give way to this one.
                    raise SynsiftError(f"{path} is damaged: {error}. Restore an earlier backup.") from error
                log.warning("%s is damaged, and is left out of the backup: %s", path, error)
                return None
            raise SynsiftError(
                f"Cannot copy {path} to {Path(folder).parent}: {error}. If room is short there, set TMPDIR."
            ) from error
        return copy.open("rb")


def _member(name: str, file: BinaryIO) -> Iterator[bytes]:
    with file:
        status = os.fstat(file.fileno())
        yield _header(name, status.st_size, status.st_mtime_ns)
        for start in range(0, status.st_size, PIECE_BYTES):
            size = min(PIECE_BYTES, status.st_size - start)
            yield file.read(size).ljust(size, b"\n")  # A log may be emptied while it is read.
        yield _padding(status.st_size)


def _header(name: str, size: int | None, modified_ns: int) -> bytes:
    """Of a file or, with no size, a folder."""
    member = tarfile.TarInfo(name)
    member.type, member.mode = (tarfile.DIRTYPE, 0o700) if size is None else (tarfile.REGTYPE, 0o600)
    member.size = size or 0
    # To the nanosecond: a file in `ham` or `spam` with another time counts as dropped there again.
    seconds, rest = divmod(max(0, modified_ns), 10**9)
    member.pax_headers = {"mtime": f"{seconds}.{rest:09}"}
    return member.tobuf(tarfile.PAX_FORMAT)


def _padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)


def _text(path: Path) -> str:
    return os.fsencode(path).decode(errors="replace")
