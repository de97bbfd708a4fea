"""File writes that a crash or a concurrent reader never sees half done."""

import contextlib
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[BinaryIO]:
    """Yield a new file that durably takes the place of `path` if the block ends without an error.

    It is owner-only if it is new or `private`, and otherwise keeps the old one's mode. What root writes
    goes to the folder's owner, so that `sudo synsift` never locks the daemon out of its own home.
    """
    import tempfile  # slow to import, and `filter` writes no file

    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            if sys.platform != "win32" and not private:
                with contextlib.suppress(FileNotFoundError):
                    os.fchmod(descriptor, path.stat().st_mode & 0o777)
            hand_to_folder_owner(draft)
            yield file
            file.flush()
            os.fsync(descriptor)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if sys.platform != "win32":  # where a folder cannot be opened
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def hand_to_folder_owner(path: Path) -> None:
    """Give what root has just created to the owner of the folder that holds it."""
    if sys.platform != "win32" and os.geteuid() == 0:
        folder = path.parent.stat()
        os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


def stamp(path: Path) -> tuple[int, ...] | None:
    """What changes when the file does. None if it is missing, and empty if it cannot be reached."""
    try:
        status = os.lstat(path)  # one call for a missing file, since a worker asks for several a message
    except FileNotFoundError:
        return None
    except OSError:
        return ()
    try:
        status = path.stat() if stat.S_ISLNK(status.st_mode) else status
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_ctime_ns


def write_if_changed(path: Path, content: bytes) -> None:
    """So that those who follow the file do not read it again for nothing."""
    if not path.exists() or path.read_bytes() != content:
        with replacing(path) as file:
            file.write(content)
