"""Term weights, clusters of terms, and the coevolutionary search for the clusters' weights.

Serving imports `frequency` from here, so scikit-learn is loaded only when a stage is built.
"""

from typing import TYPE_CHECKING

from synsift.settings import PipelineSettings

if TYPE_CHECKING:
    from synsift.weighting.weighter import TermWeighter


def build_weighter(pipeline: PipelineSettings) -> "TermWeighter":
    """The stage that turns counts into values."""
    from synsift.weighting.weighter import TermWeighter

    weighting = pipeline.weighting
    return TermWeighter(weighting.scheme, weighting.frequency, weighting.power)
