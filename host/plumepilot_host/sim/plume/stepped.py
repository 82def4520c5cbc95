"""Users' own Python trackers, run on the same trials as the models."""

import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.maths.arrays import Array
from plumepilot_core.sensing.samples import Observation
from plumepilot_core.source.passes import Verdict
from plumepilot_core.trackers.kind import Action
from plumepilot_host.sim.plume import world
from plumepilot_host.sim.plume.trials import Trials

Factory = Callable[..., Any]  # called with max_step and seed, once for each search


@jax.jit
def begin(trials: Trials) -> tuple[world.RobotState, world.Score, Observation]:
    robot, score = world.start(trials, 1)
    return robot, score, world.observe(trials, robot, 0)


@jax.jit
def carry_out(
    trials: Trials, robot: world.RobotState, score: world.Score, action: Action, verdict: Verdict, step: Array
) -> tuple[world.RobotState, world.Score, Observation]:
    robot, score = world.take_step(trials, robot, score, action, verdict, step)
    return robot, score, world.observe(trials, robot, step + 1)


def read_move(move: Any, size: float) -> list[float]:
    try:
        source, uncertainty = getattr(move, "source", None), getattr(move, "uncertainty", None)
        x, y = (0, 0) if source is None else source
        values = [float(move.heading), move.length / size, source is not None, x / size, y / size]
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"step() must return an object with heading, length and optionally source: {error}") from error
    if not all(map(math.isfinite, values)) or values[1] < 0:
        raise InputError(f"step() must return finite numbers and a length of 0 or more, not {move!r}")
    return [*values, math.nan if uncertainty is None else uncertainty / size]


def sizes_and_seeds(trials: Trials) -> tuple[list[float], list[int]]:
    return trials.values["robot.max_step"][:, 0].tolist(), (trials.noise.tracker[0, 0, :, 0] * 2**24).astype(
        int
    ).tolist()


def run(factory: Factory, trials: Trials) -> world.Score:
    sizes, seeds = sizes_and_seeds(trials)
    trackers = [factory(max_step=size, seed=seed) for size, seed in zip(sizes, seeds, strict=True)]
    trials = jax.device_put(trials)
    robot, score, now = begin(trials)
    for step in range(trials.steps):
        readings, moves = np.array(now)[..., 0].T.tolist(), np.zeros((6, trials.count, 1), np.float32)
        for n in np.flatnonzero(~np.asarray(score.done)):
            level, wind_x, wind_y, x, y, heading = readings[n]
            move = trackers[n].step(
                concentration=level, wind=(wind_x, wind_y), pose=(x * sizes[n], y * sizes[n], heading)
            )
            moves[:, n, 0] = read_move(move, sizes[n])
        robot, score, now = carry_out(trials, robot, score, Action(*moves[:2]), Verdict(*moves[2:]), step)
        if np.all(score.done):
            break
    return score
