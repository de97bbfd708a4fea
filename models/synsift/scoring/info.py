"""What a model says about itself."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from synsift.mail.marks import NO_MARKS, Marks
from synsift.mail.verdict import SPAM_POINTS
from synsift.scoring.prior import Standing
from synsift.settings import PipelineSettings

_UNSURE_POINTS, _ROOM = 4.5, 0.4


class Calibration(msgspec.Struct, frozen=True):
    """The line from a classifier's margins to points, on which the calibrated threshold is 5."""

    threshold: float
    points_per_margin: float
    unit: float
    """The classifier's margin that is worth an SVM's 1."""
    route_allowance: float
    """The margin up to which headers may make mail spam by themselves. It grows with the taught ham."""

    def points(self, margins: NDArray[np.float64], standing: Standing) -> NDArray[np.float64]:
        points = (
            SPAM_POINTS + (margins + self.unit * standing.margins - self.threshold) * self.points_per_margin
        )
        of_route = np.maximum(standing.unbacked_route - self.route_allowance, 0) * self.points_per_margin
        # What leeway keeps below the threshold stays in its order.
        excess = np.maximum(points - _UNSURE_POINTS, 0)
        points -= np.minimum(excess - _ROOM * excess / (1 + excess), standing.leeway + of_route)
        return points


class ModelInfo(msgspec.Struct, frozen=True):
    pipeline: PipelineSettings
    created: float
    ham: int
    spam: int
    features_before: int
    features_after: int
    calibration: Calibration
    figures: dict[str, float]
    """Cross-validated: `roc_error` (1−ROCA%), and the shares `ham_flagged` and `spam_missed`."""
    marks: Marks = NO_MARKS
    """What it reads every message without."""
