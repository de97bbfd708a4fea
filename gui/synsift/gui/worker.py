"""The program that a `Helper` runs: it makes the calls that arrive on standard input, one at a time.

Calls and replies are pickles between two processes of one user, each after its length. SIGUSR1 cancels
the call at its next report of progress. The end of the input ends the program.
"""

import logging
import os
import pickle
import signal
import struct
import sys
import time
import traceback
from collections.abc import Callable
from typing import IO, Any

from synsift.common.errors import SynsiftError
from synsift.progress import Cancelled

LENGTH = struct.Struct("!Q")
REPORT_SECONDS = 0.1


def framed(value: object) -> bytes:
    data = pickle.dumps(value)
    return LENGTH.pack(len(data)) + data


class _Worker:
    def __init__(self, replies: IO[bytes]) -> None:
        self._replies = replies
        self._cancelled = False
        self._reported = ("", 0.0)
        signal.signal(signal.SIGUSR1, self._cancel)

    def serve(self, calls: IO[bytes]) -> None:
        while length := calls.read(LENGTH.size):
            call = calls.read(*LENGTH.unpack(length))
            self._cancelled = False
            self._reply("started", None)
            try:
                self._reply("done", self._make(*pickle.loads(call)))
            except Cancelled:
                self._reply("cancelled", None)
            except BrokenPipeError:
                return
            except SynsiftError as error:
                self._reply("failed", (str(error), ""))
            except OSError as error:
                self._reply("failed", (f"{error.filename or 'Error'}: {error.strerror or error}.", ""))
            except Exception as error:
                self._reply("failed", (f"{type(error).__name__}: {error}", traceback.format_exc()))

    def _make(self, work: Callable[..., Any], reports: bool) -> Any:
        return work(progress=self._progress) if reports else work()

    def _cancel(self, *_: object) -> None:
        self._cancelled = True

    def _progress(self, step: str, done: int, total: int) -> None:
        if self._cancelled:
            raise Cancelled
        if step != self._reported[0] or time.monotonic() - self._reported[1] > REPORT_SECONDS:
            self._reported = step, time.monotonic()
            self._reply("progress", (step, done, total))

    def _reply(self, kind: str, value: object) -> None:
        self._replies.write(framed((kind, value)))
        self._replies.flush()


if __name__ == "__main__":
    # A group of its own, so that ending it also ends the processes of an evaluation.
    os.setpgrp()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logging.disable()  # The window shows what is wrong, and would otherwise log it at every look.
    os.nice(int(sys.argv[1]))
    with os.fdopen(os.dup(1), "wb") as pipe:
        os.dup2(2, 1)  # Whatever a library prints must not get among the replies.
        _Worker(pipe).serve(sys.stdin.buffer)
