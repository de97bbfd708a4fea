"""The `[features]` table."""

from typing import Annotated, Literal, get_args

from msgspec import Meta

from synsift.settings.section import Section

ViewName = Literal[
    "concepts", "words", "text_ngrams", "text_shapes", "links", "structure",
    "headers", "header_ngrams", "header_shapes", "identity",
]  # fmt: skip


class FeatureSettings(Section, frozen=True):
    """What is read from a message."""

    views: Annotated[
        tuple[ViewName, ...],
        Meta(
            description="The kinds of feature that the model reads from a message.",
            min_length=1,
        ),
    ] = get_args(ViewName)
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
