"""Locks between processes. The kernel frees them when the holder dies, so none goes stale."""

import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from synsift.common.files import hand_to_folder_owner


def create_private(path: Path) -> None:
    """Make an empty owner-only file, unless one is there."""
    with contextlib.suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        hand_to_folder_owner(path)


@contextlib.contextmanager
def locked(path: Path, while_waiting: Callable[[], object] | None = None) -> Iterator[None]:
    """Hold the lock named by `path`. Without it yet, sleep, or call `while_waiting` over and over."""
    import fcntl  # not at the top, since a desk without it imports the store's types

    create_private(path)
    with path.open("rb") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | (fcntl.LOCK_NB if while_waiting else 0))
                break
            except BlockingIOError:
                assert while_waiting
                while_waiting()
        yield


def is_locked(path: Path) -> bool:
    import fcntl

    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
