"""How the filter did on live mail: the history's verdicts, set against the lessons given since.

A rescue is a ham lesson on mail that was called spam. A miss is a spam lesson on mail that was called ham or
unsure. Totals and weeks count each scanned copy once, and domains and users each of its recipients.
"""

import functools
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from synsift.common.wording import DAY
from synsift.learning.quality_gate import load_scores
from synsift.mail.addresses import mailbox_of, spellings
from synsift.settings import Home
from synsift.store.history import History, open_history
from synsift.store.lessons import Lesson, standing
from synsift.store.messages import Store, open_store
from synsift.store.version_retention import week_of
from synsift.store.versions import Versions
from synsift.upkeep.live_errors import ErrorRate, Promise, compare

_DISPUTED_BY = {"spam": "ham", "ham": "spam", "unsure": "spam"}


class Volume(msgspec.Struct, gc=False):
    name: str
    """A week's Monday in UTC, a domain or a user. Empty for mail whose recipient is unknown."""
    messages: int = 0
    ham: int = 0
    unsure: int = 0
    spam: int = 0
    unscanned: int = 0
    rescues: int = 0
    misses: int = 0


@dataclass(frozen=True)
class LiveReport:
    since: float
    oldest: float | None
    """The time of the first entry. The history may not reach back as far as was asked."""
    total: Volume
    weeks: list[Volume]
    domains: list[Volume]
    users: list[Volume]
    """Like the domains: those who reported most come first, and then those with most mail."""
    rates: list[ErrorRate]
    """Of the model's own verdicts, and not those of lists or corrections."""
    warnings: list[str]


class _Scan(NamedTuple):
    time: float
    recipients: str
    verdict: str
    reason: str


class _Complaint(NamedTuple):
    scan: _Scan
    users: set[str]

    @property
    def column(self) -> str:
        return "rescues" if self.scan.verdict == "spam" else "misses"


def live_report(home: Home, since: float, by_recipient: bool = True) -> LiveReport:
    weeks, users = defaultdict[int, Counter[str]](Counter), dict[str, Volume]()
    judged = Counter[tuple[str, float, str]]()
    with open_history(home.path) as history, open_store(home.path) as store:
        history.db.execute("BEGIN")  # All the counts are of one moment.
        complaints = list(_complaints(history, store, since))
        oldest = history.db.execute("SELECT min(time) FROM scans WHERE time >= ?", (since,)).fetchone()[0]
        for day, verdict, reason, model, threshold, count in history.db.execute(
            f"SELECT CAST(time / {DAY} AS INTEGER), verdict, reason, model, threshold, count(*) FROM scans "
            "WHERE time >= ? GROUP BY 1, 2, 3, 4, 5",
            (since,),
        ):
            weeks[week_of(day * DAY)].update({verdict: count, "messages": count})
            if reason == "model":
                judged[model, threshold, verdict] += count
        if by_recipient:
            users = _by_user(history, since, complaints)
    for complaint in complaints:
        weeks[week_of(complaint.scan.time)][complaint.column] += 1
    domains: dict[str, Volume] = {}
    for user in users.values():
        name = user.name.rpartition("@")[2]
        domain = domains.get(name) or domains.setdefault(name, Volume(name))
        for column in Volume.__struct_fields__[1:]:
            _add(domain, column, getattr(user, column))
    rates = _rates(home, judged, Counter(one.column for one in complaints if one.scan.reason == "model"))
    return LiveReport(
        since,
        oldest,
        Volume("", **sum(weeks.values(), Counter())),
        [Volume(_monday(week), **weeks[week]) for week in sorted(weeks)],
        _ranked(domains),
        _ranked(users),
        rates,
        [_warning(rate) for rate in rates if rate.is_worse],
    )


def _by_user(history: History, since: float, complaints: list[_Complaint]) -> dict[str, Volume]:
    users: dict[str, Volume] = {}
    for recipients, verdict, count in history.db.execute(
        "SELECT recipients, verdict, count(*) FROM scans WHERE time >= ? GROUP BY 1, 2", (since,)
    ):
        for name in _mailboxes(recipients):
            user = users.get(name) or users.setdefault(name, Volume(name))
            user.messages += count
            _add(user, verdict, count)
    for complaint in complaints:
        for name in complaint.users:
            _add(users.setdefault(name, Volume(name)), complaint.column, 1)
    return users


