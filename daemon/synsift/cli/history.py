"""`synsift history`."""

from typing import get_args

import click

from synsift.admin.history import (
    REFUSERS,
    Entry,
    Query,
    describe_refusal,
    entries,
    learn_from_history,
    scanned_message,
)
from synsift.admin.interface import Admin
from synsift.admin.settings import current_settings
from synsift.admin.teaching import Action
from synsift.cli.options import json_option, with_site
from synsift.cli.output import print_json, print_table
from synsift.cli.teaching_output import (
    refuse_two_labels,
    report_learning,
    shortened,
    show_message,
    spare_width,
)
from synsift.cli.times import local_time, parse_since
from synsift.common.text import printable
from synsift.mail.verdict import VerdictLabel

_ID = click.IntRange(1, 2**62)


@click.command()
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option(
    "--verdict", "verdicts", type=click.Choice(get_args(VerdictLabel)), multiple=True, help="Only these."
)
@click.option("--since", metavar="WHEN", help="Only since then: 30m, 2h, 7d, or a date such as 2026-12-31.")
@click.option("--until", metavar="WHEN", help="Only before then.")
@click.option("--refused", is_flag=True, help="Only mail that the next hop or the filter refused.")
@click.option("--limit", type=_ID, metavar="N", default=30, show_default=True, help="Show at most this many.")
@click.option("--ham", type=_ID, metavar="ID", multiple=True, help="Teach that entry as wanted mail.")
@click.option("--spam", type=_ID, metavar="ID", multiple=True, help="Teach that entry as spam.")
@click.option("--forget", type=_ID, metavar="ID", multiple=True, help="Forget what that entry was taught as.")
@click.option("--show", type=_ID, metavar="ID", help="Print that message, say for `synsift explain -`.")
@json_option
@with_site
def history(
    admin: Admin,
    words: tuple[str, ...],
    verdicts: tuple[str, ...],
    since: str | None,
    until: str | None,
    refused: bool,
    limit: int,
    ham: tuple[int, ...],
    spam: tuple[int, ...],
    forget: tuple[int, ...],
    show: int | None,
    as_json: bool,
) -> None:
    """Search the scanned mail, newest first, and teach from it.

    Each WORD must occur in an address, the subject or the queue id.
    """
    lessons: dict[Action, tuple[int, ...]] = {"ham": ham, "spam": spam, "forget": forget}
    query = Query(
        " ".join(words),
        verdicts,
        since=parse_since(since) if since else None,
        until=parse_since(until) if until else None,
        refused_by=REFUSERS if refused else (),
    )
    if not (show or ham or spam or forget):
        _search(admin, query, limit, as_json)
    elif query != Query() or (show and any(lessons.values())):
        raise click.UsageError(
            "Search, show or teach, one at a time. For several entries: --spam 1 --spam 2."
        )
    elif show:
        show_message(admin.call(scanned_message, show))
    else:
        refuse_two_labels(lessons.values())
        reports = {a: admin.call(learn_from_history, a, ids, True).value for a, ids in lessons.items() if ids}
        report_learning(reports, as_json)


def _search(admin: Admin, query: Query, limit: int, as_json: bool) -> None:
    found = admin.call(entries, query, limit)
    if as_json:
        for scan, taught in found:
            print_json(scan._asdict() | {"identity": scan.identity.hex(), "taught": taught})
    elif found:
        _print(found)
    elif not admin.call(current_settings).history.enabled:
        click.echo("Nothing is recorded, since history.enabled is off.")
    else:
        click.echo("No entry matches." if query != Query() else "No mail has been scanned yet.")


def _print(found: list[Entry]) -> None:
    spare = spare_width(57)
    # A narrow terminal has no room for the recipients.
    widths = {"From": spare // 4, "To": spare // 4} if spare >= 70 else {"From": spare * 2 // 5}
    widths["Subject"] = spare - sum(widths.values()) - 3 * (len(widths) - 2)
    rows = []
    for scan, taught in found:
        texts = {"From": scan.sender or scan.author or "<>", "To": scan.recipients, "Subject": scan.subject}
        if scan.refused_by:
            texts["Subject"] = f"[refused] {scan.subject}"
        facts = [scan.id, local_time(scan.time), scan.verdict, f"{scan.score:z.1f}", taught or ""]
        rows.append(facts + [shortened(texts[column], width) for column, width in widths.items()])
    print_table([">ID", "Time", "Verdict", ">Score", "Taught", *widths], rows)
    for scan, _ in found:
        if scan.refused_by:
            click.echo(printable(f"{scan.id}: {describe_refusal(scan)}"))
