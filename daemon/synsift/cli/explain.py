"""`synsift explain`: the evidence for a verdict, in words."""

import sys
import textwrap
from typing import TYPE_CHECKING, Any

import click
import msgspec

from synsift.admin.interface import Admin
from synsift.cli.options import json_option, recipient_option, with_site
from synsift.cli.output import line_width, print_json
from synsift.cli.passwords import passwords_for
from synsift.common.errors import InputError
from synsift.common.text import printable

if TYPE_CHECKING:
    from synsift.admin.judging import Explained

_LONGEST_FIELD = 300


@click.command()
@click.argument("path")
@click.option(
    "--top", type=click.IntRange(1), default=6, show_default=True, help="Reasons to show in each part."
)
@click.option("--details", is_flag=True, help="Also show the words, passages and headers behind each reason.")
@recipient_option
@json_option
@with_site
def explain(admin: Admin, path: str, top: int, details: bool, recipient: str, as_json: bool) -> None:
    """Say why a message gets its verdict.

    PATH is a message file, or - for standard input. Of a mailbox, every message is explained. Points
    above zero speak for spam.
    """
    from synsift.admin import judging

    source = None
    for explanation in admin.call(judging.explain, [path], recipient, passwords_for(admin, [path])):
        source = explanation.source
        if as_json:
            print_json(_described(explanation))
        else:
            _print(explanation, top, details)
    if source is None:
        raise InputError(f"{path} holds no message.")


def _described(explanation: "Explained") -> dict[str, Any]:
    from synsift.scoring.evidence import gathered

    verdict, account = explanation.verdict, explanation.account
    evidence = account.evidence if account else ()
    return {
        "source": explanation.source,
        "verdict": verdict.label,
        "score": verdict.score,
        "reason": verdict.reason,
        "note": explanation.note,
        "start": account.start if account else None,
        "parts": account.parts() if account else {},
        "reasons": [
            {"part": one.part, "label": one.label, "points": one.points, "topic": one.evidence[0].topic}
            for one in gathered(evidence)
        ],
        "evidence": [msgspec.to_builtins(item) | {"label": item.label} for item in evidence],
        "similar": [one._asdict() | {"identity": one.identity.hex()} for one in explanation.similar],
    }


def _print(explanation: "Explained", top: int, details: bool) -> None:
    from synsift.mail.headers import rounded_score

    source, verdict, sender, subject, account, note, similar = explanation
    headline = f"{verdict.label}, {rounded_score(verdict):.1f} points (spam from {verdict.threshold:g})"
    click.secho(printable(f"{source}: {headline}"), bold=True)
    for name, value in (("From", sender), ("Subject", subject), ("Note", note)):
        if value:
            click.echo(printable(f"  {name}: {value[:_LONGEST_FIELD]}"))
    if account:
        click.secho("\n  Plus speaks for spam, and minus for ham.", dim=True)
        for line in account.lines(verdict, top, top * details):
            if line.kind == "score":
                click.echo(f"  {'-' * 6}")
            colour = (
                ("red" if line.hundredths > 0 else "green")
                if line.kind == "part" and line.hundredths
                else None
            )
            click.secho(
                _fitted(printable(f"  {line}"), len(f"  {line}") - len(line.text)),
                fg=colour,
                bold=not line.depth,
                dim=line.kind == "item",
            )
    if similar:
        click.secho("\n  Taught mail most like it", bold=True)
        for one in similar:
            click.echo(printable(f"    {one.label:4} {one.likeness:4.0%}  {one.heading}"))
            click.secho(printable(f"{'':15}{one.origin}"), dim=True)
        click.echo("  To take back a wrong lesson: synsift lessons NUMBER --undo")
    click.echo()


def _fitted(line: str, indent: int) -> str:
    """A terminal would wrap it through the column of figures."""
    if not sys.stdout.isatty():
        return line
    width = max(line_width(), 2 * indent)
    return textwrap.fill(line, width, subsequent_indent=" " * indent, break_on_hyphens=False)
