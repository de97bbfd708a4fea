"""A fitted pipeline as the arrays that `scoring.Model` reads."""

from pathlib import Path

import numpy as np
from sklearn.pipeline import Pipeline

from synsift.classifiers import linear_form
from synsift.errors import ModelError
from synsift.features import FEATURE_VERSION
from synsift.features.concepts import concept_table
from synsift.scoring import ModelInfo
from synsift.scoring.file import Arrays, write_model_file
from synsift.scoring.model import UNKNOWN, About


def save_model(path: Path, fitted: Pipeline, info: ModelInfo) -> None:
    representation = fitted["represent"]
    head, arrays = _head(fitted[1:], path)
    column_map = representation.column_map_
    arrays |= {
        "column_of_key": np.where(column_map < 0, UNKNOWN, column_map).astype(np.uint32),
        "weights": representation.weighter_.weights_,
        "group_roots": representation.key_of_column_[: representation.n_concepts_],
    }
    if representation.block_of_column_ is not None:
        arrays["block_of_column"] = representation.block_of_column_
    if "concepts" in info.pipeline.features.views:
        arrays["concept_table"] = concept_table()
    by_or = any(mapper.merges_by_or for mapper in representation.mappers_.values())
    or_columns = len(representation.key_of_column_) if by_or else 0
    write_model_file(
        path, About(FEATURE_VERSION, info, representation.weighter_.frequency_, or_columns, head), arrays
    )


def _head(steps: Pipeline, path: Path) -> tuple[str, Arrays]:
    if linear := linear_form(steps):
        coefficients, intercept = linear
        return "linear", {"coefficients": coefficients, "intercept": np.array(intercept)}
    raise ModelError(f"The classifier {steps[-1]} cannot be saved to {path}.")
