"""Explore while there is no odor, track when there is, go round what blocks the way, and declare."""

import cmath
import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum

import numpy as np

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.maths.arrays import ease
from plumepilot_core.maths.geometry import EVERYWHERE
from plumepilot_core.mission.scout import Scout
from plumepilot_core.mission.stand_off import MARGIN
from plumepilot_core.mission.trail import Trail
from plumepilot_core.navigation.pieces import Pieces
from plumepilot_core.navigation.routes import Routes
from plumepilot_core.sensing.samples import Sample
from plumepilot_core.sensing.senses import CLEAN
from plumepilot_core.trackers.tracker import Move

COLD = 80  # readings without odor, after which the trail has died
REAL = 5  # hits that stray readings do not add up to
SWERVE = math.radians(80)  # by which a tracker's move may be turned to pass a thing
UPWIND = 0.5  # the cosine from upwind, beyond which a blocked move is planned round; across the wind, a cast turns back
ROUND = 2.5  # metres: the farthest that a way round leads
LAST_CALL = 20.0  # seconds
LARGEST = 0.3  # metres: the step, at most, that the lengths below go by; a plume does not grow with the robot's moves
LINGER, SPOT = (
    25,
    4.0,
)  # moves, and the steps across that they kept within, after which an obstacle upwind is gone round
TRAPPED = 15  # moves in a row that led nowhere
# In steps from a declared place, with upwind along +x: the corners of the zigzag that checks it;
CHECKS = (4 + 4j, 6 - 4j, 11 + 5j, 14 - 4j)
BEYOND, SAME = 2.5, 3.0  # how far upwind odor tells against it; and how near a second declaration bears it out


class Activity(StrEnum):
    """What a search is doing, in the words of the run log."""

    EXPLORING = "exploring"
    TRACKING = "tracking"
    GOING_ROUND = "going round"
    CHECKING = "checking"


