"""`synsift languages`."""

from pathlib import Path
from typing import Literal

import click

from synsift.admin.interface import Admin
from synsift.admin.languages import (
    Added,
    add_languages,
    languages_only_in_model,
    list_languages,
    packages_in,
    remove_languages,
)
from synsift.admin.teaching import why_model_waits
from synsift.cli.options import json_option, with_site
from synsift.cli.output import print_json, print_table, progress_bar
from synsift.common.text import printable

_NEXT_STEP = {
    "": "The next rebuild of the model takes this in.",
    "unattended": "Run `synsift train` to rebuild the model with this change.",
    "pinned": "A rollback is in force, so the model stays as it is until `synsift train`.",
}


@click.command()
@click.argument("action", type=click.Choice(["list", "add", "remove"]), default="list")
@click.argument("codes", metavar="[CODE]...", nargs=-1)
@click.option(
    "--from",
    "folder",
    metavar="FOLDER",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Read the wordnets from this NLTK data folder, and fetch nothing.",
)
@click.option("--licences", is_flag=True, help="Print each licence in full.")
@json_option
@with_site
def languages(
    admin: Admin,
    action: Literal["list", "add", "remove"],
    codes: tuple[str, ...],
    folder: Path | None,
    licences: bool,
    as_json: bool,
) -> None:
    """Read other languages in the same concepts as English, so that what one teaches holds in all.

    \b
    add CODE...     Fetch their wordnets and compile them. A CODE is of ISO 639-3: deu, fra, por.
    remove CODE...  Stop reading them as concepts.
    """
    if (action == "list") == bool(codes):
        raise click.UsageError("list takes no code." if codes else f"Name the languages: {action} deu fra")
    if folder and action != "add":
        raise click.UsageError("--from goes with add.")
    changed = []
    if action == "add":
        with progress_bar() as progress:
            changed = admin.call(
                add_languages, codes, packages_in(folder) if folder else [], progress=progress
            )
    elif action == "remove":
        changed = admin.call(remove_languages, codes)
    added = admin.call(list_languages)
    if as_json:
        for language in added:
            print_json(language._asdict() | {"sources": [source._asdict() for source in language.sources]})
        return
    parting = ", ".join(admin.call(languages_only_in_model))
    if added:
        print_table(["Code", "Language", ">Words", "In the model", "Wordnets"], list(map(_row, added)))
    elif not parting:
        click.echo("Only English is read as concepts. `synsift languages add deu` would add German.")
    if parting:
        click.echo(printable(f"The active model reads {parting}, which this home lacks: a rebuild will not."))
    for language in added:
        if licences or language.code in changed:
            _print_licences(language, licences)
    if "eng" in changed:
        click.echo("The desktop program now shows WordNet's definitions.")
    if action == "add" and set(changed) - {"eng"} and not licences:
        click.echo("\n`synsift languages --licences` prints the licences in full.")
    if set(changed) - {"eng"}:
        click.echo(_NEXT_STEP[admin.call(why_model_waits)])


def _row(language: Added) -> list[object]:
    in_model = "yes" if language.in_model else "no"
    return [language.code, language.name, f"{language.words:,}", in_model, language.credit]


def _print_licences(language: Added, in_full: bool) -> None:
    for source in language.sources:
        click.echo("\n" + printable(f"{language.name}, from {source.name} {source.url}"))
        lines = source.licence_text.strip().splitlines() if in_full else []
        for line in (f"Licence: {source.licence}", *lines):
            click.echo(f"  {printable(line)}")
