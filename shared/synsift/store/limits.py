"""The limits under which a database deletes. A higher one counts at once, a lower one once it has stood.

Any process may read the settings while the file is missing or half saved. So each database remembers
the limits in force, and no glimpse of other settings can delete anything.
"""

import logging
import math
import sqlite3
from collections.abc import Mapping
from typing import NamedTuple

STANDING_SECONDS = 600

log = logging.getLogger(__name__)


class Limit(NamedTuple):
    in_force: float
    wanted: float
    since: float


def next_limit(limit: Limit, wanted: float, now: float) -> Limit:
    if wanted >= limit.in_force:
        return Limit(wanted, wanted, 0)
    if wanted != limit.wanted or now < limit.since:
        return Limit(limit.in_force, wanted, now)
    return Limit(wanted, wanted, 0) if now - limit.since >= STANDING_SECONDS else limit


def limits_in_force(
    db: sqlite3.Connection, wanted: Mapping[str, float], now: float
) -> tuple[dict[str, float], list[str]]:
    """By setting, inside a write transaction; and the settings that have just come into force by falling.

    A new database has no rows, and takes its first limits at once. A migrated one starts unlimited.
    """
    known = {row[0]: Limit(*row[1:]) for row in db.execute("SELECT * FROM limits")}
    in_force, fallen = {}, []
    for key, value in wanted.items():
        old = known.get(key)
        new = next_limit(old or Limit(value, value, 0), value, now)
        in_force[key] = new.in_force
        if new != old:
            db.execute("REPLACE INTO limits VALUES (?, ?, ?, ?)", (key, *new))
        if old and new.in_force < old.in_force:
            fallen.append(f"{key} = {value:g}")
        elif old and new.wanted != old.wanted and value < new.in_force < math.inf:
            log.warning(
                "%s is lowered from %g to %g. That deletes nothing until it has stood for %d minutes",
                *(key, new.in_force, value, STANDING_SECONDS // 60),
            )
    return in_force, fallen
