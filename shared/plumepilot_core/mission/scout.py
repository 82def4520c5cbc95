"""Looking for odor: moves to where a reading would clear the most, until nothing is left."""

import cmath
import math

import numpy as np

from plumepilot_core.maths.arrays import ease
from plumepilot_core.navigation.pieces import Pieces
from plumepilot_core.navigation.routes import Routes
from plumepilot_core.source.suspicion import Suspicion

WAYS = np.exp(1j * math.tau * np.arange(16) / 16)
WORTH_A_STEP, WORTH_A_TRIP = 0.25, 0.1  # gains
TURNING = 0.25  # the share of a gain that turning by a right angle costs
PATIENCE = 12.0  # steps of way, over which a goal's worth falls by a factor of e
SPAN, CHUNK = 8.0, 250  # metres round the robot in which a goal is first sought; and goals between two pauses


class Scout:
    def __init__(self, routes: Routes, step: float, stride: float) -> None:
        self._routes, self._step, self._stride = routes, step, stride
        self.suspicion, self.path = Suspicion(step, routes.box), np.empty(0, complex)
        self._wind, self._readings, self._usual = 0j, 0, 1.0

    def note(self, wind: complex, hit: bool) -> None:
        self._readings += 1
        self._wind = ease(self._wind, wind, max(1 / self._readings, 0.15))
        self.suspicion.note(self._routes.pose, self._routes.ranges, (wind + self._wind) / 2, hit)

    def start_again(self) -> None:
        self.suspicion, self._usual = Suspicion(self._step, self._routes.box), 1.0
        self.suspicion.visit(self._routes.pose.place)

    def move(self) -> Pieces[complex | None]:
        """None when all that can be reached is cleared."""
        while not (move := self._along_path() or self._nearby()):
            if not (yield from self._choose_goal()):
                return None
        return move

    def _along_path(self) -> complex:
        if not len(self.path):
            return 0j
        goal, (self.path, move) = self.path[-1], self._routes.along(self.path, self._stride)
        if not len(self.path):
            self.suspicion.visit(goal)
        return move

    def _nearby(self) -> complex:
        routes = self._routes
        moves = routes.free_lengths(WAYS * cmath.exp(1j * routes.pose.heading), self._stride) * WAYS
        worth = (np.abs(moves) / self._stride) * (1 - TURNING) ** (np.abs(np.angle(WAYS)) / (math.pi / 2))
        moves = moves * cmath.exp(1j * routes.pose.heading)
        gains = self.suspicion.gains(routes.pose.place + moves, self._wind, routes.grid)
        best = (worth * gains).argmax()
        return complex(moves[best]) if gains[best] > WORTH_A_STEP * self._usual and worth[best] > 0.3 else 0j

    def _choose_goal(self) -> Pieces[bool]:
        span = SPAN
        while True:
            plan = yield from self._routes.plan(span)
            goals, gains = plan.spread(np.flatnonzero(plan.cost < math.inf), round(1.5 * self._step / plan.cell)), []
            for at in range(0, len(goals), CHUNK):
                yield
                gains += [self.suspicion.gains(plan.places(goals[at : at + CHUNK]), self._wind, self._routes.grid)]
            gain = np.concatenate([[], *gains])
            if (gain > WORTH_A_TRIP).any():
                worth = gain * (gain > WORTH_A_TRIP) * np.exp(-plan.cost[goals] / (PATIENCE * self._step))
                self.path, self._usual = plan.path(goals[worth.argmax()]), min(gain[worth.argmax()] / 0.5, 1)
                return True
            if plan.whole:
                return False
            span *= 2
