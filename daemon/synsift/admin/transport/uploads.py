"""Copying a caller's files to the server, a bounded piece at a time.

They are laid out there as they are here, so a Maildir or a corpus is read by the code that reads a local
one. In what the call then says, each gets back the name that the caller gave it.
"""

import contextlib
import functools
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO

from synsift.admin.transport.wire import ConnectionFailed, Piece, encodable
from synsift.common.errors import InputError
from synsift.mail.mailboxes import STAND_IN, STANDARD_INPUT, is_maildir
from synsift.store.locks import is_locked, locked

PIECE_BYTES = 256 * 1024
# The server's disk may also hold the mail queue.
FREE_BYTES_LEFT = 500_000_000

_SCRATCH, _IN_USE = "synsift-admin-", ".lock"
# A younger folder may not have its lock yet.
_SETTLED_SECONDS = 10


def place_of(path: str) -> list[bytes]:
    if path == STANDARD_INPUT:
        return [b"standard input"]
    return [b"files", *(os.fsencode(part).replace(b"/", b"_") for part in _absolute(path).parts)]


class Sending:
    """The caller's side of one call's files. What does not exist is left out, for the call to say so."""

    def __init__(self) -> None:
        self.can_repeat = True
        """No pipe has been emptied."""
        self._input: IO[bytes] | None = None

    def close(self) -> None:
        if self._input:
            self._input.close()

    def pieces(self, number: int, paths: Collection[str]) -> Iterator[Piece]:
        sent: set[Path] = set()

        def of_stream(place: list[bytes], stream: IO[bytes], modified: float) -> Iterator[Piece]:
            yield Piece(number, place, stream.read(PIECE_BYTES), modified)
            while data := stream.read(PIECE_BYTES):
                yield Piece(number, place, data, modified)

        def of_folder(path: Path, above: tuple[Path, ...]) -> Iterator[Piece]:
            children = sorted(path.iterdir())
            yield Piece(number, place_of(str(path)), None, 0)
            for child in children:
                if not child.name.startswith(".") or is_maildir(str(child)):
                    yield from under(child, above)
                elif child.is_dir():  # What is hidden, and no Maildir, is private and never read.
                    yield Piece(number, place_of(str(child)), None, 0)

        def under(path: Path, above: tuple[Path, ...]) -> Iterator[Piece]:
            if path in sent:
                return
            sent.add(path)
            try:
                if path.is_dir():
                    if (real := path.resolve()) not in above:  # else a link leads back into the tree
                        yield from of_folder(path, (*above, real))
                elif (is_file := path.is_file()) or not above:  # A pipe is read only if it is named.
                    with path.open("rb") as file:
                        self.can_repeat &= is_file
                        yield from of_stream(place_of(str(path)), file, path.stat().st_mtime)
            except FileNotFoundError:
                pass  # A Maildir's files are renamed as mail is read.
            except OSError as error:
                if not above and len(paths) == 1:
                    raise InputError(f"Cannot read {next(iter(paths))}: {error.strerror}.") from error
                yield Piece(number, place_of(str(path)), b"", 0, error.strerror or type(error).__name__)

        for name in paths:
            if name == STANDARD_INPUT:
                yield from of_stream(place_of(name), self._standard_input(), 0)
            else:
                path = _absolute(name)
                archive = next(filter(os.path.isfile, path.parents), None)  # It may lead into one.
                yield from under(archive or path, ())

    def _standard_input(self) -> IO[bytes]:
        if self._input is None:
            self._input = tempfile.SpooledTemporaryFile(16 * PIECE_BYTES)  # noqa: SIM115 (see `close`)
            shutil.copyfileobj(sys.stdin.buffer, self._input)
        self._input.seek(0)
        return self._input


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """A server's private folder."""
    discard_abandoned_uploads()
    with tempfile.TemporaryDirectory(prefix=_SCRATCH) as folder, locked(Path(folder, _IN_USE)):
        yield Path(folder).resolve()


def discard_abandoned_uploads() -> None:
    """A server that was killed has left its caller's mail behind."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_SCRATCH}*"):
        with contextlib.suppress(OSError):
            found = folder.lstat()
            is_settled = found.st_uid == os.geteuid() and found.st_mtime < time.time() - _SETTLED_SECONDS
            if is_settled and (folder / _IN_USE).exists() and not is_locked(folder / _IN_USE):
                shutil.rmtree(folder)


def copies_in(scratch: Path) -> re.Pattern[str]:
    """Matches what the path of an uploaded file has before the path that it has on the caller's machine."""
    return re.compile(rf"{re.escape(str(scratch))}/upload-\d+/(files/(_(?=/))?)?")


def _absolute(path: str) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (it drops "..", and follows no link)


class Upload:
    """The server's copy of one call's files."""

    def __init__(self, folder: Path, places: dict[str, list[bytes]]) -> None:
        self._folder = folder
        self._paths = {name: str(self._path(place)) for name, place in places.items()}
        self._names = {path: name for name, path in self._paths.items()}

    def add(self, piece: Piece) -> None:
        path = self._path(piece.place)
        (path if piece.data is None else path.parent).mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(self._folder).free < FREE_BYTES_LEFT:
            raise InputError(
                "The server has no room for these files. Send fewer at once, or give it another TMPDIR."
            )
        if piece.problem and not path.is_dir():
            path.write_bytes(STAND_IN + piece.problem.encode())
        elif piece.data is not None and not piece.problem:
            with path.open("ab") as file:
                file.write(piece.data)
            os.utime(path, (piece.modified, piece.modified))

    def path_of(self, name: str) -> str:
        if encodable(name) not in self._paths:
            raise InputError(f"{name} was not sent to the server.", path=name)
        return self._paths[encodable(name)]

    def retell(self, text: str) -> str:
        def name(found: re.Match[str]) -> str:
            return self._names[found[1]].rstrip("/") + "/" if found[2] else self._names[found[1]]

        return self._copies.sub(name, text)

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    @functools.cached_property
    def _copies(self) -> re.Pattern[str]:
        return re.compile(f"({'|'.join(map(re.escape, sorted(self._names, key=len, reverse=True)))})(/?)")

    def _path(self, place: list[bytes]) -> Path:
        if not place or any(part in (b"", b".", b"..") or b"/" in part for part in place):
            raise ConnectionFailed("An uploaded file has a name that no file can have.")
        return self._folder.joinpath(*map(os.fsdecode, place))
