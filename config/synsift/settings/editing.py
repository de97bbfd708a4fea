"""Changing `synsift.toml` while keeping the user's comments and order."""

from collections.abc import Mapping
from typing import Any

import tomlkit

from synsift.common.files import replacing
from synsift.settings.catalogue import flatten
from synsift.settings.extras import check_extras
from synsift.settings.home import Home
from synsift.settings.loading import saved_values, settings_from
from synsift.settings.schema import Settings


def save_settings(home: Home, changes: Mapping[str, Any]) -> Settings:
    """Check and write `changes` (by dotted key; `None` returns a key to its default)."""
    values = {key: value for key, value in (saved_values(home) | dict(changes)).items() if value is not None}
    settings = settings_from(values)
    check_extras(settings)
    checked = flatten(settings)
    path = home.settings_file.resolve()
    document = tomlkit.parse(path.read_text(encoding="utf-8-sig") if path.exists() else "")
    for key, value in changes.items():
        table_name, _, name = key.rpartition(".")
        if value is None:
            (document.get(table_name, {}) if table_name else document).pop(name, None)
        else:
            (document.setdefault(table_name, {}) if table_name else document)[name] = checked[key]
    with replacing(path) as file:
        file.write(document.as_string().encode())
    return settings
