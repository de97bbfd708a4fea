"""Settings of what is stored and how it is learned from."""

from synsift.settings.section import Section


class StoreSettings(Section, frozen=True):
    """The labelled messages."""


class HistorySettings(Section, frozen=True):
    """The record of scanned mail."""


class WatchSettings(Section, frozen=True):
    """Folders to learn from."""


class RetrainSettings(Section, frozen=True):
    """Automatic rebuilds."""
