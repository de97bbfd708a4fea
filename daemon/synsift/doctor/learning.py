"""The model, the store behind it, and the lists that overrule it."""

from collections.abc import Iterator

from synsift.doctor.findings import Finding, fault, ok, warning
from synsift.operations.judge import Judge
from synsift.operations.status import read_status
from synsift.settings import Home, Settings
from synsift.settings.lists import UNVERIFIED, parse_entry

_PLAIN_MESSAGE = b"Subject: A note\n\nA few words to be scored.\n"


def model(home: Home, settings: Settings) -> Iterator[Finding]:
    judge = Judge(home, settings)
    if judge.problem:
        yield fault(f"{judge.problem} `synsift train` builds a new one.")
    elif judge.model and judge.judge([_PLAIN_MESSAGE])[0].verdict.reason == "error":
        yield fault("The model loads but cannot score. `synsift train` builds a new one.")
    elif judge.model:
        info = judge.model.info
        yield ok(f"Model {judge.model_name} scores mail. It learned {info.ham:,} ham and {info.spam:,} spam.")
    status = read_status(home, settings, probe=False)
    for problem in status.problems:
        if problem.kind not in ("model", "folder"):  # told above, and by the check of the folders
            yield warning(str(problem))


def lists(home: Home, settings: Settings) -> Iterator[Finding]:
    allow, block = settings.lists.allow, settings.lists.block
    waiting = [entry for entry in allow if parse_entry(entry).needs_proof]
    if waiting and not settings.lists.authserv_ids:
        yield fault(
            f"Allow entries such as {waiting[0]} never count, since no server is trusted to verify senders. "
            f'Set lists.authserv_ids, or write "{waiting[0]} {UNVERIFIED}" and let anyone forge it.'
        )
    elif allow or block:
        yield ok(f"Entries: {len(allow):,} to allow, {len(block):,} to block.")
