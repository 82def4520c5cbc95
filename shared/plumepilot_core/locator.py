"""Correcting odometry as the robot drives, by laying each scan on the walls that it has seen so far."""

import numpy as np

from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.scan_match import FEWEST, FIRM, FITS, Walls, refine, walls_of

# Each cell holds the wall point nearest to it. The grid wraps round, so its memory is the same in any building.
CELL, CELLS = 0.06, 256
REACH = 7.0  # metres of a scan that are used; under half the grid
_AROUND = CELL * (np.arange(-3, 4)[:, None] + 1j * np.arange(-3, 4)).ravel()
AROUND = _AROUND[np.abs(_AROUND) < 3.2 * CELL]
SCALES, TRUST = (0.08, 0.03, 0.02), 2.0
FITTING = 0.4  # the share of a scan that must lie on known walls, for the match to be believed
LOST = 10  # scans in a row that did not, after which the walls are learnt anew
MOST_NEW = 40  # points that a scan may add, which bounds its time


def _cells(points: np.ndarray) -> np.ndarray:
    return np.floor(points.imag / CELL).astype(int) % CELLS * CELLS + np.floor(points.real / CELL).astype(int) % CELLS


class Locator:
    def __init__(self, encoders: bool = True) -> None:
        # Without encoders, even a few points are better than the odometry.
        self._firm = FIRM if encoders else 3
        self._known = Walls(np.full(CELLS**2, 1e9, complex), np.ones(CELLS**2, complex))
        self._misses = LOST

    def correct(self, guess: Pose, points: np.ndarray) -> Pose:
        """`points` are in the robot's frame. Where they match nothing, the guess stands."""
        scan = walls_of(points[np.abs(points) < REACH])
        if len(scan.points) < FEWEST:
            return guess
        if self._misses >= LOST:
            self._known.points[:], self._misses = 1e9, 0
            self._learn(scan.moved(guess))
            return guess
        pose, share, _ = refine(self._nearest, scan, guess, SCALES, TRUST, self._firm)
        self._misses = 0 if share > FITTING else self._misses + 1
        if self._misses:
            return guess
        seen = scan.moved(pose)
        known = self._nearest(seen)
        gap, alike = (seen.points - known.points) / known.normals, (seen.normals / known.normals).real > 0.6
        on = alike & (np.abs(gap.real) < FITS)
        # A point just off a known wall is noise or a smeared scan, and would double the wall.
        new = np.flatnonzero((np.abs(gap) > 0.15) | (on & (np.abs(gap) > CELL)) | (~alike & (np.abs(gap) > CELL)))
        if len(new) and np.count_nonzero(on) > 0.85 * np.count_nonzero(alike & (np.abs(gap) < 0.15)):
            self._learn(seen.pick(new[:: len(new) // MOST_NEW + 1]))
        return pose

    def _nearest(self, seen: Walls) -> Walls:
        return self._known.pick(_cells(seen.points))

    def _learn(self, new: Walls) -> None:
        places = (new.points[:, None] + AROUND).ravel()
        middles = CELL * (np.floor(places.real / CELL) + 0.5 + 1j * (np.floor(places.imag / CELL) + 0.5))
        cells, new = _cells(places), new.pick(np.arange(len(places)) // len(AROUND))
        distance = np.abs(new.points - middles)
        nearer = np.flatnonzero(distance < np.abs(self._known.points[cells] - middles))
        nearer = nearer[np.argsort(-distance[nearer])]  # of several for one cell, the last is kept
        self._known.points[cells[nearer]], self._known.normals[cells[nearer]] = new.pick(nearer)
