"""The program that `start_rebuild` runs. It exits when done, and its memory goes back to the system."""

import contextlib
import json
import os
import sys
from pathlib import Path

from synsift.common.errors import SynsiftError
from synsift.settings import Home


def _give_way() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.nice(10)
    with contextlib.suppress(OSError):
        # If memory runs out, Linux is to end this process and not the proxy.
        Path("/proc/self/oom_score_adj").write_text("800")


if __name__ == "__main__":
    _give_way()
    from synsift.learning.build import rebuild_if_due

    try:
        rebuild_if_due(Home(Path(sys.argv[1])), json.loads(sys.argv[2]))
    except SynsiftError as error:
        sys.exit(str(error))
