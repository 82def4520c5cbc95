"""An occupancy grid that grows with what is seen, and its files for ROS's map server. Points are x + iy."""

import json
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

HIT = 2.0  # evidence that a return adds
MISS = 1.0  # that a beam which passes takes away
KEEP = 0.75  # the share that such a beam leaves, so that a thing that has gone is soon cleared
EMPTY = -4.0  # the least evidence
WALL = 1.5  # evidence above which a cell is taken to be filled
BLOCK = 48  # cells by which the grid grows, so that coarser cells keep their places
# A picture's grey levels.
FREE = 254
UNKNOWN = 205
FILLED = 0


class OccupancyGrid:
    """Arrays are [y, x]."""

    def __init__(self, cell: float = 0.02) -> None:
        self.cell = cell
        self.evidence = np.zeros((0, 0), np.float32)  # above 0 for a wall, and below it for free space
        self.inspected = np.zeros((0, 0), bool)  # seen from close by
        self._corner = np.zeros(2, int)  # row and column of the first cell, counted from the origin

    @property
    def origin(self) -> complex:
        row, column = self._corner
        return self.cell * complex(column, row)

    @property
    def free_area(self) -> float:
        return np.count_nonzero(self.evidence < 0) * self.cell**2

    def cover(self, points: np.ndarray) -> None:
        """Grow to hold these."""
        least = np.array([points.imag.min(), points.real.min()]) / self.cell
        most = np.array([points.imag.max(), points.real.max()]) / self.cell
        low = np.floor((least - 2) / BLOCK).astype(int) * BLOCK
        high = (np.floor((most + 2) / BLOCK).astype(int) + 1) * BLOCK
        if not self.evidence.size:
            self._corner = low
        before = np.maximum(self._corner - low, 0)
        after = np.maximum(high - self._corner - self.evidence.shape, 0)
        if before.any() or after.any():
            more = np.transpose([before, after])
            self.evidence = np.pad(self.evidence, more)
            self.inspected = np.pad(self.inspected, more)
            self._corner = self._corner - before

    def cells(self, points: np.ndarray) -> np.ndarray:
        """Flat indices, of points that the grid holds."""
        at = (points - self.origin) / self.cell
        return at.imag.astype(int) * self.evidence.shape[1] + at.real.astype(int)

    def evidence_at(self, points: np.ndarray) -> np.ndarray:
        """0 beyond the grid."""
        at = (points - self.origin) / self.cell
        height, width = self.evidence.shape
        inside = (at.real >= 0) & (at.real < width) & (at.imag >= 0) & (at.imag < height)
        return np.where(inside, self.evidence.ravel()[self.cells(points) * inside], 0)

    def add(self, place: complex, points: np.ndarray, reach: float, sight: float = 0.0) -> None:
        """A scan from `place`, in the order of its beams. Of a return beyond `reach`, only the free space is kept."""
        ranges = np.abs(points - place)
        if not len(points):
            return
        ways = (points - place) / np.maximum(ranges, 1e-9)
        ends = place + ways * np.minimum(ranges, reach)
        self.cover(np.append(ends, place))
        # A beam clears no farther than its neighbours reach, or it would rub out a wall that it grazes.
        beside = np.concatenate([ranges[:1], ranges, ranges[-1:]])
        neighbours = np.minimum(beside[2:], beside[:-2])
        nearest = np.minimum(neighbours, ranges)
        clear = np.minimum(nearest * 0.99 - self.cell, reach)
        steps = np.arange(0.5, clear.max() / self.cell, dtype=np.float32)[:, None]
        start = (place - self.origin) / self.cell
        ways = ways.astype(np.complex64)
        cells = (start.imag + steps * ways.imag).astype(np.int32) * self.evidence.shape[1]
        cells += (start.real + steps * ways.real).astype(np.int32)
        inside = steps < clear / self.cell
        passed = cells[inside]
        hits = self.cells(points[ranges <= reach])
        evidence = self.evidence.ravel()
        before = evidence[hits]
        evidence[passed] = np.maximum(KEEP * evidence[passed] - MISS, EMPTY)
        evidence[hits] = np.maximum(before, -1) + HIT
        near = int(sight / self.cell)
        self.inspected.ravel()[cells[:near][inside[:near]]] = True

    def picture(self) -> tuple[np.ndarray, complex]:
        """Grey levels of the part that was seen, and its lower left corner."""
        seen = self.evidence != 0
        if not seen.any():
            return np.full((1, 1), UNKNOWN, np.uint8), self.origin
        y0, y1 = np.flatnonzero(seen.any(axis=1))[[0, -1]]
        x0, x1 = np.flatnonzero(seen.any(axis=0))[[0, -1]]
        evidence = np.pad(self.evidence[y0 : y1 + 1, x0 : x1 + 1], 4)
        best = np.pad(evidence, 3)  # becomes the most evidence within 3 cells
        for axis in (0, 1):
            best = sliding_window_view(best, 7, axis).max(axis=2)
        # Noise scatters hits to both sides of a wall, and no beam clears those behind it.
        filled = (evidence > np.maximum(WALL, 0.15 * best)) & (best > HIT)
        levels = np.full(evidence.shape, UNKNOWN, np.uint8)
        levels[evidence < 0] = FREE
        levels[filled] = FILLED
        return levels, self.origin + self.cell * complex(x0 - 4, y0 - 4)


def map_files(grid: OccupancyGrid, path: Path) -> dict[Path, bytes]:
    """A PGM picture beside `path`, and the YAML file of that name."""
    levels, corner = grid.picture()
    height, width = levels.shape
    image = path.with_suffix(".pgm")
    origin = [round(corner.real, 6), round(corner.imag, 6), 0.0]
    about = {"image": image.name, "resolution": grid.cell, "origin": origin}
    about |= {"negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}
    lines = ["# Made by PlumePilot.", *(f"{name}: {json.dumps(value)}" for name, value in about.items()), ""]
    return {
        image: b"P5\n%d %d\n255\n" % (width, height) + levels[::-1].tobytes(),
        path: "\n".join(lines).encode(),
    }
