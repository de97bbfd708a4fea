"""One message from a pipe to a pipe, tagged, whatever goes wrong in between.

All that can fail, from reading the settings to scoring, happens in a child process. The parent only
holds the message and waits for a verdict, so not even a crash or a hang keeps the message in.
"""

import contextlib
import os
import pickle
import shutil
import signal
import sys
import time
from collections.abc import Callable
from typing import BinaryIO, NoReturn

from synsift.common.errors import SynsiftError
from synsift.common.text import printable
from synsift.mail.envelope import piped_envelope
from synsift.mail.headers import tag
from synsift.mail.verdict import Verdict
from synsift.settings import Home, Settings
from synsift.settings.verdict import VerdictSettings

MAX_HELD = 64 << 20
"""This much of a message is scored. The rest passes straight through."""
START_SECONDS = 30
"""Allowed for reading the settings and the model, on top of `proxy.scan_seconds`."""

Opener = Callable[[], tuple[Home, Settings]]


def filter_message(source: BinaryIO, sink: BinaryIO, open_site: Opener) -> Verdict:
    """Raises `OSError` only if the message cannot be read or written."""
    raw = source.read(MAX_HELD)
    verdict, subject_tag = Verdict("unscanned", 0.0, VerdictSettings().threshold, "error"), ""
    if not raw:
        return verdict
    child = 0
    try:
        answers, answers_in = os.pipe()
        if not (child := os.fork()):
            _judge_and_end(raw, open_site, answers_in)
        os.close(answers_in)
        with os.fdopen(answers, "rb") as stream:
            answer = stream.read()
        if answer:
            verdict, subject_tag = pickle.loads(answer)
        else:
            ending, child = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 0
            if ending == -signal.SIGALRM:
                verdict = Verdict("unscanned", 0.0, verdict.threshold, "timeout")
                warn("Scoring took longer than proxy.scan_seconds allows.")
            elif ending < 0:
                warn(f"Scoring was ended by signal {-ending}.")
    except Exception as error:
        warn(f"Scoring could not be started: {error}.")
    sink.write(tag(raw, verdict, subject_tag))
    shutil.copyfileobj(source, sink)
    sink.flush()
    if child:
        with contextlib.suppress(ChildProcessError):  # the caller may have left SIGCHLD ignored
            os.waitpid(child, 0)
    return verdict


def warn(text: str) -> None:
    """A full or closed log must not stop the message."""
    with contextlib.suppress(Exception):
        os.write(sys.stderr.fileno(), f"synsift: {printable(text)}\n".encode())


def _judge_and_end(raw: bytes, open_site: Opener, answers: int) -> NoReturn:
    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # nothing that a library prints may enter the message
        # SIGALRM's default action ends the process, even inside a C library.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(START_SECONDS)
        _judge(raw, *open_site(), answers)
    except SynsiftError as error:
        warn(f"The message passes unscanned. {error}")
    except BaseException as error:
        warn(f"The message passes unscanned. {type(error).__name__}: {error}")
    finally:
        os._exit(0)


def _judge(raw: bytes, home: Home, settings: Settings, answers: int) -> None:
    from synsift.filtering.judge import Judge

    judge = Judge(home, settings)
    signal.setitimer(signal.ITIMER_REAL, settings.proxy.scan_seconds)
    envelope = piped_envelope(raw, os.environb)
    ((verdict, message),) = judge.judge([raw], True, [envelope])
    signal.alarm(START_SECONDS)
    with os.fdopen(answers, "wb") as stream:
        pickle.dump((verdict, settings.proxy.subject_tag), stream)
    if settings.history.enabled:
        from synsift.store.history import HistoryEntry
        from synsift.store.history_recorder import HistoryRecorder

        recorder = HistoryRecorder(home.path, settings.history)
        recorder.record(
            HistoryEntry(
                time.time(),
                envelope.sender or "",
                envelope.recipients,
                "",
                message.subject,
                verdict,
                raw,
                message.sender,
            )
        )
        recorder.close()
