"""The `[esdrs]` table."""

from typing import Annotated, Literal

from msgspec import Meta

from synsift.settings.section import Section


class EsdrsSettings(Section, frozen=True):
    """e-SDRS grouping."""

    md: Annotated[
        int,
        Meta(description="Maximum distance: the longest path, in edges, that one merge spans.", ge=1, le=8),
    ] = 3
    rs: Annotated[
        float,
        Meta(
            description="Required similarity: the share of a group's messages that must be of one class.",
            gt=0.5,
            le=1,
        ),
    ] = 0.8
    min_documents: Annotated[
        int,
        Meta(description="A synset found in fewer training messages than this counts as unseen.", ge=1),
    ] = 2
    unseen: Annotated[
        Literal["ancestor", "drop"],
        Meta(description="A synset that is in no group joins its nearest grouped ancestor, or is dropped."),
    ] = "drop"
    unseen_distance: Annotated[
        int,
        Meta(description="How many edges away that ancestor may be. 0 sets no limit.", ge=0),
    ] = 0
    max_breadth: Annotated[
        int,
        Meta(
            description="No group forms under a synset with more than this many below it. 0 sets no limit.",
            ge=0,
        ),
    ] = 15
    prune: Annotated[
        float,
        Meta(
            description="The share of the groups that is then dropped: those that say least about the class.",
            ge=0,
            lt=1,
        ),
    ] = 0.2
