"""Remake the screenshots in docs/images, from the demo's sandbox and its sample mail.

    python scripts/screenshots.py [FOLDER]

It needs no display. The text is set in Inter if that font is installed (Debian: fonts-inter).
"""

import itertools
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEventLoop, QSettings, Qt, QTimer
from PySide6.QtGui import QFont, QImage
from PySide6.QtWidgets import QApplication

from synsift.admin.evaluations import run_evaluation
from synsift.admin.transport.client import served_here
from synsift.common.wording import DAY
from synsift.demo.samples import RECIPIENT, arriving_samples, training_samples, unseen_samples, write_samples
from synsift.demo.sandbox import Sandbox
from synsift.evaluation.plans import CorpusSource, Plan, Workers
from synsift.filtering.judge import Judge
from synsift.gui.app import open_window
from synsift.gui.session import LOOKING
from synsift.gui.theme import theme
from synsift.store.history import HistoryEntry, open_history

SIZE = (1280, 720)
MESSAGES_A_DAY = 1400


def fill_history(sandbox):
    """A day of the samples, judged by the sandbox's model."""
    samples, draw = list(itertools.islice(arriving_samples(), MESSAGES_A_DAY)), random.Random(0)
    draw.shuffle(samples)
    times = sorted(time.time() - draw.triangular(0, DAY, DAY / 5) for _ in samples)
    judged = Judge(sandbox.home, sandbox.settings).judge([sample.raw for sample in samples])
    entries = [
        HistoryEntry(
            when,
            sample.sender,
            [RECIPIENT],
            f"{draw.getrandbits(40):010X}",
            message.subject,
            verdict,
            sample.raw,
            message.sender,
        )
        for when, sample, (verdict, message) in zip(times, samples, judged, strict=True)
    ]
    with open_history(sandbox.home.path, create=True) as history:
        history.add(entries, sandbox.settings.history)
    for sample in unseen_samples()[::-1]:
        sandbox.send(sample)


def settle(window, until=lambda: True):
    quiet, session = 0, window.session
    while quiet < 12:
        loop = QEventLoop()
        QTimer.singleShot(100, loop.quit)
        loop.exec()
        is_busy = session.backend.queues.keys() - {LOOKING}
        quiet = 0 if is_busy or not (session.status and until()) else quiet + 1


def in_256_colors(image):
    """The commonest colours exactly, and of the others the commonest in each region of the colour cube."""
    image = image.convertToFormat(QImage.Format.Format_RGB32)
    colors, counts = np.unique(np.frombuffer(image.constBits(), np.uint32), return_counts=True)
    ranked = colors[np.argsort(-counts)]
    table = list(ranked[:48])
    for region in (0xE0E0E0, 0xF0F0F0):
        table += list(ranked[np.sort(np.unique(ranked & region, return_index=True)[1])])
    return image.convertToFormat(QImage.Format.Format_Indexed8, list(dict.fromkeys(map(int, table)))[:256])


def photograph(window, scratch, folder):
    def save(name):
        settle(window)
        window.toast.hide()
        in_256_colors(window.grab().toImage()).save(str(folder / f"{name}.png"), quality=0)

    theme().choose("light")
    window.go_to("overview")
    window.screens.clearFocus()
    save("overview")
    history = window.go_to("history")
    settle(window)
    history.tables["all"].pick(next(n for n in range(20) if "lottery" in history.rows.at(n).scan.subject))
    history.tables["all"].setFocus(Qt.FocusReason.OtherFocusReason)
    save("history")
    theme().choose("dark")
    groups = window.go_to("model", "Concepts").groups
    settle(window)
    groups.tree.topLevelItem(2).setExpanded(True)
    save("model")
    window.go_to("evaluate", "results").results.views.setCurrentIndex(1)
    save("evaluate")
    window.go_to("features")
    save("features")
    theme().choose("light")
    window.go_to("teach").targets["spam"].received.emit([str(scratch / "unseen" / "spam")])
    settle(window, lambda: window.session.status.model.number > 1)
    save("teach")


if __name__ == "__main__":
    target = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1] / "docs" / "images"
    target.mkdir(parents=True, exist_ok=True)
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    application = QApplication([])
    font = QFont(["Inter", "DejaVu Sans"], 10)
    font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    application.setFont(font)
    with Sandbox() as box, tempfile.TemporaryDirectory() as temporary:
        place = Path(temporary)
        write_samples(training_samples() + unseen_samples(), place / "samples")
        write_samples(unseen_samples(), place / "unseen")
        for study in ("fuzzy", "md-rs"):
            plan = Plan(study=study, protocol="split", calibrated=False)
            run_evaluation(box.home, CorpusSource(str(place / "samples")), plan, workers=Workers(1))
        fill_history(box)
        admin = served_here(box.home.path, {})
        shown = open_window(admin, QSettings(str(place / "layout.ini"), QSettings.Format.IniFormat))
        shown.resize(*SIZE)
        try:
            photograph(shown, place, target)
        finally:
            shown.session.close()
            admin.close()
