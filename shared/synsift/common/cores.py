"""How many processes are worth running side by side."""

import os
import sys


def usable_cores() -> int:
    """The cores that this process may run on, which in a container may be few of the machine's."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
