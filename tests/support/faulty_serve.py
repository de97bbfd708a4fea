"""`synsift`, in which a message can ask for a fault by naming it."""

import itertools
import os
import signal
import sys
import time
from pathlib import Path

from synsift.cli import main


def plant_faults():
    from synsift.filtering.judge import Judge
    from synsift.proxy import session
    from synsift.server import scanner_process, scanning

    judge, loop_in = Judge.judge, session.loop_in

    def faulty_judge(self, raws, *more):
        starts = b"".join(raw[:100] for raw in raws)
        if b"X-Fault: raise" in starts:
            raise RuntimeError("planted in scoring")
        if b"X-Fault: crash" in starts:
            os.kill(os.getpid(), signal.SIGKILL)
        if b"X-Fault: killed once" in starts and not Path(os.environ["HANGING"]).exists():
            Path(os.environ["HANGING"]).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if b"X-Fault: starved" in starts:  # as on a busy host, time passes and little is done
            time.sleep(0.5)
        while b"X-Fault: spin" in starts:
            pass
        if b"X-Fault: library" in starts:
            sum(itertools.repeat(0))  # inside C, where no handler runs
        if b"X-Fault: hang" in starts and not Path(os.environ["HANGING"]).exists():
            Path(os.environ["HANGING"]).write_text(str(os.getpid()))
            while True:
                signal.pause()
        return judge(self, raws, *more)

    def faulty_loop_in(head, hostname):
        if head.startswith(b"X-Fault: bug"):
            raise RuntimeError("planted in the session")
        return loop_in(head, hostname)

    if seconds := os.environ.get("STUCK_SECONDS"):
        scanning.stuck_seconds = scanner_process.stuck_seconds = lambda settings: float(seconds)
    Judge.judge, session.loop_in = faulty_judge, faulty_loop_in


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    plant_faults()
    sys.exit(main())
