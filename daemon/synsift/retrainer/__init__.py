"""The process that learns from watched folders and keeps the model up to date."""

from synsift.retrainer.loop import run

__all__ = ["run"]
