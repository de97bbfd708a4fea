"""Verdicts on the caller's mail. Nothing is learned."""

import contextlib
import functools
import gc
import threading
from collections.abc import Iterator
from typing import NamedTuple

from synsift.admin.interface import Paths, call
from synsift.admin.similar import Similar, similar_lessons
from synsift.common.errors import InputError, ModelError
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

_LENDING = threading.Lock()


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
    may_write: bool = True,
    progress: Progress = silent,
) -> Iterator[Classified]:
    judge = current_judge(home, settings, may_write, progress)
    gc.freeze()  # Else each forked worker's collector copies the pages of all that is loaded.
    return classify_paths(judge, paths, progress, recipient, Logins(home.path, passwords))


@call("reads", apart=True)
def explain(
    home: Home,
    settings: Settings,
    paths: Paths,
    recipient: str = "",
    passwords: Passwords = None,
    may_write: bool = True,
) -> Iterator[Explained]:
    judge = current_judge(home, settings, may_write)
    for source, raw in _every_message(paths, Logins(home.path, passwords)):
        verdict, message, account, note = judge.explain(raw, False, recorded_envelope(raw).to(recipient))
        similar = similar_lessons(home, judge, message)
        yield Explained(source, verdict, message.sender, message.subject, account, note, similar)


def _every_message(paths: Paths, logins: Logins) -> Iterator[RawMessage]:
    yield from read_messages(path for path in paths if not is_imap(path))
    yield from (reading := Reading(None, list(filter(is_imap, paths)), (), logins))
    for source, why in reading.account.unreadable:
        raise InputError(f"Cannot read {source}: {why}.")


def current_judge(home: Home, settings: Settings, may_write: bool, progress: Progress = silent) -> Judge:
    """A model that another release wrote is rebuilt first."""
    judge = Judge(home, settings, looks_up=True)
    if judge.is_outdated and not may_write:
        raise ModelError("Another release wrote the model, and read-only access cannot rebuild it.")
    if judge.problem and may_write:
        from synsift.learning.upgrade import rebuild_if_outdated

        rebuild_if_outdated(home, settings, progress)
        judge.refresh()
    return judge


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
