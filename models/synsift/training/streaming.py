"""Training on features that stay on their shelf, where there are many and the pipeline allows it."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from synsift.features.identity_table import Table, table_in
from synsift.features.shelved import STRIP_EDGES, ShelvedCounts
from synsift.methods.stages.streamed import Streamed, Strip, presences
from synsift.methods.weighting.schemes import frequency_for
from synsift.settings import PipelineSettings

MOST_VALUES_IN_MEMORY = 8_000_000


def matrix_and_table(X: Any, is_spam: NDArray[np.bool_], settings: PipelineSettings) -> tuple[Any, Table]:
    """Of a CSR matrix or `ShelvedCounts`: what a pipeline is fitted on, and the identity table."""
    if isinstance(X, ShelvedCounts) and not (X.nnz > MOST_VALUES_IN_MEMORY and _can_stream(settings)):
        X = X.matrix()
    if not isinstance(X, ShelvedCounts):
        return X, table_in(X)
    widths = np.diff(STRIP_EDGES).tolist()

    def blocks(number: int) -> Iterator[sparse.csr_array]:
        return (presences(*block, widths[number]) for block in X.strip(number))

    strips = [Strip.of(functools.partial(blocks, number), X.rows, size) for number, size in enumerate(widths)]
    membership = np.eye(2, dtype=np.float32)[is_spam.astype(int)]
    return Streamed(strips, membership, np.ones(sum(widths), np.float32)), X.identity_table()


def rows_of(X: Any, rows: NDArray[np.bool_]) -> Any:
    return X.of_rows(rows) if isinstance(X, Streamed) else X[rows]


def _can_stream(settings: PipelineSettings) -> bool:
    """Whether only the presence of features counts, and the classifier reads a working set of rows."""
    weighting, classifier = settings.weighting, settings.classifier
    return (
        (weighting.scheme, weighting.normalize) == ("log_ratio", "view")
        and frequency_for(weighting.scheme, weighting.frequency) == "binary"
        and settings.reduction.method != "sdrs"
        and settings.selection.method == "none"
        and not settings.coevolution.clusters
        and classifier.kind == "linear_svm"
        and classifier.two_sided
    )
