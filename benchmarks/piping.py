"""`synsift filter` on one message, alone and beside a daemon, against starting Python and importing numpy.

    python benchmarks/piping.py CORPUS [--messages 20]

CORPUS holds train/ and test/. The three take turns. Times are medians in milliseconds, and CPU is that of
the command and its children. The daemon's own is given apart.
"""

import argparse
import collections
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from contenders import timed
from loopback import SYNSIFT, Receiver, serving, trained_home, usage

from synsift.mail.headers import our_verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--messages", type=int, default=20)
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as Synsift sets it, or numpy alone would start threads too
    files = random.Random(0).sample(sorted(options.corpus.glob("test/*/*")), options.messages)
    with trained_home(options.corpus) as home, tempfile.TemporaryDirectory() as alone:
        shutil.copytree(home.models, Path(alone, "models"), symlinks=True)
        commands = {
            "import numpy": [sys.executable, "-c", "import numpy"],
            "alone": [*SYNSIFT, "filter", f"--home={alone}"],
            "with a daemon": [*SYNSIFT, "filter", f"--home={home.path}"],
        }
        runs = collections.defaultdict(list)
        with serving(home, Receiver(), proxy_listen="", retrain_enabled="false") as state:
            time.sleep(2)
            before = usage(state)[0]
            for file in files:
                for name, command in commands.items():
                    run = partial(subprocess.check_output, command, input=file.read_bytes())
                    runs[name].append(timed(run))
                if len({our_verdict(runs[name][-1][0]) for name in ("alone", "with a daemon")}) != 1:
                    raise RuntimeError(f"The verdicts on {file} differ")
            time.sleep(1)
            daemon_ms = 1000 * (usage(state)[0] - before) / len(files)
    for name, results in runs.items():
        clock, cpu = (1000 * statistics.median(result[at] for result in results) for at in (1, 2))
        print(json.dumps({"command": name, "ms": round(clock), "cpu_ms": round(cpu)}))
    print(json.dumps({"daemon_cpu_ms": round(daemon_ms)}))


if __name__ == "__main__":
    main()
