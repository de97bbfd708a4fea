"""The state of a home at a glance, and what to do about it."""

import os
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import msgspec

from synsift.admin.interface import call
from synsift.admin.judging import kept_judge
from synsift.admin.lessons import waiting_by_teacher
from synsift.common.wording import DAY
from synsift.learning.quality_gate import load_scores
from synsift.learning.roots import Root, watched_roots
from synsift.learning.teachers import FEWEST_SCANNED
from synsift.learning.trigger import why_due
from synsift.mail.addresses import mailbox_of, spellings
from synsift.mail.imap.urls import is_imap
from synsift.mail.verdict import SPAM_POINTS
from synsift.readiness import missing_for_training
from synsift.retrainer import imap_watches
from synsift.server.greeting import NextHopProbe, probe_next_hop
from synsift.server.state import DEFERRAL, DaemonState, daemon_state
from synsift.server.state import LoggedError as LoggedError
from synsift.settings import Home, Settings
from synsift.store.database import StoreError
from synsift.store.history import Query, open_history
from synsift.store.messages import open_store
from synsift.store.versions import Rebuild, Step, Version, Versions

PROBE_SECONDS = 2
# Postfix tries again after 4,000 seconds at most, so a deferral that is older has passed.
DEFERRAL_SECONDS = 4500


@dataclass(frozen=True)
class Problem:
    """Something that keeps the filter from doing its job."""

    kind: Literal[
        "model", "outdated", "history", "unreachable", "untrained", "held", "due", "refused", "failed",
        "folder", "review", "recipients",
    ]  # fmt: skip
    cause: str
    remedy: str = ""
    """The next step at the command line, unless the cause names it."""
    path: str = ""
    """The folder that it is about."""

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".rstrip()


@dataclass(frozen=True)
class Status:
    home: Path
    daemon: DaemonState | None
    next_hop: str
    """Empty for a milter with no proxy beside it."""
    next_hop_probe: NextHopProbe | None
    """None if it was not asked."""
    last_scanned: float | None
    last_day: dict[str, int]
    """The verdicts of the last 24 hours."""
    refused: int
    """How many of those messages the next hop refused."""
    ham: int
    spam: int
    missing: str | None
    """The mail that a model still needs, such as "4 more ham"."""
    corrections: int
    model: Version | None
    """With its error rates at the threshold in force."""
    held: bool
    rebuild_due: str
    """Why, if one is."""
    rebuilding: Step | None
    last_rebuild: Rebuild | None
    watched: list[Root]
    problems: list[Problem]

    @property
    def deferral(self) -> LoggedError | None:
        """When the next hop last deferred mail, and its reply, if that may still be going on."""
        for error in reversed(self.daemon.errors if self.daemon else ()):
            if error.text.startswith(DEFERRAL) and error.time > time.time() - DEFERRAL_SECONDS:
                return LoggedError(error.time, error.text.removeprefix(DEFERRAL))
        return None


@call("reads")
def read_status(home: Home, settings: Settings, probe: bool = True) -> Status:
    """With `probe`, the next hop of a running daemon is greeted, which may take a few seconds."""
    versions, daemon = Versions(home.models), daemon_state(home)
    with kept_judge(home, settings) as judge:
        problems = (
            [Problem("outdated" if judge.is_outdated else "model", judge.problem)] if judge.problem else []
        )
        has_model, corrections = bool(judge.model or judge.problem), len(judge.corrections)
    with open_store(home.path) as store:
        counts, users = store.counts(), {name for one in store.opinions.teachers() for name in spellings(one)}
    newest, last_day, refused = None, Counter[str](), 0
    try:
        newest = last_scanned(home)
        with open_history(home.path) as history:
            refused = history.count_refused(time.time() - DAY)
            for _, verdict, count in history.tally(time.time() - DAY, DAY):
                last_day[verdict] += count
            latest = set(history.latest_recipients(time.time() - DAY, FEWEST_SCANNED))
            if users and last_day.total() >= FEWEST_SCANNED:
                problems += _unaddressed(latest, users)
    except StoreError as error:
        problems.append(Problem("history", str(error)))
    status = Status(
        home=home.path,
        daemon=daemon,
        next_hop=_next_hop(daemon, settings),
        next_hop_probe=_probe(daemon, settings) if probe and daemon and daemon.listen else None,
        last_scanned=newest,
        last_day=dict(last_day),
        refused=refused,
        ham=counts["ham"],
        spam=counts["spam"],
        missing=missing_for_training(counts["ham"], counts["spam"]),
        corrections=corrections,
        model=_active_model(versions, settings.verdict.threshold),
        held=versions.pinned,
        rebuild_due=why_due(home, settings),
        rebuilding=versions.running_step(),
        last_rebuild=versions.last_rebuild(),
        watched=watched_roots(home, settings),
        problems=problems,
    )
    problems += _problems(status, settings, has_model)
    for teacher, count in waiting_by_teacher(home).items():
        cause = f"{count:,} lessons of {teacher} contradict sure verdicts, and count for nobody else so far."
        problems.append(
            Problem("review", cause, "See `synsift lessons --waiting`, then --confirm or --undo.")
        )
    return status


