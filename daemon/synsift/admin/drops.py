"""Teaching or checking whatever a person has dropped, with a report that stays small however much it was.

Cancelling ends the work early and still gives the report, so what was learned until then can be undone.
"""

import contextlib
import pickle
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from synsift.common.errors import InputError
from synsift.filtering.judge import Judge
from synsift.learning.teaching import learn, undo
from synsift.mail.batching import batches
from synsift.mail.filing import REASONS
from synsift.mail.intake import PICKED_OUT, Account, Mailbox
from synsift.mail.mailboxes import RawMessage
from synsift.mail.verdict import Verdict
from synsift.progress import Cancelled, Progress, silent
from synsift.settings import Home, Settings
from synsift.store.messages import Label

MOST_LISTED = 2000


@dataclass(slots=True)
class Dropped:
    """One message. A checked one has its `file` and only `before`; a taught one has its `identity`."""

    outcome: str
    source: str
    sender: str = ""
    subject: str = ""
    before: Verdict | None = None
    after: Verdict | None = None
    identity: bytes = b""
    file: str = ""
    problem: str = ""


@dataclass
class Drop:
    counts: Counter[str] = field(default_factory=Counter)
    """By outcome or, if it was only checked, by verdict; and "unreadable" and "left out"."""
    listed: list[Dropped] = field(default_factory=list)
    """What was unreadable or left out, and then the first of the messages."""
    cancelled: bool = False
    pushed_out: int = 0
    """Older messages that the store's limits made way with."""
    receipt: bytes = b""
    """What `undo_drop` needs, packed so that passing it on costs nothing."""


def teach_drop(
    home: Home, settings: Settings, label: Label, paths: Sequence[str], progress: Progress = silent
) -> Drop:
    reader = _Reader(label, paths, f"Learning {label}", progress)
    report = learn(home, settings, label, reader.messages(), scored=True)
    listed = [
        Dropped(one.outcome, one.source, one.sender, one.subject, one.before, one.after, one.identity)
        for one in report.taught[:MOST_LISTED]
    ]
    drop = reader.drop(Counter(one.outcome for one in report.taught), listed)
    drop.pushed_out = report.dropped
    if changed := [one.lesson for one in report.taught if one.lesson]:
        drop.receipt = pickle.dumps(changed)
    return drop


def undo_drop(home: Home, settings: Settings, receipt: bytes) -> int:
    return len(undo(home, settings, pickle.loads(receipt)))


def check_drop(home: Home, settings: Settings, paths: Sequence[str], progress: Progress = silent) -> Drop:
    """Judge the messages and learn nothing."""
    reader, judge = _Reader(None, paths, "Checking", progress), Judge(home, settings)
    counts, listed = Counter[str](), list[Dropped]()
    for batch in batches(reader.messages()):
        judged = judge.judge([message.raw for message in batch])
        for (source, _), (verdict, message) in zip(batch, judged, strict=True):
            counts[verdict.label] += 1
            file = reader.file_of.pop(source, source)
            if len(listed) < MOST_LISTED:
                listed.append(Dropped("checked", source, message.sender, message.subject, verdict, file=file))
    return reader.drop(counts, listed)


def keep(dropped: Sequence[str] | bytes, folder: Path) -> list[str]:
    """Paths that last: pasted text and a mail client's temporary `.eml` files get a copy in `folder`."""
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


class _Reader:
    def __init__(self, label: Label | None, paths: Sequence[str], step: str, progress: Progress) -> None:
        self.file_of: dict[str, str] = {}
        self._label = label
        self._paths = paths
        self._step = step
        self._progress = progress
        self._account = Account()
        self._cancelled = False

    def messages(self) -> Iterator[RawMessage]:
        files: list[tuple[Mailbox, str]] = []
        for path in dict.fromkeys(self._paths):
            mailbox = Mailbox(path, self._label, self._account, is_picked=len(self._paths) <= PICKED_OUT)
            try:
                files += [(mailbox, file) for file in mailbox.files()]
            except InputError:
                self._account.note_unreadable(path, "it does not exist")
        done = 0
        try:
            for mailbox, file in files:
                for message in mailbox.messages(file):
                    # Past the number of files, one was an mbox, whose length is unknown.
                    self._progress(self._step, done, len(files) if done < len(files) else 0)
                    self.file_of[message.source] = file
                    done += 1
                    yield message
        except Cancelled:
            self._cancelled = True

    def drop(self, counts: Counter[str], listed: list[Dropped]) -> Drop:
        unread = [Dropped("unreadable", source, problem=why) for source, why in self._account.unreadable]
        counts += Counter(unreadable=len(unread))
        for folder, found in self._account.folders.items():
            for reason, count in found.left_out.items():
                unread.append(Dropped("left out", folder, problem=f"{count:,} {REASONS[reason]}"))
                counts["left out"] += count
        unread += [Dropped("left out", folder, problem="a hidden folder") for folder in self._account.hidden]
        return Drop(counts, unread[:MOST_LISTED] + listed, self._cancelled)
