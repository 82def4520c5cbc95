"""The optimisers that propose a generation's members. Each has `ask`, `tell`, `mean` and `sigma`."""

import warnings
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np


class Strategy(Protocol):
    mean: np.ndarray
    sigma: float

    def ask(self) -> Sequence[np.ndarray]: ...
    def tell(self, vectors: Sequence[np.ndarray], costs: np.ndarray) -> None: ...


def cma_es(mean: np.ndarray, sigma: float, population: int, seed: int) -> Strategy:
    with warnings.catch_warnings(action="ignore"):  # cma warns on import about plotting, which we do not use
        import cma

    random = np.random.default_rng(seed)
    settings = {"popsize": population, "verbose": -9, "seed": np.nan, "CMA_diagonal_decoding": 1}
    return cma.CMAEvolutionStrategy(mean, sigma, settings | {"randn": lambda *shape: random.standard_normal(shape)})


class Apart:
    """A strategy for each part of a genome, with a row of costs for each. Numbers that are in no part stay as they are.

    One part's bad luck then hides nothing of what the other has gained.
    """

    def __init__(self, mean: np.ndarray, parts: Sequence[np.ndarray], new: Callable[[np.ndarray], Strategy]) -> None:
        self._start = mean
        self._parts = [(part, new(mean[part])) for part in parts]

    @property
    def mean(self) -> np.ndarray:
        mean = self._start.copy()
        for part, strategy in self._parts:
            mean[part] = strategy.mean
        return mean

    @property
    def sigma(self) -> float:
        return min(strategy.sigma for _, strategy in self._parts)

    def ask(self) -> np.ndarray:
        self._asked = [strategy.ask() for _, strategy in self._parts]
        vectors = np.tile(self._start, (len(self._asked[0]), 1))
        for (part, _), asked in zip(self._parts, self._asked, strict=True):
            vectors[:, part] = asked
        return vectors

    def tell(self, costs: np.ndarray) -> None:
        """The costs of the members that were last asked for."""
        for (_, strategy), asked, row in zip(self._parts, self._asked, np.atleast_2d(costs), strict=True):
            strategy.tell(asked, row)
