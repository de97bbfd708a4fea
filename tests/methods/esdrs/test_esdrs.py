from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone

from synsift.common.errors import ModelError
from synsift.esdrs import ESDRS, Group, Member, describe_groups

# Figure 1 of the paper. Each node: (parent, spam documents, ham documents).
FIGURE = {
    "drug": (None, 95, 5),
    "virility_drug": ("drug", 0, 0),
    "viagra": ("virility_drug", 98, 2),
    "cialis": ("virility_drug", 91, 9),
    "generic_drug": ("drug", 0, 0),
    "medicine": ("drug", 9, 91),
    "antimalarial": ("medicine", 0, 0),
    "chloroquine": ("antimalarial", 92, 8),
    "mepacrine": ("antimalarial", 8, 92),
}
DEEPER = FIGURE | {"antiprotozoal": ("medicine", 0, 0), "antimalarial": ("antiprotozoal", 0, 0)}
CATS = {"feline": (None, 0, 0), "cat": ("feline", 0, 5), "big_cat": ("feline", 0, 3)}
MIXED_PARENT = {"p": (None, 5, 5), "a": ("p", 5, 0), "b": ("p", 5, 0)}
TWO_ROUNDS = {"r": (None, 5, 0), "q": ("r", 0, 0), "p": ("q", 0, 0), "a": ("p", 5, 0), "b": ("p", 5, 0)}
DRUGS = "drug virility_drug viagra cialis"
MEDICINES = "medicine antimalarial mepacrine"


def corpus(tree):
    names = list(tree)
    parents = np.array([names.index(parent) if parent else -1 for parent, _, _ in tree.values()])
    nodes, y = [], []
    for node, (_, spam, ham) in enumerate(tree.values()):
        nodes += [node] * (spam + ham)
        y += [True] * spam + [False] * ham
    return parents, sparse.csr_array(np.eye(len(tree))[nodes]), np.array(y)


def fitted(tree, md, rs, **options):
    parents, X, y = corpus(tree)
    return ESDRS(parents, md, rs, **options).fit(X, y)


@pytest.mark.parametrize(
    ("tree", "md", "rs", "expected"),
    [
        (FIGURE, 2, 0.9, [DRUGS, MEDICINES]),
        (FIGURE, 3, 0.9, [DRUGS, MEDICINES]),
        (FIGURE, 4, 0.8, [DRUGS, MEDICINES]),
        (FIGURE, 1, 0.9, []),
        (FIGURE, 2, 0.95, ["drug virility_drug viagra"]),
        (DEEPER, 2, 0.9, [DRUGS]),
        (DEEPER, 3, 0.9, [DRUGS, MEDICINES + " antiprotozoal"]),
        (CATS, 2, 0.9, ["feline cat big_cat"]),
        (MIXED_PARENT, 2, 0.9, []),
        (TWO_ROUNDS, 2, 0.9, ["r q p a b"]),
    ],
)
def test_worked_examples(tree, md, rs, expected):
    reducer, names = fitted(tree, md, rs), np.array(list(tree))
    groups = [" ".join(names[reducer.members_ == root]) for root in reducer.group_roots_]
    assert [group for group in groups if " " in group] == expected


def test_purity_counts_a_shared_document_once():
    X = sparse.csr_array([[0, 1, 1]] * 9 + [[0, 1, 0], [0, 0, 1]])
    y = [1] * 9 + [0, 0]
    assert ESDRS([-1, 0, 0], 2, 0.9).fit(X, y).members_.tolist() == [-1, 1, 2]
    assert ESDRS([-1, 0, 0], 2, 0.8).fit(X, y).members_.tolist() == [0, 0, 0]


@pytest.mark.parametrize(("spam", "ham"), [(9, 1), (1, 9)])
def test_exactly_rs_is_pure_for_both_classes(spam, ham):
    assert fitted({"a": (None, spam, ham), "b": ("a", spam, ham)}, 1, 0.9).n_columns_ == 1


def test_unseen_synsets_join_their_nearest_grouped_ancestor_or_are_dropped():
    tree = FIGURE | {"copy": ("generic_drug", 0, 0), "stranger": (None, 0, 0)}

    def columns(**options):
        column_of = dict(zip(tree, fitted(tree, 2, 0.9, **options).column_map_, strict=True))
        return [column_of[name] for name in ("virility_drug", "generic_drug", "copy", "stranger")]

    assert columns() == [0, 0, 0, -1]
    assert columns(unseen_distance=1) == [0, 0, -1, -1]
    assert columns(unseen="drop") == [0, -1, -1, -1]


def test_rare_synsets_count_as_unseen():
    assert fitted(CATS, 2, 0.9, min_documents=4).members_.tolist() == [-1, 1, -1]


@pytest.mark.parametrize(("merge", "expected"), [("sum", [5, 0, 0, 0, 4]), ("or", [1, 0, 0, 0, 1])])
def test_groups_come_first_and_other_columns_follow(merge, expected):
    parents, X, y = corpus(FIGURE)
    reducer = clone(ESDRS(parents, 2, 0.9, merge=merge)).fit(sparse.hstack([X, X[:, :2]]), y)
    assert [list(FIGURE)[root] for root in reducer.group_roots_] == ["drug", "medicine", "chloroquine"]
    assert reducer.transform([[0, 0, 2, 3, 0, 0, 0, 0, 0, 0, 4]]).toarray().tolist() == [expected]


def test_stored_zeros_and_repeated_entries_are_not_documents():
    X = sparse.csr_array(([1, 1, 1, 1, 0, 1], [0, 0, 0, 0, 1, 1], [0, 5, 6]), shape=(2, 2))
    assert describe_groups(ESDRS([-1, -1]).fit(X, [1, 0]), X, [1, 0]) == [
        Group(0, 0, 0, 1, (Member(0, 0, 1),)),
        Group(1, 1, 1, 0, (Member(1, 1, 0),)),
    ]


