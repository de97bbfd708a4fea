"""Teaching or checking whatever a person has dropped, with a report that stays small however much it was.

Cancelling ends the work early and still gives the report, so what was learned until then can be undone.
"""

import hashlib
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from synsift.admin.interface import Paths, call
from synsift.admin.judging import current_judge
from synsift.admin.undoing import Done, lessons_of
from synsift.common.errors import InputError
from synsift.learning.teaching import learn
from synsift.mail.batching import batches
from synsift.mail.filing import REASONS
from synsift.mail.intake import PICKED_OUT, Account, Mailbox
from synsift.mail.mailboxes import RawMessage
from synsift.mail.verdict import Label, Verdict
from synsift.progress import Cancelled, Progress, silent
from synsift.settings import Home, Settings

MOST_LISTED = 2000


@dataclass(slots=True)
class Dropped:
    """One message. A checked one has only `before`."""

    outcome: str
    source: str
    sender: str = ""
    subject: str = ""
    before: Verdict | None = None
    after: Verdict | None = None
    identity: bytes = b""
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


@call("writes", apart=True)
def teach_drop(
    home: Home, settings: Settings, label: Label, paths: Paths, progress: Progress = silent
) -> Done[Drop]:
    reader = _Reader(label, paths, f"Learning {label}", progress)
    report = learn(home, settings, label, reader.messages(), scored=True)
    listed = [
        Dropped(one.outcome, one.source, one.sender, one.subject, one.before, one.after, one.identity)
        for one in report.taught[:MOST_LISTED]
    ]
    drop = reader.drop(Counter(one.outcome for one in report.taught), listed)
    drop.pushed_out = report.dropped
    return Done(drop, lessons_of(report))


@call("reads", apart=True)
def check_drop(
    home: Home,
    settings: Settings,
    paths: Paths,
    scratch: Path | None = None,
    progress: Progress = silent,
) -> Drop:
    """Judge the messages and learn nothing. Those listed are kept for `read_checked` until the next."""
    kept = checked_folder(scratch)
    shutil.rmtree(kept, ignore_errors=True)
    kept.mkdir()
    reader = _Reader(None, paths, "Checking", progress)
    counts, listed = Counter[str](), list[Dropped]()
    with current_judge(home, settings, scratch, progress) as (judge, _):
        for batch in batches(reader.messages()):
            judged = judge.judge([message.raw for message in batch])
            for (source, raw), (verdict, message) in zip(batch, judged, strict=True):
                counts[verdict.label] += 1
                if len(listed) < MOST_LISTED:
                    name = hashlib.sha256(raw).digest()
                    (kept / name.hex()).write_bytes(raw)
                    listed.append(
                        Dropped("checked", source, message.sender, message.subject, verdict, None, name)
                    )
    return reader.drop(counts, listed)


def checked_folder(scratch: Path | None) -> Path:
    assert scratch, "only a server has somewhere to keep them"
    return scratch / "checked"


class _Reader:
    def __init__(self, label: Label | None, paths: Sequence[str], step: str, progress: Progress) -> None:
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
