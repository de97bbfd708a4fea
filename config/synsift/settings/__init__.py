"""Typed settings, each described once, and the home folder that holds them."""

from synsift.settings.home import Home
from synsift.settings.loading import load_settings, parse_assignments, settings_from
from synsift.settings.schema import PipelineSettings, Settings

__all__ = ["Home", "PipelineSettings", "Settings", "load_settings", "parse_assignments", "settings_from"]
