"""The settings' own descriptions, as a commented file and as a reference page."""

import json
import textwrap
from collections.abc import Mapping
from itertools import groupby

from synsift.settings.catalogue import Setting, catalogue, section_titles
from synsift.settings.presets import PRESETS
from synsift.settings.schema import PipelineSettings

_MOST_CHOICES_LISTED = 15
_PIPELINE_HEADING = "## The pipeline", "The remaining settings decide which model your mail gives."


def commented_file(values: Mapping[str, object] = {}) -> str:
    """A `synsift.toml` that sets `values` (by dotted key), and shows every other setting with its default."""
    lines = ["# Synsift's settings. Remove the # before a key to change it. The daemon follows this file."]
    for table, settings in _tables():
        if table:
            lines += ["", "", f"[{table}]  # {section_titles()[table]}"]
        for setting in settings:
            lines += ["", *textwrap.wrap(_meaning(setting), 100, initial_indent="# ", subsequent_indent="# ")]
            name = "#" * (setting.key not in values) + setting.key.rpartition(".")[2]
            lines.append(f"{name} = {as_toml(values.get(setting.key, setting.default))}")
    return "\n".join(lines) + "\n"


def reference_page() -> str:
    lines = [
        "# Settings",
        "",
        "Settings live in `synsift.toml` in the home. `synsift settings` shows them,",
        "`synsift settings KEY=VALUE` saves one, and `--set KEY=VALUE` overrides one for a single command.",
        "On the command line a list is written with commas. The administrator's settings come first,",
        "and [the researcher's](#the-pipeline) last. `make docs` generates this page.",
    ]
    for table, settings in sorted(_tables(), key=lambda entry: _is_of_pipeline(entry[0])):
        heading = (f"## [{table}]", section_titles()[table]) if table else _PIPELINE_HEADING
        lines += ["", heading[0], "", heading[1], "", "| Key | Default | Meaning |", "|---|---|---|"]
        for setting in settings:
            meaning = _meaning(setting).replace("|", "\\|").replace("<", "\\<")
            lines.append(f"| `{setting.key}` | `{as_toml(setting.default)}` | {meaning} |")
    lines += ["", "## Presets", "", "| Preset | Changes these defaults |", "|---|---|"]
    for name, changes in PRESETS.items():
        listed = ", ".join(f"`{key} = {as_toml(value)}`" for key, value in changes.items())
        lines.append(f"| `{name}` | {listed or 'none'} |")
    return "\n".join(lines) + "\n"


def allowed(setting: Setting) -> str:
    """A sentence on the values that the setting takes, or nothing if its type says it all."""
    if setting.choices:
        return f"{'Any' if setting.is_list else 'One'} of: {', '.join(map(str, setting.choices))}."
    words = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}
    bounds = [(word, getattr(setting.kind, name, None)) for name, word in words.items()]
    given = {word: f"{bound:.10g}" for word, bound in bounds if bound is not None}
    if given.keys() == {"at least", "at most"}:
        return f"From {given['at least']} to {given['at most']}."
    limits = " and ".join(f"{word} {bound}" for word, bound in given.items())
    return f"{limits.capitalize()}." if limits else ""


def as_toml(value: object) -> str:
    """Settings hold numbers, switches, strings and lists of them, which TOML and JSON write alike."""
    return json.dumps(value, ensure_ascii=False)


def _meaning(setting: Setting) -> str:
    if len(setting.choices) > _MOST_CHOICES_LISTED:
        return f"{setting.description} `synsift settings {setting.key}` lists the choices."
    return f"{setting.description} {allowed(setting)}".strip()


def _is_of_pipeline(table: str) -> bool:
    return not table or table in PipelineSettings.__struct_fields__


def _tables() -> list[tuple[str, list[Setting]]]:
    by_table = groupby(catalogue().values(), lambda setting: setting.key.rpartition(".")[0])
    return [(table, list(settings)) for table, settings in by_table]
