"""What a fitted reducer did with its training documents, for people to browse."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from synsift.methods.esdrs.reducer import TaxonomyReducer, flagged_per_column, node_columns


@dataclass(frozen=True, slots=True)
class Member:
    """A synset, and how many ham and spam documents hold it."""

    synset: int
    ham: int
    spam: int


@dataclass(frozen=True, slots=True)
class Group:
    """An output column, named after `root`. A document counts once, however many members it holds."""

    column: int
    root: int
    ham: int
    spam: int
    members: tuple[Member, ...]


def describe_groups(reducer: TaxonomyReducer, X: Any, is_spam: Any) -> list[Group]:
    """Every group, in column order, with the members that occur in X, the most frequent first."""
    is_spam = np.asarray(is_spam, bool)
    nodes = node_columns(X, len(reducer.parents))
    documents = np.diff(nodes.indptr)
    seen = np.flatnonzero((documents > 0) & (reducer.column_map_[: len(documents)] >= 0))
    seen = seen[np.argsort(-documents[seen], kind="stable")]
    columns = reducer.column_map_[seen]

    def ham_and_spam(matrix: sparse.csc_array) -> list[list[int]]:
        counts: list[list[int]] = np.column_stack(
            [flagged_per_column(matrix, ~is_spam), flagged_per_column(matrix, is_spam)]
        ).tolist()
        return counts

    roots = reducer.group_roots_.tolist()
    members: list[list[Member]] = [[] for _ in roots]
    for synset, column, counts in zip(seen.tolist(), columns, ham_and_spam(nodes[:, seen]), strict=True):
        members[column].append(Member(synset, *counts))
    merging = sparse.csc_array((np.ones(len(seen)), (seen, columns)), shape=(len(documents), len(roots)))
    return [
        Group(column, roots[column], ham, spam, tuple(members[column]))
        for column, (ham, spam) in enumerate(ham_and_spam(nodes @ merging))
    ]
