"""Reading the history of scanned mail, and teaching from it. Each call opens its own connections."""

import array
import dataclasses
import itertools
import math
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from synsift.admin.interface import call
from synsift.admin.undoing import Done, lessons_of
from synsift.common.errors import InputError
from synsift.learning.teaching import Action, Report, learn
from synsift.mail.mailboxes import RawMessage
from synsift.mail.verdict import Label, label_for
from synsift.settings import Home, Settings
from synsift.store.history import Query, Refuser, ScannedMail, SortKey, open_history
from synsift.store.messages import open_store

REFUSERS: tuple[Refuser, ...] = ("next hop", "filter")


class Entry(NamedTuple):
    scan: ScannedMail
    taught: Label | None


class Listing(NamedTuple):
    steps: bytes
    """From each id to the next, compressed: a whole history in the order of time takes a few kilobytes."""
    newest: int
    """The id up to which the history was looked at."""
    first: list[Entry]

    def ids(self) -> list[int]:
        return list(itertools.accumulate(array.array("q", zlib.decompress(self.steps))))


class Order(NamedTuple):
    key: SortKey = "time"
    descending: bool = True


class Sender(NamedTuple):
    name: str
    messages: int
    ham: int
    unsure: int
    spam: int


class Period(NamedTuple):
    start: float
    counts: Counter[str]
    """By verdict."""


def search_history(home: Home, query: Query, limit: int = 200, offset: int = 0) -> list[ScannedMail]:
    """Newest first. `Query.before_id` pages without the shifts that new mail gives an offset."""
    with open_history(home.path) as history:
        return history.search(query, limit, offset)


@call("reads")
def entries(home: Home, query: Query, limit: int, offset: int = 0) -> list[Entry]:
    """With the labels that people have given these messages, by whatever way."""
    with open_store(home.path) as store:
        labelled = (
            (scan, store.labelling(scan.identity)) for scan in search_history(home, query, limit, offset)
        )
        return [Entry(scan, taught.label if taught else None) for scan, taught in labelled]


@call("reads")
def listing(home: Home, query: Query, order: Order, first: int) -> Listing:
    """The ids of all that match, and the `first` entries. `Query.ids` then reads any others at once.

    With `query.after_id` at the last `newest`, it lists what has come since.
    """
    with open_history(home.path) as history:
        newest = max((scan.id for scan in history.search(Query(), 1)), default=0)
        ids = history.sorted_ids(dataclasses.replace(query, before_id=newest + 1), *order)
    steps = array.array("q", map(int.__sub__, ids, [0, *ids]))
    leading = entries(home, Query(ids=ids[:first]), first) if ids else []
    return Listing(zlib.compress(steps, 1), newest, leading)


@call("reads")
def top_senders(home: Home, since: float, limit: int) -> list[Sender]:
    with open_history(home.path) as history:
        return list(map(Sender._make, history.top_senders(since, limit)))


@call("reads")
def scanned_message(home: Home, settings: Settings, scan_id: int) -> bytes:
    """The entry's message, from the history or, if it has been taught, from the store."""
    with open_history(home.path) as history:
        scans = history.search(Query(after_id=scan_id - 1, before_id=scan_id + 1), 1)
        raw = history.raw(scan_id)
    if not scans:
        raise InputError(f"There is no entry {scan_id} in the history. `synsift history` lists them.")
    if raw is None:
        with open_store(home.path) as store:
            raw = store.raw(scans[0].identity)
    if raw is None:
        raise InputError(
            f"The message of entry {scan_id} is no longer kept (history.message_days is "
            f"{settings.history.message_days:g}). Teach it from the mailbox with `synsift learn`."
        )
    return raw


@call("writes")
def learn_from_history(
    home: Home, settings: Settings, action: Action, scan_ids: Sequence[int], scored: bool = False
) -> Done[Report]:
    """Entries whose message is gone are reported as unreadable."""
    reading = Report()

    def messages() -> Iterable[RawMessage]:
        for scan_id in scan_ids:
            try:
                yield RawMessage(f"entry {scan_id}", scanned_message(home, settings, scan_id))
            except InputError as error:
                reading.account.note_unreadable(f"entry {scan_id}", str(error).removesuffix("."))

    report = learn(home, settings, action, messages(), scored)
    report.account = reading.account
    return Done(report, lessons_of(report))


@call("reads")
def verdicts_over_time(home: Home, seconds: float, periods: int, until: float | None = None) -> list[Period]:
    """The last `periods` of `seconds` each, oldest first. They end at `until`, or with the current one."""
    end = until or (math.floor(time.time() / seconds) + 1) * seconds
    since = end - periods * seconds
    found = [Period(since + number * seconds, Counter()) for number in range(periods)]
    with open_history(home.path) as history:
        for number, verdict, count in history.tally(since, seconds):
            if number < periods:
                found[number].counts[verdict] = count
    return found


def describe_refusal(scan: ScannedMail) -> str:
    if scan.refused_by == "filter":
        return "The filter refused it as spam."
    return f"The next hop refused it: {scan.refusal}".removesuffix(": ") if scan.refused_by else ""


def would_change(
    scans: Iterable[ScannedMail], threshold: float, unsure: float
) -> list[tuple[ScannedMail, str]]:
    """Those of a model's verdicts that other thresholds would have judged otherwise, with that verdict."""
    judged = ((scan, label_for(scan.score, threshold, unsure)) for scan in scans)
    return [(scan, label) for scan, label in judged if label != scan.verdict]
