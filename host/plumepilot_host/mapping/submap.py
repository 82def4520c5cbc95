"""A few scans' walls together, and finding where another scan lies on them."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from scipy.spatial import KDTree

from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.scan_match import Match, Walls, refine

SCALES = (0.2, 0.1, 0.06, 0.04, 0.03, 0.03)  # metres of error that each round of a match allows
SEARCH_POINTS = 150
SEARCH_REACH = 15.0  # metres


def as_pairs(points: np.ndarray) -> np.ndarray:
    """From x + iy to a last axis of x and y."""
    return np.ascontiguousarray(points, complex).view(float).reshape(*points.shape, 2)


def cell_keys(points: np.ndarray, cell: float) -> np.ndarray:
    """One number for each square."""
    column = np.floor(points.real / cell).astype(np.int64)
    row = np.floor(points.imag / cell).astype(np.int64)
    return column * 2**27 + row


def group_sums(group: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(group, values.real) + 1j * np.bincount(group, values.imag)


def joined(parts: Iterable[Walls]) -> Walls:
    points, normals = zip(*parts, strict=True)
    return Walls(np.concatenate(points), np.concatenate(normals))


def thinned(walls: Walls, cell: float) -> Walls:
    """One point of each square."""
    _, first = np.unique(cell_keys(walls.points, cell), return_index=True)
    return walls.pick(first)


def _telling(walls: Walls) -> np.ndarray:
    """As many points for each way that walls face. A corridor's long sides say little about the place along it."""
    doubled = walls.normals**2  # so that opposite walls face the same way
    angles = np.angle(doubled * doubled.sum().conjugate())
    ways = np.rint(angles * 2 / math.pi).astype(int) % 4
    parts = [walls.points[ways == way] for way in range(4)]
    each = min(max(2 * sorted(map(len, parts))[-2], 20), SEARCH_POINTS // 3)
    return np.concatenate([part[:: len(part) // each + 1] for part in parts])


class Submap:
    def __init__(self, walls: Walls) -> None:
        self.walls = walls
        self._tree = KDTree(as_pairs(walls.points), balanced_tree=False, compact_nodes=False)

    def _nearest(self, seen: Walls) -> Walls:
        found = self._tree.query(as_pairs(seen.points), distance_upper_bound=0.8)[1]
        return self.walls.pick(found % len(self.walls.points))  # none that near gives the first, which is then too far

    def match(self, scan: Walls, guess: Pose, trust: float = 1e-2, rough: float = 0.0, firm: int = 0) -> Match:
        """`rough` is how far off the guess may be, where that is more than a hand's breadth."""
        scales = (rough, rough, *SCALES) if rough > SCALES[0] else SCALES
        return refine(self._nearest, scan, guess, scales, trust, firm)

    def _field(self, middle: complex, cell: float, rim: int) -> np.ndarray:
        """[x, y], for `rim` cells each way from the middle: 2 on a wall, 1 beside one, and 0 elsewhere."""
        at = np.rint(as_pairs(self.walls.points - middle) / cell).astype(int) + rim
        inside = ((at >= 0) & (at <= 2 * rim)).all(axis=1)
        field = np.zeros((2 * rim + 1, 2 * rim + 1), np.uint8)
        field[at[inside, 0], at[inside, 1]] = 1
        return field + ndimage.maximum_filter(field, 3)

    def search(self, scan: Walls, guess: Pose, shift: float, turn: float) -> tuple[Match, float]:
        """Tries every pose within `shift` and `turn` of the guess.

        Gives the best, and how well the best other place fits, as a share of that.
        """
        cell = max(0.08, shift / 40)
        near = scan.pick(np.abs(scan.points) <= max(SEARCH_REACH, np.abs(scan.points).min()))
        points = _telling(thinned(near, 0.16))
        half = math.ceil(shift / cell)
        rim = math.ceil(np.abs(points).max() / cell) + half + 1
        windows = sliding_window_view(self._field(guess.place, cell, rim), (2 * half + 1, 2 * half + 1))

        count = min(math.ceil(turn * np.quantile(np.abs(points), 0.7) / cell), 60)
        turns = guess.heading + np.linspace(-turn, turn, 2 * count + 1)
        turned = points * np.exp(1j * turns[:, None])
        corners = np.rint(as_pairs(turned) / cell).astype(int) + rim - half
        scores = np.array([windows[tuple(each.T)].sum(axis=0, dtype=np.uint16) for each in corners])
        best = scores.max(axis=0)
        xs, ys = np.indices(best.shape)
        from_guess = np.hypot(xs - half, ys - half)
        x, y = np.unravel_index(np.argmax(best - 0.01 * from_guess), best.shape)
        others = best[np.hypot(xs - x, ys - y) > max(0.45 / cell, 2.5)]
        found = Pose(guess.place + cell * complex(x - half, y - half), float(turns[scores[:, x, y].argmax()]))
        return self.match(scan, found, rough=cell), others.max(initial=0) / max(best[x, y], 1)
