"""Level-l generalisation (Méndez, Cotos-Yañez and Ruano-Ordás, 2019). It uses no labels."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from synsift.methods.esdrs.reducer import Merge, Nodes, TaxonomyReducer, depths, lineages, node_columns

# Level 1 is "entity", which the taxonomy leaves out.
ROOT_LEVEL = 2


@dataclass(eq=False, repr=False)
class LevelGeneralizer(TaxonomyReducer):
    """Lifts each node to its ancestor at `level`; a node above that level stays itself.

    Only the first `nouns` nodes are kept, if that is given, and only the groups that training has seen.
    """

    parents: Nodes
    level: int = 4
    _: KW_ONLY
    nouns: int | None = None
    merge: Merge = "sum"

    def fit(self, X: Any, y: object = None) -> Self:
        if self.level < ROOT_LEVEL:
            raise ValueError(f"level must be at least {ROOT_LEVEL}, not {self.level}.")
        size = len(self.parents)
        nouns = np.arange(size)[: self.nouns]
        lineage = lineages(self.parents, nouns)
        root_of = np.full(size, -1)
        root_of[nouns] = lineage[np.maximum(depths(lineage) + ROOT_LEVEL - self.level, 0), nouns]
        seen = np.diff(node_columns(X, size).indptr) > 0
        self._set_groups(np.where(np.isin(root_of, root_of[seen]), root_of, -1), X.shape[1])
        return self
