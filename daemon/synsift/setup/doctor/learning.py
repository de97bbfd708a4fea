"""The model, the store behind it, and the lists that overrule it."""

import contextlib
import logging
import logging.handlers
from collections.abc import Iterator

from synsift.admin.status import read_status
from synsift.filtering.judge import Judge
from synsift.server import probes
from synsift.settings import Home, Settings
from synsift.settings.lists import NO_NAME_SERVER, parse_entry
from synsift.setup.doctor.findings import Finding, fault, ok, warning

_RETRAIN = "`synsift train` builds a new one."


def model(home: Home, settings: Settings) -> Iterator[Finding]:
    with caught_log() as complaints:  # of a damaged model or table of corrections
        judge = Judge(home, settings)
    for text in (record.getMessage() for record in complaints):
        yield fault(text if "train`" in text else f"{text} {_RETRAIN}")
    if judge.model:
        info = judge.model.info
        if judge.judge([probes.MESSAGE])[0].verdict.reason == "error":
            yield fault(f"The model loads but cannot score. {_RETRAIN}")
        else:
            yield ok(
                f"Model {judge.model_name} scores mail. It learned {info.ham:,} ham and {info.spam:,} spam."
            )
    with caught_log():
        status = read_status(home, settings, probe=False)
    for problem in status.problems:
        if problem.kind not in ("model", "folder"):  # told above, and by the check of the folders
            yield warning(str(problem))


def lists(home: Home, settings: Settings) -> Iterator[Finding]:
    allow, block = settings.lists.allow, settings.lists.block
    waiting = [entry for entry in allow if parse_entry(entry).needs_proof]
    if waiting and not settings.lists.authserv_ids and settings.lists.name_server_in_use == NO_NAME_SERVER:
        yield warning(
            f"With DKIM look-ups off, allow entries such as {waiting[0]} count only if your mail server "
            "verifies senders. If it does, name it in lists.authserv_ids."
        )
    elif allow or block:
        yield ok(f"Entries: {len(allow):,} to allow, {len(block):,} to block.")


@contextlib.contextmanager
def caught_log() -> Iterator[list[logging.LogRecord]]:
    handler, logger = logging.handlers.BufferingHandler(100), logging.getLogger("synsift")
    handler.setLevel(logging.WARNING)
    logger.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logger.removeHandler(handler)
