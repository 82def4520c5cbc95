"""A robot's outline and motors, and whether a command would carry it into something."""

import math
from typing import NamedTuple

import numpy as np

from plumepilot_core.maths.arrays import Array, Namespace
from plumepilot_core.maths.geometry import distance_to_box

AHEAD = np.linspace(0, 0.4, 9)  # seconds: a scan's age, a cycle, and the wheels coming to rest
SLACK = 0.001  # metres by which a move along a wall may seem to near it


class Chassis(NamedTuple):
    """By default the paper's eMIR. The outline is a rectangle with a rim, so either a box or a disc."""

    length: float = 0.3
    width: float = 0.25
    radius: float = 0.0  # of the rim
    x: float = 0.0  # of the rectangle's middle, forward of the axle
    track: float = 0.24
    top_speed: float = 0.185  # of a wheel
    floor: float = 0.3  # the slowest that a wheel turns steadily, as a share of that
    max_speed: float = 0.185
    max_turn_rate: float = math.pi / 2
    clearance: float = 0.05  # that the gate keeps round the outline

    @property
    def reach(self) -> float:
        """From the axle's middle to the farthest corner."""
        return math.hypot(abs(self.x) + self.length / 2, self.width / 2) + self.radius

    def gap(self, points: np.ndarray) -> np.ndarray:
        """From the outline to points in the robot's frame; 0 or less inside it."""
        box = (self.x - self.length / 2, self.x + self.length / 2, -self.width / 2, self.width / 2)
        return distance_to_box(np, points.real, points.imag, box) - self.radius

    def limit(self, xp: Namespace, speed: Array, turn: Array) -> tuple[Array, Array]:
        """Both shrink together, which keeps the path's curvature."""
        wheel = abs(speed) + abs(turn) * self.track / 2  # the faster one's speed
        over = xp.maximum(abs(speed) / self.max_speed, abs(turn) / self.max_turn_rate)
        over = xp.maximum(over, wheel / self.top_speed)
        over = xp.maximum(over, 1)
        return speed / over, turn / over

    def blocked(self, points: np.ndarray, speeds: np.ndarray, turns: np.ndarray) -> np.ndarray:
        """For each command. A robot that is already too near may still move away."""
        farthest = self.reach + self.clearance + np.abs(speeds).max() * AHEAD[-1]
        near = points[np.abs(points) < farthest]
        if not len(near):
            return np.zeros(len(speeds), bool)
        place, heading = arc(speeds, turns, AHEAD[:, None])
        turn_back = np.exp(-1j * heading)
        gaps = self.gap((near - place[..., None]) * turn_back[..., None])  # [times, commands, points]
        least = gaps.min(axis=2, where=gaps[0] > 0, initial=math.inf)
        now = least[0, 0]
        # The slack ends at half the clearance, or a slow robot could creep right up to a wall.
        allowed = now - SLACK if now - SLACK > self.clearance / 2 else now - 1e-6
        return least[1:].min(axis=0) < min(self.clearance, allowed)


EMIR_CHASSIS = Chassis()


def arc(speed: Array, turn: Array, seconds: Array) -> tuple[Array, Array]:
    """Where a command leads, as x + iy in the robot's frame, and the heading there."""
    heading = turn * seconds
    chord = speed * seconds * np.sinc(heading / math.tau)
    return chord * np.exp(0.5j * heading), heading
