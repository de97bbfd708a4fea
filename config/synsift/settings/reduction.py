"""The `[reduction]` table."""

from typing import Annotated, Literal

from msgspec import Meta

from synsift.settings.section import Section


class ReductionSettings(Section, frozen=True):
    """How synsets are merged into fewer features."""

    method: Annotated[
        Literal["esdrs", "sdrs", "level", "none"],
        Meta(
            description="Group related synsets of one class (esdrs), search for groups by evolution (sdrs), "
            "lift every noun to one level of WordNet (level), or keep each synset apart (none)."
        ),
    ] = "esdrs"
    merge: Annotated[
        Literal["sum", "or"],
        Meta(description="Sum the counts of a group's members, or turn every count into 1 if present."),
    ] = "sum"
    level: Annotated[
        int,
        Meta(
            description='The level that the method "level" lifts nouns to; "entity" is level 1.', ge=2, le=20
        ),
    ] = 4
