"""Replacing all that a folder holds, where the folder itself cannot be renamed.

One rename commits the swap. Each later step can be repeated, so whoever finds it unfinished finishes it.
Nothing is deleted: what the folder held goes into a subfolder.
"""

import os
import time
from pathlib import Path

from synsift.common.files import hand_to_folder_owner

ASIDE_PREFIX = "before-restore-"

_CLEARING, _FILLING, _OLD = ".swap-clearing", ".swap-filling", ".swap-old"


def contents(folder: Path) -> list[Path]:
    """What a swap replaces: not locks and drafts, which are hidden, nor what earlier swaps set aside."""
    staying = (".", ASIDE_PREFIX, "lost+found")
    return sorted(path for path in folder.iterdir() if not path.name.startswith(staying))


def swap(folder: Path, staged: Path) -> Path | None:
    """Put what `staged`, a hidden subfolder, holds in place of the `contents`. Returns where those went."""
    for path in contents(folder):
        if path.is_mount() or not (path.is_symlink() or path.is_file() or os.access(path, os.W_OK)):
            raise OSError(0, "It cannot be moved aside, so nothing was replaced", str(path))
    before = set(folder.glob(f"{ASIDE_PREFIX}*"))
    (staged / _OLD).mkdir(mode=0o700)
    hand_to_folder_owner(staged / _OLD)
    staged.rename(folder / _CLEARING)
    finish_swap(folder)
    return max(set(folder.glob(f"{ASIDE_PREFIX}*")) - before, default=None)


def finish_swap(folder: Path) -> None:
    clearing, filling = folder / _CLEARING, folder / _FILLING
    if not (os.path.lexists(clearing) or os.path.lexists(filling)):
        return
    import fcntl  # A desk that only administers other machines may have none.

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        if clearing.exists():
            for path in contents(folder):
                path.rename(clearing / _OLD / path.name)
            clearing.rename(filling)
        if filling.exists():
            for path in contents(filling):
                path.rename(folder / path.name)
            if (filling / _OLD).exists():
                (filling / _OLD).rename(_free_name(folder))
            filling.rmdir()
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _free_name(folder: Path) -> Path:
    name = time.strftime(f"{ASIDE_PREFIX}%Y%m%d-%H%M%S")
    while (folder / name).exists():
        name += "+"
    return folder / name
