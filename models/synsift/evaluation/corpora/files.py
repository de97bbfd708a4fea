"""The files of a corpus, wherever they are: in folders, in archives, or in archives inside either.

An archive counts as a folder. Its members are unpacked into numbered folders of a temporary one, so
no name in it decides where anything is written.
"""

import contextlib
import lzma
import os
import re
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

from synsift.common.errors import InputError
from synsift.evaluation.results import Skipped
from synsift.progress import Progress

MAX_UNPACKED_BYTES = 8 * 2**30
MAX_UNPACKED_FILES = 1_000_000
MAX_NESTING = 2

_LONGEST_NAME = 255
_ARCHIVE = re.compile(r"\.(zip|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError)


@dataclass(frozen=True, slots=True)
class Entry:
    parts: tuple[str, ...]
    """Its place below the corpus's root."""
    source: str
    """Its name for the user: the path, running on into any archive."""
    path: Path
    """Where its bytes are."""


@contextlib.contextmanager
def listing(path: Path, unreadable: list[Skipped], progress: Progress) -> Iterator[list[Entry]]:
    """The files at `path`, in natural order. The path may lead into an archive: `sets.zip/mail`."""
    outer = next(place for place in (path, *path.parents) if place.exists())
    inner = path.relative_to(outer).parts
    if inner and not (outer.is_file() and _ARCHIVE.search(outer.name)):
        raise InputError(f"{path} does not exist. Name a folder, a table or an archive.")
    with tempfile.TemporaryDirectory(prefix="synsift-") as scratch:
        walk = _Walk(Path(scratch), inner, unreadable, progress)
        entries = sorted(walk.visit(Entry((), str(outer), outer)), key=lambda entry: natural(entry.parts))
        if not entries:
            raise InputError(f"{path} holds no files. Name a folder, a table or an archive with messages.")
        yield [Entry(e.parts[len(inner) :] or (e.path.name,), e.source, e.path) for e in entries]


def natural(parts: tuple[str, ...]) -> list[str]:
    """A sort key under which "inmail.9" comes before "inmail.10"."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(20), part) for part in parts]


@dataclass
class _Walk:
    scratch: Path
    wanted: tuple[str, ...]
    unreadable: list[Skipped]
    progress: Progress
    folders_seen: set[Path] = field(default_factory=set)
    unpacked_files: int = 0
    unpacked_bytes: int = 0

    def visit(self, entry: Entry, nesting: int = 0) -> Iterator[Entry]:
        try:
            if entry.path.is_dir():
                yield from self._folder(entry)
            elif not entry.path.is_file():
                self.unreadable.append(Skipped(entry.source, "not a file, or a link to nothing"))
            elif _ARCHIVE.search(entry.path.name) and nesting < MAX_NESTING:
                yield from self._archive(entry, nesting)
            else:
                yield entry
        except _DAMAGE as error:
            detail = str(error).partition("\n")[0] or "it ends too soon"
            reason = getattr(error, "strerror", None) or f"damaged archive ({detail})"
            if not entry.parts:
                raise InputError(f"Cannot read {entry.source}: {reason}.") from error
            self.unreadable.append(Skipped(entry.source, reason))

    def _folder(self, folder: Entry) -> Iterator[Entry]:
        if (real := folder.path.resolve()) not in self.folders_seen:
            self.folders_seen.add(real)
            self.progress("Listing files", 0, 0)
            for child in sorted(folder.path.iterdir()):
                yield from self.visit(Entry((*folder.parts, child.name), str(child), child))

    def _archive(self, archive: Entry, nesting: int) -> Iterator[Entry]:
        for name, size, content in _members(archive.path):
            inner = tuple(part for part in PurePosixPath(name).parts if part != "/")
            parts, source = archive.parts + inner, "/".join((archive.source, *inner))
            if parts[: len(self.wanted)] != self.wanted:
                continue
            if content is None or not inner or inner[-1] == "..":
                self.unreadable.append(Skipped(source, "a link or a device inside an archive"))
                continue
            if len(os.fsencode(inner[-1])) > _LONGEST_NAME or "\0" in inner[-1]:
                self.unreadable.append(Skipped(source, "a name that no file can have"))
                continue
            self._count(archive, size)
            path = self.scratch / str(self.unpacked_files) / inner[-1]
            path.parent.mkdir()
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)
            yield from self.visit(Entry(parts, source, path), nesting + 1)

    def _count(self, archive: Entry, size: int) -> None:
        self.unpacked_files += 1
        self.unpacked_bytes += size
        self.progress("Unpacking", self.unpacked_files, 0)
        if self.unpacked_bytes > MAX_UNPACKED_BYTES or self.unpacked_files > MAX_UNPACKED_FILES:
            raise InputError(
                f"{archive.source} unpacks to more than {MAX_UNPACKED_BYTES // 2**30} GB or "
                f"{MAX_UNPACKED_FILES:,} files. Unpack it yourself, and name the folder."
            )


def _members(path: Path) -> Iterator[tuple[str, int, IO[bytes] | None]]:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as zipped:
            for item in zipped.infolist():
                # Some Windows tools write backslashes, which the format forbids.
                if not (name := item.filename.replace("\\", "/")).endswith("/"):
                    with zipped.open(item) as content:
                        yield name, item.file_size, content
    else:
        with tarfile.open(path) as tar:
            for member in tar:
                if not member.isdir():
                    yield member.name, member.size, tar.extractfile(member) if member.isfile() else None
