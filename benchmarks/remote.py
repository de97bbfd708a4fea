"""Time each screen of the desktop program over a real sshd on loopback, with a delay on each round trip.

    sudo python benchmarks/remote.py CORPUS [--milliseconds 100] [--entries 100000] [--keep FOLDER]

CORPUS and the output are as in gui.py. The server is that of the tests, which needs root, sshd and sudo.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication

from gui import make_home, tour
from synsift.admin.homes import about
from synsift.admin.transport.ssh import PROGRAM_VARIABLE, OverSsh

if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from support.sshd import mail_server

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--milliseconds", type=float, default=100)
    parser.add_argument("--entries", type=int, default=100_000, help="in the history")
    parser.add_argument("--messages", type=int, default=3000, help="in the store")
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    application = QApplication([])
    with tempfile.TemporaryDirectory() as scratch:
        place = (arguments.keep or Path(scratch)).absolute() / f"{arguments.messages}-{arguments.entries}"
        home = make_home(place, arguments.corpus, arguments.messages, arguments.entries)
        with mail_server(home, arguments.milliseconds / 1000) as server:
            os.environ[PROGRAM_VARIABLE] = server.ssh
            began, admin = time.perf_counter(), OverSsh("mx", resends=False)
            for name in ("logging in", "one call"):
                admin.call(about)
                print(f"  {name:<32}{time.perf_counter() - began:8.2f} s", flush=True)
                began = time.perf_counter()
            tour(admin, place)
