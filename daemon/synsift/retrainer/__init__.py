"""The process that learns from watched folders and keeps the model up to date."""

from synsift.retrainer.loop import run, settings_in_use

__all__ = ["run", "settings_in_use"]
