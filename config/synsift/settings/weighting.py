"""The `[weighting]` table."""

from typing import Annotated, Literal

from msgspec import Meta

from synsift.settings.section import Section

Scheme = Literal["log_ratio", "none", "binary", "tfidf1", "tfidf2", "tfidf3", "tfidf4", "confweight", "novel"]
Frequency = Literal["binary", "count", "relative", "log"]


class WeightingSettings(Section, frozen=True):
    """How a feature's count becomes its value."""

    scheme: Annotated[
        Scheme,
        Meta(description="How a feature is weighted. log_ratio compares its counts in the two classes."),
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
