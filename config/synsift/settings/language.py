"""Settings of how text becomes words and concepts."""

from synsift.settings.section import Section


class PreprocessingSettings(Section, frozen=True):
    """Rewriting text before it is split into words."""


class ReductionSettings(Section, frozen=True):
    """How synsets are merged into fewer features."""


class EsdrsSettings(Section, frozen=True):
    """e-SDRS grouping."""


class SdrsSettings(Section, frozen=True):
    """SDRS, the evolutionary search that e-SDRS replaces."""
