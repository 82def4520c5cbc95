"""Walls as polygons. Points are complex numbers, x + iy."""

from collections.abc import Iterable, Sequence

import numpy as np

Polygon = Sequence[Sequence[float]]  # its corners


def rectangle(x0: float, x1: float, y0: float, y1: float) -> Polygon:
    return (x0, y0), (x1, y0), (x1, y1), (x0, y1)


def corners(polygon: Polygon) -> np.ndarray:
    return np.array(polygon, float) @ [1, 1j]


def sides(outlines: Iterable[np.ndarray]) -> np.ndarray:
    """[2, sides]: where each begins, and the way to its end."""
    return np.hstack([[points, np.append(points[1:], points[0]) - points] for points in outlines])


def area(walls: np.ndarray) -> float:
    """That the sides enclose; negative if they run clockwise."""
    return float(((walls[0] - walls[0, 0]).conj() * walls[1]).imag.sum()) / 2


def dotted(walls: np.ndarray, spacing: float) -> np.ndarray:
    """Points along the sides, with both ends of each."""
    counts = np.ceil(np.abs(walls[1]) / spacing).astype(int) + 1
    side = np.repeat(np.arange(len(counts)), counts)
    share = (np.arange(len(side)) - (counts.cumsum() - counts)[side]) / np.maximum(counts[side] - 1, 1)
    return walls[0, side] + share * walls[1, side]


def to_sides(walls: np.ndarray, points: np.ndarray) -> np.ndarray:
    """[points..., sides]: the way from each point to the nearest point of each side."""
    start = walls[0] - points[..., None]
    along = walls[1]
    share = -(start * along.conj()).real / (np.abs(along) ** 2 + 1e-18)
    return start + along * np.clip(share, 0, 1)


def encloses(walls: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether each point has an odd number of walls to its right."""
    start = walls[0] - points[..., None]
    along = walls[1]
    level_with = (start.imag > 0) != (start.imag + along.imag > 0)
    to_the_right = (start.conj() * along).imag * along.imag > 0
    return np.count_nonzero(level_with & to_the_right, axis=-1) % 2 == 1


def cell_edges(free: np.ndarray) -> np.ndarray:
    """The sides round the free cells, [y, x], joined into straight runs. The floor lies to the left of each."""
    floor = np.pad(free, 1)
    parts = []
    for cells, along, across in ((floor, 1, 1j), (floor.T, 1j, 1)):
        steps = np.diff(cells.astype(np.int8), axis=0)  # from each row to the next
        for way in (1, -1):
            on_edge = steps == way * (across / along).imag
            changes = np.diff(on_edge.astype(np.int8))
            row, begin = np.nonzero(changes == 1)
            _, end = np.nonzero(changes == -1)
            parts.append([row * across + (begin if way > 0 else end) * along, way * (end - begin) * along])
    return np.hstack(parts)
