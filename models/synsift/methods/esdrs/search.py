"""SDRS's search, on pymoo's NSGA-II with the authors' operators."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.pm import PM
from pymoo.operators.repair.rounding import RoundingRepair

from synsift.methods.esdrs.reducer import Nodes

Objectives = Callable[[Nodes], tuple[float, float, float]]


class _Reduction(Problem):
    """Remembers the best candidate itself, since crowding can push it off NSGA-II's front."""

    def __init__(self, objectives: Objectives, genes: int, bounds: tuple[int, int]) -> None:
        super().__init__(n_var=genes, n_obj=3, xl=bounds[0], xu=bounds[1], vtype=int)
        self._objectives = objectives
        self._best_rank = (np.inf, np.inf)
        self.best: Nodes = np.zeros(genes, int)

    def _evaluate(self, candidates: Any, out: dict[str, Any], *_: Any, **__: Any) -> None:
        candidates = candidates.astype(int)
        out["F"] = np.array([self._objectives(genes) for genes in candidates])
        for genes, (flagged, missed, columns) in zip(candidates, out["F"], strict=True):
            if (rank := (flagged + missed, columns)) < self._best_rank:
                self._best_rank, self.best = rank, genes.copy()


def search(
    objectives: Objectives,
    genes: int,
    bounds: tuple[int, int],
    *,
    population: int,
    evaluations: int,
    seconds: float,
    seed: int,
) -> tuple[Nodes, int]:
    """The candidate with the least sum of error rates, ties to fewer columns, and how many were tried.

    Both limits are checked between generations, so the first one always runs.
    """
    if not genes:
        return np.zeros(0, int), 0
    deadline = time.monotonic() + seconds
    problem = _Reduction(objectives, genes, bounds)
    algorithm = NSGA2(
        pop_size=population,
        sampling=_first_generation(population, genes, bounds, seed),
        crossover=SBX(prob=1.0, eta=5, vtype=float, repair=RoundingRepair()),
        mutation=PM(prob=1.0, prob_var=1 / genes, eta=10, vtype=float, repair=RoundingRepair()),
        eliminate_duplicates=False,
    )
    algorithm.setup(problem, termination=("n_eval", evaluations), seed=seed)
    algorithm.next()
    while algorithm.has_next() and time.monotonic() < deadline:
        algorithm.next()
    return problem.best, algorithm.evaluator.n_eval


def _first_generation(population: int, genes: int, bounds: tuple[int, int], seed: int) -> Nodes:
    """From no change at all to every gene drawn at random.

    One target near a root swallows its whole tree, so uniform draws alone would all start collapsed.
    """
    random = np.random.default_rng(seed)
    drawn_share = np.append(0, np.geomspace(1 / genes, 1, population - 1))
    drawn = random.random((population, genes)) < drawn_share[:, None]
    return random.integers(*bounds, size=(population, genes), endpoint=True) * drawn
