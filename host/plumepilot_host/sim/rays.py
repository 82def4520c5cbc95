"""Casting lidar beams at polygons."""

from collections.abc import Iterable, Sequence

import numpy as np

from plumepilot_core.arrays import TINY, Array, Namespace

Polygon = Sequence[Sequence[float]]  # its corners


def rectangle(x0: float, x1: float, y0: float, y1: float) -> Polygon:
    return (x0, y0), (x1, y0), (x1, y1), (x0, y1)


def sides(polygons: Iterable[Polygon]) -> np.ndarray:
    """[4, sides]: where each begins, and the way to its end."""
    return np.concatenate([np.hstack([p, np.roll(p, -1, axis=0) - np.array(p)]) for p in polygons]).T


def cast(xp: Namespace, walls: Array, x: Array, y: Array, angle: Array) -> Array:
    """The distance along each beam to the nearest of `walls`, or infinity. Beams may have any shape."""
    start_x, start_y, along_x, along_y = walls.reshape(4, -1, *[1] * angle.ndim)
    dx, dy, cos, sin = start_x - x, start_y - y, xp.cos(angle), xp.sin(angle)
    cross = cos * along_y - sin * along_x
    cross = xp.where(xp.abs(cross) < TINY, TINY, cross)
    distance, share = (dx * along_y - dy * along_x) / cross, (dx * sin - dy * cos) / cross
    # A little overlap, or a beam could slip through a corner.
    return xp.where((distance > 0) & (xp.abs(share - 0.5) < 0.500001), distance, xp.inf).min(axis=0)
