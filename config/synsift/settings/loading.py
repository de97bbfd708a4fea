"""Defaults, then the preset, then `synsift.toml`, then `--set`: checked, and refused by name."""

import contextlib
import re
import tomllib
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec import inspect

from synsift.common.errors import SettingsError
from synsift.settings.catalogue import Setting, catalogue, flatten
from synsift.settings.home import Home
from synsift.settings.presets import PRESETS
from synsift.settings.schema import Settings


def load_settings(home: Home, overrides: Mapping[str, Any] | None = None) -> Settings:
    """The home's settings, with `overrides` (by dotted key) on top."""
    return settings_from(saved_values(home) | dict(overrides or {}))


def saved_values(home: Home) -> dict[str, Any]:
    """What the home's file sets, by dotted key."""
    try:
        return flatten(tomllib.loads(home.settings_file.read_text(encoding="utf-8-sig")))
    except FileNotFoundError:
        return {}
    except UnicodeDecodeError as error:
        raise SettingsError(f"{home.settings_file} is not UTF-8. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{home.settings_file} is not valid TOML: {error}.") from error


def settings_from(values: Mapping[str, Any]) -> Settings:
    """Settings from values by dotted key. Text is accepted for a number, a switch or a list."""
    tables: dict[str, Any] = {}
    for key, value in (PRESETS.get(str(values.get("preset")), {}) | dict(values)).items():
        setting = setting_named(key)
        table, _, name = key.rpartition(".")
        (tables.setdefault(table, {}) if table else tables)[name] = _typed(setting, value)
    try:
        return msgspec.convert(tables, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise SettingsError(_complaint(str(error), values)) from error


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts as values by dotted key."""
    values = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise SettingsError(f"{assignment!r} has no value. Write KEY=VALUE, such as esdrs.md=2.")
        values[key.strip()] = value.strip()
    return values


def setting_named(key: str) -> Setting:
    if key in catalogue():
        return catalogue()[key]
    import difflib

    name = key.rpartition(".")[2].lower()
    similar = difflib.get_close_matches(key.lower(), catalogue(), n=1, cutoff=0.75)
    similar += [known for known in catalogue() if known.rpartition(".")[2] == name]
    hint = f"Did you mean {similar[0]}?" if similar else "`synsift settings` lists them."
    raise SettingsError(f"There is no setting {key!r}. {hint}")


def _typed(setting: Setting, value: Any) -> Any:
    if setting.is_list and isinstance(value, str):
        items = value[1:-1] if re.fullmatch(r"\[[^:]*\]|\[\s*[\"'].*\]", value) else value
        return [item.strip().strip("\"'") for item in items.split(",") if item.strip()]
    if isinstance(setting.kind, inspect.FloatType) and isinstance(value, str):
        with contextlib.suppress(ValueError):
            return float(value)
    return value


def _complaint(error: str, values: Mapping[str, Any]) -> str:
    reason, _, place = error.partition(" - at `$.")
    key = re.sub(r"\[\d+\]|`", "", place)
    if key not in catalogue():
        return (
            f"The [{key}] settings are refused: {reason}." if key else f"The settings are refused: {reason}."
        )
    choices = catalogue()[key].choices
    advice = f"Choose from {', '.join(map(str, choices))}" if choices else reason.replace("`", "")
    shown = "that" if ":/" in repr(values.get(key)) else repr(values.get(key))  # A URL may hold a password.
    return f"{key} cannot be {shown}. {advice}."
