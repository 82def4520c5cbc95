"""Explore while there is no odor, track when there is, go round what blocks the way, and declare."""

import cmath
import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.maths.arrays import ease
from plumepilot_core.maths.geometry import EVERYWHERE, Pose
from plumepilot_core.mission.scout import Scout
from plumepilot_core.mission.stand_off import MARGIN
from plumepilot_core.navigation.pieces import Pieces
from plumepilot_core.navigation.routes import Routes
from plumepilot_core.sensing.senses import CLEAN
from plumepilot_core.trackers.tracker import Move

EXPLORING, TRACKING, GOING_ROUND, CHECKING = "exploring", "tracking", "going round", "checking"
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


class RoomSearch:
    """One search. `step` is the tracker's longest move, and `stride` the longest while exploring."""

    def __init__(
        self,
        new_tracker: Callable[[], Any],
        chassis: Chassis,
        step: float,
        stride: float,
        box: tuple[float, ...] = EVERYWHERE,
        stand_off: float = 0.0,
    ) -> None:
        self.routes, self.doing = Routes(chassis, box), EXPLORING
        self._new_tracker, self._longest, self._stride, self._step = new_tracker, step, stride, min(step, LARGEST)
        self._scout, self._tracker = Scout(self.routes, self._step, stride), new_tracker()
        self._path = np.empty(0, complex)  # round an obstacle, or to the next check
        self._clean = self._hits = self._still = 0
        self._concentration, self._upwind = 0.0, 0j  # the latter where odor was met
        self._claim: Move | None = None  # the tracker's latest declaration
        self._strongest = 0.0, 0j
        self.inputs: list[float] | None = None  # of the tracker's rules, if the last decision asked them
        self._checks: list[complex] = []
        self._borne_out, self._refuted, self._stand_off = False, False, stand_off
        self._lately, self._smelt = deque[complex](maxlen=LINGER), False

    @property
    def ending(self) -> str:
        """Why `decide` gave None."""
        return "Searched, and met odor, but could not locate its source" if self._smelt else "Searched, nothing found"

    def decide(
        self, concentration: float, wind: Sequence[float], pose: Sequence[float], left: float = math.inf
    ) -> Pieces[Move | None]:
        """The next move, or None when the room is searched. Give `routes.look` a scan from this place first.

        `left` is the seconds until the time limit. A declaration that there is no more time to check is let stand.
        """
        self.routes.pose = Pose(complex(*pose[:2]), pose[2])
        self._take_in(concentration, complex(*wind))
        self.inputs = None
        yield
        move: complex | None = 0j
        if self.doing in (TRACKING, GOING_ROUND):
            wanted = self._tracker.step(concentration=concentration, wind=wind, pose=pose)
            self.inputs = getattr(self._tracker, "inputs", None)
            yield
            self._hear(wanted)
            if self.doing != CHECKING:
                move = yield from self._track(
                    cmath.rect(min(wanted.length, self._longest), wanted.heading), complex(*wind)
                )
        if self.doing == CHECKING:
            move = yield from self._check()
        if self.doing == EXPLORING:
            move = yield from self._explore()
        stands = self._borne_out or (not self._refuted and (move is None or left < LAST_CALL))
        claim = self._claim if self._claim and stands else Move(0, 0)
        if move is None and not claim.source:
            return None
        return replace(claim, heading=cmath.phase(move) if move else pose[2], length=abs(move or 0))

    def _turn_to(self, doing: str) -> None:
        self.doing, self._path, self._scout.path, self._still = doing, self._path[:0], self._path[:0], 0

    def _take_in(self, concentration: float, wind: complex) -> None:
        hit = concentration > CLEAN
        rising, self._concentration = hit and concentration > self._concentration, concentration
        self._hits, self._clean = self._hits + hit, 0 if hit else self._clean + 1
        self._smelt |= self._hits >= REAL
        self._scout.note(wind, hit)
        if concentration > self._strongest[0]:
            self._strongest = concentration, self.routes.pose.place
        if self.doing == CHECKING:
            found = rising and ((self.routes.pose.place - self._claimed) / self._way_up).real > BEYOND * self._step
            self._refuted = found
        else:
            found, self._upwind = hit and self.doing == EXPLORING, ease(self._upwind, -wind, 0.2 * hit)
        if found:
            self._tracker = self._new_tracker()
            self._turn_to(TRACKING)
        elif self.doing == TRACKING and (self._clean > COLD or self._still > TRAPPED):
            self._turn_to(EXPLORING)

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
            self._checks.append(self._strongest[1])
            self._turn_to(CHECKING)

    def _check(self) -> Pieces[complex]:
        while not (move := self._along_path(self._stride)) and self._checks:
            goal = self._checks.pop(0)
            span = abs(goal - self.routes.pose.place) + 1
            plan = yield from self.routes.plan(span, hopeful=True)
            cells = np.flatnonzero(plan.cost < 2 * span)
            gaps = np.abs(plan.places(cells) - goal)
            self._path = plan.path(cells[gaps.argmin()]) if gaps.min(initial=math.inf) < 4 * self._step else self._path
        if not move:
            self._tracker, self._clean = self._new_tracker(), 0
            self._turn_to(TRACKING)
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
        blocked = abs(move) < abs(wanted) / 2 and upwind and self._clean < 3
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
        self.doing = GOING_ROUND if way_round else TRACKING
        self._still = 0 if abs(way_round or move) > self._step / 4 else self._still + 1
        return way_round or move

    def _along_path(self, longest: float) -> complex:
        self._path, move = self.routes.along(self._path, longest)
        return move
