"""Straight moves that keep clear of what the lidar has seen, and paths round it. Points are x + iy."""

import cmath
import math

import numpy as np

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.maths.geometry import Box, Pose, share_inside
from plumepilot_core.navigation import scans
from plumepilot_core.navigation.floor_plan import FloorPlan
from plumepilot_core.navigation.occupancy import WALL, OccupancyGrid
from plumepilot_core.navigation.pieces import Pieces

REACH = 4.0  # metres of each beam that are mapped
NOISE = 0.01  # metres of extra room when passing a thing
SHORT = 0.03  # metres of extra room when stopping at it
BERTH = 0.15  # metres of extra room when planning
TURN_STEP = math.pi / 18  # radians between the headings that are tried for a blocked move
OPEN = 0.8  # the share of a move that must be free
AHEAD = 16  # points of a path, about two metres, to which a straight move may cut across
WAVES = 6  # of a plan's search, between two pauses


class Routes:
    """The robot turns on the spot between moves, so it is a disc that holds its corners and the gate's clearance."""

    def __init__(self, chassis: Chassis, box: Box) -> None:
        self.grid = OccupancyGrid()
        self.box = box
        self.pose = Pose()
        self.ranges = np.zeros(360)
        self.room = chassis.reach + chassis.clearance + NOISE  # the disc's radius
        self._reach = chassis.reach
        self._seen = np.empty(0, complex)  # the points of the last scan
        self._fence = np.empty(0, complex)  # a ring of points round the place to keep from

    def look(self, pose: Pose, ranges: np.ndarray) -> None:
        """Takes in a scan."""
        self.pose = pose
        self.ranges = ranges
        self._seen = pose.carry(scans.points_of(ranges))
        self.grid.cover(np.array([pose.place]))
        self.grid.add(pose.place, self._seen, REACH)

    def keep_from(self, place: complex | None, distance: float = 0.0) -> None:
        """As if a post stood there, until another place or None is given."""
        ring = max(distance - self.room, 0) * np.exp(1j * np.linspace(0, math.tau, 24))
        self._fence = np.empty(0, complex) if place is None else place + ring

    def _near(self, span: float) -> np.ndarray:
        """From the robot. The map holds what is now too near to be seen, and the scan what has only just come."""
        grid = self.grid
        place = self.pose.place
        at = (place - grid.origin) / grid.cell
        half = span / grid.cell
        rows, columns = (slice(max(int(middle - half), 0), int(middle + half) + 1) for middle in (at.imag, at.real))
        y, x = np.nonzero(grid.evidence[rows, columns] > WALL)
        mapped = grid.origin + grid.cell * (x + columns.start + 0.5 + 1j * (y + rows.start + 0.5))
        points = np.concatenate([mapped, self._seen, self._fence]) - place
        return points[np.abs(points) < span]

    def free_lengths(self, ways: np.ndarray, most: float) -> np.ndarray:
        """How far the robot can drive along each unit vector."""
        points = self._near(most + self.room + SHORT)
        place = self.pose.place
        # One that is already too near may go on as near as that, or it could not get away.
        room = max(min(self.room, np.abs(points).min(initial=math.inf) - NOISE), self._reach + NOISE)
        offsets = points[:, None] * ways.conj()  # ahead + i aside, for each point and way
        stops = offsets.real - np.sqrt(np.maximum((self.room + SHORT) ** 2 - offsets.imag**2, 0))
        in_the_way = (offsets.real > 0) & (np.abs(offsets.imag) < room)
        free = stops.min(axis=0, where=in_the_way, initial=most)
        inside = most * share_inside(np, place.real, place.imag, most * ways.real, most * ways.imag, self.box)
        return np.clip(free, 0, inside)

    def nearest_open(self, move: complex, widest: float) -> complex:
        """The move, turned by up to `widest` radians if that frees it, and otherwise cut short."""
        sizes = np.arange(0, widest + 1e-6, TURN_STEP)
        turns = np.outer(sizes, [1, -1]).ravel()[1:]  # none, and then ever wider to each side
        ways = np.exp(1j * (cmath.phase(move) + turns))
        free = self.free_lengths(ways, abs(move))
        best = (free > OPEN * abs(move)).argmax()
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
        farthest = reached[-1]
        move = complex(offsets[farthest] / lengths[farthest] * min(longest, lengths[farthest], free[farthest]))
        arrives = abs(self.pose.place + move - path[-1]) < 3 * SHORT
        return (path[:0] if arrives else path), move

    def plan(self, span: float, hopeful: bool = False) -> Pieces[FloorPlan]:
        """With the cost, in metres, of each place within `span`. A `hopeful` plan takes the unseen for free."""
        x0, x1, y0, y1 = self.box
        plan = FloorPlan(self.grid, self.pose.place, span, 0, self.room + BERTH)
        yield
        cells = np.flatnonzero((plan.inside if hopeful else plan.free) & (plan.clearance > self.room + NOISE))
        places = plan.places(cells)
        allowed = (places.real > x0) & (places.real < x1) & (places.imag > y0) & (places.imag < y1)
        if len(self._fence):
            middle = self._fence.mean()
            allowed &= np.abs(places - middle) > abs(self._fence[0] - middle) + self.room + SHORT
        cells = cells[allowed]
        # A metre costs up to three times as much near a wall, so paths keep to the middle.
        toll = np.full(len(plan.free), math.inf)
        toll[cells] = 1 + 2 * np.maximum(1 - (plan.clearance[cells] - self.room) / BERTH, 0) ** 2
        yield
        yield from plan.search(self.pose, toll, 0.05, WAVES)
        plan.cost[toll == math.inf] = math.inf
        return plan
