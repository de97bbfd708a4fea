"""How `train`, `learn` and `history` report what they taught."""

import click

from synsift.operations.teaching import Report
from synsift.text import printable

MOST_NAMED = 20

_OUTCOMES = {
    "added": "added",
    "relabelled": "relabelled",
    "known": "already known",
    "forgotten": "forgotten",
    "unknown": "never learned",
}


def summary(report: Report) -> str:
    """Such as "2 added, 1 already known"."""
    counts = {str(outcome): count for outcome, count in report.counts.items()}
    parts = [f"{counts[outcome]:,} {words}" for outcome, words in _OUTCOMES.items() if outcome in counts]
    if report.unreadable:
        parts.append(f"{len(report.unreadable):,} unreadable")
    return ", ".join(parts) or "no messages found"


def totals(report: Report) -> dict[str, object]:
    counts = {str(outcome): count for outcome, count in report.counts.items()}
    unreadable = [item._asdict() for item in report.unreadable]
    return {outcome: counts.get(outcome, 0) for outcome in _OUTCOMES} | {"unreadable": unreadable}


def warn_of_losses(report: Report) -> None:
    for source, reason in report.unreadable[:MOST_NAMED]:
        click.echo(printable(f"Cannot read {source}: {reason}."), err=True)
    if len(report.unreadable) > MOST_NAMED:
        click.echo(
            f"{len(report.unreadable) - MOST_NAMED:,} more are unreadable; --json names all.", err=True
        )
    if report.dropped:
        click.echo(
            f"The store is full, so {report.dropped:,} older messages were dropped. "
            "store.max_messages and store.max_megabytes set its size.",
            err=True,
        )
