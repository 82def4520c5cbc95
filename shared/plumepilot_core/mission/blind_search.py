"""The mission of an odor-blind tracker. It avoids obstacles as any does, but odor never decides what it is doing."""

import cmath
from collections import deque
from dataclasses import replace

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.mission.room_search import SWERVE, TRAPPED, Activity
from plumepilot_core.navigation.pieces import Pieces
from plumepilot_core.navigation.routes import Routes
from plumepilot_core.sensing.samples import Sample
from plumepilot_core.trackers.steering import Move
from plumepilot_core.trackers.tracker import Tracker


class BlindSearch:
    """It ends when it gets nowhere."""

    doing = Activity.EXPLORING
    ending = "The odor-blind tracker got no farther"

    def __init__(self, tracker: Tracker, chassis: Chassis) -> None:
        self.routes = Routes(chassis, tracker.area)
        self.inputs: list[float] | None = None  # of the tracker's rules
        self._tracker = tracker
        self._places = deque[complex](maxlen=TRAPPED)

    def decide(self, sample: Sample, concentration: float) -> Pieces[Move | None]:
        """The tracker's move, turned aside from any obstacle."""
        self.routes.pose = sample.frame
        self._places.append(sample.frame.place)
        yield
        wanted = self._tracker.steer(self.routes.free_lengths)
        self.inputs = self._tracker.inputs
        farthest = max(abs(place - self._places[0]) for place in self._places)
        if len(self._places) == TRAPPED and farthest < wanted.length:
            return None
        move = self.routes.nearest_open(cmath.rect(wanted.length, wanted.heading), SWERVE)
        return replace(wanted, heading=cmath.phase(move) if move else wanted.heading, length=abs(move))
