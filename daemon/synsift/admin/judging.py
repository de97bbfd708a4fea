"""Verdicts on the caller's mail. Nothing is learned."""

import contextlib
import functools
import gc
import threading
from collections.abc import Iterator
from typing import NamedTuple

from synsift.admin.interface import Paths, call
from synsift.admin.similar import Similar, similar_lessons
from synsift.filtering.batches import Classified, classify_paths
from synsift.filtering.judge import Judge
from synsift.mail.envelope import recorded_envelope
from synsift.mail.mailboxes import read_messages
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
    home: Home, settings: Settings, paths: Paths, recipient: str = "", progress: Progress = silent
) -> Iterator[Classified]:
    judge = current_judge(home, settings, progress)
    gc.freeze()  # Else each forked worker's collector copies the pages of all that is loaded.
    return classify_paths(judge, paths, progress, recipient)


@call("reads", apart=True)
def explain(home: Home, settings: Settings, paths: Paths, recipient: str = "") -> Iterator[Explained]:
    judge = current_judge(home, settings)
    for source, raw in read_messages(paths):
        verdict, message, account, note = judge.explain(raw, False, recorded_envelope(raw).to(recipient))
        similar = similar_lessons(home, judge, message)
        yield Explained(source, verdict, message.sender, message.subject, account, note, similar)


def current_judge(home: Home, settings: Settings, progress: Progress = silent) -> Judge:
    """A model that another release wrote is rebuilt first."""
    judge = Judge(home, settings, looks_up=True)
    if judge.problem:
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
