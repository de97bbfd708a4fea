"""From counted features and labels to a calibrated model."""

from synsift.training.calibration import calibrate
from synsift.training.folding import folds, kin
from synsift.training.pipeline import build_pipeline, feature_counts, fit_pipeline
from synsift.training.trainer import Trained, train_model

__all__ = [
    "Trained",
    "build_pipeline",
    "calibrate",
    "feature_counts",
    "fit_pipeline",
    "folds",
    "kin",
    "train_model",
]
