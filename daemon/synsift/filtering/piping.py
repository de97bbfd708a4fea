"""One message from a pipe to a pipe, tagged, whatever goes wrong in between.

All that can fail, from reading the settings to scoring, happens in a child process. The parent only
holds the message and waits for a verdict, so not even a crash or a hang keeps the message in.
Before each risky step the child says what is to happen if it gets no further, and its last word counts.
It asks a running daemon first, which has everything loaded.
"""

import contextlib
import os
import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO, NoReturn

import msgspec

from synsift.common.errors import SynsiftError
from synsift.common.text import printable
from synsift.filtering.pipe_job import RECORDING_SECONDS, Filtered, Job, say
from synsift.mail.envelope import piped_envelope
from synsift.mail.headers import tag
from synsift.mail.verdict import Verdict
from synsift.settings.home import Home
from synsift.settings.verdict import VerdictSettings

if TYPE_CHECKING:
    from synsift.settings import Settings

MAX_HELD = 64 << 20
"""This much of a message is scored. The rest passes straight through."""
STUCK_SECONDS = 240
"""By the clock, on top of `proxy.scan_seconds`. maildrop gives a whole delivery 300."""
UPGRADE_SECONDS = 600
"""With `STUCK_SECONDS`, less than the 900 after which fdm fails a delivery and the 1000 of Postfix."""
_PIECE_BYTES = 1 << 16

Opener = Callable[[], Home]
Upgrader = Callable[[Home, "Settings"], None]
"""Waits while another process replaces a model that another release wrote."""


_UNSCANNED = Filtered(Verdict("unscanned", 0.0, VerdictSettings().threshold, "error"))
_DEFERRED = Filtered(_UNSCANNED.verdict, is_deferred=True)
_OVERRUN = Filtered(Verdict("unscanned", 0.0, VerdictSettings().threshold, "timeout"))


def filter_message(
    source: BinaryIO,
    sink: BinaryIO,
    open_home: Opener,
    upgrade: Upgrader,
    recipient: str = "",
    assignments: tuple[str, ...] = (),
) -> Filtered:
    """Raises `OSError` only if the message cannot be read or written.

    A deferred message is written too, so that a caller who ignores the exit code loses nothing.
    """
    raw, filtered = source.read(MAX_HELD), _UNSCANNED
    if not raw:
        return filtered
    child = 0
    try:
        answers, answers_in = os.pipe()
        if not (child := os.fork()):
            _judge_and_end(raw, recipient, assignments, open_home, upgrade, answers_in)
    except OSError as error:  # too many processes or files
        warn(f"Scoring could not be started: {error.strerror}.")
        filtered = _DEFERRED
    else:
        os.close(answers_in)
        with os.fdopen(answers, "rb") as stream, contextlib.suppress(ValueError):
            for line in stream:
                filtered = msgspec.json.decode(line, type=Filtered)
    if child and filtered in (_UNSCANNED, _DEFERRED):
        filtered, child = _by_ending(child) or filtered, 0
    sink.write(tag(raw, filtered.verdict, filtered.subject_tag))
    sink.writelines(iter(lambda: source.read(_PIECE_BYTES), b""))
    sink.flush()
    if child:
        _ending(child)
    return filtered


def warn(text: str) -> None:
    """A full or closed log must not stop the message."""
    with contextlib.suppress(Exception):
        os.write(sys.stderr.fileno(), f"synsift: {printable(text)}\n".encode())


def _by_ending(child: int) -> Filtered | None:
    ending = _ending(child)
    if ending == -signal.SIGPROF:
        warn("Scoring took more processor time than proxy.scan_seconds allows.")
        return _OVERRUN
    if ending == -signal.SIGALRM:
        warn("The message has waited too long, for a busy machine or for a new model.")
        return _DEFERRED
    if ending < 0:
        warn(f"Scoring was ended by signal {-ending}.")
    return None


def _ending(child: int) -> int:
    try:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    except ChildProcessError:  # the caller has left SIGCHLD ignored
        return 0


def _judge_and_end(
    raw: bytes,
    recipient: str,
    assignments: tuple[str, ...],
    open_home: Opener,
    upgrade: Upgrader,
    answers: int,
) -> NoReturn:
    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # nothing that a library prints may enter the message
        # Their default action ends the process, even inside a C library.
        for number in (signal.SIGALRM, signal.SIGPROF):
            signal.signal(number, signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, STUCK_SECONDS)
        home, job = open_home(), Job(raw, piped_envelope(raw, os.environb).to(recipient), assignments)
        if filtered := job.ask_daemon(home):
            say(filtered, answers)
        else:
            _judge(job, home, upgrade, answers)
    except SynsiftError as error:
        warn(f"The message is not scanned. {error}")
    except BaseException as error:
        warn(f"The message is not scanned. {type(error).__name__}: {error}")
    finally:
        os._exit(0)


def _judge(job: Job, home: Home, upgrade: Upgrader, answers: int) -> None:
    from synsift.filtering.judge import Judge

    settings = job.settings(home)
    judge = Judge(home, settings, looks_up=True)
    if judge.must_wait:
        say(_DEFERRED, answers)
        signal.setitimer(signal.ITIMER_REAL, UPGRADE_SECONDS)
        upgrade(home, settings)
        judge.refresh()
        if judge.must_wait:
            raise SynsiftError(judge.problem)
        say(_UNSCANNED, answers)
    signal.setitimer(signal.ITIMER_REAL, STUCK_SECONDS + settings.proxy.scan_seconds)
    signal.setitimer(signal.ITIMER_PROF, settings.proxy.scan_seconds)
    ((verdict, message),) = judge.judge([job.raw], True, [job.envelope])
    signal.setitimer(signal.ITIMER_PROF, 0)
    signal.alarm(RECORDING_SECONDS)
    say(Filtered(verdict, settings.proxy.subject_tag), answers)
    os.close(answers)
    job.record(home, settings, verdict, message)
