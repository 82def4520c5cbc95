"""Running searches, and keeping their clues with the true place of each source."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.maths.arrays import Array, Params
from plumepilot_core.maths.geometry import norm, rotate
from plumepilot_core.moves.kind import Action, Kind
from plumepilot_core.sensing.known import NO_WIND
from plumepilot_core.source import belief, clues
from plumepilot_core.source.cells import Window
from plumepilot_core.trackers import KINDS, guided
from plumepilot_host.scenarios.draw_plume import Purpose
from plumepilot_host.scenarios.plume import Scenario
from plumepilot_host.sim.plume import believing, rollout, world
from plumepilot_host.sim.plume.trials import Trials, make_air
from plumepilot_host.support.compute import keep_compiled_programs
from plumepilot_host.train.belief.robots import READINGS, Habits, draw_robots

PLUMES = 8  # in one job
ROBOTS = 5  # in each plume
WITH_SOURCE = 0.88
AFTER = 10  # readings that a search goes on for once it has declared
TURNED = 45  # degrees, from which an anemometer counts as turned


class Readings(NamedTuple):
    """Those of many searches, one after another along the first axis."""

    clue: clues.Clue
    before: Window  # at the reading before; it is empty at a search's first
    sight: Array


class Searches(NamedTuple):
    length: np.ndarray  # readings
    source: np.ndarray  # x + iy in the robot's own frame, in steps; NaN if there is none
    turned: np.ndarray  # whether the anemometer was
    low: np.ndarray  # x + iy: the corners of a box round all of its windows
    high: np.ndarray
    steered: np.ndarray
    declared: np.ndarray  # the first declaration's place, or NaN
    radius: np.ndarray  # and its radius


Kept = tuple[Readings, belief.Verdict]


class Lessons(NamedTuple):
    readings: Readings
    searches: Searches


def _as_read(trials: Trials, habits: Habits, robot: world.RobotState) -> world.RobotState:
    """Makes some robots' counts into what other sorts of sensor give."""
    if robot.gas is None:
        return robot
    gas = jnp.maximum(robot.gas.response, 0) * robot.count / (trials.values["gas.background"] + robot.gas.response)
    ideal = habits.ideal * jnp.log1p(jnp.maximum(gas / habits.threshold - 1, 0) / 3)
    return robot._replace(
        concentration=jnp.where(habits.ideal > 0, ideal, robot.concentration),
        count=jnp.where(habits.falling > 0, -1e8 / jnp.maximum(robot.count, 1), robot.count),
    )


def _move(trials: Trials, habits: Habits, state: rollout.State, wanted: Action, clue: clues.Clue) -> Action:
    dx, dy = habits.way_x[state.step] - clue.x, habits.way_y[state.step] - clue.y
    whim = habits.whims[state.step]
    heading = jnp.where(jnp.isnan(whim), wanted.heading, whim)
    striding = (trials.known.lidar > 0) & (state.search.senses.peak == 0)  # as a mission does until it meets odor
    length = wanted.length * jnp.where(striding, 2, 1)
    return Action(
        heading=jnp.where(habits.scripted > 0, jnp.arctan2(dy, dx), heading),
        length=jnp.where(habits.scripted > 0, jnp.minimum(norm(jnp, dx, dy), habits.stride), length),
    )


@partial(jax.jit, static_argnums=0)
def _search(kind: Kind, params: Params, weights: Params, trials: Trials, habits: Habits) -> Kept:
    """Each array is [READINGS, ..., trials, members]. Only the robots that steer by the belief pay for one."""

    def step(carried: tuple[rollout.State, Array], unused: None) -> tuple[tuple[rollout.State, Array], Kept]:
        old, since = carried
        done = (habits.steered == 0) | (since > AFTER) | (old.step >= habits.readings)
        old = old._replace(robot=_as_read(trials, habits, old.robot), score=old.score._replace(done=done))
        state, wanted = rollout.decide(kind, params, weights, trials, old)
        assert old.beliefs and state.beliefs
        _, clue = clues.note(jnp, trials.known, old.beliefs.notes, world.read(trials, old.robot, old.step))
        sight = believing.sight_of(trials, old.robot) if trials.setup.lidar else None
        robot = world.advance(trials, old.robot, _move(trials, habits, state, wanted, clue), old.step)
        verdict = state.beliefs.verdict
        kept = Readings(clue, old.beliefs.notes.window, sight), verdict
        return (state._replace(step=old.step + 1, robot=robot), since + verdict.declared), kept

    first = rollout.start(kind, params, trials)
    robot = _as_read(trials, habits, first.robot)
    first = first._replace(beliefs=believing.start(trials, world.read(trials, robot, 0)))
    return jax.lax.scan(step, (first, jnp.zeros_like(robot.time)), length=READINGS)[1]


