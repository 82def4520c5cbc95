"""Correcting odometry as the robot drives, by laying each scan on the walls that it has seen so far."""

import numpy as np

from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.scan_match import FEWEST, FIRM, FITS, Walls, refine, walls_of

# Each cell holds the wall point nearest to it. The grid wraps round, so its memory is the same in any building.
CELL = 0.06  # metres
CELLS = 256  # along each side
NOWHERE = 1e9  # the place of the wall in a cell that knows none
REACH = 7.0  # metres of a scan that are used; under half the grid
_AROUND = CELL * (np.arange(-3, 4)[:, None] + 1j * np.arange(-3, 4)).ravel()
AROUND = _AROUND[np.abs(_AROUND) < 3.2 * CELL]
SCALES = (0.08, 0.03, 0.02)  # metres of error that each round of a match tolerates
TRUST = 2.0  # points that the odometry counts as
FITTING = 0.4  # the share of a scan that must lie on known walls, for the match to be believed
LOST = 10  # scans in a row that did not, after which the walls are learnt anew
MOST_NEW = 40  # points that a scan may add, which bounds its time


def _cells(points: np.ndarray) -> np.ndarray:
    rows = np.floor(points.imag / CELL).astype(int) % CELLS
    columns = np.floor(points.real / CELL).astype(int) % CELLS
    return rows * CELLS + columns


class Locator:
    def __init__(self, encoders: bool = True) -> None:
        # Without encoders, even a few points are better than the odometry.
        self._firm = FIRM if encoders else 3
        self._known = Walls(np.full(CELLS**2, NOWHERE, complex), np.ones(CELLS**2, complex))
        self._misses = LOST

    def correct(self, guess: Pose, points: np.ndarray) -> Pose:
        """`points` are in the robot's frame. Where they match nothing, the guess stands."""
        scan = walls_of(points[np.abs(points) < REACH])
        if len(scan.points) < FEWEST:
            return guess
        if self._misses >= LOST:
            self._known.points[:] = NOWHERE
            self._misses = 0
            self._learn(scan.moved(guess))
            return guess
        found = refine(self._nearest, scan, guess, SCALES, TRUST, self._firm)
        self._misses = 0 if found.share > FITTING else self._misses + 1
        if self._misses:
            return guess
        self._learn_what_is_new(scan.moved(found.pose))
        return found.pose

    def _learn_what_is_new(self, seen: Walls) -> None:
        known = self._nearest(seen)
        gap = (seen.points - known.points) / known.normals  # its real part is across the wall
        distance = np.abs(gap)
        alike = (seen.normals / known.normals).real > 0.6  # facing the same way
        on_wall = alike & (np.abs(gap.real) < FITS)
        # A point just off a known wall is noise or a smeared scan, and would double the wall.
        new = np.flatnonzero((distance > 0.15) | ((on_wall | ~alike) & (distance > CELL)))
        near_wall = alike & (distance < 0.15)
        if len(new) and np.count_nonzero(on_wall) > 0.85 * np.count_nonzero(near_wall):
            self._learn(seen.pick(new[:: len(new) // MOST_NEW + 1]))

    def _nearest(self, seen: Walls) -> Walls:
        return self._known.pick(_cells(seen.points))

    def _learn(self, new: Walls) -> None:
        """Gives each point to the cells round it that know none nearer."""
        places = (new.points[:, None] + AROUND).ravel()
        middles = CELL * (np.floor(places.real / CELL) + 0.5 + 1j * (np.floor(places.imag / CELL) + 0.5))
        cells = _cells(places)
        new = new.pick(np.arange(len(places)) // len(AROUND))  # one for each place
        distance = np.abs(new.points - middles)
        nearer = np.flatnonzero(distance < np.abs(self._known.points[cells] - middles))
        nearer = nearer[np.argsort(-distance[nearer])]  # of several for one cell, the last is kept
        self._known.points[cells[nearer]] = new.points[nearer]
        self._known.normals[cells[nearer]] = new.normals[nearer]
