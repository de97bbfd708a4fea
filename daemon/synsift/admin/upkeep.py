"""Backing up and restoring a home, erasing a person from it, and reporting on its live mail."""

import dataclasses
import heapq
import sys
from collections.abc import Iterator
from pathlib import Path

from synsift.admin.interface import Paths, call
from synsift.admin.transport.receipts import discard_receipts
from synsift.admin.transport.uploads import discard_abandoned_uploads
from synsift.mail.mailboxes import STANDARD_INPUT
from synsift.progress import Progress, silent
from synsift.settings import Home, Settings
from synsift.upkeep import backup, erasure, report, restore
from synsift.upkeep.backup import is_backup as is_backup
from synsift.upkeep.erasure import Erasure as Erasure
from synsift.upkeep.live_errors import ErrorRate as ErrorRate
from synsift.upkeep.report import LiveReport as LiveReport
from synsift.upkeep.report import Volume as Volume


@call("reads")
def live_report(home: Home, since: float) -> LiveReport:
    return report.live_report(home, since)


@call("reads")
def brief_report(home: Home, since: float, most: int) -> LiveReport:
    """With only the `most` busiest users and domains: guessed addresses can make them thousands."""
    found = live_report(home, since)
    users, domains = (
        heapq.nlargest(most, volumes, key=lambda one: one.messages)
        for volumes in (found.users, found.domains)
    )
    return dataclasses.replace(found, users=users, domains=domains)


@call("exports", apart=True)
def backup_pieces(home: Home, progress: Progress = silent) -> Iterator[bytes]:
    """Joined, they are the backup's file."""
    yield from backup.backup(home, progress)


@call("reads", apart=True)
def restore_would_replace(home: Home) -> str:
    """In words, or nothing. Raises if the home cannot be restored to now."""
    return restore.at_stake(home)


@call("writes", apart=True)
def restore_backup(home: Home, files: Paths, replace: bool, progress: Progress = silent) -> restore.Restored:
    """`files` is the one backup."""
    (name,) = files
    with sys.stdin.buffer if name == STANDARD_INPUT else Path(name).open("rb") as file:
        return restore.restore(home, file, replace, progress)


@call("reads", apart=True)
def plan_erasure(home: Home, settings: Settings, address: str, progress: Progress = silent) -> Erasure:
    return erasure.plan_erasure(home, settings, address, progress)


@call("writes", apart=True)
def erase_person(home: Home, settings: Settings, address: str, progress: Progress = silent) -> Erasure:
    """It cannot be undone. If it is cancelled, calling it again finishes it."""
    discard_receipts(home, older_than=0)
    discard_abandoned_uploads()
    return erasure.erase(home, settings, address, progress)
