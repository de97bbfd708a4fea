"""Tuning the C library's allocator, for a process that trains and then ends."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # from malloc.h
_KEPT_BYTES = 300_000_000


def reuse_freed_memory() -> None:
    """glibc gives large blocks back at once, and faulting them in again is a tenth of a large rebuild."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_ARENA_MAX, 1), (_MMAP_MAX, 0), (_TRIM_THRESHOLD, _KEPT_BYTES)):
            ctypes.CDLL(None).mallopt(option, value)
