"""Explorers to compare with. Neither has a map, so neither knows when to stop."""

import math

import numpy as np

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.explorers.follow import Follower
from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.scans import points_of
from plumepilot_core.rules.variables import Setting

WALL_SETTINGS = (Setting("berth", 0.045, 0, 1, "m", "distance that is kept from the robot's corners to the wall"),)
WAYS = np.exp(1j * np.radians(np.arange(-100, 181, 8)))  # from the right, round to straight back


class WallFollower:
    """Keeps whatever it meets on its right, by taking the rightmost way that is open."""

    def __init__(self, chassis: Chassis, berth: float) -> None:
        self._follower, self._room = Follower(chassis, 2.2), chassis.reach + berth

    def step(self, time: float, ranges: np.ndarray, pose: Pose) -> tuple[float, float]:
        points, targets = points_of(ranges), 0.8 * self._room * WAYS
        near = points[np.abs(points) < 2 * self._room]
        shut = np.abs(near[:, None] - targets).min(axis=0, initial=math.inf) < self._room
        after = np.flatnonzero(shut[:-1] & ~shut[1:])
        return self._follower.command(points, Pose(), complex(targets[after[0] + 1]) if len(after) else 1)


class RandomWalk:
    """Drives straight on until something is in the way, and then in a random direction that is open."""

    def __init__(self, chassis: Chassis, seed: int) -> None:
        self._follower, self._chassis = Follower(chassis, 2.2), chassis
        self._random, self._heading = np.random.default_rng(seed), math.nan

    def step(self, time: float, ranges: np.ndarray, pose: Pose) -> tuple[float, float]:
        points, side = points_of(ranges), self._chassis.width / 2 + self._chassis.radius + self._chassis.clearance
        for _ in range(20):
            along = points * np.exp(1j * (pose.heading - self._heading))
            in_way = (along.real > 0) & (along.real < self._chassis.reach + 0.12) & (np.abs(along.imag) < side)
            if not (math.isnan(self._heading) or in_way.any()):
                break
            self._heading = self._random.uniform(-math.pi, math.pi)
        return self._follower.command(points, pose, pose.place + np.exp(1j * self._heading))
