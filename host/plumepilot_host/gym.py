"""The scenarios as a Gymnasium environment: gymnasium.make("plumepilot_host.gym:PlumePilot-v0", scenario="wide")."""

import math
from typing import Any

import gymnasium
import jax
import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.maths.arrays import finite
from plumepilot_core.maths.geometry import rotate
from plumepilot_core.moves.kind import Action
from plumepilot_core.sensing.samples import Observation
from plumepilot_core.source.belief import Verdict
from plumepilot_host.scenarios.draw_plume import Purpose
from plumepilot_host.scenarios.plume import load_scenario
from plumepilot_host.sim.plume.stepped import begin, carry_out
from plumepilot_host.sim.plume.trials import make_trials

SUCCESS_REWARD, FAILURE_REWARD, STEP_REWARD = 1.0, -1.0, -0.01
Info = dict[str, bool]
LIMITS = np.array([1e4, 100, 100, 1e6, 1e6, 1, 1], np.float32)


class PlumeEnv(gymnasium.Env[np.ndarray, np.ndarray]):
    """One search for each episode, on training plumes: `plumepilot eval` never uses these.

    Observation: concentration, wind x and y, position x and y in metres from the start, cosine and sine of the heading.
    Action: the move (x, y) as a share of the longest step, in the same frame. Where the goal is a declaration, a third
    number above 0.5 declares that the source is where the robot stands.
    """

    def __init__(self, scenario: str = "wide", render_mode: str | None = None) -> None:
        if render_mode is not None:
            raise InputError(f"render_mode must be None, not {render_mode!r}; `plumepilot scenario` draws a search")
        self.scenario = load_scenario(scenario)
        self.declares = self.scenario.goal.by == "declaration"
        self.observation_space = gymnasium.spaces.Box(-LIMITS, LIMITS)
        self.action_space = gymnasium.spaces.Box(-1, 1, (3 if self.declares else 2,))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, Info]:
        super().reset(seed=seed)
        trials = make_trials(self.scenario, Purpose.TRAIN, int(self.np_random.integers(2**63)), [0])
        self._size = trials.values["robot.max_step"].item()
        self._trials, self._steps = jax.device_put(trials), 0
        self._robot, self._score, reading = begin(self._trials)
        self._first = self._now = Observation(*np.array(reading.now).ravel())
        return self._observation(), {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, Info]:
        count = 3 if self.declares else 2
        action = np.array(finite(action, count, f"an action must have {count} parts"))
        heading = math.atan2(action[1], action[0]) + self._first.heading
        declared = self.declares and action[2] > 0.5
        move = Action(heading, min(math.hypot(action[0], action[1]), 1.0))
        verdict = Verdict(declared, self._now.x, self._now.y, uncertainty=0)
        move, verdict = jax.tree.map(lambda value: np.full((1, 1), value, np.float32), (move, verdict))
        self._robot, self._score, reading = carry_out(
            self._trials, self._robot, self._score, move, verdict, self._steps
        )
        self._steps += 1
        self._now = Observation(*np.array(reading.now).ravel())

        score = self._score
        right = score.error.item() <= self.scenario.goal.tolerance
        success = right if self.declares else math.isfinite(score.arrival_steps.item())
        ended = bool(success or declared or self._robot.crashed.item())
        reward = SUCCESS_REWARD if success else FAILURE_REWARD if ended else STEP_REWARD
        return self._observation(), reward, ended, score.done.item() and not ended, {"is_success": success}

    def _observation(self) -> np.ndarray:
        now, first = self._now, self._first
        wind = rotate(np, now.wind_x, now.wind_y, -first.heading)
        place = rotate(np, (now.x - first.x) * self._size, (now.y - first.y) * self._size, -first.heading)
        turned = now.heading - first.heading
        values = np.array([now.concentration, *wind, *place, math.cos(turned), math.sin(turned)], np.float32)
        return np.clip(values, -LIMITS, LIMITS)


gymnasium.register("PlumePilot-v0", entry_point="plumepilot_host.gym:PlumeEnv")
