"""The belief of every search in a compiled batch.

One search's cells fit the processor's cache, so the searches take their turns, and those that have ended cost nothing.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from plumepilot_core.maths.arrays import Array, Params, leading
from plumepilot_core.moves import outlook as outlooks
from plumepilot_core.moves.outlook import HEADINGS, LOOK, Outlook
from plumepilot_core.sensing.known import Known
from plumepilot_core.sensing.samples import Reading
from plumepilot_core.source import belief, clues
from plumepilot_core.source.network import STATE
from plumepilot_host.sim.plume import world
from plumepilot_host.sim.plume.trials import Trials

SIGHT = np.arange(0.1, 5, 0.09, dtype=np.float32)  # metres along a beam at which a wall is looked for
AHEAD = np.arange(1, 15, dtype=np.float32) * (LOOK / 14)  # steps along a move, likewise


class Beliefs(NamedTuple):
    notes: clues.Notes
    state: Array  # [searches, STATE, cells]
    verdict: belief.Verdict


def start(trials: Trials, first: Reading) -> Beliefs:
    state = jnp.zeros((first.now.x.size, STATE, trials.setup.cells))
    return Beliefs(clues.start(jnp, trials.known, first), state, belief.no_verdict(jnp, first.now.x))


def _first_wall(trials: Trials, robot: world.RobotState, walls: Array, angles: Array, metres: Array) -> Array:
    """[angles, trials, members]: how many of the points along each ray come before a wall."""
    box, (count, nx, ny) = trials.area, walls.shape
    i = (robot.true.x + metres[:, None] * jnp.cos(angles) - box[0]) / (box[1] - box[0]) * nx
    j = (robot.true.y + metres[:, None] * jnp.sin(angles) - box[2]) / (box[3] - box[2]) * ny
    outside = (i < 0) | (i >= nx) | (j < 0) | (j >= ny)
    cell = jnp.clip(i, 0, nx - 1).astype(int) * ny + jnp.clip(j, 0, ny - 1).astype(int)
    met = outside | walls.ravel()[jnp.arange(count)[:, None] * nx * ny + cell]
    return jnp.min(jnp.where(met, jnp.arange(len(metres))[:, None, None, None], len(metres)), axis=0)


def sight_of(trials: Trials, robot: world.RobotState) -> Array:
    """[SECTORS, trials, members]: the ranges, in steps, that a lidar would give. Training needs no more of one."""
    solid = world.solid_cells(trials)
    sectors = (np.arange(belief.SECTORS) + 0.5) * (math.tau / belief.SECTORS)
    angles = robot.true.heading + leading(jnp, sectors, robot.time)
    count = _first_wall(trials, robot, solid, angles, leading(jnp, SIGHT, robot.time))
    ranges = jnp.append(SIGHT, 1e3)[count] / trials.known.step
    return jnp.where(trials.known.lidar > 0, ranges, 1e4)


def free_ahead(trials: Trials, robot: world.RobotState, notes: clues.Notes) -> Array:
    """[HEADINGS, trials, members]: the steps that the robot knows it can drive."""
    now = notes.watch.last.now
    free = outlooks.free_in_box(jnp, outlooks.safe_box(jnp, trials.known, notes), now.x, now.y)
    if not trials.setup.lidar:
        return free
    angles = leading(jnp, HEADINGS, now.x) + robot.true.heading - now.heading
    metres = leading(jnp, AHEAD, now.x) * trials.known.step
    seen = _first_wall(trials, robot, world.barred_cells(trials), angles, metres) * AHEAD[0]
    return jnp.where(trials.known.lidar > 0, jnp.minimum(free, seen), free)


def _one_search(
    weights: Params, looks: bool, state: Array, known: Known, old: clues.Notes, notes: clues.Notes, *seen: Array
) -> tuple[Array, belief.Estimate | Outlook]:
    clue, sight, free = seen
    slots = jnp.arange(state.shape[-1], dtype=jnp.float32)
    state, logits = belief.take_in(jnp, weights, old, clue, sight, slots, state)
    chances = belief.chances_of(jnp, old.first, clue.window, slots, logits)
    estimate = belief.estimate(jnp, weights, chances, belief.spot_radius(jnp, known, notes))
    return state, outlooks.look_ahead(jnp, known, notes, clue, chances, estimate, free) if looks else estimate


def update(
    weights: Params, trials: Trials, old: Beliefs, robot: world.RobotState, reading: Reading, going: Array, looks: bool
) -> tuple[Beliefs, Outlook | None]:
    """Takes in a reading for each search that is `going`. The outlook is worked out only if something `looks` at it."""
    notes, clue = clues.note(jnp, trials.known, old.notes, reading)
    sight = sight_of(trials, robot) if trials.setup.lidar else None
    free = free_ahead(trials, robot, notes) if looks else None
    given = jax.tree.map(lambda each: _rows(each, going.shape), (trials.known, old.notes, notes, clue, sight, free))

    def one(n: Array, state: Array) -> tuple[Array, belief.Estimate | Outlook]:
        return _one_search(weights, looks, state, *jax.tree.map(lambda rows: rows[n], given))

    def take_turn(turn: Array, carried: tuple[Array, Array]) -> tuple[Array, Array]:
        states, results = carried
        n = order[turn]
        state, result = one(n, states[n])
        return states.at[n].set(state), results.at[n].set(jnp.hstack(jax.tree.leaves(result)))

    order = jnp.flatnonzero(going, size=going.size)
    shapes, layout = jax.tree.flatten(jax.eval_shape(one, 0, old.state[0])[1])
    ends = np.cumsum([each.size for each in shapes])
    states, results = jax.lax.fori_loop(0, going.sum(), take_turn, (old.state, jnp.zeros((going.size, ends[-1]))))
    parts = zip(jnp.split(results.T, ends[:-1]), shapes, strict=True)
    result = jax.tree.unflatten(layout, [part.reshape(*each.shape, *going.shape) for part, each in parts])
    verdict = belief.judged(jnp, weights, trials.known, notes, old.verdict, result.estimate if looks else result)
    return Beliefs(notes, states, verdict), result if looks else None


def _rows(values: Array, batch: tuple[int, ...]) -> Array:
    """From [..., trials, members] to [searches, ...]."""
    values = jnp.broadcast_to(values, (*jnp.shape(values)[:-2], *batch))
    return jnp.moveaxis(values.reshape(*values.shape[:-2], -1), -1, 0)
