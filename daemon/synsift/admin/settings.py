"""Reading and changing the settings."""

from collections.abc import Mapping
from typing import Any

from synsift.admin.interface import call
from synsift.admin.undoing import Done, Reversal
from synsift.settings import Home, Settings
from synsift.settings.loading import saved_values

Saved = dict[str, Any]
"""What the file sets, by dotted key."""


@call("reads")
def current_settings(home: Home, settings: Settings) -> Settings:
    return settings


@call("writes")
def change_settings(home: Home, changes: Mapping[str, Any]) -> Done[Saved]:
    """None returns a key to its default."""
    from synsift.settings.editing import save_settings

    before = saved_values(home)
    save_settings(home, changes)
    after = saved_values(home)
    return Done(
        after, Reversal(settings={k: before.get(k) for k in changes if before.get(k) != after.get(k)})
    )
