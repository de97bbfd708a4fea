"""A small file system of the test's own, which it may fill."""

import contextlib
import subprocess

from support.serving import require


@contextlib.contextmanager
def small_disk(folder, megabytes):
    folder.mkdir()
    mounting = subprocess.run(
        ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder], check=False
    )
    require(mounting.returncode == 0, "mounting a small file system needs root")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder):
    with contextlib.suppress(OSError), (folder / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))
