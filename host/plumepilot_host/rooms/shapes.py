"""The paper's five shapes. Each is centred on its area, and its size is its side or diameter."""

import math
from functools import cache

import numpy as np

SHAPES = ("triangle", "circle", "square", "l", "round")


def centre_of(outline: np.ndarray) -> complex:
    points = outline - outline[0]
    following = np.roll(points, -1)
    areas = (points.conj() * following).imag
    return complex(outline[0] + (areas * (points + following)).sum() / (3 * areas.sum()))


@cache
def outline(shape: str, sides: int = 32) -> np.ndarray:
    """Corners as x + iy, counter-clockwise, for a size of 1. A whole circle would have `sides` of them."""
    if shape == "triangle":
        return np.exp(1j * math.tau * np.arange(3) / 3) / 3**0.5
    if shape == "circle":
        # The corners lie as far outside the circle as the sides' middles lie inside.
        return np.exp(1j * math.tau * np.arange(sides) / sides) / (1 + math.cos(math.pi / sides))
    if shape == "square":
        return np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j]) / 2
    # A box of 3 x 3 with arms 1 thick. The round one has a fillet, which gives the paper's ratio of areas.
    inside = np.array([1 + 1j])
    if shape == "round":
        inside = (1 + 2**0.5) * (1 + 1j) + 2**0.5 * np.exp(-1j * np.linspace(math.pi / 2, math.pi, sides // 4 + 1))
    points = np.concatenate([[0, 3, 3 + 1j], inside, [1 + 3j, 3j]]) / 3
    return points - centre_of(points)
