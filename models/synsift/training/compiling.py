"""A fitted pipeline as the arrays that `scoring.Model` reads."""

from pathlib import Path

import msgspec
import numpy as np
from sklearn.pipeline import Pipeline

from synsift.features import FEATURE_VERSION
from synsift.features.concepts import concept_table
from synsift.features.translation import stored_arrays
from synsift.lexicon.languages import Languages
from synsift.methods.classifiers import linear_form
from synsift.methods.ifs.classifier import IFSClassifier
from synsift.scoring import ModelInfo
from synsift.scoring.file import Arrays, write_model_file
from synsift.scoring.model import About
from synsift.scoring.pickled import pickled
from synsift.scoring.prior import Prior


def save_model(path: Path, fitted: Pipeline, prior: Prior, info: ModelInfo, languages: Languages) -> None:
    representation = fitted["represent"]
    head, arrays = _head(fitted[1:])
    arrays |= prior._asdict() | {
        "column_of_key": representation.column_map_.view(np.uint32),
        "weights": representation.weighter_.weights_,
    }
    if representation.scaling_:
        arrays |= representation.scaling_._asdict()
    codes = []
    if "concepts" in info.pipeline.features.views:
        arrays |= concept_table()._asdict() | stored_arrays(languages)
        codes = [language.code for language in languages]
    by_or = any(mapper.merges_by_or for mapper in representation.mappers_.values())
    write_model_file(
        path, About(FEATURE_VERSION, info, representation.weighter_.frequency_, by_or, head, codes), arrays
    )


def _head(steps: Pipeline) -> tuple[str, Arrays]:
    if linear := linear_form(steps):
        coefficients, intercept = linear
        line = {"coefficients": coefficients, "intercept": np.array(intercept)}
        if first := getattr(steps["classify"], "first_header_column_", None):
            return "sided", line | {"first_header_column": np.array(first)}
        return "linear", line
    arrays: Arrays = {}
    if "cluster" in steps.named_steps:
        # A column is in at most one cluster. One that is in none has no weight.
        projection = steps["cluster"].projection_
        arrays = {
            "cluster_of_column": np.zeros(projection.shape[0], np.int32),
            "cluster_weights": projection.sum(axis=1),
        }
        arrays["cluster_of_column"][np.diff(projection.indptr) > 0] = projection.indices
    classifier = steps["classify"]
    if isinstance(classifier, IFSClassifier):
        arrays["ifs_settings"] = np.frombuffer(msgspec.json.encode(classifier.settings_), np.uint8)
        return "ifs", arrays | {
            f"ifs_{name}": array for name, array in classifier.patterns_._asdict().items()
        }
    return "joblib", arrays | pickled(classifier)