def test_one_class_and_no_synsets():
    assert ESDRS([-1, 0]).fit(sparse.eye_array(2), ["ham", "ham"]).n_columns_ == 1
    assert ESDRS([-1, 0]).fit(sparse.csr_array((2, 3)), [0, 1]).column_map_.tolist() == [-1, -1, 0]


def test_refusals_name_their_cause():
    X = sparse.eye_array(3)
    with pytest.raises(ModelError, match="two classes"):
        ESDRS([-1, 0, 0]).fit(X, [0, 1, 2])
    with pytest.raises(ValueError, match="rs in"):
        ESDRS([-1, 0, 0], rs=0.5).fit(X, [0, 1, 1])
    with pytest.raises(ValueError, match="cycle"):
        ESDRS([1, 0, 0]).fit(X, [0, 1, 1])
    with pytest.raises(ValueError, match="taxonomy alone"):
        ESDRS([-1, 0, 0, 0]).fit(X, [0, 1, 1])
    with pytest.raises(ValueError, match="2 labels"):
        ESDRS([-1, 0, 0]).fit(X, [0, 1])


def test_report_counts_a_document_once_per_group():
    X = sparse.csr_array([[0, 2, 1, 0], [0, 0, 1, 1], [0, 0, 0, 1]])
    y = [True, True, False]
    assert describe_groups(ESDRS([-1, 0, 0, -1]).fit(X, y), X, y) == [
        Group(0, root=0, ham=0, spam=2, members=(Member(2, 0, 2), Member(1, 0, 1))),
        Group(1, root=3, ham=1, spam=1, members=(Member(3, 1, 1),)),
    ]


def reference(parents, X, y, md, rs):
    """The algorithm as docs/methods/esdrs.md states it, with no short cuts."""

    def chain(node):
        return [node, *chain(parents[node])] if node >= 0 else []

    def state(group):
        labels = y[X[:, list(group)].any(axis=1)].tolist()
        if not labels:
            return "empty"
        return next((c for c in (0, 1) if Fraction(labels.count(c), len(labels)) >= rs), "mixed")

    def attempt(path):
        side = state(groups[path[0]])
        union = frozenset().union(*(groups[node] for node in path))
        if (
            groups[path[0]] != groups[path[-1]]
            and side in (0, 1)
            and state(groups[path[-1]]) == side
            and all(state(groups[node]) in ("empty", side) for node in path)
            and state(union) == side
        ):
            groups.update(dict.fromkeys(union, union))

    nodes = {above for node in np.flatnonzero(X.any(axis=0)).tolist() for above in chain(node)}
    order = sorted(nodes, key=lambda node: (-len(chain(node)), node))
    groups, before = {node: frozenset([node]) for node in nodes}, None
    while groups != before:
        before = dict(groups)
        for s in order:
            for steps, above in enumerate(chain(s)[1 : md + 1], 1):
                if state(groups[above]) != "empty":
                    attempt(chain(s)[: steps + 1])
                    break
        for s in order:
            paths = []
            for t in nodes:
                up, down = chain(s), chain(t)
                if s not in down and t not in up and up[-1] == down[-1]:
                    top = next(node for node in up if node in down)
                    paths.append(up[: up.index(top) + 1] + down[: down.index(top)][::-1])
            for path in sorted(paths, key=lambda path: (len(path), path[-1])):
                if len(path) - 1 <= md:
                    attempt(path)
    return [
        min(groups[node], key=lambda member: len(chain(member)))
        if node in nodes and state(groups[node]) != "empty"
        else -1
        for node in range(len(parents))
    ]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 5), st.sampled_from(["0.6", "0.7", "0.75", "0.8", "1"]))
def test_agrees_with_the_plain_algorithm(seed, md, rs):
    random = np.random.default_rng(seed)
    size = random.integers(2, 36)
    # Numbers are shuffled, so that their order says nothing of depth.
    number = random.permutation(size)
    parents = np.full(size, -1)
    for at in range(random.integers(1, 3), size):
        parents[number[at]] = number[random.integers(max(0, at - 8), at)]
    # Few documents of one class and many of the other make unions that fail the purity test.
    y = np.repeat([0, 1], [random.integers(3, 7), random.integers(3, 30)])
    leaning = random.random(size) < random.choice([0.2, 0.5, 0.9])
    X = random.random((len(y), size)) < np.where(y[:, None] == leaning, random.choice([0.2, 0.8]), 0.08)
    X &= random.random(size) < random.choice([0.4, 0.7, 1])
    found = ESDRS(parents, md, float(rs)).fit(sparse.csr_array(X), y).members_
    assert found.tolist() == reference(parents.tolist(), X, y, md, Fraction(rs))


def test_no_group_forms_under_a_broad_synset():
    parents, X, y = corpus(FIGURE)
    roots = ESDRS(parents, 3, 0.9, max_breadth=3).fit(X, y).members_
    named = dict(zip(FIGURE, (list(FIGURE)[root] for root in roots), strict=True))
    assert named["viagra"] == named["cialis"] == "virility_drug"
    assert named["drug"] == "drug"


def test_pruning_drops_the_groups_that_say_least():
    tree = {"sale": (None, 9, 1), "be": (None, 20, 20), "patch": (None, 1, 9), "rare": (None, 0, 4)}
    tree |= {"free": (None, 5, 1)}
    assert (fitted(tree, 3, 0.8, prune=0.2).column_map_ >= 0).tolist() == [True, False, True, True, True]
