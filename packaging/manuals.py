"""Write the man page and the shell completions, from the commands themselves.

    python packaging/manuals.py PREFIX

PREFIX is a folder such as ~/.local or /usr/local. The files go where its programs look for them.
"""

import inspect
import re
import sys
from pathlib import Path

import click
from click.shell_completion import get_completion_class

from synsift.cli import COMMANDS, synsift
from synsift.common.version import __version__

COMPLETIONS = {
    "bash": "share/bash-completion/completions/synsift",
    "zsh": "share/zsh/vendor-completions/_synsift",
    "fish": "share/fish/vendor_completions.d/synsift.fish",
}
CLOSING = r""".SH ENVIRONMENT
.TP
.B SYNSIFT_HOME
The home, unless \fB\-\-home\fR names one.
.SH FILES
.TP
.I /var/lib/synsift
The home wherever this folder exists. Otherwise it is \fI~/.local/share/synsift\fR.
.TP
.I synsift.toml
The settings, in the home.
.SH SEE ALSO
.BR spamc (1),
and the manual in \fI/usr/share/doc/synsift\fR.
"""


def man_page():
    root = click.Context(synsift, info_name="synsift")
    summary = inspect.cleandoc(synsift.help).partition("\n")[0].removesuffix(".")
    lines = [
        f'.TH SYNSIFT 1 "" "Synsift {__version__}"',
        ".nh",
        ".ad l",
        ".SH NAME",
        rf"synsift \- {roff(summary[0].lower() + summary[1:])}",
        ".SH SYNOPSIS",
        usage(root),
        ".SH DESCRIPTION",
        *paragraphs(synsift.help),
    ]
    commands = [click.Context(synsift.get_command(root, name), root, name) for name in COMMANDS]
    common = [option for option in options(commands[0]) if all(option in options(each) for each in commands)]
    lines += [".SH OPTIONS", "Every command takes these.", *option_lines(common), ".SH COMMANDS"]
    for context in commands:
        command = context.command
        lines += [f".SS {roff(context.info_name)}", usage(context)]
        lines += paragraphs(command.help) + paragraphs(command.epilog)
        lines += option_lines(option for option in options(context) if option not in common)
    return "\n".join(lines) + "\n" + CLOSING


def usage(context):
    pieces = " ".join(context.command.collect_usage_pieces(context))
    return rf"\fB{roff(context.command_path)}\fR {roff(pieces)}"


def options(context):
    records = (p.get_help_record(context) for p in context.command.params if isinstance(p, click.Option))
    return list(filter(None, records))


def option_lines(records):
    return [line for names, meaning in records for line in (".TP", rf"\fB{roff(names)}\fR", roff(meaning))]


def paragraphs(text):
    lines = []
    for paragraph in filter(None, inspect.cleandoc(text or "").split("\n\n")):
        body = list(map(roff, paragraph.removeprefix("\b\n").splitlines()))
        lines += [".PP", *([".nf", *body, ".fi"] if paragraph.startswith("\b") else body)]
    return lines


def roff(text):
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return re.sub(r"^\.", r"\\&.", re.sub(r"`([^`]*)`", r"\\fB\1\\fR", text))


def completion(shell):
    script = get_completion_class(shell)(synsift, {}, "synsift", "_SYNSIFT_COMPLETE").source()
    # A PATH may also be "-", so click does not know it for a file. Where click offers nothing, offer files.
    return script.replace("complete -o nosort", "complete -o nosort -o default").replace(
        '    if [ -n "$completions" ]; then',
        '    [ -n "$response" ] || _files\n    if [ -n "$completions" ]; then',
    )


def main(prefix):
    files = {"share/man/man1/synsift.1": man_page()} | {
        path: completion(s) for s, path in COMPLETIONS.items()
    }
    for name, text in files.items():
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
