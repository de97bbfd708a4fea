"""The e-SDRS algorithm: vertical and horizontal merges, to a fixed point.

A group is empty (no documents), pure (ham or spam) or mixed. The groups along a path merge if its ends are
different groups of one class, all between are empty or of that class, and their documents together are still
of that class. The result depends on the order, so that is fixed: nodes deepest first, ties by number.

Speed rests on two facts. Only an empty group ever changes its state, so a path that is blocked stays
blocked. And bounds on a union's counts settle most purity tests, so few groups need a set of documents.
"""

from collections import defaultdict
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from synsift.methods.esdrs.reducer import Nodes, depths, flagged_per_column, lineages

# Bits, so that `state | side == side` says that a path of that side may cross a node.
EMPTY, HAM, SPAM, MIXED = 0, 1, 2, 3


def find_groups(
    parents: Nodes,
    columns: sparse.csc_array,
    is_spam: NDArray[np.bool_],
    md: int,
    rs: Fraction,
    min_documents: int,
) -> Nodes:
    """For each node the highest node of its group, or -1 if its group is empty."""
    documents = np.diff(columns.indptr).astype(np.int64)
    spam = flagged_per_column(columns, is_spam)
    seen = documents >= min_documents
    majority = np.maximum(spam, documents - spam) * seen
    minority = documents * seen - majority
    is_pure = majority * rs.denominator >= documents * rs.numerator
    states = np.where(is_pure, np.where(spam == majority, SPAM, HAM), MIXED) * seen

    # Only pure nodes and their ancestors can lie on a path. They are renumbered, in the same order.
    is_used = np.zeros(len(parents) + 1, bool)
    is_used[lineages(parents, np.flatnonzero(seen & is_pure))] = True
    used = np.flatnonzero(is_used[:-1])
    number = np.full(len(parents) + 1, -1)
    number[used] = np.arange(len(used))

    purity = _Purity(columns, used, is_spam, rs, majority[used].tolist(), minority[used].tolist())
    forest = _Forest(number[parents[used]], states[used], md, purity)
    forest.merge_to_fixed_point()

    root_of = np.where(seen, np.arange(len(parents)), -1)
    root_of[used] = np.append(used, -1)[forest.roots()]
    return root_of


class _Purity:
    """Knows each group's documents, counting a document once however many members it holds."""

    def __init__(
        self,
        columns: sparse.csc_array,
        column_of: Nodes,
        is_spam: NDArray[np.bool_],
        rs: Fraction,
        majority: list[int],
        minority: list[int],
    ) -> None:
        self._rows = columns.indices
        self._starts = columns.indptr[column_of]
        self._ends = columns.indptr[column_of + 1]
        self._documents = len(is_spam)
        self._of_side = {SPAM: _as_bits(is_spam), HAM: _as_bits(~is_spam)}
        self._for, self._against = rs.denominator - rs.numerator, rs.numerator
        self._majority_at_least, self._minority_at_most = majority, minority
        # A group's documents are those in its bit set and those of the nodes that are not yet in it.
        self._bits: dict[int, int] = {}
        self._waiting = [[node] if count else [] for node, count in enumerate(majority)]

    def join_if_pure(self, kept: int, others: set[int], side: int) -> bool:
        majority, minority = self._majority_at_least[kept], self._minority_at_most[kept]
        for group in others:
            majority = max(majority, self._majority_at_least[group])
            minority += self._minority_at_most[group]
        if majority * self._for < minority * self._against:
            union = self._documents_of(kept)
            for group in others:
                union |= self._documents_of(group)
            majority = (union & self._of_side[side]).bit_count()
            minority = union.bit_count() - majority
            if majority * self._for < minority * self._against:
                return False
        self._majority_at_least[kept], self._minority_at_most[kept] = majority, minority
        for group in others:
            self._waiting[kept] += self._waiting[group]
            if group in self._bits:
                self._bits[kept] = self._bits.get(kept, 0) | self._bits.pop(group)
        return True

    def _documents_of(self, group: int) -> int:
        bits = self._bits.get(group, 0)
        if waiting := self._waiting[group]:
            present = np.zeros(self._documents, bool)
            present.put(np.concatenate([self._rows[self._starts[n] : self._ends[n]] for n in waiting]), True)
            self._bits[group] = bits = bits | _as_bits(present)
            waiting.clear()
        return bits


