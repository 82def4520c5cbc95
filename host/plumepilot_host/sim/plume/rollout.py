"""Whole searches as one compiled program, for many trials and many models of one kind at once."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from plumepilot_core.maths.arrays import Array, Params
from plumepilot_core.rules.table import runnable
from plumepilot_core.trackers.kind import Action, Kind
from plumepilot_core.trackers.step import TrackerState, first_state, take_step
from plumepilot_host.sim.plume import world
from plumepilot_host.sim.plume.trials import Trials


class State(NamedTuple):
    step: Array
    robot: world.RobotState
    score: world.Score
    search: TrackerState


class Trace(NamedTuple):
    """Each step of each search, [steps, trials, members]; `shares` has the rules after the steps."""

    x: Array
    y: Array
    time: Array
    concentration: Array
    going: Array
    shares: Array
    inputs: Array  # likewise
    heading: Array


def one_member(params: Params) -> Params:
    return many_members({name: np.asarray(value)[..., None] for name, value in params.items()})


def many_members(params: Params) -> Params:
    """From parameters whose last axis is the members, to runnable ones that broadcast over [trials, members]."""
    return runnable({name: value[..., None, :] for name, value in params.items()}, batch_axes=2)


def _start(kind: Kind, params: Params, trials: Trials) -> State:
    robot, score = world.start(trials, params["wind_rate"].shape[-1])
    first = first_state(jnp, kind, params, world.observe(trials, robot, 0), trials.noise.tracker[0])
    return State(0, robot, score, first)


def _step(kind: Kind, params: Params, trials: Trials, old: State) -> tuple[State, Action]:
    now = world.observe(trials, old.robot, old.step)
    searched, action = take_step(jnp, kind, params, old.search, now, trials.noise.tracker[old.step])
    robot, score = world.take_step(trials, old.robot, old.score, action, searched.verdict, old.step)
    return State(old.step + 1, robot, score, searched), action


@partial(jax.jit, static_argnums=0)
def run(kind: Kind, params: Params, trials: Trials) -> tuple[world.Score, Array]:
    """The scores, and how many steps the batch took."""
    last = jax.lax.while_loop(
        lambda state: ~jnp.all(state.score.done),
        lambda state: _step(kind, params, trials, state)[0],
        _start(kind, params, trials),
    )
    return last.score, last.step


@partial(jax.jit, static_argnums=0)
def trace(kind: Kind, params: Params, trials: Trials) -> tuple[world.Score, Trace]:
    def step(old: State, _: None) -> tuple[State, Trace]:
        state, action = _step(kind, params, trials, old)
        robot = old.robot
        rules = (None if part is None else jnp.stack([each + 0 * robot.time for each in part]) for part in action[2:])
        shares, inputs = rules
        return state, Trace(
            *robot.true[:2], robot.time, robot.concentration, ~old.score.done, shares, inputs, robot.true.heading
        )

    last, steps = jax.lax.scan(step, _start(kind, params, trials), length=trials.steps + 1)
    return last.score, steps
