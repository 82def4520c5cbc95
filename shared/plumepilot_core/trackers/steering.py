"""What chooses a search's moves: a model, or a user's own tracker."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.moves.kind import NOISES
from plumepilot_core.moves.outlook import Outlook, safer_heading
from plumepilot_core.moves.step import TrackerState, first_state, take_step
from plumepilot_core.rules.onnx_network import Network
from plumepilot_core.rules.table import runnable
from plumepilot_core.sensing.known import NO_WIND, Known
from plumepilot_core.sensing.samples import Observation
from plumepilot_core.trackers.model import TrackerModel


@dataclass(frozen=True)
class Move:
    heading: float  # radians, in the caller's frame
    length: float
    source: tuple[float, float] | None = None  # None until the source is declared
    uncertainty: float | None = None  # radius round `source`


class Steering(Protocol):
    inputs: list[float] | None  # of its rules, at the last step
    declares: bool  # whether it alone may declare, and the belief may not

    def steer(self, now: Observation, outlook: Outlook | None) -> Move:
        """The next move, in metres, kept from the source."""


NewSteering = Callable[[Known], Steering]


class ByModel:
    declares = False

    def __init__(self, model: TrackerModel, known: Known, seed: int) -> None:
        self._kind = model.kind
        self._step = known.step
        self._params = runnable({name: np.float64(value) for name, value in model.params.items()})
        if model.network and model.kind.rules:
            self._params["network"] = Network(model.network, model.kind.rules)
        self._random = np.random.default_rng(seed)
        self._state: TrackerState | None = None
        self.inputs: list[float] | None = None

    def steer(self, now: Observation, outlook: Outlook | None) -> Move:
        noise = self._random.random(NOISES)
        state = self._state or first_state(np, self._kind, self._params, now, noise)
        self._state, action = take_step(np, self._kind, self._params, state, now, noise, outlook)
        self.inputs = action.inputs and [float(value) for value in action.inputs]
        return Move(float(action.heading), float(action.length) * self._step)


class OwnTracker(Protocol):
    def step(self, concentration: float, wind: Sequence[float] | None, pose: Sequence[float]) -> Move: ...


OwnFactory = Callable[..., OwnTracker]  # called with max_step and seed, once for each search


def checked(move: Move) -> Move:
    """A user's move may be any object with these attributes."""
    try:
        heading, length = float(move.heading), float(move.length)
        source, uncertainty = getattr(move, "source", None), getattr(move, "uncertainty", None)
        x, y = (0.0, 0.0) if source is None else map(float, source)
        uncertainty = math.nan if uncertainty is None else float(uncertainty)
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"step() must return an object with heading, length and optionally source: {error}") from error
    if not math.isfinite(heading + length + x + y) or length < 0:
        raise InputError(f"step() must return finite numbers and a length of 0 or more, not {move!r}")
    return Move(heading, length) if source is None else Move(heading, length, (x, y), uncertainty)


class ByOwnCode:
    inputs: list[float] | None = None

    def __init__(self, factory: OwnFactory, known: Known, seed: int) -> None:
        self._known = known
        self._tracker = factory(max_step=known.step, seed=seed)
        self.declares = bool(getattr(self._tracker, "declares", False))

    def steer(self, now: Observation, outlook: Outlook | None) -> Move:
        step = self._known.step
        wind = None if self._known.wind == NO_WIND else (float(now.wind_x), float(now.wind_y))
        pose = float(now.x) * step, float(now.y) * step, float(now.heading)
        move = checked(self._tracker.step(concentration=float(now.concentration), wind=wind, pose=pose))
        heading = move.heading if outlook is None else float(safer_heading(np, outlook, move.heading, None))
        return Move(heading, min(move.length, step), move.source, move.uncertainty)
