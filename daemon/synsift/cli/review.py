"""`synsift review`."""

import click

from synsift.admin.interface import Admin
from synsift.admin.review import DIGITS, Suspect, Unsure, named_message, suspect_labels, unsure_mail
from synsift.admin.teaching import Action, learn_messages
from synsift.cli.options import json_option, with_site
from synsift.cli.output import print_json, print_table
from synsift.cli.teaching_output import (
    refuse_two_labels,
    report_learning,
    shortened,
    show_message,
    spare_width,
)
from synsift.cli.times import local_time


@click.command()
@click.option("--limit", type=click.IntRange(min=1), default=20, show_default=True, help="Of each kind.")
@click.option("--ham", metavar="ID", multiple=True, help="Teach, or confirm, that message as wanted mail.")
@click.option("--spam", metavar="ID", multiple=True, help="Teach, or confirm, that message as spam.")
@click.option("--forget", metavar="ID", multiple=True, help="Remove that message from the store.")
@click.option("--show", metavar="ID", help="Print that message, say for `synsift explain -`.")
@json_option
@with_site
def review(
    admin: Admin,
    limit: int,
    ham: tuple[str, ...],
    spam: tuple[str, ...],
    forget: tuple[str, ...],
    show: str | None,
    as_json: bool,
) -> None:
    """List the unsure mail most worth labelling, and stored messages that are probably mislabelled."""
    lessons: dict[Action, tuple[str, ...]] = {"ham": ham, "spam": spam, "forget": forget}
    if show and any(lessons.values()):
        raise click.UsageError("Show or teach, one at a time.")
    if show:
        show_message(admin.call(named_message, show).raw)
    elif any(lessons.values()):
        refuse_two_labels(lessons.values())
        found = {
            action: [admin.call(named_message, name) for name in names]
            for action, names in lessons.items()
            if names
        }
        report_learning({a: admin.call(learn_messages, a, m) for a, m in found.items()}, as_json)
    else:
        unsure, suspects = admin.call(unsure_mail, limit), admin.call(suspect_labels, limit)
        (_print_json if as_json else _print)(unsure, suspects)


def _print_json(unsure: list[Unsure], suspects: list[Suspect]) -> None:
    for item in unsure:
        scan = item.scan
        about = {"time": scan.time, "sender": scan.author or scan.sender, "subject": scan.subject}
        print_json({"kind": "unsure", "id": scan.id, "score": item.score, "copies": item.copies} | about)
    for suspect in suspects:
        identity = suspect.identity.hex()
        print_json({"kind": "suspect", "id": identity[:DIGITS]} | vars(suspect) | {"identity": identity})


def _print(unsure: list[Unsure], suspects: list[Suspect]) -> None:
    if unsure:
        columns = [">ID", "Time", ">Score", ">Copies", "From", "Subject"]
        print_table(columns, map(_unsure_row, unsure), "Unsure mail")
    else:
        click.echo("No unsure mail waits for a label.")
    if suspects:
        rows = [
            [s.identity.hex()[:DIGITS], s.label, f"{s.score:z.1f}", *_fitted(s.sender, s.subject)]
            for s in suspects
        ]
        print_table(["ID", "Label", ">Score", "From", "Subject"], rows, "Possibly mislabelled")
    else:
        click.echo("No stored label looks wrong.")
    if unsure or suspects:
        click.echo("Read one with `synsift review --show ID`, and settle it with --ham ID or --spam ID.")


def _unsure_row(item: Unsure) -> list[object]:
    scan, score = item.scan, "" if item.score is None else f"{item.score:z.1f}"
    return [
        scan.id,
        local_time(scan.time),
        score,
        item.copies,
        *_fitted(scan.author or scan.sender, scan.subject),
    ]


def _fitted(sender: str, subject: str) -> tuple[str, str]:
    spare = spare_width(45)
    return shortened(sender, spare * 2 // 5), shortened(subject, spare * 3 // 5)
