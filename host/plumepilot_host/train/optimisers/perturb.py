"""Algorithm 1 of Zander et al., doi:10.20517/ces.2023.11, with the ask and tell of an evolution strategy."""

from collections.abc import Sequence

import numpy as np


class Perturbation:
    def __init__(self, mean: np.ndarray, sigma: float, rate: float, population: int, seed: int, bounded: bool) -> None:
        self.mean = mean
        self.sigma = sigma
        self._rate = rate
        self._copies = population - 1  # the first member is the mean itself
        self._random = np.random.default_rng(seed)
        self._seen = [-1.0, 0.0] if bounded else []  # the least and the greatest cost

    def ask(self) -> list[np.ndarray]:
        alterations = self._random.normal(0, self.sigma, (self._copies, len(self.mean)))
        return [self.mean, *(self.mean + alterations)]

    def tell(self, vectors: Sequence[np.ndarray], costs: np.ndarray) -> None:
        """It steps along the best alteration, by how much better that was. If all were worse, that is a step away."""
        # The paper's scores lie between 0 and 1, so its costs between -1 and 0. Others are scaled by the range seen.
        known = [*self._seen, *costs]
        self._seen = [min(known), max(known)]
        best = 1 + int(costs[1:].argmin())
        difference = (costs[0] - costs[best]) / (np.ptp(self._seen) + 1e-300)
        self.mean = self.mean + self._rate * difference * (vectors[best] - self.mean)
