"""The filament model: Gaussian puffs that the wind carries, turbulence scatters and diffusion widens."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from plumepilot_core.maths.arrays import Array, Namespace
from plumepilot_host.air import walls as walled
from plumepilot_host.air.wind import NODES, corners, pick, wind_field
from plumepilot_host.scenarios.draw_plume import Values
from plumepilot_host.scenarios.plume import Scenario

GONE = -1e4  # log peak of an empty slot
DEAD = 1e6  # seconds: the age of an empty slot
BINS = 128  # stretches along the wind, into which puffs are sorted


class PuffRecord(NamedTuple):
    """Plumes do not depend on the robot, so they are simulated first and then shared by every tracker."""

    puffs: Array  # [trials, frames, 4, slots]: x, y, log of the peak at z = 0, and 1 / (2 r^2)
    wind: Array  # [trials, frames, 2, nodes]
    # Only once sorted: the unit vector that the puffs are sorted along, and where each stretch of it begins.
    axis: Array = None
    ranks: Array = None
    flow: walled.Flow | None = None  # only in a room with walls; `wind` then weighs its modes


class _Slots(NamedTuple):
    x: Array
    y: Array
    z: Array
    age: Array
    u: Array  # the wind at the step before
    v: Array


def concentration(xp: Namespace, puffs: Sequence[Array], x: Array, y: Array, reaches: Array = True) -> Array:
    """At (x, y) in the source's plane, of the puffs that no wall hides. `puffs` is four rows, each [..., slots]."""
    puff_x, puff_y, log_peak, narrowness = puffs
    squared = (puff_x - x[..., None]) ** 2 + (puff_y - y[..., None]) ** 2
    # The floor keeps clear of subnormal numbers, which are slow.
    each = xp.exp(xp.maximum(log_peak - squared * narrowness, -60)) * reaches
    return each @ xp.ones(each.shape[-1], each.dtype)  # XLA's own sum is several times slower here


def step_times(scenario: Scenario) -> np.ndarray:
    """When each time step starts, [frames, steps in a frame]. The plume is fully grown at time 0."""
    per_frame = math.ceil(scenario.frame / scenario.puffs.time_step - 1e-9)
    warm_up = math.ceil(scenario.puffs.lifetime / scenario.frame)  # frames
    steps = np.arange(-warm_up * per_frame, scenario.frames * per_frame)
    return scenario.frame / per_frame * steps.reshape(-1, per_frame)


def simulate(
    scenario: Scenario,
    values: Values,
    randoms: list[np.random.Generator],
    flowing: tuple[Array, walled.Flow] | None = None,
) -> PuffRecord:
    """Every trial's plume. `flowing` is the air of rooms with walls, from `furnish`."""
    times = step_times(scenario)
    dt = scenario.frame / times.shape[1]
    wind, flow = flowing or (wind_field(scenario, values, randoms, times.ravel()), None)
    rates = zip(randoms, values["puffs.rate"], strict=True)
    born = np.array([random.poisson(rate * dt, times.shape) for random, rate in rates])
    keys = np.array([random.integers(2**32, size=times.shape, dtype=np.uint32) for random in randoms])
    box = np.array([*scenario.area.x, *scenario.area.y])
    return _simulate(values, wind, flow, born, keys, box, dt, scenario.slots, scenario.frames, scenario.puffs.walls)


def _draws(key: Array, slot: Array) -> list[Array]:
    """Four uniform draws of 8 bits for each slot, from an integer hash.

    JAX's own generator would take most of the simulation's time. Sums of these steps are Gaussian all the same.
    """
    bits = key + slot.astype(jnp.uint32) * jnp.uint32(0x9E3779B9)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits = (bits ^ (bits >> shift)) * jnp.uint32(factor)
    bits ^= bits >> 16
    return [(((bits >> shift) & 255).astype(jnp.int32) + 0.5) / 256 for shift in (0, 8, 16, 24)]


