"""What the stages that merge a taxonomy's nodes have in common.

A taxonomy is a forest, given as each node's parent or -1. The first `len(parents)` columns of X are its
nodes. All later columns pass through one to one, after the groups.
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from synsift.common.errors import ModelError
from synsift.methods.stages import ColumnMapper
from synsift.methods.stages.streamed import Streamed

Nodes = NDArray[np.integer[Any]]
Merge = Literal["sum", "or"]


class TaxonomyReducer(ColumnMapper):
    """`group_roots_[j]` is the node that names output column `j`; they ascend."""

    parents: Nodes
    merge: Merge
    group_roots_: NDArray[np.int32]

    @property
    def merges_by_or(self) -> bool:
        return self.merge == "or"

    def _set_groups(self, root_of: Nodes, width: int) -> None:
        """Send each node to the column of the node that `root_of` names, and drop it at -1."""
        is_root = np.zeros(len(root_of), bool)
        is_root[root_of[root_of >= 0]] = True
        self.group_roots_ = np.flatnonzero(is_root).astype(np.int32)
        removed = len(root_of) - len(self.group_roots_)
        column_map = np.arange(-removed, width - removed, dtype=np.int32)
        column_map[: len(root_of)] = np.where(root_of >= 0, is_root.cumsum()[root_of] - 1, -1)
        self._set_map(column_map)


def node_columns(X: Any, nodes: int) -> sparse.csc_array:
    """The taxonomy's part of X, in one pass over what may be a far larger rest."""
    X = X.first_strip if isinstance(X, Streamed) else sparse.csr_array(X)
    if X.shape[1] < nodes:
        raise ValueError(f"X has {X.shape[1]} columns, but the taxonomy alone has {nodes}.")
    if X.shape[1] > nodes:
        at = np.flatnonzero(X.indices < nodes)
        starts = np.searchsorted(at, X.indptr).astype(X.indptr.dtype)
        X = sparse.csr_array((X.data[at], X.indices[at], starts), shape=(X.shape[0], nodes))
    columns = X.tocsc()
    columns.sum_duplicates()
    columns.eliminate_zeros()
    return columns


def second_class(y: Any, documents: int, method: str) -> NDArray[np.bool_]:
    """Which documents have the larger of at most two labels: spam, where `y` says whether they are."""
    classes, labels = np.unique(y, return_inverse=True)
    if len(labels) != documents:
        raise ValueError(f"X has {documents} rows, but y has {len(labels)} labels.")
    if len(classes) > 2:
        raise ModelError(
            f"{method} needs two classes, and these documents have {len(classes)}. "
            'Set reduction.method to "level" or "none".'
        )
    return np.asarray(labels == 1)


def flagged_per_column(columns: sparse.csc_array, flagged: NDArray[np.bool_]) -> NDArray[np.intp]:
    """How many of each column's documents are flagged."""
    starts: NDArray[np.intp] = np.flatnonzero(flagged.take(columns.indices)).searchsorted(columns.indptr)
    return np.diff(starts)


def lineages(parents: Nodes, nodes: Nodes) -> Nodes:
    """Row `k` holds the ancestor `k` steps above each of the nodes, or -1 beyond its root."""
    above = np.append(parents, np.int32(-1))
    rows = [np.asarray(nodes)]
    while ((row := above[rows[-1]]) >= 0).any():
        if len(rows) > len(parents):
            raise ValueError("The taxonomy has a cycle.")
        rows.append(row)
    return np.stack(rows)


def depths(lineage: Nodes) -> Nodes:
    """Edges from each node of `lineages` to its root."""
    counted: Nodes = np.count_nonzero(lineage[1:] >= 0, axis=0)
    return counted


def highest(lineage: Nodes, marked: NDArray[np.bool_]) -> Nodes:
    """For each node of `lineages`, the highest marked node at or above it, or -1."""
    found = np.full(lineage.shape[1], -1)
    for row, is_marked in zip(lineage, np.append(marked, False)[lineage], strict=True):
        np.copyto(found, row, where=is_marked)
    return found
