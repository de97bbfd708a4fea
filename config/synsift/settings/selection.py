"""The `[selection]` table."""

from typing import Annotated, Literal

from msgspec import Meta

from synsift.settings.section import Section

SelectionMethod = Literal["none", "fuzzy", "information_gain", "gini", "odds_ratio", "chi", "df"]


class SelectionSettings(Section, frozen=True):
    """Which features are kept."""

    method: Annotated[
        SelectionMethod,
        Meta(description="What ranks the features. chi is chi-squared, and df document frequency."),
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