def last_scanned(home: Home) -> float | None:
    with open_history(home.path) as history:
        return next((entry.time for entry in history.search(Query(), 1)), None)


def _unaddressed(recipients: set[str], users: set[str]) -> Iterator[Problem]:
    if not any("@" in one or mailbox_of(one) in users for one in recipients):
        cause = "Users' lessons decide none of their mail, because the scanned mail names no recipient."
        remedy = "Have the mail server name one or, on a site of one person, teach without a user."
        yield Problem("recipients", cause, remedy)


def _next_hop(daemon: DaemonState | None, settings: Settings) -> str:
    proxy, milter = (daemon, daemon.milter) if daemon else (settings.proxy, settings.milter.listen)
    return "" if milter and not proxy.listen else proxy.relay


def _active_model(versions: Versions, threshold: float) -> Version | None:
    if (version := versions.get(versions.active_number())) is None or threshold == SPAM_POINTS:
        return version
    scores = load_scores(versions.scores_file(version.number))
    if not len(scores):
        return version
    is_spam, is_flagged = scores["is_spam"], scores["points"] >= threshold
    rates = {
        "ham_flagged": float(is_flagged[~is_spam].mean()),
        "spam_missed": float((~is_flagged)[is_spam].mean()),
        "threshold": threshold,
    }
    return msgspec.structs.replace(version, figures=version.figures | rates)


def _probe(daemon: DaemonState, settings: Settings) -> NextHopProbe:
    # The daemon may have been given another next hop than the file names.
    proxy = msgspec.structs.replace(settings.proxy, relay=daemon.relay, protocol=daemon.protocol)
    return probe_next_hop(msgspec.structs.replace(settings, proxy=proxy), PROBE_SECONDS)


def _problems(status: Status, settings: Settings, has_model: bool) -> Iterator[Problem]:
    last = status.last_rebuild
    if status.next_hop_probe and not status.next_hop_probe.reachable:
        cause = f"Mail is being deferred, because {status.next_hop} does not answer."
        yield Problem("unreachable", cause, "Start the next hop, or set proxy.relay.")
    if status.missing and not has_model:
        cause = f"Nothing is flagged yet: a model needs {status.missing}."
        yield Problem("untrained", cause, "Teach them with `synsift train --ham PATH --spam PATH`.")
    elif status.held:
        yield Problem(
            "held", "A rollback is in force, so no rebuild runs.", "`synsift models release` ends it."
        )
    elif status.rebuild_due and not (status.rebuilding or (status.daemon and settings.retrain.enabled)):
        yield Problem("due", f"A rebuild is due, because {status.rebuild_due}.", "Run `synsift train`.")
    elif last and last.outcome == "refused" and (not status.model or status.model.number != last.version):
        remedy = "`synsift review` looks for wrong labels; `synsift train` activates a new model regardless."
        yield Problem("refused", f"Model {last.version} was not activated. {last.reason}", remedy)
    elif last and last.outcome == "failed":
        yield Problem("failed", f"The last rebuild failed. {last.reason}", "`synsift train` tries again.")
    for site in sorted(set(settings.watch.sites) - {root.site for root in status.watched}):
        remedy = "Grant access, or change watch.sites."
        yield Problem("folder", f"No mailbox can be found under {site}.", remedy, site)
    for url, why in imap_watches.troubles(Home(status.home)).items() if status.daemon else ():
        if any(root.path == url for root in status.watched):
            yield Problem("folder", f"{url} teaches nothing. {why}", "The daemon keeps trying.", url)
    for root in status.watched:
        if not (is_imap(root.path) or os.access(root.path, os.R_OK)):
            remedy = f"Grant access, or change watch.{'sites' if root.site else root.label}."
            yield Problem("folder", f"{root.path} is missing or unreadable.", remedy, root.path)
