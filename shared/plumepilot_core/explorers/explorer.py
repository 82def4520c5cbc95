"""An explorer for anybody's own loop or simulator."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from plumepilot_core.body.chassis import EMIR_CHASSIS, Chassis
from plumepilot_core.errors import InputError
from plumepilot_core.explorers import net, simple
from plumepilot_core.explorers.follow import Follower
from plumepilot_core.explorers.frontier import REACH, Frontier
from plumepilot_core.explorers.model import ExplorerModel
from plumepilot_core.maths.arrays import finite
from plumepilot_core.maths.geometry import EVERYWHERE, Pose
from plumepilot_core.navigation import scans
from plumepilot_core.navigation.occupancy import OccupancyGrid

FIRST_LOOKS = 5  # scans that are all mapped before the robot moves; after them, every other one is


class Explorer:
    """One exploration. Make a new explorer for the next.

    `box` is (x0, x1, y0, y1), where the robot's centre may go. A `bare` one keeps no map that it does not
    need, and a bare network gets no help in keeping the gate's clearance.
    """

    def __init__(
        self,
        model: ExplorerModel,
        chassis: Chassis = EMIR_CHASSIS,
        box: tuple[float, ...] = EVERYWHERE,
        seed: int = 0,
        bare: bool = False,
    ) -> None:
        self.model, self.grid, self._chassis, self._box, self._steps = model, OccupancyGrid(), chassis, box, 0
        self._frontier = Frontier(model.params, chassis, box, self.grid) if model.kind == "frontier" else None
        self._mapping = not bare or bool(self._frontier)
        self._follower = None if bare else Follower(chassis, 1)
        self._step: Callable[[float, np.ndarray, Pose], tuple[float, float]] = self._by_network
        if self._frontier:
            self._step = self._frontier.step
        elif model.kind == "wall-follower":
            self._step = simple.WallFollower(chassis, float(model.params["berth"])).step
        elif model.kind == "random-walk":
            self._step = simple.RandomWalk(chassis, seed).step

    @property
    def done(self) -> bool:
        """Nothing is left to explore. Only the kind with a map can know."""
        return bool(self._frontier and self._frontier.done)

    def step(self, time: float, ranges: Sequence[float] | np.ndarray, pose: Sequence[float]) -> tuple[float, float]:
        """Take one scan, about ten times a second, and give the speed and the turn rate.

        `ranges` are 360 distances from the axle's middle, one for each degree counter-clockwise from straight ahead,
        with 0, NaN or infinity for no return. `pose` is (x, y, heading).
        """
        (time,) = finite(time, 0, "time must be seconds")
        pose = finite(pose, 3, "pose must be (x, y, heading)")
        try:
            ranges = np.asarray(ranges, float).reshape(360)
        except (TypeError, ValueError) as error:
            raise InputError(f"a step takes 360 ranges, one for each degree: {error}") from error
        ranges, at = np.where(np.isfinite(ranges), ranges, 0), Pose(complex(*pose[:2]), pose[2])
        self._steps += 1
        if self._mapping and (self._steps % 2 or self._steps <= FIRST_LOOKS):
            sight = float(self.model.params.get("sight", 0))
            self.grid.add(at.place, at.carry(scans.points_of(ranges)), REACH, sight)
        if self._steps < FIRST_LOOKS:
            return 0.0, 0.0
        return self._step(time, ranges if self._frontier else self._fenced(ranges, at), at)

    def sectors(self, ranges: np.ndarray, pose: Sequence[float]) -> np.ndarray:
        """What a network is given of a scan."""
        return scans.pool(self._fenced(ranges, Pose(complex(*pose[:2]), pose[2])))

    def _fenced(self, ranges: np.ndarray, pose: Pose) -> np.ndarray:
        """An explorer with no map sees the box as walls, which stand where they would stop the robot's centre in it."""
        if self._box == EVERYWHERE:
            return ranges
        (x0, x1, y0, y1), (x, y), ways = (
            self._box,
            (pose.place.real, pose.place.imag),
            Pose(0, pose[1]).carry(scans.BEAMS),
        )
        rim = self._chassis.width / 2 + self._chassis.radius
        with np.errstate(divide="ignore"):
            across = (np.where(ways.real > 0, x1 - x, x - x0) + rim) / np.abs(ways.real)
            along = (np.where(ways.imag > 0, y1 - y, y - y0) + rim) / np.abs(ways.imag)
        to_box = np.minimum(across, along)
        to_fence = np.maximum(to_box, 0.01)
        to_walls = np.where(ranges > 0, ranges, math.inf)
        return np.minimum(to_walls, to_fence)

    def _by_network(self, time: float, ranges: np.ndarray, pose: Pose) -> tuple[float, float]:
        speed, turn = net.command(np, self.model.design, self.model.params, self._chassis, scans.pool(ranges))
        if not self._follower:
            return float(speed), float(turn)
        # With no memory, it would ask for the same again for ever once the gate had refused it.
        points = scans.points_of(ranges)
        away = -np.sign(points[np.abs(points).argmin()]) if len(points) else 0
        return self._follower.unblocked(points, float(speed), float(turn), complex(0.3 * away))
