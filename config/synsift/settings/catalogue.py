"""Every setting as a flat list, for whatever documents or edits them."""

import functools
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import inspect

from synsift.settings.schema import Settings
from synsift.settings.section import Section


@dataclass(frozen=True)
class Setting:
    key: str
    description: str
    default: Any
    kind: inspect.Type

    @property
    def choices(self) -> tuple[Any, ...]:
        """The values that the setting, or each of its items, is limited to. Empty if it is free."""
        kind = getattr(self.kind, "item_type", self.kind)
        return kind.values if isinstance(kind, inspect.LiteralType) else ()

    @property
    def is_list(self) -> bool:
        return isinstance(self.kind, inspect.VarTupleType)


@functools.cache
def catalogue() -> dict[str, Setting]:
    """The settings by dotted key, in the order of the file."""
    defaults = flatten(Settings())
    return {setting.key: setting for setting in _described(inspect.type_info(Settings), "", defaults)}


def section_titles() -> dict[str, str]:
    """What each table of the file is for."""
    tables = {name: getattr(Settings(), name) for name in Settings.__struct_fields__}
    return {name: str(table.__doc__) for name, table in tables.items() if isinstance(table, Section)}


def flatten(settings: Section | dict[str, Any]) -> dict[str, Any]:
    """Values by dotted key."""
    flat: dict[str, Any] = {}
    for name, value in msgspec.to_builtins(settings).items():
        if isinstance(value, dict):
            flat |= {f"{name}.{key}": inner for key, inner in flatten(value).items()}
        else:
            flat[name] = value
    return flat


def _described(table: Any, prefix: str, defaults: dict[str, Any]) -> list[Setting]:
    found = []
    for field in table.fields:
        key = prefix + field.name
        if isinstance(field.type, inspect.StructType):
            found += _described(field.type, f"{key}.", defaults)
        else:
            found.append(
                Setting(key, field.type.extra_json_schema["description"], defaults[key], field.type.type)
            )
    return found
