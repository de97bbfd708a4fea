"""Taking a drop, on this screen or in the set-up."""

import contextlib
import functools
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from synsift.admin.drops import Drop, Label, check_drop, teach_drop
from synsift.admin.interface import request
from synsift.common.wording import counted
from synsift.gui.backend import CallError
from synsift.gui.deeds import Deed
from synsift.gui.session import DROPPING, Session
from synsift.gui.widgets.dropping import DropTarget
from synsift.progress import Progress

OUTCOMES = {"added": "accent", "known": "muted", "relabelled": "unsure", "unreadable": "spam"}


def ham_and_spam_targets() -> dict[Label, DropTarget]:
    return {
        "ham": DropTarget("Ham", "Drop mail that you want", "ham", "ham"),
        "spam": DropTarget("Spam", "Drop mail that you do not want", "spam", "spam"),
    }


def describe_drop(label: Label | None, drop: Drop) -> str:
    if label:
        counts = ", ".join(f"{drop.counts[outcome]:,} {outcome}" for outcome in OUTCOMES)
        said = f"Taught as {label}: {counts}."
        if left_out := drop.counts["left out"]:
            said += f" {left_out:,} left out."
    else:
        counts = ", ".join(f"{count:,} {name}" for name, count in sorted(drop.counts.items()))
        said = f"Checked, not taught: {counts}."
    if not drop.counts:
        said = "There was no mail in that."
    if drop.pushed_out:
        said += f" The store is full, so {drop.pushed_out:,} older ones made way."
    return "Stopped early. " * drop.cancelled + said


def take_drop(
    session: Session,
    label: Label | None,
    dropped: Sequence[str] | bytes,
    done: Callable[[Drop], object],
    failed: Callable[[CallError], object],
    progress: Progress,
) -> Deed | None:
    """Without a label, it is only checked."""
    paths = _lasting(dropped)
    if label is None:
        session.call(request(check_drop, paths), done, failed, progress, DROPPING)
        return None

    def taught(drop: Drop) -> str:
        done(drop)
        return describe_drop(label, drop)

    what = Path(paths[0]).name if len(paths) == 1 else counted(len(paths), "file")
    work = request(teach_drop, label, paths)
    return session.do(f"teaching {what} as {label}", work, taught, failed, progress, DROPPING)


def _lasting(dropped: Sequence[str] | bytes) -> list[str]:
    """Pasted text gets a file, and a mail client's temporary `.eml` files get copies."""
    folder = _copies().name
    if isinstance(dropped, bytes):
        pasted = Path(tempfile.mkdtemp(dir=folder)) / "pasted text"
        pasted.write_bytes(dropped)
        return [str(pasted)]
    kept, temporary = [], Path(tempfile.gettempdir())
    for path in map(Path, dropped):
        if path.suffix.lower() == ".eml" and path.is_relative_to(temporary) and path.is_file():
            with contextlib.suppress(OSError):  # Reading the original will name the cause.
                path = shutil.copyfile(path, Path(tempfile.mkdtemp(dir=folder)) / path.name)
        kept.append(str(path))
    return kept


@functools.cache
def _copies() -> tempfile.TemporaryDirectory[str]:
    """It goes when the program ends."""
    return tempfile.TemporaryDirectory(prefix="synsift-drops-")
