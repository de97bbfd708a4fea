"""Settings of how terms are chosen and weighted."""

from typing import Annotated, Literal

from msgspec import Meta

from synsift.settings.section import Section

SelectionMethod = Literal["none", "fuzzy", "information_gain", "gini", "odds_ratio", "chi", "df"]
Scheme = Literal["log_ratio", "none", "binary", "tfidf1", "tfidf2", "tfidf3", "tfidf4", "confweight", "novel"]
Frequency = Literal["binary", "count", "relative", "log"]


class SelectionSettings(Section, frozen=True):
    """Which features are kept."""

    method: Annotated[
        SelectionMethod,
        Meta(
            description="What ranks the features: the fuzzy decision matrix, information gain, "
            "the Gini index, the odds ratio, chi-squared or document frequency."
        ),
    ] = "none"
    share: Annotated[float, Meta(description="The share of the features to keep.", gt=0, le=1)] = 0.25
    count: Annotated[
        int, Meta(description="The number of features to keep. At 0, the share decides.", ge=0)
    ] = 0
    per_class: Annotated[
        bool, Meta(description="Let each class choose that many features, and keep all that any chose.")
    ] = False
    z: Annotated[
        Literal["count", "share"],
        Meta(
            description="The fuzzy method's Z: how many of a class's messages have the feature, "
            "or what share of them, which does not favour the larger class."
        ),
    ] = "count"


class WeightingSettings(Section, frozen=True):
    """How a feature's count becomes its value."""

    scheme: Annotated[
        Scheme,
        Meta(
            description="A feature's weight: the log-count ratio of the classes, 1 (none, binary), "
            "one of four inverse frequencies, ConfWeight, or the novel weight of Gasanova et al."
        ),
    ] = "log_ratio"
    power: Annotated[
        float, Meta(description="The exponent of the log_ratio, tfidf3 and tfidf4 weights.", gt=0, le=4)
    ] = 0.5
    frequency: Annotated[
        Literal["auto", Frequency],
        Meta(
            description="What the weight multiplies: presence, the count, the count over the message's "
            "length, or log(1 + count). With auto, the scheme's own choice."
        ),
    ] = "auto"
    normalize: Annotated[
        Literal["none", "document", "view"],
        Meta(description="Scale each message, or each view of it, to unit length."),
    ] = "view"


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
            description="Let the search and the classifier see each training message as if it were new, "
            "with its features clustered by what the other messages say of them."
        ),
    ] = False
