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
STEER = 2.2  # per second: the turn rate for each radian off the aim


class WallFollower:
    """Keeps whatever it meets on its right, by taking the rightmost way that is open."""

    done = False

    def __init__(self, chassis: Chassis, berth: float) -> None:
        self._follower = Follower(chassis, STEER)
        self._room = chassis.reach + berth

    def step(self, time: float, ranges: np.ndarray, pose: Pose) -> tuple[float, float]:
        points = points_of(ranges)
        targets = 0.8 * self._room * WAYS
        near = points[np.abs(points) < 2 * self._room]
        shut = np.abs(near[:, None] - targets).min(axis=0, initial=math.inf) < self._room
        openings = 1 + np.flatnonzero(shut[:-1] & ~shut[1:])
        target = complex(targets[openings[0]]) if len(openings) else 1  # with no wall near, straight ahead
        return self._follower.command(points, Pose(), target)


class RandomWalk:
    """Drives straight on until something is in the way, and then in a random direction that is open."""

    done = False

    def __init__(self, chassis: Chassis, seed: int) -> None:
        self._follower = Follower(chassis, STEER)
        self._chassis = chassis
        self._random = np.random.default_rng(seed)
        self._heading = math.nan  # until one is drawn

    def step(self, time: float, ranges: np.ndarray, pose: Pose) -> tuple[float, float]:
        chassis = self._chassis
        points = points_of(ranges)
        side = chassis.width / 2 + chassis.radius + chassis.clearance
        for _ in range(20):
            along = points * np.exp(1j * (pose.heading - self._heading))
            in_way = (along.real > 0) & (along.real < chassis.reach + 0.12) & (np.abs(along.imag) < side)
            if not (math.isnan(self._heading) or in_way.any()):
                break
            self._heading = self._random.uniform(-math.pi, math.pi)
        return self._follower.command(points, pose, pose.place + np.exp(1j * self._heading))
