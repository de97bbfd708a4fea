"""e-SDRS (Novo-Lourés et al., PeerJ Computer Science 10:e2206, 2024) as a scikit-learn transformer."""

from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from synsift.lexicon.table import breadths
from synsift.methods.esdrs.grouping import find_groups
from synsift.methods.esdrs.reducer import (
    Merge,
    Nodes,
    TaxonomyReducer,
    flagged_per_column,
    node_columns,
    second_class,
)


@dataclass(eq=False, repr=False)
class ESDRS(TaxonomyReducer):
    """Merges nodes within `md` edges of each other while a share `rs` of their documents is of one class.

    The other parameters are those of `EsdrsSettings`, with the paper's method as their defaults.
    `members_[node]` is the highest node of the group that training put it in, or -1; `column_map_` also
    places the nodes that are in no group, and leaves out the groups that were dropped.
    """

    parents: Nodes
    md: int = 3
    rs: float = 0.8
    _: KW_ONLY
    min_documents: int = 1
    unseen: Literal["ancestor", "drop"] = "ancestor"
    unseen_distance: int = 0
    max_breadth: int = 0
    prune: float = 0.0
    merge: Merge = "sum"

    def fit(self, X: Any, y: Any) -> Self:
        if self.md < 1 or not 0.5 < self.rs <= 1:
            raise ValueError(f"md must be at least 1 and rs in (0.5, 1], not {self.md} and {self.rs}.")
        parents = np.asarray(self.parents)
        if self.max_breadth:
            # Rare synsets are pure by chance, and would chain up into groups such as "artifact".
            parents = np.where(breadths(parents)[parents] > self.max_breadth, -1, parents)
        columns, is_spam = node_columns(X, len(parents)), second_class(y, X.shape[0], "e-SDRS")
        self.members_ = find_groups(
            parents,
            columns,
            is_spam,
            self.md,
            # In floating point 1 - 0.9 < 0.1, which would fail a group that is exactly 90% pure.
            Fraction(self.rs).limit_denominator(10**6),
            self.min_documents,
        )
        root_of = self._adopt(parents) if self.unseen == "ancestor" else self.members_
        if self.prune:
            root_of = np.where(np.isin(root_of, self._weakest(columns, is_spam)), -1, root_of)
        self._set_groups(root_of, X.shape[1])
        return self

    def _weakest(self, columns: sparse.csc_array, is_spam: NDArray[np.bool_]) -> Nodes:
        """The groups whose count of spam is nearest to chance."""
        seen = np.flatnonzero(np.diff(columns.indptr) >= self.min_documents)
        roots, group_of = np.unique(self.members_[seen], return_inverse=True)
        # With wider types than its own, the far larger `columns` would first be copied.
        places = seen.astype(np.int32), group_of.astype(np.int32)
        merging = sparse.csc_array((np.ones(len(seen), bool), places), (columns.shape[1], len(roots)))
        groups = columns @ merging
        documents, spam = np.diff(groups.indptr), flagged_per_column(groups, is_spam)
        surprise = np.abs(spam * documents.sum() - documents * spam.sum())
        # At least one stays, so that a classifier has a column.
        kept = max(1, int(len(roots) * (1 - self.prune)))
        weakest: Nodes = roots[np.argsort(-surprise, kind="stable")[kept:]]
        return weakest

    def _adopt(self, parents: Nodes) -> Nodes:
        """Put each node that is in no group into that of its nearest ancestor that has one."""
        root_of = self.members_.copy()
        orphans = np.flatnonzero(root_of < 0)
        ancestors: Nodes = orphans
        for _ in range(self.unseen_distance or len(parents)):
            ancestors = parents[ancestors]
            roots = np.where(ancestors >= 0, self.members_[ancestors], -1)
            root_of[orphans] = roots
            searching = (roots < 0) & (ancestors >= 0)
            if not searching.any():
                break
            orphans, ancestors = orphans[searching], ancestors[searching]
        return root_of
