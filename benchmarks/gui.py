"""Time the desktop program: its start, and each screen, on stores and histories of several sizes.

    python benchmarks/gui.py CORPUS [--sizes 100 10000 100000] [--keep FOLDER]

CORPUS holds train/ with ham/ and spam/. Homes are filled as in learning.py, and --keep keeps them for the
next run. For each action it prints the time until the screen has its data, and the longest stall of the
event loop, by the clock and in the window's own CPU time. It needs no display.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSettings, Qt, QTimer
from PySide6.QtWidgets import QApplication

from learning import fill_history, repeated
from synsift.admin.evaluations import run_evaluation
from synsift.admin.transport.client import served_here
from synsift.evaluation.plans import CorpusSource, Plan
from synsift.gui.app import open_window
from synsift.gui.session import LOOKING
from synsift.learning.build import train
from synsift.mail.mailboxes import read_messages, write_mbox
from synsift.settings import Home

# The real command, which ends when its window has been painted.
STARTER = """
import os, time
from PySide6.QtCore import QTimer
from synsift.cli import main
from synsift.gui.window import Window
def painted():
    print(time.time(), time.process_time(), flush=True)
    os._exit(0)
Window.paintEvent = lambda *_: QTimer.singleShot(0, painted)
main()
"""


def make_home(folder, corpus, size, entries=None):
    home = Home.open(folder / "home")
    if not (folder / "ready").exists():
        mail = {
            label: [m.raw for m in read_messages([corpus / "train" / label])] for label in ("ham", "spam")
        }
        for label, raws in mail.items():
            with (folder / label).open("wb") as file:
                write_mbox(file, repeated(raws, round(size * len(raws) / sum(map(len, mail.values())))))
        train(home, [folder / "ham"], [folder / "spam"])
        fill_history(home, mail["ham"], entries or size)
        run_evaluation(home, CorpusSource(str(corpus)), Plan(presets=("fuzzy", "esdrs"), calibrated=False))
        (folder / "ready").touch()
    return home


def time_start(home, folder):
    def once():
        began, command = time.time(), [sys.executable, "-P", "-c", STARTER, "gui", f"--home={home.path}"]
        said = subprocess.check_output(command, env=os.environ | {"XDG_CONFIG_HOME": str(folder)})
        ended, cpu = map(float, said.split())
        return ended - began, cpu

    wall, cpu = map(statistics.median, zip(*(once() for _ in range(3)), strict=True))
    print(f"  {'start, to the first paint':<32}{wall:8.2f} s      ({cpu:.2f} s CPU)", flush=True)


def measure(window, name, *steps):
    """Take one step at each turn of the event loop, and then wait until every call has been answered."""
    steps = list(steps)
    loop, timer, began = QEventLoop(), QTimer(interval=2), time.perf_counter()
    last, stalls, busy_until = (began, time.thread_time()), [], began

    def turn():
        nonlocal last, busy_until
        now = time.perf_counter(), time.thread_time()
        stalls.append((now[0] - last[0], now[1] - last[1]))
        last = now
        if steps or window.session.backend.queues.keys() - {LOOKING} or not window.session.status:
            busy_until = now[0]
        elif now[0] - busy_until > 0.3 and len(stalls) > 20:
            loop.quit()
        if steps:
            steps.pop(0)()
            busy_until = time.perf_counter()

    timer.timeout.connect(turn)
    timer.start()
    loop.exec()
    timer.stop()
    wall, cpu = (1000 * max(part) for part in zip(*stalls, strict=True))
    print(
        f"  {name:<32}{busy_until - began:8.2f} s   longest stall {wall:5.0f} ms ({cpu:.0f} ms CPU)",
        flush=True,
    )


def tour(admin, folder):
    window = open_window(admin, QSettings(str(folder / "tour.ini"), QSettings.Format.IniFormat))
    window.resize(1280, 720)
    window.session.failed.connect(lambda failure: sys.exit(failure.text))

    def visit(screen, place=""):
        measure(window, f"{screen} {place.lower()}", lambda: window.go_to(screen, place))
        return window.pages[screen]

    def search(box, text):
        box.setText(text)
        box.settled.emit()

    visit("overview")
    history = visit("history")
    table = history.tables["all"]
    bar = table.verticalScrollBar()
    measure(
        window, "  drag to the end", *(lambda n=n: bar.setValue(bar.maximum() * n // 50) for n in range(51))
    )
    measure(window, "  open a message", lambda: table.pick(bar.value()))
    measure(window, "  select all", table.selectAll)
    measure(window, "  sort by subject", lambda: table.sortByColumn(4, Qt.SortOrder.AscendingOrder))
    measure(window, "  drag to the middle", lambda: bar.setValue(bar.maximum() // 2))
    measure(window, "  search", lambda: search(history.search, "note 7"))
    visit("history", "unsure")
    visit("history", "doubtful")
    teach = visit("teach")
    measure(window, "  check all the spam", lambda: teach.targets[None].received.emit([str(folder / "spam")]))
    visit("people")
    visit("report")
    model = visit("model", "Concepts")
    measure(window, "  another MD", lambda: model.groups.md.setValue(4))
    measure(window, "  search", lambda: search(model.groups.search, "money"))
    visit("model", "Classifier")
    visit("model", "Threshold")
    box = model.thresholds.boxes["unsure"]
    measure(window, "  move it 30 times", *(lambda n=n: box.setValue(n / 10) for n in range(30)))
    visit("model", "Versions")
    model.draft.revert()
    visit("evaluate")
    results = visit("evaluate", "results").results
    measure(window, "  open the largest cell", lambda: results.confusion.matrix.opened.emit(0, 0))
    results.confusion.sheet.close()
    features = visit("features")
    measure(window, "  sort", lambda: features.table.sortByColumn(0, Qt.SortOrder.AscendingOrder))
    visit("settings", "proxy")
    window.session.close()
    admin.close()
    window.hide()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 10_000, 100_000])
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    application = QApplication([])
    for messages in arguments.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            place = (arguments.keep or Path(scratch)).absolute() / str(messages)
            made = make_home(place, arguments.corpus, messages)
            print(f"{messages:,} messages")
            time_start(made, place)
            tour(served_here(made.path, {}), place)