def _complaints(history: History, store: Store, since: float) -> Iterator[_Complaint]:
    taught = store.db.execute("SELECT DISTINCT identity, label FROM lessons WHERE time >= ?", (since,))
    looked_at, ignored = set(), store.opinions.ignored()
    for identity, label in taught.fetchall():
        rows = history.db.execute(
            "SELECT time, recipients, verdict, reason FROM scans WHERE identity = ? AND +time >= ?",
            (identity, since),
        )
        scans = list(map(_Scan._make, rows))
        if label and identity not in looked_at and any(_DISPUTED_BY.get(s.verdict) == label for s in scans):
            looked_at.add(identity)
            lessons = standing(store.lessons_on(identity))
            yield from _disputed(scans, [one for one in lessons if one.teacher not in ignored])


def _disputed(scans: Sequence[_Scan], lessons: Sequence[Lesson]) -> Iterator[_Complaint]:
    """Of one message's copies. A recipient's last word counts for their copy, else the administrator's."""
    last = {lesson.teacher: lesson for lesson in lessons}
    recipients = {name for scan in scans for user in _mailboxes(scan.recipients) for name in spellings(user)}
    # Mail to an alias is reported under another name than it was sent to.
    strangers = [lesson for lesson in last.values() if lesson.teacher not in recipients or not lesson.teacher]
    for scan in scans:
        users: set[str] = set()
        for user in _mailboxes(scan.recipients):
            said = [last[name] for name in spellings(user) if name in last]
            said = said or [one for one in strangers if not one.teacher or (scan is scans[-1] and not users)]
            lesson = max(said, key=lambda one: one.number, default=None)
            if lesson and lesson.label == _DISPUTED_BY.get(scan.verdict) and lesson.time >= scan.time:
                users.add(lesson.teacher if lesson.teacher and lesson in strangers else user)
        if users:
            yield _Complaint(scan, users)


def _rates(home: Home, judged: Counter[tuple[str, float, str]], reported: Counter[str]) -> list[ErrorRate]:
    versions = Versions(home.models)
    kept = [version.number for version in versions.all() if not version.refusal]
    in_use = Counter[tuple[int, float]]()
    for (model, threshold, _), count in judged.items():
        if kept:  # The nearest version that is still kept speaks for one that is not.
            number = int(model) if model.isdecimal() else kept[0]
            in_use[min(kept, key=lambda other: abs(other - number)), threshold] += count
    on_ham, on_spam = [], []
    for (number, threshold), count in in_use.items():
        scores = load_scores(versions.scores_file(number))
        is_spam, is_flagged = scores["is_spam"], scores["points"] >= threshold
        on_ham.append(Promise(int((is_flagged & ~is_spam).sum()), int((~is_spam).sum()), count))
        on_spam.append(Promise(int((~is_flagged & is_spam).sum()), int(is_spam.sum()), count))
    flagged = sum(count for (_, _, verdict), count in judged.items() if verdict == "spam")
    rescues, misses = reported["rescues"], reported["misses"]
    return [
        compare("ham_flagged", rescues, judged.total() - flagged - misses + rescues, on_ham),
        compare("spam_missed", misses, flagged - rescues + misses, on_spam),
    ]


def _warning(rate: ErrorRate) -> str:
    what = "ham were rescued from Junk" if rate.kind == "ham_flagged" else "spam were reported as missed"
    return (
        f"Worse than promised: {rate.errors:,} of {rate.total:,} {what} ({rate.live:.2%}), where the model "
        f"promised {rate.promised:.2%}. Chance does not explain that."
    )


@functools.lru_cache(4096)
def _mailboxes(recipients: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(mailbox_of, recipients.split(", "))))


def _add(volume: Volume, column: str, count: int) -> None:
    setattr(volume, column, getattr(volume, column) + count)


def _ranked(volumes: dict[str, Volume]) -> list[Volume]:
    return sorted(volumes.values(), key=lambda one: (-one.rescues - one.misses, -one.messages, one.name))


def _monday(week: int) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime((7 * week - 3) * DAY))
