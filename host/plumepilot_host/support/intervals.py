"""Figures with their 95 % intervals."""

from statistics import NormalDist
from typing import Any

import numpy as np

Z = NormalDist().inv_cdf(0.975)


def wilson(count: int, total: int) -> list[float]:
    """The interval of a rate."""
    middle = count + Z**2 / 2
    half = Z * (count * (total - count) / total + Z**2 / 4) ** 0.5
    return [max((middle - half) / (total + Z**2), 0), min((middle + half) / (total + Z**2), 1)]


def mean_with_interval(name: str, values: np.ndarray) -> dict[str, Any]:
    """As `NAME` and `NAME_ci` of a JSON object. Each is None if there are too few values for it."""
    mean = None
    interval = None
    if len(values):
        mean = float(values.mean(dtype=float))
        if len(values) > 1:
            half = Z * float(values.std(ddof=1)) / len(values) ** 0.5
            interval = [mean - half, mean + half]
    return {name: mean, f"{name}_ci": interval}
