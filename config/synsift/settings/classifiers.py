"""Settings of the classifiers."""

from synsift.settings.section import Section


class ClassifierSettings(Section, frozen=True):
    """What decides from the features."""


class IfsSettings(Section, frozen=True):
    """The intuitionistic fuzzy pattern matcher."""