class RoomSearch:
    """One search. `step` is the tracker's longest move, and `stride` the longest while exploring."""

    def __init__(
        self,
        new_trail: Callable[[Sample], Trail],
        chassis: Chassis,
        step: float,
        stride: float,
        box: tuple[float, ...] = EVERYWHERE,
        stand_off: float = 0.0,
    ) -> None:
        self.routes = Routes(chassis, box)
        self.doing = Activity.EXPLORING
        self.inputs: list[float] | None = None  # of the tracker's rules, if the last decision asked them
        self._new_trail = new_trail
        self._longest = step
        self._step = min(step, LARGEST)
        self._stride = stride
        self._stand_off = stand_off
        self._scout = Scout(self.routes, self._step, stride)
        self._trail: Trail | None = None  # once odor has been met
        self._path = np.empty(0, complex)  # round an obstacle, or to the next check
        self._lately = deque[complex](maxlen=LINGER)  # the last places on the trail
        self._hits = 0
        self._readings_since_hit = 0
        self._idle_moves = 0  # in a row
        self._last_concentration = 0.0
        self._strongest = 0.0
        self._strongest_at = 0j
        self._upwind = 0j  # where odor was met
        self._smelt = False  # whether there were more hits than stray readings give
        self._claim: Move | None = None  # the tracker's latest declaration
        self._checks: list[complex] = []  # places that are still to be visited, to check it
        self._borne_out = False
        self._refuted = False

    @property
    def ending(self) -> str:
        """Why `decide` gave None."""
        return "Searched, and met odor, but could not locate its source" if self._smelt else "Searched, nothing found"

    def decide(self, sample: Sample, concentration: float, seconds_left: float = math.inf) -> Pieces[Move | None]:
        """The next move, or None when the room is searched. Give `routes.look` a scan from this place first.

        A declaration that there is no more time to check is let stand.
        """
        self.routes.pose = sample.frame
        self._take_in(sample, concentration)
        self.inputs = None
        yield
        move: complex | None = 0j
        if self._trail and self.doing in (Activity.TRACKING, Activity.GOING_ROUND):
            wanted = self._trail.step(sample, concentration, self.routes.free_lengths)
            self.inputs = self._trail.inputs
            yield
            self._hear(wanted)
            if self.doing != Activity.CHECKING:
                way = cmath.rect(min(wanted.length, self._longest), wanted.heading)
                move = yield from self._track(way, complex(*sample.wind))
        if self.doing == Activity.CHECKING:
            move = yield from self._check(sample)
        if self.doing == Activity.EXPLORING:
            move = yield from self._explore()
        stands = self._borne_out or (not self._refuted and (move is None or seconds_left < LAST_CALL))
        claim = self._claim if self._claim and stands else Move(0, 0)
        if move is None and not claim.source:
            return None
        return replace(claim, heading=cmath.phase(move) if move else sample.frame.heading, length=abs(move or 0))

    def _turn_to(self, doing: Activity) -> None:
        self.doing = doing
        self._path = self._scout.path = np.empty(0, complex)
        self._idle_moves = 0

    def _take_in(self, sample: Sample, concentration: float) -> None:
        """Notes a reading, and takes up a trail or gives one up."""
        wind = complex(*sample.wind)
        hit = concentration > CLEAN
        rising = hit and concentration > self._last_concentration
        self._last_concentration = concentration
        self._hits += hit
        self._readings_since_hit = 0 if hit else self._readings_since_hit + 1
        self._smelt |= self._hits >= REAL
        self._scout.note(wind, hit)
        if concentration > self._strongest:
            self._strongest = concentration
            self._strongest_at = self.routes.pose.place
        if self.doing == Activity.CHECKING:
            found = rising and ((self.routes.pose.place - self._claimed) / self._way_up).real > BEYOND * self._step
            self._refuted = found
        else:
            found = hit and self.doing == Activity.EXPLORING
            self._upwind = ease(self._upwind, -wind, 0.2 * hit)
        if found:
            self._trail = self._new_trail(sample)
            self._turn_to(Activity.TRACKING)
        elif self.doing == Activity.TRACKING and (self._readings_since_hit > COLD or self._idle_moves > TRAPPED):
            self._turn_to(Activity.EXPLORING)

    @property
    def _claimed(self) -> complex:
        return complex(*self._claim.source) if self._claim and self._claim.source else complex(math.inf)

    @property
    def _way_up(self) -> complex:
        return cmath.exp(1j * cmath.phase(self._upwind))

    def _hear(self, wanted: Move) -> None:
        """Behind an obstacle, or where a plume thins out, odor seems to begin too.

        So a declaration is checked from upwind, and a new tracker that sets off from the strongest reading must agree.
        """
        if wanted.source is None:
            return
        place = complex(*wanted.source)
        if abs(place - self._claimed) < SAME * self._step:
            self._borne_out, place = True, (place + self._claimed) / 2
        self._claim = Move(0, 0, (place.real, place.imag), wanted.uncertainty)
        self._refuted = False
        if self._stand_off:
            self.routes.keep_from(self._claimed, self._stand_off + MARGIN)
        if not self._borne_out:
            self._checks = [self._claimed + self._step * self._way_up * offset for offset in CHECKS]
            self._checks.append(self._strongest_at)
            self._turn_to(Activity.CHECKING)

    def _check(self, sample: Sample) -> Pieces[complex]:
        while not (move := self._along_path(self._stride)) and self._checks:
            goal = self._checks.pop(0)
            span = abs(goal - self.routes.pose.place) + 1
            plan = yield from self.routes.plan(span, hopeful=True)
            cells = np.flatnonzero(plan.cost < 2 * span)
            gaps = np.abs(plan.places(cells) - goal)
            self._path = plan.path(cells[gaps.argmin()]) if gaps.min(initial=math.inf) < 4 * self._step else self._path
        if not move:
            self._trail = self._new_trail(sample)
            self._readings_since_hit = 0
            self._turn_to(Activity.TRACKING)
        return move

    def _explore(self) -> Pieces[complex | None]:
        move = yield from self._scout.move()
        if (
            move is None and self._hits >= REAL and (self._refuted or not self._claim)
        ):  # so there is a source, and it was missed
            self._hits = 0
            self._scout.start_again()
            move = yield from self._scout.move()
        return move

    def _track(self, wanted: complex, wind: complex) -> Pieces[complex]:
        if move := self._along_path(self._step):
            return move
        move = self.routes.nearest_open(wanted, SWERVE)
        upwind = (wanted * wind.conjugate()).real < -UPWIND * abs(wanted * wind)
        blocked = abs(move) < abs(wanted) / 2 and upwind and self._readings_since_hit < 3
        self._lately.append(self.routes.pose.place)
        if (
            len(self._lately) == LINGER
            and np.abs(np.subtract.outer(self._lately, self._lately)).max() < SPOT * self._step
        ):
            self._lately.clear()
            wanted = self._way_up
            blocked = self.routes.free_lengths(np.array([wanted]), SPOT * self._step)[0] < SPOT * self._step
        if blocked:
            plan = yield from self.routes.plan(ROUND, hopeful=True)
            along = np.arange(0, ROUND, plan.cell) * wanted / abs(wanted)
            beyond = plan.cells(self.routes.pose.place + along)
            beyond = beyond[
                max(np.argmax(plan.clearance[beyond] < self.routes.room), round(2 * self.routes.room / plan.cell)) :
            ]
            beyond = beyond[plan.cost[beyond] < 1.5 * ROUND]
            self._path = plan.path(beyond[0]) if len(beyond) else self._path
        way_round = self._along_path(self._step)
        self.doing = Activity.GOING_ROUND if way_round else Activity.TRACKING
        self._idle_moves = 0 if abs(way_round or move) > self._step / 4 else self._idle_moves + 1
        return way_round or move

    def _along_path(self, longest: float) -> complex:
        self._path, move = self.routes.along(self._path, longest)
        return move
