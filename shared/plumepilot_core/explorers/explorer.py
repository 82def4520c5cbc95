"""An explorer for anybody's own loop or simulator."""

import math
from collections.abc import Sequence

import numpy as np

from plumepilot_core.body.chassis import EMIR_CHASSIS, Chassis
from plumepilot_core.errors import InputError
from plumepilot_core.explorers.frontier import REACH
from plumepilot_core.explorers.kinds import KINDS, Outfit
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
        self.model = model
        self.grid = OccupancyGrid()
        self._chassis = chassis
        self._box = box
        self._steps = 0
        kind = KINDS[model.kind]
        self._needs_map = kind.needs_map
        self._mapping = kind.needs_map or not bare
        self._steering = kind.start(Outfit(model.params, model.design, chassis, box, self.grid, seed, bare))

    @property
    def done(self) -> bool:
        """Nothing is left to explore. Only the kind with a map can know."""
        return self._steering.done

    def step(self, time: float, ranges: Sequence[float] | np.ndarray, pose: Sequence[float]) -> tuple[float, float]:
        """Take one scan, about ten times a second, and give the speed and the turn rate.

        `ranges` are 360 distances from the axle's middle, one for each degree counter-clockwise from straight ahead,
        with 0, NaN or infinity for no return. `pose` is (x, y, heading).
        """
        (time,) = finite(time, 0, "time must be seconds")
        x, y, heading = finite(pose, 3, "pose must be (x, y, heading)")
        try:
            ranges = np.asarray(ranges, float).reshape(360)
        except (TypeError, ValueError) as error:
            raise InputError(f"a step takes 360 ranges, one for each degree: {error}") from error
        ranges = np.where(np.isfinite(ranges), ranges, 0)
        at = Pose(complex(x, y), heading)
        self._steps += 1
        if self._mapping and (self._steps % 2 or self._steps <= FIRST_LOOKS):
            sight = float(self.model.params.get("sight", 0))
            self.grid.add(at.place, at.carry(scans.points_of(ranges)), REACH, sight)
        if self._steps < FIRST_LOOKS:
            return 0.0, 0.0
        if not self._needs_map:
            ranges = self._fenced(ranges, at)
        return self._steering.step(time, ranges, at)

    def sectors(self, ranges: np.ndarray, pose: Sequence[float]) -> np.ndarray:
        """What a network is given of a scan."""
        x, y, heading = pose
        return scans.pool(self._fenced(ranges, Pose(complex(x, y), heading)))

    def _fenced(self, ranges: np.ndarray, pose: Pose) -> np.ndarray:
        """An explorer with no map sees the box as walls, which stand where they would stop the robot's centre in it."""
        if self._box == EVERYWHERE:
            return ranges
        x0, x1, y0, y1 = self._box
        x, y = pose.place.real, pose.place.imag
        ways = Pose(0, pose.heading).carry(scans.BEAMS)
        rim = self._chassis.width / 2 + self._chassis.radius
        with np.errstate(divide="ignore"):
            across = (np.where(ways.real > 0, x1 - x, x - x0) + rim) / np.abs(ways.real)
            along = (np.where(ways.imag > 0, y1 - y, y - y0) + rim) / np.abs(ways.imag)
        to_box = np.minimum(across, along)
        to_fence = np.maximum(to_box, 0.01)
        to_walls = np.where(ranges > 0, ranges, math.inf)
        return np.minimum(to_walls, to_fence)
