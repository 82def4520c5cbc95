"""From readings and scans to moves and a declaration. A robot, a log and a simulated trial can all feed it."""

import cmath
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.maths.geometry import EVERYWHERE, Pose, share_inside
from plumepilot_core.mission.blind_search import BlindSearch
from plumepilot_core.mission.room_search import RoomSearch
from plumepilot_core.mission.trail import Stepping, Trail
from plumepilot_core.navigation.pieces import Pieces
from plumepilot_core.sensing.concentration import follow_haze, rescale
from plumepilot_core.sensing.samples import Sample
from plumepilot_core.sensing.senses import CLEAN
from plumepilot_core.sensing.stuck_gas import StuckGas
from plumepilot_core.source.plume_fit import PlumeFit
from plumepilot_core.trackers.tracker import Move

FIT = 3.0  # metres: half the side of the square that a stand-off fits the source in, when a lidar finds the trail


@dataclass(frozen=True)
class PilotSettings:
    chassis: Chassis
    has_lidar: bool
    max_step: float  # metres: the tracker's longest move
    stride: float  # metres: the longest move while a robot with a lidar explores
    box: tuple[float, ...] = EVERYWHERE  # x0, x1, y0, y1: where the robot's centre may go
    baseline: float = 0.0  # the count that clean air just fails to reach
    follow_haze: bool = True
    stand_off: float = 0.0  # metres to keep from the source. It needs counts, and the two below
    lag: float = 0.0  # seconds: the gas sensor's time constant
    dwell: float = 0.0  # seconds of each stop


class Decision(NamedTuple):
    baseline: float
    concentration: float
    move: Move | None  # None when the whole room is searched


class Pilot:
    """One search. With a lidar it runs a `search` of the room, and with none it follows one trail from the start."""

    def __init__(self, settings: PilotSettings, new_tracker: Callable[[], Stepping], odor_blind: bool = False) -> None:
        self.settings = settings
        self.stuck = StuckGas(settings.baseline)
        self._new_tracker = new_tracker
        self._haze: float | None = None
        self._readings = 0
        self.search: RoomSearch | BlindSearch | None = None
        if not settings.has_lidar:
            self._trail = self._trail_within(settings.box)
        elif odor_blind:
            self.search = BlindSearch(self._trail_within(settings.box), settings.chassis, settings.box)
        else:
            self.search = RoomSearch(
                self._trail_upwind_of,
                settings.chassis,
                step=settings.max_step,
                stride=max(settings.stride, settings.max_step),
                box=settings.box,
                stand_off=settings.stand_off,
            )

    @property
    def inputs(self) -> list[float] | None:
        """Of the tracker's rules, if the last decision asked them."""
        return (self.search or self._trail).inputs

    def look(self, pose: Pose, ranges: np.ndarray) -> None:
        """Takes in a scan: 360 ranges in metres, with 0 for no return."""
        if self.search:
            self.search.routes.look(pose, ranges)

    def decide(self, sample: Sample, seconds_left: float) -> Pieces[Decision]:
        """The next move, from the readings of one stop."""
        baseline = self._baseline_for(sample.level)
        concentration = float(rescale(np, sample.level, baseline))
        move = yield from self.choose(sample, concentration, seconds_left)
        return Decision(baseline, concentration, move)

    def choose(self, sample: Sample, concentration: float, seconds_left: float) -> Pieces[Move | None]:
        """As `decide`, for a caller that has worked out the concentration itself."""
        self.stuck.take(sample.level, concentration > CLEAN, sample.pose[:2])
        if self.search:
            return (yield from self.search.decide(sample, concentration, seconds_left))
        move = self._trail.step(sample, concentration)
        return self._kept_inside(move, sample)

    def _baseline_for(self, level: float) -> float:
        """The calibrated one, or higher as the room fills with haze."""
        baseline = self.settings.baseline
        if self.settings.follow_haze:
            haze = level if self._haze is None else self._haze
            self._haze, baseline = follow_haze(np, haze, level, baseline, self._readings)
        self._readings += 1
        return float(baseline)

    def _kept_inside(self, move: Move, sample: Sample) -> Move:
        """The move, cut short at the edge of the work area."""
        x, y, _ = sample.pose
        dx = move.length * math.cos(move.heading)
        dy = move.length * math.sin(move.heading)
        share = float(share_inside(np, x, y, dx, dy, self.settings.box))
        return replace(move, length=share * move.length)

    def _trail_within(self, box: tuple[float, ...]) -> Trail:
        """A trail whose source lies somewhere in the box."""
        settings = self.settings

        def new_fit() -> PlumeFit | None:
            return PlumeFit(box, settings.baseline, settings.lag, settings.dwell) if settings.stand_off else None

        return Trail(self._new_tracker, new_fit, settings.stand_off, self.stuck)

    def _trail_upwind_of(self, sample: Sample) -> Trail:
        """A trail that was met at this sample. A whole room would be too large for the fit."""
        wind_x, wind_y = sample.wind
        middle = complex(*sample.pose[:2]) - cmath.rect(FIT / 2, math.atan2(wind_y, wind_x))
        x0, x1, y0, y1 = self.settings.box
        x = min(max(middle.real, x0), x1)
        y = min(max(middle.imag, y0), y1)
        return self._trail_within((max(x0, x - FIT), min(x1, x + FIT), max(y0, y - FIT), min(y1, y + FIT)))
