"""`synsift demo`: a complete filter in a sandbox."""

import contextlib
import signal
import sys
from typing import TYPE_CHECKING

import click

from synsift.admin.site import Site
from synsift.cli.options import json_option, with_local_site
from synsift.cli.output import print_json, progress_bar
from synsift.common.text import printable

if TYPE_CHECKING:
    from synsift.demo.sandbox import Sandbox
    from synsift.filtering.judge import Explanation

_WORDS = 3
_COLOURS = {"ham": "green", "spam": "red"}
_DISGUISES = {
    "hidden-text": "innocent text hidden from the reader",
    "invisible-characters": "invisible characters",
    "look-alike-letters": "look-alike letters",
}


@click.command()
@click.option(
    "--gui", is_flag=True, help="Open the desktop program on the sandbox, with sample mail flowing."
)
@json_option
@with_local_site
def demo(site: Site, gui: bool, as_json: bool) -> None:
    """Watch sample mail being filtered, with nothing to set up.

    It trains in a temporary home, starts the proxy and a receiver on loopback, and sends unseen samples
    through them over SMTP. Your own home, whatever --home says, is not touched.
    """
    if gui:
        from synsift.cli.gui import require_desktop

        require_desktop()
    from synsift.demo.sandbox import Sandbox

    # The daemon would outlive this process, so these too must unwind the sandbox.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    with contextlib.ExitStack() as resources:
        with progress_bar() as progress:
            sandbox = resources.enter_context(Sandbox(site.overrides, progress))
        if gui:
            from synsift.cli.gui import show

            with sandbox.mail_flowing():
                show(Site(sandbox.home.path))
        else:
            _send_samples(sandbox, as_json)


def _send_samples(sandbox: "Sandbox", as_json: bool) -> None:
    from synsift.demo.samples import training_samples, unseen_samples
    from synsift.filtering.judge import Judge
    from synsift.mail.headers import header_values, our_verdict

    judge, proxy, samples = Judge(sandbox.home, sandbox.settings), sandbox.settings.proxy, unseen_samples()
    if not as_json:
        click.echo(f"Trained on {len(training_samples())} sample messages, all written by a language model.")
        click.echo(f"Sending {len(samples)} unseen ones: proxy {proxy.listen[0]} -> receiver {proxy.relay}\n")
    right = 0
    for sample in samples:
        # The verdict shown is the one that the proxy wrote into the delivered message.
        delivered = sandbox.send(sample)
        label, score = our_verdict(delivered), float(header_values(delivered, "X-Spam-Score")[0])
        explanation = judge.explain(delivered)
        reasons = _reasons(explanation)
        right += (label == "spam") == (sample.label == "spam")
        if as_json:
            described = {"subject": explanation.message.subject, "written_as": sample.label}
            print_json(described | {"verdict": label, "score": score, "reasons": reasons})
            continue
        click.secho(f"{label:<6} {score:4.1f}", fg=_COLOURS.get(str(label), "yellow"), bold=True, nl=False)
        click.echo(f"  {printable(explanation.message.subject)}")
        if disguises := [_DISGUISES[trait] for trait in explanation.message.traits if trait in _DISGUISES]:
            reasons.append(f"Seen through: {' and '.join(disguises)}")
        for line in reasons:
            click.secho(f"{'':15}{printable(line)}", dim=True)
    if not as_json:
        click.echo(
            f"\n{right} of {len(samples)} right. The last one reached the receiver with these headers:"
        )
        for name in ("X-Synsift-Verdict", "X-Spam-Flag", "X-Spam-Status"):
            for value in header_values(delivered, name):
                click.echo(f"  {name}: {value.decode()}")
        click.echo("\nNext, teach it your own mail: synsift train --ham PATH --spam PATH")


def _reasons(explanation: "Explanation") -> list[str]:
    """The three parts, and of what speaks for the verdict that which a newcomer can check at a glance."""
    if not (account := explanation.account):
        return []
    parts = [line for line in account.lines(explanation.verdict, 0) if line.kind == "part"]
    sign = 1 if explanation.verdict.label == "spam" else -1
    agreeing = [item for item in account.evidence if item.points * sign > 0]
    words = [item for item in agreeing if item.is_wording]
    words.sort(key=lambda item: (not item.concept, item.view != "concepts"))
    reasons = [
        ", ".join(f"{line.text.lower()} {line.figure}" for line in parts).capitalize(),
        *[item.label for item in agreeing if item.view == "identity"][:1],
    ]
    return [*reasons, f"Words: {'; '.join(item.label for item in words[:_WORDS])}"] if words else reasons
