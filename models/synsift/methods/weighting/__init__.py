"""Term weights, clusters of terms, and the coevolutionary search for the clusters' weights.

Serving imports `frequency` from here, so scikit-learn is loaded only when a stage is built.
"""

from typing import TYPE_CHECKING

from synsift.settings import PipelineSettings

if TYPE_CHECKING:
    from synsift.methods.weighting.clusterer import TermClusterer
    from synsift.methods.weighting.weighter import TermWeighter


def build_weighter(pipeline: PipelineSettings) -> "TermWeighter":
    """The stage that turns counts into values. Where terms are clustered, it leaves the weights to that."""
    from synsift.methods.weighting.schemes import frequency_for
    from synsift.methods.weighting.weighter import TermWeighter

    weighting = pipeline.weighting
    if pipeline.coevolution.clusters:
        return TermWeighter("none", frequency_for(weighting.scheme, weighting.frequency))
    return TermWeighter(weighting.scheme, weighting.frequency, weighting.power)


def build_clusterer(pipeline: PipelineSettings) -> "TermClusterer | None":
    """The stage just before the classifier."""
    if not pipeline.coevolution.clusters:
        return None
    from synsift.methods.weighting.clusterer import TermClusterer

    return TermClusterer(
        pipeline.coevolution, pipeline.weighting.scheme, pipeline.weighting.power, pipeline.seed
    )
