"""Verdicts on many messages: on every core, in the order of the input, and in bounded memory."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from synsift.common.parallel import parallel_map
from synsift.filtering.judge import Judge
from synsift.mail.batching import batches
from synsift.mail.envelope import recorded_envelope
from synsift.mail.imap.logins import Logins
from synsift.mail.imap.urls import is_imap
from synsift.mail.intake import Reading
from synsift.mail.mailboxes import STANDARD_INPUT, RawMessage, list_files, messages_in
from synsift.mail.verdict import Reason, VerdictLabel
from synsift.progress import Progress, silent

_BATCH_MESSAGES = 128
_BATCH_BYTES = 8 * 2**20


class Classified(NamedTuple):
    source: str
    verdict: VerdictLabel
    score: float
    reason: Reason
    subject: str
    unreadable: str = ""
    """Why the source could not be read, if it could not."""


_Task = Sequence[str] | Sequence[RawMessage]


def classify_paths(
    judge: Judge,
    paths: Sequence[str],
    progress: Progress = silent,
    recipient: str = "",
    logins: Logins | None = None,
) -> Iterator[Classified]:
    files = list_files(path for path in paths if not is_imap(path))
    on_servers = Reading(None, list(filter(is_imap, paths)), (), logins)
    failures: list[Classified] = []
    tasks: Iterator[_Task]
    if len(files) > _BATCH_MESSAGES and STANDARD_INPUT not in files:
        total, tasks = (
            len(files),
            (files[at : at + _BATCH_MESSAGES] for at in range(0, len(files), _BATCH_MESSAGES)),
        )
    else:  # a few files may be large mboxes, whose messages are worth sharing out
        total, tasks = 0, batches(_read(files, failures), _BATCH_MESSAGES, _BATCH_BYTES)
    tasks, done = itertools.chain(tasks, batches(on_servers, _BATCH_MESSAGES, _BATCH_BYTES)), 0
    for results in parallel_map(partial(_classify, judge, recipient), tasks):
        yield from results
        done += len(results)
        progress("Classifying", done, total and max(total, done))
    yield from failures
    yield from itertools.starmap(_failure, on_servers.account.unreadable)


def _failure(source: str, why: str) -> Classified:
    return Classified(source, "unscanned", 0.0, "error", "", why)


def _classify(judge: Judge, recipient: str, task: _Task) -> list[Classified]:
    results: list[Classified] = []
    for batch in batches(_read(task, results), _BATCH_MESSAGES, _BATCH_BYTES):
        raws = [message.raw for message in batch]
        judgements = judge.judge(raws, False, [recorded_envelope(raw).to(recipient) for raw in raws])
        results += [
            Classified(read.source, verdict.label, verdict.score, verdict.reason, message.subject)
            for read, (verdict, message) in zip(batch, judgements, strict=True)
        ]
    return results


def _read(items: _Task, failures: list[Classified]) -> Iterator[RawMessage]:
    """The messages among `items` and in the files that it names. Every other file joins `failures`."""

    def note(source: str, why: str) -> None:
        failures.append(_failure(source, why))

    for item in items:
        yield from messages_in(item, note) if isinstance(item, str) else (item,)
