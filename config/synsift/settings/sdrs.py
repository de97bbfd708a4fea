"""The `[sdrs]` table."""

from typing import Annotated, Literal

from msgspec import Meta

from synsift.settings.section import Section


class SdrsSettings(Section, frozen=True):
    """SDRS, the evolutionary search that e-SDRS replaces."""

    variant: Annotated[
        Literal["lossless", "lossy", "low_loss"],
        Meta(
            description="The search may lift synsets (lossless), delete them (lossy), or do both (low_loss)."
        ),
    ] = "low_loss"
    max_steps: Annotated[
        int, Meta(description="How many hypernym steps a synset may be lifted.", ge=1, le=20)
    ] = 2
    population: Annotated[int, Meta(description="Candidates in each generation.", ge=4, le=1000)] = 100
    evaluations: Annotated[
        int, Meta(description="Stop after the generation that reaches this many candidates.", ge=1)
    ] = 25_000
    seconds: Annotated[
        float,
        Meta(
            description="Stop each search after this long. A search that the clock ends cannot be repeated "
            "exactly. 0 sets no limit.",
            ge=0,
        ),
    ] = 20.0
