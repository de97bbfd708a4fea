"""Mapping a function over batches of mail on every core, in order and in bounded memory.

Workers are forked, so they start at once with the model and the lexicon loaded. They must leave the
parent's databases alone. They end with their parent, however it ends, and never see its Ctrl-C.
"""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from itertools import chain, islice
from typing import Any, TypeVar

from synsift.common.cores import usable_cores

_Task = TypeVar("_Task")
_Result = TypeVar("_Result")

TASKS_WORTH_WORKERS = 4
_MOST_WORKERS = 8
_TASKS_AHEAD = 4
_KEPT_BYTES = 12_000_000

_inherited: Callable[[Any], Any]


def parallel_map(
    function: Callable[[_Task], _Result], tasks: Iterable[_Task]
) -> Generator[_Result, None, None]:
    """Tasks and results are pickled, and `function` is not. Closing the iterator drops what remains."""
    tasks = iter(tasks)
    first = list(islice(tasks, TASKS_WORTH_WORKERS))
    workers = min(usable_cores(), _MOST_WORKERS)
    if len(first) < TASKS_WORTH_WORKERS or workers == 1:
        yield from map(function, chain(first, tasks))
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(workers, get_context("fork"), _start_worker, (function,))
    try:
        # The first task forks the workers, which keep this mask.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            running = deque([pool.submit(_work, first.pop(0))])
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for task in chain(first, tasks):
            running.append(pool.submit(_work, task))
            if len(running) > _TASKS_AHEAD * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(function: Callable[[Any], Any]) -> None:
    global _inherited
    _inherited = function
    # Once glibc has freed a block this large, it keeps as much for reuse. Else it returns each batch's
    # arrays to the kernel, and the page faults are a twentieth of the work.
    bytes(_KEPT_BYTES)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _work(task: Any) -> Any:
    return _inherited(task)
