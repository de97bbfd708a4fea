"""Reading the history of scanned mail, and teaching from it. Each call opens its own connections."""

import math
import time
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from synsift.common.errors import InputError
from synsift.learning.teaching import Action, Report, learn
from synsift.mail.mailboxes import RawMessage
from synsift.settings import Home, Settings
from synsift.store.history import Query, ScannedMail, open_history
from synsift.store.messages import Label, open_store


class Period(NamedTuple):
    start: float
    counts: Counter[str]
    """By verdict."""


def search_history(home: Home, query: Query, limit: int = 200, offset: int = 0) -> list[ScannedMail]:
    """Newest first. `Query.before_id` pages without the shifts that new mail gives an offset."""
    with open_history(home.path) as history:
        return history.search(query, limit, offset)


def count_history(home: Home, query: Query) -> int:
    with open_history(home.path) as history:
        return history.count(query)


def taught_labels(home: Home, scans: Iterable[ScannedMail]) -> dict[int, Label]:
    """By entry id, the labels that people have given these messages, by whatever way."""
    with open_store(home.path) as store:
        return {scan.id: taught.label for scan in scans if (taught := store.labelling(scan.identity))}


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


def learn_from_history(
    home: Home, settings: Settings, action: Action, scan_ids: Iterable[int], scored: bool = False
) -> Report:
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
    return report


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


def recent_scores(home: Home, limit: int = 5000) -> list[ScannedMail]:
    """The newest entries whose verdict was the model's, and so would move with the threshold."""
    return search_history(home, Query(reason="model"), limit)


def would_change(
    scans: Iterable[ScannedMail], threshold: float, unsure: float
) -> list[tuple[ScannedMail, str]]:
    """Those of `recent_scores` that other thresholds would have judged otherwise, with that verdict."""
    from synsift.filtering.judge import label_for

    judged = ((scan, label_for(scan.score, threshold, unsure)) for scan in scans)
    return [(scan, label) for scan, label in judged if label != scan.verdict]
