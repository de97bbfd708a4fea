"""`synsift doctor`."""

import shutil
import sys
import textwrap

import click

from synsift.admin.interface import Admin
from synsift.cli.options import json_option, with_site
from synsift.cli.output import print_json
from synsift.common.text import printable

_COLOURS = {"ok": "green", "warning": "yellow", "fault": "red"}
_INDENT = 21


@click.command()
@json_option
@with_site
def doctor(admin: Admin, as_json: bool) -> None:
    """Check the set-up, and say how to mend each fault.

    Follows each way that mail and lessons take: the daemon, Postfix and its queue, Exim, Dovecot's filing
    and teaching, and watched folders. No message is delivered, and nothing is taught. Run it as root.
    Exits with 1 if there is a fault.
    """
    from synsift.admin.setup import examine

    faults = 0
    for check, finding in admin.call(examine):
        faults += finding.state == "fault"
        if as_json:
            print_json({"check": check, **finding._asdict()})
        else:
            state = click.style(f"{finding.state:<8}", fg=_COLOURS[finding.state])
            click.echo(f"{state}{check:<{_INDENT - 8}}{_wrapped(printable(finding.text))}")
    if not as_json:
        click.echo(f"\n{faults or 'No'} fault{'s' * (faults != 1)} found.")
    sys.exit(1 if faults else 0)


def _wrapped(text: str) -> str:
    if not sys.stdout.isatty():
        return text
    width = max(40, shutil.get_terminal_size().columns - _INDENT)
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    return f"\n{'':{_INDENT}}".join(lines)
