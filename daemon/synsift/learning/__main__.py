"""The program that `start_rebuild` runs. It exits when done, and its memory goes back to the system."""

import contextlib
import json
import os
import sys
from pathlib import Path

from synsift.common.errors import ModelError, SynsiftError
from synsift.common.memory import reuse_freed_memory
from synsift.settings import Home, Settings, settings_from


def _main(home: Home, settings: Settings) -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    reuse_freed_memory()
    with contextlib.suppress(OSError):
        # If memory runs out, Linux is to end this process and not the proxy.
        Path("/proc/self/oom_score_adj").write_text("800")
    from synsift.learning import build, upgrade

    upgrade.rebuild_if_outdated(home, settings)  # at full priority, since mail waits for it
    if settings.retrain.enabled:
        os.nice(10)
        upgrade.mend(home, settings, ModelError)
        build.rebuild_if_due(home, settings)


if __name__ == "__main__":
    try:
        _main(Home(Path(sys.argv[1])), settings_from(json.loads(sys.argv[2])))
    except (SynsiftError, OSError) as error:
        sys.exit(str(error))
