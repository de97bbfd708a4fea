"""The history as a long list that is read a window at a time, and the correction of what is in it."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from synsift.admin.history import recent_scores, search_history, taught_labels
from synsift.admin.stored import stored_messages
from synsift.learning.teaching import Action, Report, learn
from synsift.settings import Home, Settings
from synsift.store.history import Query, ScannedMail, open_history
from synsift.store.messages import Label

RECENT = 5000


class Entry(NamedTuple):
    scan: ScannedMail
    taught: Label | None


class Arrivals(NamedTuple):
    found: int
    newest: int
    """The id up to which the history was looked at. As `before_id`, one more gives a list that stays put."""


def arrivals(home: Home, query: Query) -> Arrivals:
    """How many entries match. With `query.after_id` at the last `newest`, how many have come since."""
    with open_history(home.path) as history:
        newest = max((scan.id for scan in history.search(Query(), 1)), default=0)
        return Arrivals(history.count(dataclasses.replace(query, before_id=newest + 1)), newest)


def entries(home: Home, query: Query, limit: int, offset: int) -> list[Entry]:
    return _labelled(home, search_history(home, query, limit, offset))


def recent_entries(home: Home) -> list[Entry]:
    """Those that a change of the thresholds is tried on."""
    return _labelled(home, recent_scores(home, RECENT))


def learn_stored(home: Home, settings: Settings, action: Action, identities: Sequence[bytes]) -> Report:
    """Change or confirm the labels of stored messages."""
    return learn(home, settings, action, list(stored_messages(home, identities)))


def _labelled(home: Home, scans: list[ScannedMail]) -> list[Entry]:
    labels = taught_labels(home, scans)
    return [Entry(scan, labels.get(scan.id)) for scan in scans]
