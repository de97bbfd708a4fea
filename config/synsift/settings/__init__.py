"""Typed settings, each described once, and the home folder that holds them."""

from typing import TYPE_CHECKING

from synsift.settings.home import Home

if TYPE_CHECKING:
    from synsift.settings.loading import load_settings, parse_assignments, settings_from
    from synsift.settings.schema import PipelineSettings, Settings

__all__ = ["Home", "PipelineSettings", "Settings", "load_settings", "parse_assignments", "settings_from"]


def __getattr__(name: str) -> object:
    # `filter` needs the home alone where a daemon answers, and a delivery waits while it starts.
    if name not in __all__:
        raise AttributeError(name)
    from synsift.settings import loading, schema

    return getattr(schema if name.endswith("Settings") else loading, name)
