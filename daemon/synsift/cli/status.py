"""`synsift status`."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from synsift.admin.interface import Admin
from synsift.admin.models import describe_figures
from synsift.admin.settings import current_settings
from synsift.admin.status import Status, read_status
from synsift.cli import monitoring
from synsift.cli.options import json_option, named_home, with_site
from synsift.cli.output import print_json
from synsift.common.text import printable
from synsift.common.wording import ago, counted

RECENT_ERRORS = 3


@click.command()
@click.option(
    "--check",
    is_flag=True,
    help="Act as a monitoring plug-in: make the doctor's checks, print one line, and exit with "
    "0 (OK), 1 (WARNING), 2 (CRITICAL) or 3 (UNKNOWN).",
)
@json_option
@with_site
def status(admin: Admin, check: bool, as_json: bool) -> None:
    """Show whether mail flows, how old the model is, and what is missing."""
    if check:
        if as_json:
            raise click.UsageError("Give --check or --json, not both.")
        # Any other command would create it.
        home = named_home() or os.environ.get("SYNSIFT_HOME")
        if home and not admin.host and not Path(home).expanduser().is_dir():
            raise click.UsageError(f"There is no home at {home}.")
        monitoring.check(admin)
    state = admin.call(read_status)
    if as_json:
        print_json(vars(state) | {"watched": [{"path": r.path, "label": r.label} for r in state.watched]})
        return
    for name, text in (*_flow(state, admin.call(current_settings).history.enabled), *_learning(state)):
        click.echo(f"{name:<13}{printable(text)}")
    for problem in state.problems:
        click.echo(f"\n{printable(str(problem))}")


def _flow(state: Status, has_history: bool) -> Iterator[tuple[str, str]]:
    yield "Home", str(state.home)
    if daemon := state.daemon:
        served = [f"{daemon.protocol.upper()} on {address}" for address in daemon.listen]
        served += [f"milter on {address}" for address in daemon.milter]
        served += [f"spamd on {address}" for address in daemon.spamd]
        served = served or ["only learning"]
        yield "Daemon", f"running, started {ago(daemon.started)} (process {daemon.pid}): {', '.join(served)}"
    else:
        yield "Daemon", "not running; `synsift serve` starts it"
    answer = ""
    if probe := state.next_hop_probe:
        answer = f", {'reachable' if probe.reachable else 'unreachable'}: {probe.detail}"
    if state.next_hop:
        yield "Next hop", state.next_hop + answer
    if not has_history:
        yield "Mail", "not recorded, since history.enabled is off"
    elif state.last_scanned is None:
        yield "Mail", "none scanned yet"
    else:
        counts = ", ".join(f"{count:,} {verdict}" for verdict, count in sorted(state.last_day.items()))
        yield "Mail", f"last scanned {ago(state.last_scanned)}; in 24 hours: {counts or 'none'}"
    if state.refused:
        yield "Refused", f"{state.refused:,} of them by the next hop; `synsift history --refused` lists them"
    for error in daemon.errors[-RECENT_ERRORS:] if daemon else ():
        yield "Error", f"{ago(error.time)}: {error.text}"


def _learning(state: Status) -> Iterator[tuple[str, str]]:
    if model := state.model:
        yield (
            "Model",
            f"{model.number}{' (rolled back)' if state.held else ''}, preset {model.pipeline['preset']}, "
            f"built {ago(model.created)} from {model.ham:,} ham and {model.spam:,} spam",
        )
        yield "Accuracy", f"{describe_figures(model)}, cross-validated"
    else:
        yield "Model", "none yet (untrained)"
    yield "Stored", f"{state.ham:,} ham, {state.spam:,} spam"
    yield "Corrections", f"{state.corrections:,} in force"
    if step := state.rebuilding:
        yield (
            "Rebuild",
            f"running: {step.name}" + (f", {step.done / step.total:.0%}" if step.total else ""),
        )
    elif state.rebuild_due and not state.missing:
        yield "Rebuild", f"due, because {state.rebuild_due}"
    elif (last := state.last_rebuild) and last.outcome != "untrained":
        yield "Rebuild", f"{last.outcome} {ago(last.finished)}, after {last.seconds:.1f} s"
    yield from ((f"Watched {root.label}", root.path) for root in state.watched if not root.site)
    for site, users in Counter(
        site for site, _ in {(r.site, r.owner) for r in state.watched} if site
    ).items():
        yield "Watched site", f"{site}, with {counted(users, 'user')}"
