"""From samples and scans to moves. It touches no device, so a log can be played through it again."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plumepilot_core import Move, Tracker
from plumepilot_core.maths.geometry import Pose, share_inside
from plumepilot_core.mission.blind_search import BlindSearch
from plumepilot_core.mission.room_search import RoomSearch
from plumepilot_core.mission.stand_off import StandOff
from plumepilot_core.navigation.pieces import Pieces
from plumepilot_core.sensing.concentration import follow_haze, rescale
from plumepilot_core.sensing.samples import Sample
from plumepilot_core.sensing.senses import CLEAN
from plumepilot_core.sensing.stuck_gas import StuckGas
from plumepilot_core.trackers.model import TrackerModel
from plumepilot_device.config.schema import Config
from plumepilot_device.control.log_writer import Record

FIT = 3.0  # metres: half the side of the square that a stand-off fits the source in, when a lidar finds the trail


class Decision(NamedTuple):
    baseline: float
    concentration: float
    move: Move | None  # None when the whole room is searched


class Pilot:
    def __init__(self, config: Config, model: TrackerModel, mapping: bool) -> None:
        """A `mapping` one runs the lidar's mission round its tracker."""
        assert config.gas and config.gas.baseline is not None
        self._box, self._gas, self._mission, self._model = config.area.box, config.gas, config.mission, model
        self.baseline, self._haze, self._taken = config.gas.baseline, None, 0
        self.stuck = StuckGas(self.baseline)
        self._sample = Sample(0.0, 0.0, (0.0, 0.0), (config.start.x, config.start.y, 0.0))
        self.inputs: list[float] | None = None  # of the rules, if the last decision asked them
        self.search: RoomSearch | BlindSearch | None = None
        if mapping and model.kind.blind:
            self._begin(self._box)
            self.search = BlindSearch(self, config.chassis, self._box)
        elif mapping:
            sizes = self._mission.max_step, max(self._mission.stride, self._mission.max_step)
            self.search = RoomSearch(self._on_new_trail, config.chassis, *sizes, self._box, self._mission.stand_off)
        else:
            self._begin(self._box)

    def _begin(self, box: tuple[float, ...]) -> None:
        mission, self._stand_off, self._trail_box = self._mission, None, box
        self._claim: Move | None = None  # a declaration that waits for the sensor to bear it out
        self._tracker = Tracker(self._model, mission.max_step, mission.seed)
        if mission.stand_off:
            self._stand_off = StandOff(box, mission.stand_off, self.baseline, self._gas.lag, mission.dwell)

    def _on_new_trail(self) -> "Pilot":
        _, _, wind, (x, y, _) = self._sample
        middle, (x0, x1, y0, y1) = complex(x, y) - cmath.rect(FIT / 2, math.atan2(wind[1], wind[0])), self._box
        x, y = min(max(middle.real, x0), x1), min(max(middle.imag, y0), y1)
        self._begin((max(x0, x - FIT), min(x1, x + FIT), max(y0, y - FIT), min(y1, y + FIT)))
        return self

    def step(self, concentration: float, wind: Sequence[float], pose: Sequence[float]) -> Move:
        """As a tracker's, but with the stand-off, and with no declaration that rests on a stuck sensor."""
        move = self._tracker.step(concentration, wind, pose)
        self.inputs = self._tracker.inputs
        if self._stand_off:
            self._stand_off.observe(*self._sample)
            move = self._stand_off.steer(move, self.search.routes.free_lengths if self.search else None)
        claim = move if move.source else self._claim
        self._claim = None
        if not claim or not claim.source:
            return move
        if not self.stuck.now and self.stuck.bears_out(claim.source):
            return replace(claim, heading=move.heading, length=move.length)
        if self.stuck.now or concentration > CLEAN:
            self._claim = claim
        else:
            self._begin(self._trail_box)  # the sensor works again, and what was learnt from it meanwhile is false
        return Move(move.heading, move.length)

    def look(self, scan: Record) -> None:
        if self.search:
            x, y, heading = scan["pose"]
            self.search.routes.look(Pose(complex(x, y), heading), np.array(scan["ranges"]) / 1000)

    def decide(self, sample: Sample, left: float) -> Pieces[Decision]:
        baseline, self._sample = self.baseline, sample
        if self._gas.follow_haze:
            haze = sample.level if self._haze is None else self._haze
            self._haze, baseline = follow_haze(np, haze, sample.level, baseline, self._taken)
        self._taken, self.inputs = self._taken + 1, None
        concentration = float(rescale(np, sample.level, baseline))
        self.stuck.take(sample.level, concentration > CLEAN, sample.pose[:2])
        if self.search:
            planned = yield from self.search.decide(concentration, sample.wind, sample.pose, left)
            return Decision(float(baseline), concentration, planned)
        move = self.step(concentration, sample.wind, sample.pose)
        dx, dy = move.length * math.cos(move.heading), move.length * math.sin(move.heading)
        share = float(share_inside(np, sample.pose[0], sample.pose[1], dx, dy, self._box))
        return Decision(float(baseline), concentration, replace(move, length=share * move.length))
