"""What the commands that teach have in common."""

import sys
from collections.abc import Iterable, Mapping

import click

from synsift.admin.teaching import Sent
from synsift.cli.output import line_width, print_json, print_table
from synsift.common.errors import InputError
from synsift.common.text import printable
from synsift.learning.teaching import Action, Report, Taught
from synsift.mail.filing import REASONS
from synsift.mail.intake import PICKED_OUT, Account, Unreadable
from synsift.mail.verdict import Verdict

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
    if left_out := sum(sum(folder.left_out.values()) for folder in report.account.folders.values()):
        parts.append(f"{left_out:,} left out")
    if report.unreadable:
        parts.append(f"{len(report.unreadable):,} unreadable")
    if report.unwrapped:
        parts.append(f"{report.unwrapped:,} taken out of a wrapper or forward")
    return ", ".join(parts) or "no messages found"


def totals(report: Report) -> dict[str, object]:
    counts = {str(outcome): count for outcome, count in report.counts.items()}
    unreadable = [item._asdict() for item in report.unreadable]
    return {outcome: counts.get(outcome, 0) for outcome in _OUTCOMES} | {
        "unreadable": unreadable,
        "by_folder": report.account.folders,
        "hidden": report.account.hidden,
    }


def print_account(account: Account, every_folder: bool = True) -> None:
    """A line for each folder, or only for those in which something was left out."""
    for path, folder in account.folders.items():
        left_out = [f"{count:,} {REASONS[reason]}" for reason, count in folder.left_out.items()]
        if left_out or every_folder:
            rest = f"; left out {', '.join(left_out)}" if left_out else ""
            click.echo(printable(f"  {path}: {folder.taken:,} taken{rest}"))
    for path in account.hidden:
        click.echo(printable(f"  {path}: a hidden folder, which is read only if it is named"))
    for method, count in account.compressed.items():
        click.echo(f"  Compressed with {method}: {count:,}")


def report_sent(sent: Sent, as_json: bool) -> None:
    warn_of_unreadable(sent.unreadable)
    if as_json:
        print_json(sent._asdict() | {"unreadable": [item._asdict() for item in sent.unreadable]})
    else:
        click.echo(
            f"Correspondents: {sent.correspondents:,}, from {sent.letters:,} of {sent.messages:,} messages."
        )
    if not sent.messages:
        raise InputError("No message was found there, so nothing was learned.")
    if not sent.letters:
        raise InputError("Nothing was learned. Delivered, automatic and bulk mail is passed over.")


def warn_of_unreadable(unreadable: list[Unreadable]) -> None:
    for source, reason in unreadable[:MOST_NAMED]:
        click.echo(printable(f"Cannot read {source}: {reason}."), err=True)
    if len(unreadable) > MOST_NAMED:
        click.echo(f"{len(unreadable) - MOST_NAMED:,} more are unreadable; --json names all.", err=True)


def warn_of_losses(report: Report) -> None:
    warn_of_unreadable(report.unreadable)
    # A full store drops a message for each correction, which is no news.
    if report.dropped > PICKED_OUT:
        click.echo(
            f"The store is full, so {report.dropped:,} older messages were dropped. "
            "store.max_messages and store.max_megabytes set its size.",
            err=True,
        )


def report_learning(reports: Mapping[Action, Report], as_json: bool) -> None:
    """Print what was learned, and exit with status 1 if anything could not be read."""
    for action, report in reports.items():
        warn_of_losses(report)
        if as_json:
            print_json({"action": action, **totals(report), "messages": list(map(_described, report.taught))})
            continue
        if rows := [
            (t.source, t.outcome, _shown(t.before), _shown(t.after)) for t in report.taught if t.before
        ]:
            print_table(["Message", "Outcome", ">Before", ">After"], rows)
        click.echo(f"{action.capitalize()}: {summary(report)}.")
        print_account(report.account, every_folder=len(report.taught) > PICKED_OUT)
    if any(report.unreadable for report in reports.values()):
        sys.exit(1)


def refuse_two_labels(groups: Iterable[Iterable[object]]) -> None:
    seen: set[object] = set()
    for group in groups:
        if twice := seen.intersection(group):
            raise click.UsageError(printable(f"{twice.pop()} is given two labels."))
        seen.update(group)


def show_message(raw: bytes) -> None:
    """The bytes as they are for a pipe or a file, and with no control characters for a terminal."""
    if sys.stdout.isatty():
        click.echo("\n".join(map(printable, raw.decode(errors="replace").splitlines())))
    else:
        sys.stdout.buffer.write(raw)


def spare_width(taken: int) -> int:
    """The columns that a table has left for addresses and subjects."""
    return max(20, line_width() - taken)


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def _described(item: Taught) -> dict[str, object]:
    scores: dict[str, object] = {"before": item.before, "after": item.after} if item.before else {}
    return {"source": item.source, "identity": item.identity.hex(), "outcome": item.outcome, **scores}


def _shown(verdict: Verdict | None) -> str:
    return f"{verdict.label} {verdict.score:z.1f}" if verdict else ""
