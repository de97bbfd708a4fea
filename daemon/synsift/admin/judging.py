"""Verdicts on the caller's mail. Nothing is learned."""

import contextlib
import functools
import gc
import logging
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from synsift.admin.interface import Paths, call
from synsift.admin.similar import Similar, similar_lessons
from synsift.common.errors import InputError
from synsift.filtering.batches import Classified, classify_paths
from synsift.filtering.judge import Judge
from synsift.mail.envelope import recorded_envelope
from synsift.mail.imap.logins import Logins, Passwords
from synsift.mail.imap.urls import is_imap
from synsift.mail.intake import Reading
from synsift.mail.mailboxes import RawMessage, read_messages
from synsift.mail.verdict import Verdict
from synsift.progress import Progress, silent
from synsift.scoring import Account
from synsift.settings import Home, Settings
from synsift.store.versions import Versions

_LENDING = threading.Lock()

log = logging.getLogger(__name__)


class Explained(NamedTuple):
    source: str
    verdict: Verdict
    sender: str
    subject: str
    account: Account | None
    note: str
    similar: list[Similar]


@call("reads", apart=True)
def classify(
    home: Home,
    settings: Settings,
    paths: Paths,
    recipient: str = "",
    passwords: Passwords = None,
    scratch: Path | None = None,
    progress: Progress = silent,
) -> Iterator[Classified]:
    with current_judge(home, settings, scratch, progress) as (judge, _):
        gc.freeze()  # Else each forked worker's collector copies the pages of all that is loaded.
        yield from classify_paths(judge, paths, progress, recipient, Logins(home.path, passwords))


@call("reads", apart=True)
def explain(
    home: Home,
    settings: Settings,
    paths: Paths,
    recipient: str = "",
    passwords: Passwords = None,
    scratch: Path | None = None,
) -> Iterator[Explained]:
    with current_judge(home, settings, scratch) as (judge, its_home):
        for source, raw in _every_message(paths, Logins(home.path, passwords)):
            verdict, message, account, note = judge.explain(raw, False, recorded_envelope(raw).to(recipient))
            similar = similar_lessons(its_home, judge, message)
            yield Explained(source, verdict, message.sender, message.subject, account, note, similar)


def _every_message(paths: Paths, logins: Logins) -> Iterator[RawMessage]:
    yield from read_messages(path for path in paths if not is_imap(path))
    yield from (reading := Reading(None, list(filter(is_imap, paths)), (), logins))
    for source, why in reading.account.unreadable:
        raise InputError(f"Cannot read {source}: {why}.")


@contextlib.contextmanager
def current_judge(
    home: Home, settings: Settings, scratch: Path | None, progress: Progress = silent
) -> Iterator[tuple[Judge, Home]]:
    """With the home that it reads: a passing copy, if another release wrote the model."""
    judge = Judge(home, settings, looks_up=True)
    while judge.is_outdated and Versions(home.models).running_step():
        progress("Waiting for a running rebuild", 0, 0)
        time.sleep(0.1)
        judge.refresh()
    if not judge.is_outdated:
        yield judge, home
        return
    from synsift.learning.upgrade import upgraded_copy

    log.warning("The model is rebuilt for this command alone. `synsift serve` or `train` upgrades the home.")
    with upgraded_copy(home, settings, scratch, progress) as copy:
        yield Judge(copy, settings, looks_up=True), copy


@contextlib.contextmanager
def kept_judge(home: Home, settings: Settings) -> Iterator[Judge]:
    """For short calls: a judge that loads a model only when that has changed. One thread has it at a time."""
    with _LENDING:
        judge = _judge_of(home)
        if judge.settings != settings:
            judge.settings = settings
        judge.refresh()
        yield judge


@functools.lru_cache(maxsize=1)
def _judge_of(home: Home) -> Judge:
    return Judge(home, Settings())
