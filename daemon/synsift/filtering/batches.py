"""Verdicts on many messages: on every core, in the order of the input, and in bounded memory."""

import signal
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from synsift.common.cores import usable_cores
from synsift.filtering.judge import Judge
from synsift.mail.mailboxes import STANDARD_INPUT, RawMessage, list_files, messages_in
from synsift.mail.verdict import VerdictLabel
from synsift.progress import Progress, silent

_BATCH_MESSAGES = 128
_BATCH_BYTES = 8 * 2**20
_BATCHES_WORTH_PROCESSES = 4


class Classified(NamedTuple):
    source: str
    verdict: VerdictLabel
    score: float
    reason: str
    subject: str
    unreadable: str = ""
    """Why the source could not be read, if it could not."""


_Task = Sequence[str] | Sequence[RawMessage]
_inherited_judge: Judge


def classify_paths(judge: Judge, paths: Iterable[str], progress: Progress = silent) -> Iterator[Classified]:
    files = list_files(paths)
    failures: list[Classified] = []
    tasks: Iterator[_Task]
    if len(files) > _BATCH_MESSAGES and STANDARD_INPUT not in files:
        total, tasks = (
            len(files),
            (files[at : at + _BATCH_MESSAGES] for at in range(0, len(files), _BATCH_MESSAGES)),
        )
    else:  # a few files may be large mboxes, whose messages are worth sharing out
        total, tasks = 0, _batched(_read(files, failures))
    done = 0
    for results in _carried_out(judge, tasks):
        yield from results
        done += len(results)
        progress("Classifying", done, total and max(total, done))
    yield from failures


def _carried_out(judge: Judge, tasks: Iterator[_Task]) -> Iterator[list[Classified]]:
    first = list(islice(tasks, _BATCHES_WORTH_PROCESSES))
    if len(first) < _BATCHES_WORTH_PROCESSES:
        yield from (_classify(judge, task) for task in first)
        return
    from concurrent.futures import Future, ProcessPoolExecutor
    from multiprocessing import get_context

    workers = min(usable_cores(), 8)
    # Forked workers start with the model already loaded.
    with ProcessPoolExecutor(workers, get_context("fork"), _inherit, (judge,)) as pool:
        running: deque[Future[list[Classified]]] = deque()
        for task in chain(first, tasks):
            running.append(pool.submit(_classify_in_worker, task))
            if len(running) > 3 * workers:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def _inherit(judge: Judge) -> None:
    global _inherited_judge
    _inherited_judge = judge
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _classify_in_worker(task: _Task) -> list[Classified]:
    return _classify(_inherited_judge, task)


def _classify(judge: Judge, task: _Task) -> list[Classified]:
    results: list[Classified] = []
    for batch in _batched(_read(task, results)):
        judgements = judge.judge([message.raw for message in batch])
        results += [
            Classified(read.source, verdict.label, verdict.score, verdict.reason, message.subject)
            for read, (verdict, message) in zip(batch, judgements, strict=True)
        ]
    return results


def _read(items: _Task, failures: list[Classified]) -> Iterator[RawMessage]:
    """The messages among `items` and in the files that it names. Every other file joins `failures`."""

    def note(source: str, why: str) -> None:
        failures.append(Classified(source, "unscanned", 0.0, "error", "", why))

    for item in items:
        yield from messages_in(item, note) if isinstance(item, str) else (item,)


def _batched(messages: Iterable[RawMessage]) -> Iterator[list[RawMessage]]:
    batch, size = [], 0
    for message in messages:
        batch.append(message)
        size += len(message.raw)
        if len(batch) == _BATCH_MESSAGES or size > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
