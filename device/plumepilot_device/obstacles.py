"""Whether a command would carry the robot's outline into what the lidar sees."""

import math

import numpy as np

from plumepilot_core.geometry import distance_to_box, roll, rotate
from plumepilot_device.config import FootprintSettings
from plumepilot_device.readings import STOP, Command, Scan

AHEAD = np.linspace(0, 0.4, 9)[:, None]  # seconds: a scan's age, a cycle, and the wheels coming to rest
SLACK = 0.001  # metres by which a move along a wall may seem to near it


class Obstacles:
    def __init__(self, footprint: FootprintSettings, clearance: float) -> None:
        self._box, self._rim, self._clearance = footprint.box, footprint.radius, clearance
        self._reach = math.hypot(abs(footprint.x) + footprint.length / 2, footprint.width / 2) + self._rim + clearance

    def _gap(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return distance_to_box(np, x, y, self._box) - self._rim

    def outside(self, scan: Scan) -> Scan:
        """Without the robot's own parts, such as a mast. `scan` is in the robot's frame."""
        keep = self._gap(scan.x, scan.y) > 0
        return Scan(scan.time, scan.x[keep], scan.y[keep])

    def block(self, scan: Scan, pose: tuple[float, ...], command: Command) -> bool:
        """A robot that is already too near may still move away. `scan` is in the frame of the pose."""
        if command == STOP:
            return False
        x, y = scan.x - pose[0], scan.y - pose[1]
        near = x * x + y * y < (self._reach + abs(command.speed) * AHEAD[-1, 0]) ** 2
        if not near.any():
            return False
        left, right = (command.speed - command.turn / 2) * AHEAD, (command.speed + command.turn / 2) * AHEAD
        dx, dy, heading = roll(np, (0, 0, pose[2]), left, right, 1)
        gaps = self._gap(*rotate(np, x[near] - dx, y[near] - dy, -heading))
        now, *later = gaps.min(axis=1, where=gaps[0] > 0, initial=math.inf)
        # The slack ends at half the clearance, or a slow robot could creep right up to a wall.
        least = now - SLACK if now - SLACK > self._clearance / 2 else now - 1e-6
        return bool(min(later) < min(self._clearance, least))
