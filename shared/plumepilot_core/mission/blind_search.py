"""The mission of an odor-blind tracker. It avoids obstacles as any does, but odor never decides what it is doing."""

import cmath
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.maths.geometry import EVERYWHERE, Pose
from plumepilot_core.mission.room_search import SWERVE, TRAPPED
from plumepilot_core.navigation.pieces import Pieces
from plumepilot_core.navigation.routes import Routes
from plumepilot_core.trackers.tracker import Move


class BlindSearch:
    """It ends when it gets nowhere."""

    doing, ending = "exploring", "The odor-blind tracker got no farther"

    def __init__(self, tracker: Any, chassis: Chassis, box: tuple[float, ...] = EVERYWHERE) -> None:
        self.routes, self._tracker, self._places = Routes(chassis, box), tracker, list[complex]()

    def decide(
        self, concentration: float, wind: Sequence[float], pose: Sequence[float], left: float
    ) -> Pieces[Move | None]:
        self.routes.pose = Pose(complex(*pose[:2]), pose[2])
        yield
        wanted, self._places = (
            self._tracker.step(concentration=concentration, wind=wind, pose=pose),
            [*self._places, complex(*pose[:2])][-TRAPPED:],
        )
        if len(self._places) == TRAPPED and np.abs(np.subtract(self._places, self._places[0])).max() < wanted.length:
            return None
        move = self.routes.nearest_open(cmath.rect(wanted.length, wanted.heading), SWERVE)
        return replace(wanted, heading=cmath.phase(move) if move else wanted.heading, length=abs(move))
