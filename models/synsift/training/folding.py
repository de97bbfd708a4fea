"""Folds that keep a sender or a campaign together, so that no message is vouched for by its twin."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from synsift.features.identity_table import Table, hashes_in

# Models of two thirds of the mail overstate the errors, but five folds take twice as long.
_MOST_FOR_FIVE_FOLDS = 6000
_LARGEST_GROUP = 0.1


def kin(table: Table, is_spam: NDArray[Any], groups: NDArray[Any] | None = None) -> NDArray[np.intp]:
    """Joins the `groups` of one class that share an address, then a domain, then a subject.

    A join is not made if it would hold over a tenth of the class: a fold needs many senders.
    """
    is_spam = np.asarray(is_spam, bool)
    count = len(is_spam)
    rows = np.arange(count)
    limits = np.maximum(2, _LARGEST_GROUP * np.where(is_spam, is_spam.sum(), count - is_spam.sum()))
    leaders = _first_alike(rows if groups is None else groups)
    for name in ("address", "domain", "subject"):
        hashes = hashes_in(table, name)
        alike = np.where(hashes > 0, _first_alike(2 * hashes + is_spam), rows)
        edges = coo_array((np.ones(2 * count), (np.tile(rows, 2), np.r_[leaders, alike])), (count, count))
        joined = connected_components(edges, directed=False)[1]
        leaders = np.where(np.bincount(joined)[joined] <= limits, _first_alike(joined), leaders)
    return leaders


def _first_alike(values: NDArray[Any]) -> NDArray[np.intp]:
    _, firsts, places = np.unique(values, return_index=True, return_inverse=True)
    return firsts[places]


def folds(
    is_spam: NDArray[Any], groups: NDArray[Any] | None = None, seed: int = 0
) -> list[NDArray[np.bool_]]:
    """For each fold, which messages it holds out. Each class is spread evenly, and a group stays together."""
    count = 3 if len(is_spam) > _MOST_FOR_FIVE_FOLDS else 5
    _, group_of = np.unique(np.arange(len(is_spam)) if groups is None else groups, return_inverse=True)
    sizes = np.bincount(group_of)
    mostly_spam = np.bincount(group_of, is_spam) > sizes / 2
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), -sizes, mostly_spam))
    fold_of = (np.argsort(order) % count)[group_of]
    held_out = [fold_of == fold for fold in range(count)]
    if groups is not None and not all(held.any() and len(set(is_spam[~held])) > 1 for held in held_out):
        return folds(is_spam, None, seed)
    return [held for held in held_out if held.any()]
