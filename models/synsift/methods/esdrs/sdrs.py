"""SDRS (Vélez de Mendizabal et al., 2020 and 2023): an evolutionary search for synsets to lift or delete.

A candidate has a gene for each synset seen in training: -1 deletes it, 0 keeps it, and g lifts it g steps.
A lifted synset's destination is a target, and whatever lies at or below a target joins the highest such.
"""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from synsift.methods.esdrs.reducer import (
    Merge,
    Nodes,
    TaxonomyReducer,
    depths,
    highest,
    lineages,
    node_columns,
    second_class,
)

DELETE = -1
FOLDS = 10


@dataclass(eq=False, repr=False)
class SDRS(TaxonomyReducer):
    """The parameters are those of `SdrsSettings`.

    `genes_` is the chosen candidate, `objectives_` its two error rates and share of columns left, and
    `evaluations_` the number of candidates tried.
    """

    parents: Nodes
    variant: Literal["lossless", "lossy", "low_loss"] = "low_loss"
    _: KW_ONLY
    max_steps: int = 2
    population: int = 100
    evaluations: int = 25_000
    seconds: float = 20.0
    merge: Merge = "sum"
    seed: int = 0

    def fit(self, X: Any, y: Any) -> Self:
        from synsift.methods.esdrs.search import search  # pymoo is slow to import, and e-SDRS does without it

        is_spam = second_class(y, X.shape[0], "SDRS")
        columns = node_columns(X, len(self.parents))
        seen = np.flatnonzero(np.diff(columns.indptr))
        decoder = Decoder(np.asarray(self.parents), seen)
        validation = CrossValidation(columns[:, seen], is_spam, self.seed)

        def objectives(genes: Nodes) -> tuple[float, float, float]:
            roots, groups = np.unique(np.append(decoder.roots_of_seen(genes), -1), return_inverse=True)
            return *validation.error_rates(groups[:-1] - 1), (len(roots) - 1) / max(len(seen), 1)

        ranges = {"lossless": (0, self.max_steps), "lossy": (DELETE, 0), "low_loss": (DELETE, self.max_steps)}
        self.genes_, self.evaluations_ = search(
            objectives,
            len(seen),
            ranges[self.variant],
            population=self.population,
            evaluations=self.evaluations,
            seconds=self.seconds or math.inf,
            seed=self.seed,
        )
        self.objectives_ = objectives(self.genes_)
        self._set_groups(decoder.roots_of_all(self.genes_), X.shape[1])
        return self


class Decoder:
    """Turns genes into the node that names each synset's column, or -1."""

    def __init__(self, parents: Nodes, seen: Nodes) -> None:
        self._parents, self._seen = parents, seen
        self._lineage = lineages(parents, seen)
        self._depths = depths(self._lineage)

    def roots_of_seen(self, genes: Nodes) -> Nodes:
        target = highest(self._lineage, self._targets(genes))
        return np.where(genes == DELETE, -1, np.where(target >= 0, target, self._seen))

    def roots_of_all(self, genes: Nodes) -> Nodes:
        """A synset that training never saw joins a target above it like any other, or is dropped."""
        root_of = highest(lineages(self._parents, np.arange(len(self._parents))), self._targets(genes))
        root_of[self._seen] = self.roots_of_seen(genes)
        return root_of

    def _targets(self, genes: Nodes) -> NDArray[np.bool_]:
        lifted = np.flatnonzero(genes > 0)
        is_target = np.zeros(len(self._parents), bool)
        is_target[self._lineage[np.minimum(genes, self._depths)[lifted], lifted]] = True
        return is_target


class CrossValidation:
    """Stratified cross-validation of multinomial naive Bayes, for any merging of the columns.

    Naive Bayes needs only each class's column totals, and those of merged columns are sums. So they are
    counted once, and a candidate costs two sparse products for all the folds together.
    """

    def __init__(self, X: Any, is_spam: NDArray[np.bool_], seed: int) -> None:
        documents, width = X.shape
        shuffled = np.random.default_rng(seed).permutation(documents)
        self.folds = np.empty(documents, int)
        self.folds[shuffled[np.argsort(is_spam[shuffled], kind="stable")]] = np.arange(documents) % FOLDS
        self._is_spam = is_spam

        # Documents x (class, fold): whether the document trains that class's model in that fold.
        trains = self.folds[:, None] != np.arange(FOLDS)
        trains = np.hstack([trains & ~is_spam[:, None], trains & is_spam[:, None]])
        self._totals = X.T @ trains.astype(float)
        log_ham, log_spam = np.log(np.maximum(trains.sum(axis=0), 1e-9)).reshape(2, FOLDS)
        self._prior = (log_spam - log_ham)[self.folds]

        # Each value is moved to the column (synset, its document's fold), to meet that fold's weight.
        X = sparse.coo_array(X, dtype=float)
        self._held_out = sparse.csr_array(
            (X.data, (X.row, X.col * FOLDS + self.folds[X.row])), shape=(documents, width * FOLDS)
        )

    def error_rates(self, groups: Nodes) -> tuple[float, float]:
        """The shares of ham flagged and of spam missed. `groups` numbers the merged columns, -1 deleting."""
        width, size = len(groups), int(groups.max(initial=-1)) + 1
        merging = sparse.csc_array(
            (np.ones(width), groups + 1, np.arange(width + 1)), shape=(size + 1, width)
        )
        smoothed = (merging @ self._totals)[1:] + 1
        likelihood = smoothed / smoothed.sum(axis=0)
        weights = np.vstack([np.log(likelihood[:, FOLDS:] / likelihood[:, :FOLDS]), np.zeros(FOLDS)])
        wrong = (self._held_out @ weights.take(groups, axis=0).ravel() + self._prior > 0) != self._is_spam
        flagged, missed = np.bincount(self._is_spam, wrong, 2) / np.bincount(self._is_spam, None, 2).clip(1)
        return float(flagged), float(missed)
