"""The `[coevolution]` table."""

from typing import Annotated

from msgspec import Meta

from synsift.settings.section import Section


class CoevolutionSettings(Section, frozen=True):
    """Clustering of terms, and the search for the clusters' weights."""

    clusters: Annotated[
        int,
        Meta(
            description="Merge each class's features into this many clusters of like weight. "
            "At 0, nothing is clustered or searched.",
            ge=0,
            le=1000,
        ),
    ] = 0
    rounds: Annotated[
        int,
        Meta(
            description="How often the classes exchange their best weights. "
            "At 0, a cluster keeps its features' mean weight.",
            ge=0,
            le=1000,
        ),
    ] = 15
    generations: Annotated[int, Meta(description="Generations between exchanges.", ge=1, le=1000)] = 10
    population: Annotated[int, Meta(description="Individuals for each class.", ge=2, le=1000)] = 100
    bits: Annotated[int, Meta(description="Bits that encode one weight.", ge=1, le=16)] = 8
    local_search: Annotated[
        bool, Meta(description="End each round by flipping single bits of the best individual.")
    ] = True
    held_out: Annotated[
        bool,
        Meta(
            description="Cluster each training message's features by the other messages, as if it were new."
        ),
    ] = False