@partial(jax.jit, static_argnums=(7, 8, 9))
def _simulate(
    values: Values,
    wind: Array,
    flow: walled.Flow | None,
    born: Array,
    keys: Array,
    box: Array,
    dt: Array,
    slots: int,
    frames: int,
    walls: bool,
) -> PuffRecord:
    def one_plume(plume: tuple[Values, Array, walled.Flow | None, Array, Array]) -> tuple[Array, Array]:
        drawn, wind, flow, born, keys = plume
        wind = wind.reshape(*born.shape, *wind.shape[1:])
        first = (jnp.cumsum(born).reshape(born.shape) - born) % slots
        slot = jnp.arange(slots)

        def move(old: _Slots, wind: Array, first: Array, born: Array, key: Array) -> _Slots:
            # The slots are a ring, in which new puffs take the place of the oldest.
            fresh = jnp.where(slot >= first, slot - first, slot - first + slots) < born
            kick_x, kick_y, kick_z, birth = _draws(key, slot)
            x = jnp.where(fresh, drawn["source.x"], old.x)
            y = jnp.where(fresh, drawn["source.y"], old.y)
            flown = jnp.where(fresh, birth * dt, dt)
            if flow:
                u, v = walled.velocity(jnp, partial(pick, wind), flow.blocked.shape, box, x, y)
            else:
                around = corners(jnp, x, y, box, (NODES, NODES))
                u, v = (sum(pick(part, node) * share for node, share in around) for part in wind)
            scatter = jnp.sqrt(24 * drawn["puffs.diffusivity"] * flown)
            # Adams-Bashforth: second order for one look-up. Euler's method would spiral out of an eddy.
            dx = flown * jnp.where(fresh, u, 1.5 * u - 0.5 * old.u) + scatter * (kick_x - 0.5)
            dy = flown * jnp.where(fresh, v, 1.5 * v - 0.5 * old.v) + scatter * (kick_y - 0.5)
            x, y, gone = walled.carry(flow, box, x, y, dx, dy) if flow else (x + dx, y + dy, False)
            if walls:
                x = 2 * jnp.clip(x, box[0], box[1]) - x
                y = 2 * jnp.clip(y, box[2], box[3]) - y
            z = jnp.where(fresh, 0, old.z) + scatter * (kick_z - 0.5)
            age = jnp.where(gone, DEAD, jnp.where(fresh, 0, old.age) + flown)
            return _Slots(x=x, y=y, z=z, age=age, u=u, v=v)

        def frame(now: _Slots, steps: tuple[Array, ...]) -> tuple[_Slots, Array]:
            if flow:  # a whole field is dear, so one serves the frame
                field = flow.modes @ steps[0][len(steps[0]) // 2]
                after = jax.lax.scan(lambda old, step: (move(old, field, *step), None), now, steps[1:])[0]
            else:
                after = jax.lax.scan(lambda old, step: (move(old, *step), None), now, steps)[0]
            variance = drawn["puffs.radius"] ** 2 + drawn["puffs.growth"] * now.age
            peak = jnp.log(drawn["puffs.amount"]) - 1.5 * jnp.log(math.tau * variance) - now.z**2 / (2 * variance)
            peak = jnp.where((now.age < drawn["puffs.lifetime"]) & (drawn["source.present"] > 0), peak, GONE)
            return after, jnp.stack([now.x, now.y, peak, 0.5 / variance])

        zero = jnp.zeros(slots)
        empty = _Slots(x=zero, y=zero, z=zero, age=jnp.full(slots, DEAD, jnp.float32), u=zero, v=zero)
        _, puffs = jax.lax.scan(frame, empty, (wind, first, born, keys))
        return puffs[-frames:], wind[-frames:, 0]  # without the warm-up

    puffs, winds = jax.lax.map(one_plume, (values, wind, flow, born, keys))
    return PuffRecord(puffs=puffs, wind=winds, flow=flow)


def window_size(scenario: Scenario) -> int:
    """How many puffs, next to each other along the wind, can reach one point."""
    puffs = scenario.puffs
    speed = math.sqrt(math.prod(scenario.wind.speed))
    size = math.hypot(np.ptp(scenario.area.x), np.ptp(scenario.area.y))
    if scenario.room:  # wakes gather them, and a plume may bend anywhere
        return scenario.slots
    # Puffs that stay in the room lie as densely as if a slow wind crossed it once in their lifetime.
    speed = size / puffs.lifetime if puffs.walls else max(speed, size / puffs.lifetime / 2)
    age = min(puffs.lifetime, size / speed) / 2
    radius = math.sqrt(math.prod(puffs.radius) + math.sqrt(math.prod(puffs.growth)) * age)
    # An ideal sensor reads far into a puff's tail; a real one loses it in the background.
    reach = radius * (8 if scenario.gas.sensor == "ideal" else 3.5)
    return min(scenario.slots, 16 * math.ceil(2 * reach * puffs.rate.high / speed / 16))


def stretch(xp: Namespace, axis: Array, box: Array, x: Array, y: Array) -> Array:
    """Where a point lies along the sorting axis, from 0 to BINS."""
    along = (x - (box[0] + box[1]) / 2) * axis[0] + (y - (box[2] + box[3]) / 2) * axis[1]
    return xp.clip((along / xp.hypot(box[1] - box[0], box[3] - box[2]) + 0.5) * BINS, 0, BINS - 1)


def sort_puffs(scenario: Scenario, values: Values, record: PuffRecord) -> PuffRecord:
    """Order each frame's puffs along the wind, so that a reading sums only those nearby. It pays for a population."""
    puffs = np.asarray(record.puffs)
    box = np.array([*scenario.area.x, *scenario.area.y], np.float32)
    angle = np.radians(values["wind.direction"] + values["wind.shift"] / 2)
    axis = np.stack([np.cos(angle), np.sin(angle)]).astype(np.float32)
    along = stretch(np, axis[..., None, None], box, puffs[:, :, 0], puffs[:, :, 1])
    bins = np.where(puffs[:, :, 2] > GONE, along, BINS).astype(np.uint8).reshape(-1, puffs.shape[-1])
    order = np.argsort(bins, kind="stable").reshape(along.shape)
    # Each frame has bins of its own, and one more for its empty slots, so that one call counts them all.
    numbered = bins + (BINS + 1) * np.arange(len(bins))[:, None]
    counts = np.bincount(numbered.ravel(), minlength=len(bins) * (BINS + 1))
    counts = counts.reshape(*along.shape[:2], BINS + 1)
    ranks = (np.cumsum(counts, axis=-1) - counts // 2).astype(np.int32)
    ordered = jnp.take_along_axis(record.puffs, order[:, :, None].astype(np.int32), axis=-1, mode="promise_in_bounds")
    return record._replace(puffs=ordered, axis=jnp.asarray(axis[..., None]), ranks=jnp.asarray(ranks))


def sample(record: PuffRecord, window: int, box: Array, frame: Array, x: Array, y: Array) -> Array:
    """Concentration at points [trials, members]."""
    trial = jnp.broadcast_to(jnp.arange(len(x))[:, None], x.shape)

    def total(puffs: Sequence[Array]) -> Array:
        reaches = walled.reaches(jnp, record.flow, trial, box, puffs, x, y) if record.flow else True
        return concentration(jnp, puffs, x, y, reaches)

    if record.ranks is None:
        return total(jnp.unstack(record.puffs[trial, frame], axis=-2))
    own_bin = stretch(jnp, record.axis, box, x, y).astype(int)
    first = jnp.maximum(record.ranks[trial, frame, own_bin] - window // 2, 0)

    def nearby(trial: Array, frame: Array, first: Array) -> list[Array]:
        # XLA vectorises four slices of one row each, but not one slice of four rows.
        starts = [(trial, frame, row, first) for row in range(4)]
        return [jax.lax.dynamic_slice(record.puffs, start, (1, 1, 1, window))[0, 0, 0] for start in starts]

    return total(jax.vmap(jax.vmap(nearby))(trial, frame, first))
