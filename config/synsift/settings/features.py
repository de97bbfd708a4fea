"""Settings of what is read from a message, and of where verdicts begin."""

from typing import Annotated, Literal, get_args

from msgspec import Meta

from synsift.settings.section import Section

View = Literal[
    "concepts", "words", "text_ngrams", "text_shapes", "links", "structure",
    "headers", "header_ngrams", "header_shapes",
]  # fmt: skip


class FeatureSettings(Section, frozen=True):
    """What is read from a message."""

    views: Annotated[
        tuple[View, ...],
        Meta(
            description="The kinds of feature to use: WordNet concepts; the words, byte n-grams and shapes "
            "(capitals, digits and punctuation) of the text and of the headers; links; and structure.",
            min_length=1,
        ),
    ] = get_args(View)
    senses: Annotated[
        Literal["frequent", "context"],
        Meta(description="Give a word its most frequent sense, or the sense nearest to the other words'."),
    ] = "frequent"
    min_documents: Annotated[
        int, Meta(description="Drop features found in fewer training messages than this.", ge=1)
    ] = 2
    min_share: Annotated[
        float,
        Meta(description="Drop features found in a smaller share of the training messages.", ge=0, le=1),
    ] = 0.0


class VerdictSettings(Section, frozen=True):
    """Where verdicts begin, in points."""

    threshold: Annotated[
        float,
        Meta(description="Mail with this many points is spam. Models are calibrated for 5.", gt=0, le=1000),
    ] = 5.0
    unsure: Annotated[
        float,
        Meta(description="Mail from here up to the threshold is unsure, and delivered as not spam.", ge=0),
    ] = 3.0

    def __post_init__(self) -> None:
        if self.unsure > self.threshold:
            raise ValueError("unsure must not be above threshold")
