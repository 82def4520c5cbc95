"""The mission of an odor-blind tracker. It avoids obstacles as any does, but odor never decides what it is doing."""

import cmath
from collections import deque
from dataclasses import replace

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.maths.geometry import EVERYWHERE
from plumepilot_core.mission.room_search import SWERVE, TRAPPED, Activity
from plumepilot_core.mission.trail import Trail
from plumepilot_core.navigation.pieces import Pieces
from plumepilot_core.navigation.routes import Routes
from plumepilot_core.sensing.samples import Sample
from plumepilot_core.trackers.tracker import Move


class BlindSearch:
    """It ends when it gets nowhere."""

    doing = Activity.EXPLORING
    ending = "The odor-blind tracker got no farther"

    def __init__(self, trail: Trail, chassis: Chassis, box: tuple[float, ...] = EVERYWHERE) -> None:
        self.routes = Routes(chassis, box)
        self.inputs: list[float] | None = None  # of the tracker's rules
        self._trail = trail
        self._places = deque[complex](maxlen=TRAPPED)

    def decide(self, sample: Sample, concentration: float, seconds_left: float) -> Pieces[Move | None]:
        """The tracker's move, turned aside from any obstacle."""
        self.routes.pose = sample.frame
        self._places.append(sample.frame.place)
        yield
        wanted = self._trail.step(sample, concentration, self.routes.free_lengths)
        self.inputs = self._trail.inputs
        farthest = max(abs(place - self._places[0]) for place in self._places)
        if len(self._places) == TRAPPED and farthest < wanted.length:
            return None
        move = self.routes.nearest_open(cmath.rect(wanted.length, wanted.heading), SWERVE)
        return replace(wanted, heading=cmath.phase(move) if move else wanted.heading, length=abs(move))
