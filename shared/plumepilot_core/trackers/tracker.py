"""A tracker for anybody's own loop or simulator."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.maths.arrays import finite
from plumepilot_core.rules.onnx_network import Network
from plumepilot_core.rules.table import runnable
from plumepilot_core.sensing.samples import Observation
from plumepilot_core.trackers.kind import NOISES
from plumepilot_core.trackers.model import TrackerModel
from plumepilot_core.trackers.step import TrackerState, first_state, take_step


@dataclass(frozen=True)
class Move:
    heading: float  # radians, in the caller's frame
    length: float
    source: tuple[float, float] | None = None  # None until the tracker declares
    uncertainty: float | None = None  # radius round `source`


class Tracker:
    """One search. Make a new tracker for the next."""

    def __init__(self, model: TrackerModel, max_step: float = 1.0, seed: int = 0) -> None:
        if finite(max_step, 0, "max_step must be a positive length")[0] <= 0:
            raise InputError(f"max_step must be a positive length, not {max_step!r}")
        self.model = model
        self.max_step = max_step
        self._params = runnable({name: np.float64(value) for name, value in model.params.items()})
        if model.network and model.kind.rules:
            self._params["network"] = Network(model.network, model.kind.rules)
        self._random = np.random.default_rng(seed)
        self.inputs: list[float] | None = None  # of its rules, at the last step
        self._search: TrackerState | None = None

    def step(self, concentration: float, wind: Sequence[float], pose: Sequence[float]) -> Move:
        """Take one reading and say where to go next.

        `concentration` is log-rescaled, and 0 in clean air. `wind` is the air's velocity (x, y), and `pose` is
        (x, y, heading), where the robot really got to. They and the move share one fixed frame.
        """
        values = np.array(
            finite(concentration, 0, "concentration must be given")
            + finite(wind, 2, "wind must be (x, y)")
            + finite(pose, 3, "pose must be (x, y, heading)")
        )
        values[0] = max(values[0], 0)
        values[3:5] /= self.max_step
        now, noise, kind = Observation(*values), self._random.random(NOISES), self.model.kind

        state = self._search or first_state(np, kind, self._params, now, noise)
        self._search, action = take_step(np, kind, self._params, state, now, noise)
        self.inputs = action.inputs and [float(value) for value in action.inputs]
        heading, length, verdict = float(action.heading), float(action.length) * self.max_step, self._search.verdict
        if not verdict.declared:
            return Move(heading, length)
        x, y, uncertainty = (float(value) * self.max_step for value in verdict[1:])
        return Move(heading, length, (x, y), uncertainty)
