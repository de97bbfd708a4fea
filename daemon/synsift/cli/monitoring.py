"""`status --check`, by the guidelines of the monitoring plug-ins: a state, and one line."""

import contextlib
import sys
import time
from typing import TYPE_CHECKING, NoReturn

import click

from synsift.common.errors import SynsiftError
from synsift.common.text import printable

if TYPE_CHECKING:
    from synsift.admin.interface import Admin
    from synsift.admin.status import Status

_EXIT_CODES = {"OK": 0, "WARNING": 1, "CRITICAL": 2, "UNKNOWN": 3}


def check(admin: "Admin") -> NoReturn:
    from synsift.admin.setup import examine
    from synsift.admin.status import read_status

    findings = list(admin.call(examine, quick=True))
    faults, warnings = ([f.text for _, f in findings if f.state == state] for state in ("fault", "warning"))
    name, last = findings[-1]
    if name == "settings" and last.state == "fault":  # nothing else could be checked
        conclude("UNKNOWN", last.text)
    figures = f"faults={len(faults)};;0;0 warnings={len(warnings)};0;;0"
    with contextlib.suppress(SynsiftError):  # a damaged store is among the faults
        figures += f" {_figures(admin.call(read_status, probe=False))}"
    if not (told := faults + warnings):
        conclude("OK", "No faults found.", figures)
    more = f" ({len(told) - 1} more in `synsift doctor`)" * (len(told) > 1)
    conclude("CRITICAL" if faults else "WARNING", told[0] + more, figures)


def conclude(state: str, text: str, figures: str = "") -> NoReturn:
    # A bar would begin the performance data.
    line = printable(" ".join(text.split())).replace("|", "/")
    click.echo(f"SYNSIFT {state} - {line}" + f" | {figures}" * bool(figures))
    sys.exit(_EXIT_CODES[state])


def _figures(status: "Status") -> str:
    verdicts = ("ham", "unsure", "spam", "unscanned")
    figures = [f"{verdict}_24h={status.last_day.get(verdict, 0)};;;0" for verdict in verdicts]
    ages = {"last_mail": status.last_scanned, "model_age": status.model.created if status.model else None}
    figures += [f"{name}={max(0, time.time() - when):.0f}s;;;0" for name, when in ages.items() if when]
    return " ".join(figures)
