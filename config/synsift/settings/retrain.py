"""The `[retrain]` table."""

from typing import Annotated

from msgspec import Meta

from synsift.settings.section import Section


class RetrainSettings(Section, frozen=True):
    """Automatic rebuilds."""

    enabled: Annotated[
        bool, Meta(description="Let the daemon rebuild the model when the labels or the pipeline change.")
    ] = True
    quiet_seconds: Annotated[
        float, Meta(description="Rebuild once nothing has been taught for this long.", ge=0, le=86400)
    ] = 3
    max_wait_seconds: Annotated[
        float, Meta(description="Wait at most this long for teaching to pause.", ge=0, le=86400)
    ] = 120
    rest_factor: Annotated[
        float,
        Meta(
            description="After a rebuild, rest for this many times as long as it took. In a large store, a "
            "few new labels wait up to 50 times longer.",
            ge=0,
            le=1000,
        ),
    ] = 1
    keep_models: Annotated[
        int,
        Meta(
            description="Keep this many of the newest model versions for rolling back, and the last one of "
            "as many days and weeks (up to 7).",
            ge=2,
        ),
    ] = 5
