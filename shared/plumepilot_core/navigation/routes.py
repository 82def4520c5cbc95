"""Straight moves that keep clear of what the lidar has seen, and paths round it. Points are x + iy."""

import cmath
import math

import numpy as np

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.maths.geometry import Pose, share_inside
from plumepilot_core.navigation import scans
from plumepilot_core.navigation.floor_plan import FloorPlan
from plumepilot_core.navigation.occupancy import WALL, OccupancyGrid
from plumepilot_core.navigation.pieces import Pieces

REACH = 4.0  # metres of each beam that are mapped
NOISE, SHORT, BERTH = 0.01, 0.03, 0.15  # metres more: when passing a thing, when stopping at it, and when planning
AHEAD = 16  # points of a path, about two metres, to which a straight move may cut across
WAVES = 6  # of a plan's search, between two pauses


class Routes:
    """The robot turns on the spot between moves, so it is a disc that holds its corners and the gate's clearance."""

    def __init__(self, chassis: Chassis, box: tuple[float, ...]) -> None:
        self.grid, self.box, self.pose, self.ranges = OccupancyGrid(), box, Pose(), np.zeros(360)
        self._reach, self.room = chassis.reach, chassis.reach + chassis.clearance + NOISE
        self._seen, self._fence = np.empty(0, complex), np.empty(0, complex)

    def look(self, pose: Pose, ranges: np.ndarray) -> None:
        self.pose, self.ranges, self._seen = pose, ranges, pose.carry(scans.points_of(ranges))
        self.grid.cover(np.array([pose.place]))
        self.grid.add(pose.place, self._seen, REACH)

    def keep_from(self, place: complex, distance: float) -> None:
        """As if a post stood there, until another place is given."""
        self._fence = place + max(distance - self.room, 0) * np.exp(1j * np.linspace(0, math.tau, 24))

    def _near(self, span: float) -> np.ndarray:
        """From the robot. The map holds what is now too near to be seen, and the scan what has only just come."""
        grid, place = self.grid, self.pose.place
        at, half = (place - grid.origin) / grid.cell, span / grid.cell
        rows, columns = (slice(max(int(middle - half), 0), int(middle + half) + 1) for middle in (at.imag, at.real))
        y, x = np.nonzero(grid.evidence[rows, columns] > WALL)
        mapped = grid.origin + grid.cell * (x + columns.start + 0.5 + 1j * (y + rows.start + 0.5))
        points = np.concatenate([mapped, self._seen, self._fence]) - place
        return points[np.abs(points) < span]

    def free_lengths(self, ways: np.ndarray, most: float) -> np.ndarray:
        """How far the robot can drive along each unit vector."""
        points, place = self._near(most + self.room + SHORT), self.pose.place
        # One that is already too near may go on as near as that, or it could not get away.
        room = max(min(self.room, np.abs(points).min(initial=math.inf) - NOISE), self._reach + NOISE)
        offsets = points[:, None] * ways.conj()
        stops = offsets.real - np.sqrt(np.maximum((self.room + SHORT) ** 2 - offsets.imag**2, 0))
        free = stops.min(axis=0, where=(offsets.real > 0) & (np.abs(offsets.imag) < room), initial=most)
        inside = most * share_inside(np, place.real, place.imag, most * ways.real, most * ways.imag, self.box)
        return np.clip(free, 0, inside)

    def nearest_open(self, move: complex, widest: float) -> complex:
        """The move, turned by up to `widest` radians if that frees it, and otherwise cut short."""
        turns = np.arange(0, widest + 1e-6, math.pi / 18)
        ways = np.exp(1j * (cmath.phase(move) + np.outer(turns, [1, -1]).ravel()[1:]))
        free = self.free_lengths(ways, abs(move))
        best = (free > 0.8 * abs(move)).argmax()
        return complex(ways[best] * free[best])

    def along(self, path: np.ndarray, longest: float) -> tuple[np.ndarray, complex]:
        """The path that is left, and a move towards the farthest of its next points that is in reach, or 0."""
        if not len(path):
            return path, 0j
        path = path[np.abs(path[:AHEAD] - self.pose.place).argmin() :]
        offsets = path[:AHEAD] - self.pose.place
        lengths = np.maximum(np.abs(offsets), 1e-9)
        free = self.free_lengths(offsets / lengths, lengths.max())
        reached = np.flatnonzero((free > lengths - 2 * SHORT) & (free > 2 * SHORT))
        if not len(reached):
            return path[:0], 0j
        n = reached[-1]
        move = complex(offsets[n] / lengths[n] * min(longest, lengths[n], free[n]))
        return path[:0] if abs(self.pose.place + move - path[-1]) < 3 * SHORT else path, move

    def plan(self, span: float, hopeful: bool = False) -> Pieces[FloorPlan]:
        """With the cost, in metres, of each place within `span`. A `hopeful` plan takes the unseen for free."""
        place, (x0, x1, y0, y1) = self.pose.place, self.box
        plan = FloorPlan(self.grid, place, span, 0, self.room + BERTH)
        yield
        cells = np.flatnonzero((plan.inside if hopeful else plan.free) & (plan.clearance > self.room + NOISE))
        places, toll = plan.places(cells), np.full(len(plan.free), math.inf)
        allowed = (places.real > x0) & (places.real < x1) & (places.imag > y0) & (places.imag < y1)
        if len(self._fence):
            middle = self._fence.mean()
            allowed &= np.abs(places - middle) > abs(self._fence[0] - middle) + self.room + SHORT
        cells = cells[allowed]
        toll[cells] = 1 + 2 * np.maximum(1 - (plan.clearance[cells] - self.room) / BERTH, 0) ** 2
        yield
        yield from plan.search(self.pose, toll, 0.05, WAVES)
        plan.cost[toll == math.inf] = math.inf
        return plan