def _as_bits(flags: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(flags).tobytes())


class _Forest:
    """The groups, which are always connected subtrees, and the two passes that merge them."""

    def __init__(self, parents: Nodes, states: Nodes, md: int, purity: _Purity) -> None:
        self._md, self._purity = md, purity
        self._parent: list[int] = parents.tolist()
        # The last entry answers for the parent of a root, -1, and blocks every path.
        self._state: list[int] = [*states.tolist(), MIXED]
        self._group = list(range(len(parents)))
        self._members: dict[int, list[int]] = {}
        self._below: dict[tuple[int, int, int], list[int]] = {}

        # Every path begins with the edge to a parent, and uses no edge that joins ham, spam or mixed.
        order = np.argsort(-depths(lineages(parents, np.arange(len(parents)))), kind="stable")
        is_open = (states | np.append(states, MIXED)[parents]) != MIXED
        self._starts: list[int] = order[is_open[order]].tolist()
        self._children: defaultdict[int, list[int]] = defaultdict(list)
        for node in self._starts:
            self._children[self._parent[node]].append(node)

    def merge_to_fixed_point(self) -> None:
        while self._vertical_pass() + self._horizontal_pass():
            pass

    def roots(self) -> Nodes:
        """Each node's group's highest node, or -1 if the group is empty."""
        groups, parents = np.array(self._group, int), np.array(self._parent, int)
        tops = np.flatnonzero(np.append(groups, -1)[parents] != groups)
        top_of = np.empty_like(groups)
        top_of[groups[tops]] = tops
        return np.where(np.array(self._state[:-1]) == EMPTY, -1, top_of[groups])

    def _vertical_pass(self) -> int:
        parent, state, group = self._parent, self._state, self._group
        merges = 0
        for node in self._starts:
            top = parent[node]
            if group[node] == group[top] or not (side := state[node]):
                continue
            path = [node, top]
            while not state[top] and len(path) <= self._md:
                path.append(top := parent[top])
            if state[top] == side:
                merges += self._merge(path, side)
        return merges

    def _horizontal_pass(self) -> int:
        parent, state, group = self._parent, self._state, self._group
        merges = 0
        for node in self._starts:
            if not (side := state[node]):
                continue
            paths = []
            own, top, ascent = group[node], node, [node]
            for reach in range(self._md - 1, 0, -1):
                branch, top = top, parent[top]
                if state[top] | side != side:
                    break
                ascent.append(top)
                for end in self._within(top, reach, side):
                    if group[end] != own and state[end] == side and (down := self._descent(top, branch, end)):
                        paths.append((len(ascent) + len(down), end, ascent + down))
            paths.sort()
            for _, end, path in paths:
                if group[end] != group[node]:
                    merges += self._merge(path, side)
        return merges

    def _within(self, top: int, reach: int, side: int) -> list[int]:
        """The nodes up to `reach` edges below `top`, less some that a path of this side cannot get to."""
        found = self._below.get((top, reach, side))
        if found is None:
            found = [child for child in self._children[top] if self._state[child] | side == side]
            if reach > 1:
                children = self._children
                found += [
                    n for child in found if child in children for n in self._within(child, reach - 1, side)
                ]
            self._below[top, reach, side] = found
        return found

    def _descent(self, top: int, branch: int, end: int) -> list[int]:
        """The nodes from `end` up to just below `top`, or none if they are blocked or lie in `branch`."""
        node, side, nodes = end, self._state[end], []
        while node != top:
            if node == branch or self._state[node] | side != side:
                return []
            nodes.append(node)
            node = self._parent[node]
        return nodes

    def _merge(self, path: list[int], side: int) -> bool:
        group, members = self._group, self._members
        others = {group[node] for node in path}
        kept = max(others, key=lambda candidate: len(members.get(candidate, ())))
        others.remove(kept)
        if not self._purity.join_if_pure(kept, others, side):
            return False
        joined = members.setdefault(kept, [kept])
        for other in others:
            for node in members.pop(other, (other,)):
                group[node] = kept
                joined.append(node)
        for node in path:
            self._state[node] = side
        return True
