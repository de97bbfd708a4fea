"""`synsift`, in which a message can ask for a fault by naming it."""

import os
import signal
import sys
from pathlib import Path

from synsift.cli import main


def plant_faults():
    from synsift.filtering.judge import Judge
    from synsift.proxy import session

    judge, loop_in = Judge.judge, session.loop_in

    def faulty_judge(self, raws, *more):
        starts = b"".join(raw[:100] for raw in raws)
        if b"X-Fault: raise" in starts:
            raise RuntimeError("planted in scoring")
        if b"X-Fault: crash" in starts:
            os.kill(os.getpid(), signal.SIGKILL)
        if b"X-Fault: hang" in starts:
            Path(os.environ["HANGING"]).write_text(str(os.getpid()))
            while True:
                signal.pause()
        return judge(self, raws, *more)

    def faulty_loop_in(head, hostname):
        if head.startswith(b"X-Fault: bug"):
            raise RuntimeError("planted in the session")
        return loop_in(head, hostname)

    Judge.judge, session.loop_in = faulty_judge, faulty_loop_in


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    plant_faults()
    sys.exit(main())
