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
    nearest = np.abs(path[:8] - place).argmin()
    path = path[nearest:]
    far = np.flatnonzero(np.abs(path - place) >= ahead)
    target = path[far[0]] if len(far) else path[-1]
    return path, complex(target)


class Follower:
    def __init__(self, chassis: Chassis, steer: float) -> None:
        """`steer` is the turn rate for each radian by which the target lies to a side."""
        self._chassis = chassis._replace(clearance=chassis.clearance + MARGIN)
        self._steer = steer
        self._room = self._chassis.reach + self._chassis.clearance + 2 * MARGIN  # to turn in
        # A fan of commands to try when the wanted one is blocked, and where each leads.
        speeds, turns = np.meshgrid([1, 0.4, 0, -0.4], [-1, -0.5, -0.2, 0, 0.2, 0.5, 1])
        moving = (speeds != 0) | (turns != 0)
        self._speeds, self._turns = chassis.limit(
            np, chassis.max_speed * speeds[moving], chassis.max_turn_rate * turns[moving]
        )
        self._end_places, self._end_headings = arc(self._speeds, self._turns, LOOK)

    def command(self, points: np.ndarray, pose: Pose, target: complex) -> tuple[float, float]:
        """The speed and turn rate. `points` are the scan, in the robot's frame."""
        chassis = self._chassis
        target = pose.to(Pose(target)).place
        # Where there is no room to turn round, it backs out.
        way = -1 if target.real < 0 and np.abs(points).min(initial=math.inf) < self._room else 1
        angle = cmath.phase(way * target)
        turn = math.copysign(min(self._steer * abs(angle), chassis.max_turn_rate), angle)
        speed = 0.0
        if abs(angle) < 0.9:  # otherwise it turns on the spot first
            speed = min(chassis.max_speed, chassis.top_speed - abs(turn) * chassis.track / 2)
        speed, turn = map(float, chassis.limit(np, way * max(speed, 0), turn))
        return self.unblocked(points, speed, turn, target, way)

    def unblocked(
        self, points: np.ndarray, speed: float, turn: float, target: complex, way: int = 1
    ) -> tuple[float, float]:
        """This command if the gate would pass it, and otherwise the one that best leads towards the target."""
        chassis = self._chassis
        if not chassis.blocked(points, np.array([speed]), np.array([turn]))[0]:
            return speed, turn
        to_go = (target - self._end_places) * np.exp(-1j * self._end_headings)
        to_turn = np.abs(np.angle(way * to_go))
        seconds = np.abs(to_go) / chassis.max_speed + 1.5 * to_turn / chassis.max_turn_rate
        near = points[np.abs(points) < 2 * self._room]
        room_at_end = np.abs(near[:, None] - self._end_places).min(axis=0, initial=self._room)
        seconds += CRAMP * (self._room - room_at_end)
        seconds[chassis.blocked(points, self._speeds, self._turns)] = math.inf
        best = seconds.argmin()
        if seconds[best] < math.inf:
            return float(self._speeds[best]), float(self._turns[best])
        return 0.0, 0.0
