"""Looking for odor: moves to where a reading would test the most of the belief, until nothing is left."""

import cmath
import math

import numpy as np

from plumepilot_core.navigation.occupancy import OccupancyGrid
from plumepilot_core.navigation.pieces import Pieces
from plumepilot_core.navigation.routes import Routes
from plumepilot_core.trackers.tracker import Tracker

WAYS = np.exp(1j * math.tau * np.arange(16) / 16)
WORTH_A_STEP = 0.25  # gains, where 1 is that of untried floor
WORTH_A_TRIP = 0.04
TURNING = 0.25  # the share of a gain that turning by a right angle costs
PATIENCE = 12.0  # steps of way, over which a goal's worth falls by a factor of e
SPAN = 8.0  # metres round the robot in which a goal is first sought
CHUNK = 250  # goals between two pauses
STEADY = 0.5  # the mean of the wind's unit vectors is shorter where odor comes from no one side
FIRST_ODDS = 7.0  # of there being a source, before any reading
MOST_ODDS = 1000.0


def _smelt_from(draught: bool) -> tuple[np.ndarray, np.ndarray]:
    """Offsets in steps, with upwind along +x, of the places that a reading tests; and their shares of it."""
    axis = 1.5 * np.arange(-15, 16)
    offsets = (axis + 1j * axis[:, None]).ravel()
    upwind = np.maximum(offsets.real, 0) * draught
    width = 1.2 + 0.12 * upwind
    chance = np.exp(-upwind / 8 - 0.5 * np.abs(offsets - upwind) ** 2 / width**2)
    near = (chance > 0.14) & (offsets != 0)  # the robot must not go and stand on a likely place
    return offsets[near], chance[near] / chance[near].sum()


SMELT_FROM = {draught: _smelt_from(draught) for draught in (False, True)}


class Scout:
    def __init__(self, routes: Routes, tracker: Tracker, step: float, stride: float) -> None:
        self.path = np.empty(0, complex)
        self._routes = routes
        self._tracker = tracker
        self._step = step
        self._stride = stride
        self._visited = OccupancyGrid(step)
        self._usual_gain = 1.0

    def start_again(self) -> None:
        self._visited = OccupancyGrid(self._step)
        self._usual_gain = 1.0
        self.visit(self._routes.pose.place)

    def visit(self, place: complex) -> None:
        """What is still suspect cannot be smelt from here, and must not draw the robot back."""
        around = place + 0.5 * self._step * np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
        self._visited.cover(around)
        self._visited.inspected.ravel()[self._visited.cells(around)] = True

    def move(self) -> Pieces[complex | None]:
        """None when all that can be reached is cleared."""
        while not (move := self._along_path() or self._nearby()):
            self.path = yield from self.best_trip()
            if not len(self.path):
                return None
        return move

    def _gains(self, places: np.ndarray) -> np.ndarray:
        """How much of the belief a reading at each place would test. Only floor that the lidar has seen counts."""
        wind = complex(*self._tracker.belief.notes.slow)
        offsets, shares = SMELT_FROM[abs(wind) > STEADY]
        points = places[:, None] - self._step * cmath.exp(1j * cmath.phase(wind)) * offsets
        chances = self._tracker.map
        no_source = max(1 - self._tracker.guess.chance, 1 / MOST_ODDS)
        odds = chances.at(points) * chances.chances.size / no_source / FIRST_ODDS
        on_floor = self._routes.grid.evidence_at(points) < 0
        self._visited.cover(places)
        return (odds * on_floor) @ shares * ~self._visited.inspected.ravel()[self._visited.cells(places)]

    def _along_path(self) -> complex:
        if not len(self.path):
            return 0j
        goal = self.path[-1]
        self.path, move = self._routes.along(self.path, self._stride)
        if not len(self.path):
            self.visit(goal)
        return move

    def _nearby(self) -> complex:
        """One move that is worth making, or 0."""
        routes = self._routes
        ways = WAYS * cmath.exp(1j * routes.pose.heading)
        lengths = routes.free_lengths(ways, self._stride)
        right_angles = np.abs(np.angle(WAYS)) / (math.pi / 2)
        worth = lengths / self._stride * (1 - TURNING) ** right_angles
        gains = self._gains(routes.pose.place + lengths * ways)
        best = (worth * gains).argmax()
        good = gains[best] > WORTH_A_STEP * self._usual_gain and worth[best] > 0.3
        return complex(lengths[best] * ways[best]) if good else 0j

    def best_trip(self) -> Pieces[np.ndarray]:
        """The path to the goal that is worth most for its distance. It is empty if none is worth the trip."""
        span = SPAN
        while True:
            plan = yield from self._routes.plan(span)
            goals = plan.spread(np.flatnonzero(plan.cost < math.inf), round(1.5 * self._step / plan.cell))
            gains = np.zeros(len(goals))
            for first in range(0, len(goals), CHUNK):
                yield
                gains[first : first + CHUNK] = self._gains(plan.places(goals[first : first + CHUNK]))
            worth = gains * (gains > WORTH_A_TRIP) * np.exp(-plan.cost[goals] / (PATIENCE * self._step))
            if worth.any():
                self._usual_gain = 2 * gains[worth.argmax()]
                return plan.path(goals[worth.argmax()])
            if plan.whole:
                return np.empty(0, complex)
            span *= 2
