"""`synsift settings`: show and change them."""

import click

from synsift.admin.interface import Admin
from synsift.admin.settings import change_settings, current_settings
from synsift.cli.options import json_option, with_site
from synsift.cli.output import print_json, print_table
from synsift.settings import parse_assignments
from synsift.settings.catalogue import catalogue, flatten
from synsift.settings.describing import allowed, as_toml, reference_page
from synsift.settings.loading import setting_named


@click.command()
@click.argument("words", metavar="[KEY | KEY=VALUE]...", nargs=-1)
@click.option("--reset", metavar="KEY", multiple=True, help="Return a setting to its default.")
@click.option("--reference", is_flag=True, help="Print the reference page, in Markdown.")
@json_option
@with_site
def settings(
    admin: Admin, words: tuple[str, ...], reset: tuple[str, ...], reference: bool, as_json: bool
) -> None:
    """Show the settings, or save changes to them.

    KEY is a setting, such as esdrs.md, or a whole table, such as proxy. KEY=VALUE is checked and saved
    in synsift.toml, which a running daemon follows.
    """
    if reference:
        click.echo(reference_page(), nl=False)
        return
    changes = dict.fromkeys(reset) | parse_assignments(word for word in words if "=" in word)
    if changes:
        admin.call(change_settings, changes)
    asked = [*(word for word in words if "=" not in word), *changes]
    keys = [key for word in asked for key in _keys_under(word)] or list(catalogue())
    values = flatten(admin.call(current_settings))
    if as_json:
        print_json({key: values[key] for key in keys})
        return
    rows = [
        (s.key, as_toml(values[s.key]), f"{s.description} {allowed(s)}") for s in map(setting_named, keys)
    ]
    print_table(("Setting", "Value", "Meaning"), rows)


def _keys_under(word: str) -> list[str]:
    return [key for key in catalogue() if key.startswith(f"{word}.")] or [setting_named(word).key]
