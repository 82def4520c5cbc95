"""A coarse view of the occupancy grid, and the cheapest ways across it."""

import math
from functools import reduce

import numpy as np

from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.occupancy import WALL, OccupancyGrid
from plumepilot_core.navigation.pieces import Pieces

COARSE = 3  # the grid's cells along one of the plan's
FARTHEST = 0.36  # metres from a wall beyond which all places are alike
START = 2.5  # cells round the robot that it is taken to reach by turning and driving straight
WAVES = 40  # of the search, between two pauses


def _blocks(values: np.ndarray) -> np.ndarray:
    """Whether any cell of each block is set."""
    rows = reduce(np.logical_or, (values[n::COARSE] for n in range(COARSE)))
    return reduce(np.logical_or, (rows[:, n::COARSE] for n in range(COARSE)))


def _clearance(filled: np.ndarray, cells: int) -> np.ndarray:
    """From each block's middle to the nearest filled cell, in cells, up to that many."""
    squares = np.where(filled, 0, cells**2).astype(np.int16)
    first = cells + COARSE // 2
    for _ in range(2):  # down the columns, and then along the rows
        padded = np.pad(squares, [(cells, cells), (0, 0)], constant_values=cells**2)
        least = padded[first::COARSE][: len(squares) // COARSE].copy()
        for step in range(-cells, cells + 1):
            np.minimum(least, padded[first + step :: COARSE][: len(least)] + np.int16(step * step), out=least)
        squares = np.ascontiguousarray(least.T)
    return np.sqrt(squares)


class FloorPlan:
    """Of what lies within `span` metres of a place, with a rim of `rim` metres that is unknown. Arrays are flat."""

    def __init__(
        self, grid: OccupancyGrid, place: complex, span: float, rim: float, farthest: float = FARTHEST
    ) -> None:
        self.cell = COARSE * grid.cell
        at = (place - grid.origin) / self.cell
        half = span / self.cell
        pad = math.ceil(rim / self.cell) + 3
        rows, columns = (
            slice(COARSE * max(int(middle - half), 0), COARSE * int(middle + half)) for middle in (at.imag, at.real)
        )
        evidence = grid.evidence[rows, columns]
        self.whole = evidence.shape == grid.evidence.shape
        self.origin = grid.origin + grid.cell * complex(columns.start, rows.start) - self.cell * pad * (1 + 1j)
        self.width = evidence.shape[1] // COARSE + 2 * pad
        filled = evidence > WALL

        def flat(values: np.ndarray, outside: float = 0) -> np.ndarray:
            whole = np.full((len(values) + 2 * pad, self.width), outside, values.dtype)
            whole[pad:-pad, pad:-pad] = values
            return whole.ravel()

        self.free = flat(_blocks(evidence < 0))
        self.inside = flat(np.ones(np.floor_divide(evidence.shape, COARSE), bool))  # not of the rim
        self.inspected = flat(_blocks(grid.inspected[rows, columns]), not self.whole)
        self.clearance = flat(grid.cell * _clearance(filled, math.ceil(farthest / grid.cell)), farthest)
        self.cost = np.full(len(self.free), math.inf)  # of getting to each cell
        self._before = np.full(len(self.free), -1)

    def places(self, cells: np.ndarray) -> np.ndarray:
        return self.origin + self.cell * (cells % self.width + 0.5 + 1j * (cells // self.width + 0.5))

    def cells(self, places: np.ndarray) -> np.ndarray:
        """A place beyond the plan gives a cell of its rim."""
        at = (places - self.origin) / self.cell
        rows = np.clip(at.imag, 0, len(self.free) // self.width - 1)
        columns = np.clip(at.real, 0, self.width - 1)
        return rows.astype(int) * self.width + columns.astype(int)

    def steps(self, offsets: np.ndarray) -> np.ndarray:
        """What to add to a cell's index to move by these x + iy cells."""
        return np.rint(offsets.imag).astype(int) * self.width + np.rint(offsets.real).astype(int)

    def spread(self, cells: np.ndarray, side: int) -> np.ndarray:
        """Of these cells, the roomiest in each square of `side` by `side`."""
        squares = cells // self.width // side * self.width + cells % self.width // side
        order = np.lexsort((-self.clearance[cells], squares))
        return cells[order][np.diff(squares[order], prepend=-1) > 0]

    def search(self, pose: Pose, toll: np.ndarray, turning: float, waves: int = WAVES) -> Pieces[None]:
        """Fills `cost`, pausing now and then. `toll` is that of a metre in each cell; `turning`, of a radian."""
        square = (np.arange(-2, 3)[:, None] + 1j * np.arange(-2, 3)).ravel()
        start = self.cells(np.array([pose.place])) + self.steps(square[np.abs(square) < START])
        way = (self.places(start) - pose.place) * np.exp(-1j * pose.heading)
        # A robot that has got into a tight place must be able to leave it, so the start is never barred.
        self.cost[start] = np.abs(way) * np.minimum(toll[start], 10) + turning * np.abs(np.angle(way))
        toll = toll * self.cell
        toll[start] = math.inf  # or a path could go forwards and double back, to save the turn
        # Knight's moves make the costs nearly the same in all directions.
        squared_lengths = np.rint(np.abs(square) ** 2)
        moves = square[np.isin(squared_lengths, (1, 2, 5))]
        steps = self.steps(moves)
        lengths = np.abs(moves)
        wave = start  # the cells whose cost has fallen since they were last stepped from
        count = 0
        while len(wave):
            near = self.cost[wave] <= self.cost[wave].min() + 4 * self.cell
            now = wave[near]
            cells = now[:, None] + steps
            cost = (self.cost[now, None] + lengths * toll[cells]).ravel()
            better = np.flatnonzero(cost < self.cost[cells.ravel()])
            better = better[np.argsort(-cost[better], kind="stable")]  # of several for one cell, the last is kept
            reached = cells.ravel()[better]
            self.cost[reached] = cost[better]
            self._before[reached] = now[better // len(steps)]
            wave = np.unique(np.concatenate([wave[~near], reached]))
            count += 1
            if count % waves == 0:
                yield

    def path(self, goal: int) -> np.ndarray:
        """The places on the way to a cell that the search has reached."""
        cells = [goal]
        while self._before[cells[-1]] >= 0:
            cells.append(self._before[cells[-1]])
        return self.places(np.array(cells[::-1]))