def _sources(trials: Trials) -> np.ndarray:
    v = trials.values
    x, y = rotate(np, v["source.x"] - v["start.x"], v["source.y"] - v["start.y"], v["frame.turn"])
    place = (x + v["frame.x"] + 1j * (y + v["frame.y"])) / v["robot.max_step"]
    return np.where(v["source.present"] > 0, place, np.nan).ravel()


def _varied_tables(kind: Kind, params: Params, random: np.random.Generator) -> Params:
    """A belief is honest only on paths like those that it has met, so each robot's rules differ a little."""
    members = {name: np.repeat(np.asarray(value)[..., None], ROBOTS, -1) for name, value in params.items()}
    if kind == guided.KIND:
        members["constants"] *= np.exp(random.normal(0, 0.25, members["constants"].shape)).astype(np.float32)
        boldness = random.uniform(0.5, 1.8, ROBOTS).astype(np.float32)
        members["constants"][-len(guided.CARES) :] *= boldness
    return rollout.many_members(members)


def _by_search(values: Array) -> Array:
    """From [READINGS, ..., trials, members] to [searches, READINGS, ...]."""
    merged = np.array(values).reshape(*values.shape[:-2], -1)
    return np.moveaxis(merged, -1, 0)


def _drawn(scenario: Scenario, own: bool, seed: int, job: int, tries: int = 4) -> tuple[Trials, Habits]:
    """Now and then the furniture leaves no place for a source or a start. That must not end an hour's training."""
    try:
        air = make_air(scenario, Purpose.TRAIN, seed, range(job * PLUMES, (job + 1) * PLUMES))
        return draw_robots(scenario, air, seed, job, ROBOTS, own)
    except InputError:
        if tries == 1:
            raise
        return _drawn(scenario, own, seed, job + 10**7, tries - 1)


def gather(scenario: Scenario, own: bool, kind: str, table: Params, weights: Params, seed: int, job: int) -> Lessons:
    """One job's searches."""
    keep_compiled_programs()
    goal = replace(scenario.goal, steps=READINGS, seconds=max(scenario.goal.seconds, 200.0))
    scenario = replace(scenario, goal=goal, source=replace(scenario.source, present=WITH_SOURCE))
    trials, habits = _drawn(scenario, own, seed, job)
    params = _varied_tables(KINDS[kind], table, np.random.default_rng([seed, job, 1]))
    result = _search(KINDS[kind], params, weights, trials, habits)
    readings, verdicts = jax.tree.map(_by_search, result)

    declares = verdicts.declared.any(axis=1)
    first = np.arange(len(declares)), verdicts.declared.argmax(axis=1)
    length = np.minimum(np.where(declares, first[1] + AFTER, READINGS), habits.readings.ravel().astype(int))
    kept = np.arange(READINGS) < length[:, None]
    readings.before.columns[:, 0] = 0
    window = readings.clue.window
    turn = np.abs((trials.values["faults.anemometer_turn"] + 180) % 360 - 180)
    searches = Searches(
        length=length,
        source=_sources(trials),
        turned=((turn > TURNED) & (trials.known.wind != NO_WIND)).ravel(),
        low=_corner(np.min, window.x, window.y, kept) - (0.5 + 0.5j),
        high=_corner(np.max, window.x + window.columns, window.y + window.rows, kept) - (0.5 + 0.5j),
        steered=habits.steered.ravel() > 0,
        declared=np.where(declares, verdicts.x[first] + 1j * verdicts.y[first], np.nan),
        radius=verdicts.uncertainty[first],
    )
    if readings.sight is None:
        readings = readings._replace(sight=np.full((*kept.shape, belief.SECTORS), 1e4))
    # Half precision, so that many rounds fit in memory.
    clue = readings.clue._replace(features=readings.clue.features.astype(np.float16))
    readings = readings._replace(clue=clue, sight=readings.sight.astype(np.float16))
    return Lessons(jax.tree.map(lambda rows: rows[kept], readings), searches)


def _corner(extreme: Array, x: np.ndarray, y: np.ndarray, kept: np.ndarray) -> np.ndarray:
    return extreme(np.where(kept, x, x[:, :1]), axis=1) + 1j * extreme(np.where(kept, y, y[:, :1]), axis=1)
