"""Giving messages a label, taking it back, and forgetting them.

When a function here returns, the change is on disk and the corrections table is published, so the next
verdict honours it. The model follows at the next rebuild. numpy is imported only if scores are asked for.
"""

import itertools
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from synsift.mail import parse
from synsift.mail.headers import our_verdict
from synsift.mail.identity import identity
from synsift.mail.mailboxes import RawMessage, read_messages
from synsift.mail.verdict import Verdict
from synsift.progress import Progress, silent
from synsift.settings import Home, Settings
from synsift.store import corrections
from synsift.store.messages import Channel, Label, Labelling, Store, open_store

# Up to this many messages at once were picked out by a person. More are a mailbox taught in bulk.
PICKED_OUT = 20
BATCH_MESSAGES = 500
BATCH_BYTES = 16_000_000

Action = Literal["ham", "spam", "forget"]
Outcome = Literal["added", "known", "relabelled", "forgotten", "unknown"]


@dataclass(slots=True)
class Taught:
    """What became of one message. The last four fields are filled only if scores were asked for."""

    source: str
    identity: bytes
    outcome: Outcome
    previous: Labelling | None
    current: Labelling | None
    sender: str = ""
    subject: str = ""
    before: Verdict | None = None
    after: Verdict | None = None


class Unreadable(NamedTuple):
    source: str
    reason: str


@dataclass
class Report:
    taught: list[Taught] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    dropped: int = 0
    """Older messages that the store's limits pushed out."""

    @property
    def counts(self) -> Counter[Outcome]:
        return Counter(item.outcome for item in self.taught)

    def note_unreadable(self, source: str, reason: str) -> None:
        self.unreadable.append(Unreadable(source, reason))


def learn(
    home: Home,
    settings: Settings,
    action: Action,
    messages: Iterable[RawMessage],
    scored: bool = False,
    progress: Progress = silent,
) -> Report:
    """Label or forget messages. With `scored`, report each one's verdict before and just after."""
    report, messages = Report(), iter(messages)
    first = list(itertools.islice(messages, PICKED_OUT + 1))
    judge = _judging(home, settings) if scored else None
    with open_store(home.path) as store:
        try:
            for batch in batches(itertools.chain(first, messages)):
                raws = [message.raw for message in batch]
                before = judge(raws) if judge else []
                with store.writing():
                    taught = [
                        _forget(store, message)
                        if action == "forget"
                        else record(store, message, action, "learn", len(first) <= PICKED_OUT)
                        for message in batch
                    ]
                if judge:
                    settle(store, home, settings, report)
                    for item, (was, _, _), now in zip(taught, before, judge(raws), strict=True):
                        item.before, (item.after, item.sender, item.subject) = was, now
                report.taught += taught
                progress("Learning", len(report.taught), 0)
        finally:
            settle(store, home, settings, report)
    return report


def learn_paths(
    home: Home,
    settings: Settings,
    action: Action,
    paths: Iterable[str | Path],
    scored: bool = False,
    progress: Progress = silent,
) -> Report:
    """`learn` for files, folders, Maildirs and mboxes. What cannot be read is reported, not raised."""
    reading = Report()
    report = learn(home, settings, action, read_messages(paths, reading.note_unreadable), scored, progress)
    report.unreadable = reading.unreadable
    return report


def learn_one(home: Home, settings: Settings, action: Action, raw: bytes) -> Taught:
    return learn(home, settings, action, [RawMessage("-", raw)]).taught[0]


def undo(home: Home, settings: Settings, taught: Sequence[Taught]) -> int:
    """Take labels back, except those that have been changed again since. Returns how many."""
    undone = 0
    with open_store(home.path) as store:
        with store.writing():
            for item in reversed(taught):
                if item.current is None or store.labelling(item.identity) != item.current:
                    continue
                undone += 1
                if item.previous is None:
                    store.forget(item.identity)
                else:
                    store.relabel(item.identity, item.previous)
                    _keep_fingerprint(store, item.identity, store.raw(item.identity) or b"", item.previous)
        settle(store, home, settings, Report())
    return undone


def record(
    store: Store, message: RawMessage, label: Label, origin: Channel, picked: bool, when: float | None = None
) -> Taught:
    """Store one label, inside the caller's `writing()` block. Call `settle` afterwards."""
    source, raw = message
    name = identity(raw)
    previous = store.labelling(name)
    current = Labelling(label, origin, when or time.time(), correction=picked)
    outcome: Outcome
    if previous is None:
        outcome = "added"
        if origin != "train" and not picked and our_verdict(raw) not in (label, "unscanned", None):
            current = current._replace(correction=True)
        store.add(name, raw, current)
    else:
        store.complete(name, raw)
        if previous.label != label:
            outcome, current = "relabelled", current._replace(correction=True)
        elif picked:
            # "Already learned" is no answer to someone who still sees it misjudged.
            outcome, current = "known", current._replace(confirmed=True)
        else:
            # It is now newer than any other label that still waits in a watched folder.
            current = previous._replace(time=max(previous.time, current.time))
            store.relabel(name, current)
            return Taught(source, name, "known", previous, current)
        store.relabel(name, current)
    if previous or origin != "train":
        _keep_fingerprint(store, name, raw, current)
    return Taught(source, name, outcome, previous, current)


def settle(store: Store, home: Home, settings: Settings, report: Report) -> None:
    """Bring the store within its limits, and publish its corrections."""
    with store.writing():
        report.dropped += store.trim(settings.store.max_messages, settings.store.max_megabytes * 1_000_000)
    corrections.publish(store, home.models, settings.store.near_copies)


def batches(messages: Iterable[RawMessage]) -> Iterator[list[RawMessage]]:
    """Runs that are small enough to hold in memory, and to write while another writer waits."""
    batch: list[RawMessage] = []
    size = 0
    for message in messages:
        batch.append(message)
        size += len(message.raw)
        if len(batch) >= BATCH_MESSAGES or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _forget(store: Store, message: RawMessage) -> Taught:
    name = identity(message.raw)
    if previous := store.labelling(name):
        store.forget(name)
    return Taught(message.source, name, "forgotten" if previous else "unknown", previous, None)


def _keep_fingerprint(store: Store, name: bytes, raw: bytes, labelling: Labelling) -> None:
    # `train` builds a model before it returns, so its labels need no stopgap.
    store.set_fingerprint(name, None if labelling.origin == "train" else corrections.pack(parse(raw)))


def _judging(home: Home, settings: Settings) -> Callable[[list[bytes]], list[tuple[Verdict, str, str]]]:
    from synsift.filtering.judge import Judge

    judge = Judge(home, settings)

    def verdicts(raws: list[bytes]) -> list[tuple[Verdict, str, str]]:
        judge.refresh()
        return [(verdict, message.sender, message.subject) for verdict, message in judge.judge(raws)]

    return verdicts
