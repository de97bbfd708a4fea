"""Chooses senses by context: a sense gains from sharing a near, specific hypernym with another word.

The table has no glosses, so this follows Resnik's idea for groups of nouns rather than Lesk's. The whole
text is the context, and a word has one sense throughout it. With no support, the most frequent sense wins.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from synsift.lexicon.table import load_lexicon

MOST_SENSES = 10
HYPERNYM_STEPS = 4
# Full support from a hypernym with n descendants multiplies a sense's odds by 1 + SUPPORT / sqrt(n).
SUPPORT = 100.0


class _Sense(NamedTuple):
    synset: int
    share: float
    lineage: tuple[int, ...]


class _Word(NamedTuple):
    lemma: str
    senses: tuple[_Sense, ...]


def senses_in_context(words: Sequence[str]) -> list[int]:
    """A synset for each word or phrase, or -1 where it has none."""
    known = {word: found for word in words if (found := _look_up(word))}
    # Per synset, how likely each lemma is to mean it or something just below it. A lemma votes once,
    # whatever its inflections, and never for itself.
    votes: defaultdict[int, dict[str, float]] = defaultdict(dict)
    for lemma, senses in dict(sorted(known.values())).items():
        for sense in senses:
            for node in sense.lineage:
                votes[node][lemma] = votes[node].get(lemma, 0.0) + sense.share
    totals = {node: sum(shares.values()) for node, shares in votes.items()}
    specificity = _specificity()

    def odds(lemma: str, sense: _Sense) -> float:
        support = max(
            specificity[node] * min(totals.get(node, 0.0) - votes[node].get(lemma, 0.0), 1.0)
            for node in sense.lineage
        )
        return sense.share * (1 + SUPPORT * support)

    chosen = {
        word: max(senses, key=lambda sense: odds(lemma, sense)).synset if senses[1:] else senses[0].synset
        for word, (lemma, senses) in known.items()
    }
    return [chosen.get(word, -1) for word in words]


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
            weights.setdefault(reading.synset, math.sqrt(reading.tag_count + 1 / (1 + len(weights))))
    total = sum(weights.values())
    return _Word(
        readings[0].base,
        tuple(_Sense(synset, weight / total, _lineage(synset)) for synset, weight in weights.items()),
    )


def _lineage(synset: int) -> tuple[int, ...]:
    parents, nodes = load_lexicon().parents, [synset]
    while len(nodes) <= HYPERNYM_STEPS and (parent := int(parents[nodes[-1]])) >= 0:
        nodes.append(parent)
    return tuple(nodes)


@cache
def _specificity() -> list[float]:
    """Per synset, one over the root of the size of its subtree."""
    parents = load_lexicon().parents
    sizes, nodes = np.zeros(len(parents)), np.arange(len(parents))
    while len(nodes):
        sizes += np.bincount(nodes, minlength=len(parents))
        nodes = parents[nodes]
        nodes = nodes[nodes >= 0]
    specificity: list[float] = (sizes**-0.5).tolist()
    return specificity
