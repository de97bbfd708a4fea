"""`synsift explain`: the evidence for a verdict, in words."""

from typing import TYPE_CHECKING

import click

from synsift.admin.interface import Admin
from synsift.cli.options import json_option, recipient_option, with_site
from synsift.cli.output import print_json
from synsift.common.errors import InputError
from synsift.common.text import printable

if TYPE_CHECKING:
    from synsift.admin.judging import Explained


@click.command()
@click.argument("path")
@click.option("--top", type=click.IntRange(1), default=8, show_default=True, help="Reasons to show each way.")
@recipient_option
@json_option
@with_site
def explain(admin: Admin, path: str, top: int, recipient: str, as_json: bool) -> None:
    """Say why a message gets its verdict.

    PATH is a message file, or - for standard input. Of a mailbox, every message is explained. Points
    above zero speak for spam.
    """
    from synsift.admin import judging

    source = None
    for explanation in admin.call(judging.explain, [path], recipient):
        source = explanation.source
        if as_json:
            verdict = explanation.verdict
            described = {
                "source": source,
                "verdict": verdict.label,
                "score": verdict.score,
                "reason": verdict.reason,
            }
            print_json(described | {"note": explanation.note, "evidence": explanation.evidence})
        else:
            _print(explanation, top)
    if source is None:
        raise InputError(f"{path} holds no message.")


def _print(explanation: "Explained", top: int) -> None:
    source, verdict, sender, subject, evidence, note = explanation
    headline = f"{verdict.label}, {verdict.score:.1f} points (spam from {verdict.threshold:g})"
    click.secho(printable(f"{source}: {headline}"), bold=True)
    for name, value in (("From", sender), ("Subject", subject), ("Note", note)):
        if value:
            click.echo(printable(f"  {name}: {value[:300]}"))
    for label, sign, colour in (("spam", 1, "red"), ("ham", -1, "green")):
        if side := [item for item in evidence if item.points * sign > 0]:
            click.secho(f"\n  For {label}: {sum(item.points for item in side):+.1f}", fg=colour, bold=True)
            # Headers often outweigh any one word, yet the words are what a reader can check.
            of_text = [item for item in side if item.view in ("concepts", "words")][: top // 2]
            shown = [*of_text, *(item for item in side if item not in of_text)][:top]
            for item in sorted(shown, key=side.index):
                click.echo(printable(f"    {item}"))
            if rest := [item.points for item in side if item not in shown]:
                click.echo(
                    f"    {len(rest)} weaker {'reasons' if len(rest) > 1 else 'reason'} {sum(rest):+.2f}"
                )
    if evidence and verdict.reason == "model":
        click.echo(f"\n  With no evidence either way: {verdict.score - sum(i.points for i in evidence):.1f}")
    click.echo()
