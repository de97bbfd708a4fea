"""Settings of how terms are chosen and weighted."""

from synsift.settings.section import Section


class SelectionSettings(Section, frozen=True):
    """Which features are kept."""


class WeightingSettings(Section, frozen=True):
    """How a feature's count becomes its value."""


class CoevolutionSettings(Section, frozen=True):
    """Clustering of terms, and the search for the clusters' weights."""
