"""Chooses senses by context: a sense gains from sharing a near, specific hypernym with another word.

The table has no glosses, so this follows Resnik's idea for groups of nouns rather than Lesk's. The whole
text is the context, and a word has one sense throughout it. With no support, the most frequent sense wins.

Each word spreads one vote over its first ten senses and their four nearest hypernyms. A sense's odds are
then multiplied by 1 + 100 v / sqrt(n) at its best hypernym, where v is the other words' vote there, at most
1, and n is the size of that hypernym's subtree.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synsift.lexicon.table import SYNSETS, load_lexicon

MOST_SENSES = 10
HYPERNYM_STEPS = 4
# Full support from a hypernym with n descendants multiplies a sense's odds by 1 + SUPPORT / sqrt(n).
SUPPORT = 100.0


class _Word(NamedTuple):
    lemma: str
    synsets: list[int]
    shares: list[float]


def senses_in_context(words: Sequence[str]) -> list[int]:
    """A synset for each word or phrase, or -1 where it has none."""
    known = {word: found for word in sorted(set(words)) if (found := _look_up(word))}
    if not known:
        return [-1] * len(words)
    # From here on there is an entry for each sense of each word.
    sizes = np.array([len(found.synsets) for found in known.values()])
    synsets = np.array([synset for found in known.values() for synset in found.synsets])
    shares = np.array([share for found in known.values() for share in found.shares])
    lemmas = [found.lemma for found in known.values()]
    _, lemma_of, inflections = np.unique(lemmas, return_inverse=True, return_counts=True)

    # A lemma has one vote, whatever its inflections, spread over its senses and their hypernyms.
    above, specificity = _hypernyms()
    nodes = above[synsets]
    votes = (shares / inflections[lemma_of].repeat(sizes)).repeat(nodes.shape[1]).reshape(nodes.shape)
    nodes_by_lemma = nodes + lemma_of.repeat(sizes)[:, None] * len(specificity)
    from_others = _summed_by(nodes, votes) - _summed_by(nodes_by_lemma, votes)
    odds = shares * (1 + SUPPORT * (specificity[nodes] * np.minimum(from_others, 1)).max(axis=1))

    ranked = np.lexsort((-odds, np.arange(len(known)).repeat(sizes)))
    chosen = dict(zip(known, synsets[ranked[sizes.cumsum() - sizes]].tolist(), strict=True))
    return [chosen.get(word, -1) for word in words]


def _summed_by(keys: NDArray[np.integer], values: NDArray[np.float64]) -> NDArray[np.floating]:
    """Each value replaced by the sum of all that have its key."""
    _, group = np.unique(keys.ravel(), return_inverse=True)
    return np.asarray(np.bincount(group, values.ravel())[group], np.float64).reshape(keys.shape)


@lru_cache(2**15)
def _look_up(word: str) -> _Word | None:
    readings = load_lexicon().readings(word)
    if not readings:
        return None
    # Most senses were never tagged, so their rank has to say the rest. The root softens counts that
    # come from other text than mail.
    weights: dict[int, float] = {}
    for reading in readings[:MOST_SENSES]:
        if reading.far_fetched == readings[0].far_fetched:
            weights.setdefault(reading.synset, (reading.tag_count + 1 / (1 + len(weights))) ** 0.5)
    total = sum(weights.values())
    return _Word(readings[0].base, list(weights), [weight / total for weight in weights.values()])


@cache
def _hypernyms() -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    """A row of each synset and its nearest hypernyms, and one over the root of each subtree's size.

    Beyond a root, a row holds the extra node `SYNSETS`, whose specificity is 0.
    """
    parents = np.append(load_lexicon().parents, np.int32(-1))
    parents[parents < 0] = SYNSETS
    steps = [np.arange(SYNSETS, dtype=np.int32)]
    while (steps[-1] < SYNSETS).any():
        steps.append(parents[steps[-1]])
    sizes = np.bincount(np.concatenate(steps)).astype(float)
    sizes[SYNSETS] = np.inf
    return np.column_stack(steps[: HYPERNYM_STEPS + 1]), sizes**-0.5
