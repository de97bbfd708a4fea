"""The cooperative coevolutionary search for cluster weights (Gasanova et al., 2014).

Each class has a population of bit strings, which encode its own clusters' weights in [0, 1]. Fitness is
the F-score of decision rule (7) on the training set, with the other classes' weights frozen; after each
round every class publishes its best. An individual is held as one whole number for each weight.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from synsift.methods.arithmetic import ratio
from synsift.settings.coevolution import CoevolutionSettings

Genes = NDArray[np.int64]
Floats = NDArray[np.float64]

TOURNAMENT = 3


def coevolve(
    frequencies: Floats,
    owners: NDArray[np.intp],
    weights: Floats,
    labels: NDArray[np.intp],
    settings: CoevolutionSettings,
    seed: int,
) -> Floats:
    """The best weights found, which are never less fit than `weights` rounded to the encoding.

    `frequencies` is clusters by documents, and `owners` is each cluster's class.
    """
    random = np.random.default_rng(seed)
    top = 2**settings.bits - 1
    published = np.rint(top * ratio(weights, weights.max())).astype(np.int64)
    ownership = np.arange(labels.max() + 1)[:, None] == owners
    species = {
        own: _Species(frequencies[mine], published[mine], settings, random)
        for own, mine in enumerate(ownership)
        if mine.any()
    }
    best, best_fitness = published, -1.0
    # One more pass than rounds, to judge what the last round published.
    for remaining in range(settings.rounds, -1, -1):
        frozen, sums = published.copy(), (ownership * published) @ frequencies
        for own, population in species.items():
            contest = _Contest(sums, own, labels)
            found = [(contest.fitness(sums[own][None])[0], frozen)]
            if remaining:
                fitness, published[ownership[own]] = population.evolve(contest)
                # Classes that all move at once can overshoot, so each one's move alone counts as well.
                found.append((fitness, np.where(ownership[own], published, frozen)))
            for fitness, genes in found:
                if fitness > best_fitness:
                    best, best_fitness = genes, fitness
    return np.asarray(best / top)


class _Contest:
    """One class against the frozen sums of the others."""

    def __init__(self, sums: Floats, own: int, labels: NDArray[np.intp]) -> None:
        others = sums.copy()
        others[own] = -1
        rivals = others.argmax(axis=0)
        # A tie goes to the earlier class.
        self._bar = np.where(own < rivals, np.nextafter(others.max(axis=0), -np.inf), others.max(axis=0))
        classes = np.eye(len(sums), dtype=np.float32)
        truth, lost, won = classes[labels], classes[rivals], classes[np.full(len(labels), own)]
        # For each document, what it adds to every class's [predicted, correct] counts.
        if_lost, if_won = np.hstack([lost, lost * truth]), np.hstack([won, won * truth])
        self._all_lost, self._change = if_lost.sum(axis=0, dtype=np.float64), if_won - if_lost
        self._sizes = np.bincount(labels)

    def fitness(self, own_sums: Floats) -> Floats:
        """For each row of sums, the harmonic mean of macro precision and macro recall."""
        counts = self._all_lost + (own_sums > self._bar).astype(np.float32) @ self._change
        predicted, correct = counts[:, : len(self._sizes)], counts[:, len(self._sizes) :]
        precision = (correct / np.maximum(predicted, 1)).mean(axis=1)
        recall = (correct / self._sizes).mean(axis=1)
        return ratio(2 * precision * recall, precision + recall)


class _Species:
    """One class's population. Its first individual is always the best so far."""

    def __init__(self, frequencies: Floats, start: Genes, settings: CoevolutionSettings, random: Any) -> None:
        self._frequencies, self._settings, self._random = frequencies, settings, random
        self._bit_values = 1 << np.arange(settings.bits)
        self._genes = random.integers(2**settings.bits, size=(settings.population, len(start)))
        self._genes[0] = start

    def evolve(self, contest: _Contest) -> tuple[float, Genes]:
        fitness = contest.fitness(self._genes @ self._frequencies)
        for _ in range(self._settings.generations):
            self._genes = self._offspring(fitness)
            fitness = contest.fitness(self._genes @ self._frequencies)
        self._genes[0], best = self._genes[fitness.argmax()], float(fitness.max())
        if self._settings.local_search:
            best = self._climb(self._genes[0], best, contest)
        return best, self._genes[0]

    def _offspring(self, fitness: Floats) -> Genes:
        size, length = self._genes.shape
        entrants = self._random.integers(size, size=(2 * size, TOURNAMENT))
        winners = entrants[np.arange(2 * size), fitness[entrants].argmax(axis=1)]
        mothers, fathers = self._genes[winners[:size]], self._genes[winners[size:]]
        from_mother = self._random.integers(2**self._settings.bits, size=(size, length))
        flips = self._random.random((size, length, self._settings.bits)) < 1 / (self._settings.bits * length)
        children: Genes = ((mothers & from_mother) | (fathers & ~from_mother)) ^ (flips @ self._bit_values)
        children[0] = self._genes[fitness.argmax()]
        return children

    def _climb(self, genes: Genes, fitness: float, contest: _Contest) -> float:
        """Flip single bits of `genes`, in place, until no flip improves it."""
        sums = genes @ self._frequencies
        improved = True
        while improved and fitness < 1:
            improved = False
            for cluster, frequencies in enumerate(self._frequencies):
                flipped = genes[cluster] ^ self._bit_values
                trials = sums + (flipped - genes[cluster])[:, None] * frequencies
                scores = contest.fitness(trials)
                bit = scores.argmax()
                if scores[bit] > fitness:
                    genes[cluster], sums, fitness, improved = flipped[bit], trials[bit], scores[bit], True
        return fitness
