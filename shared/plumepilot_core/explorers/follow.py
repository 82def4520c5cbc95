"""Driving along a path without being stopped by the gate."""

import cmath
import math

import numpy as np

from plumepilot_core.body.chassis import Chassis, arc
from plumepilot_core.maths.geometry import Pose

MARGIN = 0.008  # metres beyond the gate's clearance, for the lidar's noise
CRAMP = 12.0  # seconds that it is worth to gain a metre of room to turn in
LOOK = 0.7  # seconds for which a way round is imagined


def aim(path: np.ndarray, place: complex, ahead: float) -> tuple[np.ndarray, complex]:
    """What is left of the path, and its first point that is `ahead` metres away, or its end."""
    path = path[np.abs(path[:8] - place).argmin() :]
    far = np.flatnonzero(np.abs(path - place) >= ahead)
    return path, complex(path[far[0] if len(far) else -1])


class Follower:
    def __init__(self, chassis: Chassis, steer: float) -> None:
        """`steer` is the turn rate for each radian by which the target lies to a side."""
        self._chassis, self._steer = chassis._replace(clearance=chassis.clearance + MARGIN), steer
        self._room = self._chassis.reach + self._chassis.clearance + 2 * MARGIN  # to turn in
        speeds, turns = np.meshgrid([1, 0.4, 0, -0.4], [-1, -0.5, -0.2, 0, 0.2, 0.5, 1])
        moving = (speeds != 0) | (turns != 0)
        self._fan = chassis.limit(np, chassis.max_speed * speeds[moving], chassis.max_turn_rate * turns[moving])
        self._ends = arc(*self._fan, LOOK)

    def command(self, points: np.ndarray, pose: Pose, target: complex) -> tuple[float, float]:
        """The speed and turn rate. `points` are the scan, in the robot's frame."""
        chassis, target = self._chassis, pose.to(Pose(target)).place
        # Where there is no room to turn round, it backs out.
        way = -1 if target.real < 0 and np.abs(points).min(initial=math.inf) < self._room else 1
        angle = cmath.phase(way * target)
        turn = math.copysign(min(self._steer * abs(angle), chassis.max_turn_rate), angle)
        speed = min(chassis.max_speed, chassis.top_speed - abs(turn) * chassis.track / 2) * (abs(angle) < 0.9)
        speed, turn = map(float, chassis.limit(np, way * max(speed, 0), turn))
        return self.unblocked(points, speed, turn, target, way)

    def unblocked(
        self, points: np.ndarray, speed: float, turn: float, target: complex, way: int = 1
    ) -> tuple[float, float]:
        """This command if the gate would pass it, and otherwise the one that best leads towards the target."""
        chassis = self._chassis
        if not chassis.blocked(points, np.array([speed]), np.array([turn]))[0]:
            return speed, turn
        left = (target - self._ends[0]) * np.exp(-1j * self._ends[1])
        seconds = np.abs(left) / chassis.max_speed + 1.5 * np.abs(np.angle(way * left)) / chassis.max_turn_rate
        near = points[np.abs(points) < 2 * self._room]
        seconds += CRAMP * (self._room - np.abs(near[:, None] - self._ends[0]).min(axis=0, initial=self._room))
        seconds[chassis.blocked(points, *self._fan)] = math.inf
        best = seconds.argmin()
        return (float(self._fan[0][best]), float(self._fan[1][best])) if seconds[best] < math.inf else (0.0, 0.0)
