"""The search to compare the mission with. It avoids obstacles as that does, but odor never steers it."""

import cmath
import math

import numpy as np

from plumepilot_core import Move
from plumepilot_core.maths.geometry import EVERYWHERE
from plumepilot_core.mission.room_search import Activity
from plumepilot_core.navigation.occupancy import WALL
from plumepilot_core.navigation.pieces import Pieces
from plumepilot_core.navigation.routes import Routes
from plumepilot_core.navigation.scan_match import walls_of
from plumepilot_core.navigation.scans import points_of
from plumepilot_core.sensing.known import Known
from plumepilot_core.sensing.samples import Sample
from plumepilot_host.analysis.gas_map import gas_map
from plumepilot_host.scenarios.plume import Scenario

LANES = 1.25  # strides between two lanes
LAG = 0.9  # of a move: how far back a reading is placed, for the sensor's lag
LEAD = 0.33  # metres upwind of the map's peak at which the source is put
FEWEST_HITS = 2
LAST_CALL = 20.0  # seconds before the end, at which it declares what it has


class FullSweep:
    """Lanes along the walls over the whole room, and then the peak of a gas map."""

    doing = Activity.EXPLORING
    inputs: list[float] | None = None  # it has no rules
    doubts = 0

    def __init__(self, scenario: Scenario, known: Known, seed: int) -> None:
        self._deadline = scenario.goal.seconds - LAST_CALL
        self.routes, self._stride = Routes(scenario.body.chassis, EVERYWHERE), scenario.body.stride
        self._readings: list[tuple[complex, float, complex]] = []
        self._path, self._origin, self._way = np.empty(0, complex), 0j, 0j
        self._visited: list[complex] = []

    def decide(self, sample: Sample, concentration: float) -> Pieces[Move | None]:
        place, heading = sample.frame
        wind = complex(*sample.wind)
        if not self._readings:
            self._lay_lanes(place, wind)
        before = self._visited[-1] if self._visited else place
        self._readings.append((place + LAG * (before - place), 2**concentration - 1, wind))
        self._visited.append(place)
        while not (move := self._next_move(heading)):
            if not (yield from self._choose_goal()):
                return self._peak()
        return self._peak() if sample.time > self._deadline else Move(cmath.phase(move), abs(move))

    def _lay_lanes(self, place: complex, wind: complex) -> None:
        """Along whichever pair of walls lies more across the wind."""
        walls = walls_of(points_of(self.routes.ranges)).moved(self.routes.pose)
        way = cmath.exp(0.25j * cmath.phase((walls.normals**4).sum()))
        self._origin, self._way = place, way if abs((wind / way).imag) > abs((wind / way).real) else 1j * way

    def _on_lane(self, places: np.ndarray) -> np.ndarray:
        at, gap = (places - self._origin) / self._way, LANES * self._stride
        return self._origin + self._way * (at.real + 1j * gap * np.rint(at.imag / gap))

    def _new(self, places: np.ndarray) -> np.ndarray:
        return np.abs(places[:, None] - self._visited).min(axis=1) > 0.8 * self._stride

    def _next_move(self, heading: float) -> complex:
        place, goal = self.routes.pose.place, self._path[-1:]
        self._path, move = self.routes.along(self._path, self._stride)
        if move:
            return move
        self._visited[:0] = goal
        moves = self._on_lane(place + self._stride * self._way * np.array([1, -1])) - place
        lengths = np.minimum(np.abs(moves), self._stride)
        free = self.routes.free_lengths(moves / np.abs(moves), self._stride) > 0.99 * lengths
        moves = (moves * lengths / np.abs(moves))[free & self._new(place + moves)]
        return complex(moves[(moves * cmath.exp(-1j * heading)).real.argmax()]) if len(moves) else 0j

    def _choose_goal(self) -> Pieces[bool]:
        """The nearest piece of a lane that has not been driven. Those to one side come first."""
        plan = yield from self.routes.plan(1000)
        cells = np.flatnonzero(plan.cost < math.inf)
        cells = cells[np.abs(self._on_lane(plan.places(cells)) - plan.places(cells)) < plan.cell / 2]
        cells = cells[self._new(plan.places(cells))]
        if len(cells):
            self._path = plan.path(cells[(plan.cost[cells] + 1.2 * (plan.places(cells) / self._way).imag).argmin()])
        return bool(len(cells))

    def _peak(self) -> Move | None:
        places, counts, winds = map(np.array, zip(*self._readings, strict=True))
        if np.count_nonzero(counts) < FEWEST_HITS:
            return None
        gas = gas_map(places, counts, winds)
        peak = np.nanargmax(np.where(self.routes.grid.evidence_at(gas.places) > WALL, np.nan, gas.mean))
        source = gas.places.flat[peak] - cmath.rect(LEAD, cmath.phase(gas.wind.flat[peak]))
        return Move(0, 0, (source.real, source.imag), math.nan)
