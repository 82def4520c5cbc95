"""Infotaxis on a particle filter over the source's place.

Readings are hits or misses under a Gaussian plume. Each move is the one of eight that promises most information, with
a pull towards the likely source, as in space-aware infotaxis.
"""

import math
from typing import NamedTuple

import numpy as np

from plumepilot_core.maths.arrays import TINY, Array, Namespace, Params
from plumepilot_core.maths.geometry import norm
from plumepilot_core.moves.kind import Action, Kind
from plumepilot_core.rules.variables import Setting
from plumepilot_core.sensing.senses import Senses

PARTICLES = 256
PLANNED = 24  # particles on which moves are compared
MOVES = 8  # headings that are compared
# Three evenly spread sequences; a step shifts them by its noise, which gives each particle a draw of its own.
_SPREAD = (np.arange(PARTICLES) * np.sqrt([[2], [3], [7]]) % 1).astype(np.float32)

SETTINGS = (
    Setting("hit", 0.05, 0, 0.6, "", "odor that counts as a hit"),
    Setting("prior_ahead", 12, -5, 25, "steps", "how far upwind of the start the prior is centred"),
    Setting("prior_depth", 18, 4, 35, "steps", "its half extent along the wind"),
    Setting("prior_width", 10, 3, 25, "steps", "its half extent across the wind"),
    Setting("width", 0.6, 0.1, 3, "steps", "plume width at the source"),
    Setting("spread", 0.1, 0.01, 0.5, "", "growth of the width with distance"),
    Setting("sure", 0.8, 0.3, 0.99, "", "chance of a hit on the plume's axis"),
    Setting("stray", 0.03, 0.002, 0.2, "", "chance of a hit outside the plume"),
    Setting("range", 40, 5, 100, "steps", "distance at which the chance on the axis has halved"),
    Setting("jitter", 0.3, 0.02, 1.5, "steps", "how far particles are shaken at each step"),
    Setting("renew", 0.03, 0, 0.2, "", "share of the particles that a hit moves to its own upwind side"),
    Setting("look", 1.5, 0.5, 5, "steps", "how far ahead the information is judged"),
    Setting("pull", 0.05, 0, 0.5, "per step", "worth of getting nearer to the source"),
    Setting("inertia", 0.01, 0, 0.1, "", "worth of keeping the heading"),
    Setting("stride", 0.9, 0.25, 1, "steps", "length of a move"),
)


class Particles(NamedTuple):
    x: Array
    y: Array
    weight: Array


def _draws(xp: Namespace, senses: Senses, noise: Array) -> list[Array]:
    """Three numbers from 0 to 1 for each particle."""
    spread = _SPREAD.reshape(3, PARTICLES, *[1] * xp.ndim(senses.odor))
    shifted = spread[0] + noise[0], spread[1] + noise[1], spread[2] + 17 * (noise[0] + noise[1])
    return [value - xp.floor(value) for value in shifted]


def _place(senses: Senses, ahead: Array, left: Array) -> tuple[Array, Array]:
    """The point that lies `ahead` upwind of the robot and `left` to its side."""
    now = senses.now
    return now.x + ahead * senses.up_x - left * senses.up_y, now.y + ahead * senses.up_y + left * senses.up_x


def _hit_chance(xp: Namespace, params: Params, ahead: Array, left: Array) -> Array:
    """For a robot that is `ahead` upwind of the source and `left` to its side."""
    down = xp.maximum(-ahead, 0)
    miss = (left**2 + xp.maximum(ahead, 0) ** 2) / (params["width"] + params["spread"] * down) ** 2
    inside = xp.exp(-0.5 * miss) / (1 + down / params["range"])
    return params["stray"] + (params["sure"] - params["stray"]) * inside


def _resample(xp: Namespace, old: Particles, draw: Array) -> Particles:
    """Resample within pairs, and interleave so that the pairs change. It is unbiased, and needs no search."""
    half = PARTICLES // 2
    total = old.weight[:half] + old.weight[half:]
    first = xp.stack([draw[:half], 1 - draw[:half]], axis=1) * total[:, None] < old.weight[:half, None]
    x, y = (xp.where(first, v[:half, None], v[half:, None]).reshape(v.shape) for v in (old.x, old.y))
    weight = xp.stack([total, total], axis=1).reshape(x.shape)
    return Particles(x, y, weight / xp.sum(weight, axis=0) + TINY)


def start(xp: Namespace, params: Params, senses: Senses, noise: Array) -> Particles:
    draw_ahead, draw_left, _ = _draws(xp, senses, noise)
    ahead = params["prior_ahead"] + (2 * draw_ahead - 1) * params["prior_depth"]
    left = (2 * draw_left - 1) * params["prior_width"]
    x, y = _place(senses, ahead, left)
    return Particles(x, y, xp.ones_like(x) / PARTICLES)


def _entropy(xp: Namespace, chance: Array) -> Array:
    return -chance * xp.log(chance) - (1 - chance) * xp.log(1 - chance)


def _plan(xp: Namespace, params: Params, particles: Particles, senses: Senses) -> Array:
    """The heading of the move that is worth most."""
    x, y, weight = (values[:: PARTICLES // PLANNED][:PLANNED, None] for values in particles)
    weight = weight / xp.sum(weight, axis=0)
    angles = (xp.arange(MOVES) * (math.tau / MOVES)).reshape(MOVES, *[1] * xp.ndim(senses.odor))
    cos, sin = xp.cos(angles), xp.sin(angles)
    ahead, left = senses.offset(x, y)
    chance = _hit_chance(xp, params, ahead + params["look"] * cos, left + params["look"] * sin)
    # Python's sum over the particles compiles to far faster code here than the array sum does.
    gain = _entropy(xp, sum(weight * chance)) - sum(weight * _entropy(xp, chance))
    distance = sum(weight * norm(xp, ahead + cos, left + sin))
    upwind = senses.heading(xp, 1, 0)
    onward = xp.cos(upwind - senses.now.heading) * cos - xp.sin(upwind - senses.now.heading) * sin
    worth = gain - params["pull"] * distance + params["inertia"] * onward
    worth = worth - 10 * (senses.blocked > 0) * (onward > 0.1)  # a blocked robot must not push on
    return upwind + xp.max(xp.where(worth >= xp.max(worth, axis=0) - 1e-6, angles, 0), axis=0)  # argmax is slower


def step(xp: Namespace, params: Params, old: Particles, senses: Senses, noise: Array) -> tuple[Particles, Action]:
    hit = senses.odor > params["hit"]
    chance = _hit_chance(xp, params, *senses.offset(old.x, old.y))
    draw_ahead, draw_left, draw_fate = _draws(xp, senses, noise)
    weighed = old._replace(weight=old.weight * xp.where(hit, chance, 1 - chance))
    kept = _resample(xp, weighed, draw_fate)

    # A few fresh particles upwind of each hit let the filter recover when its prior missed the source.
    fresh = hit & (draw_fate < params["renew"])
    far = draw_ahead * draw_ahead * params["prior_depth"]
    new_x, new_y = _place(senses, far, (2 * draw_left - 1) * (params["width"] + params["spread"] * far))
    shake_ahead = (2 * draw_ahead - 1) * params["jitter"]
    shake_left = (2 * draw_left - 1) * params["jitter"]
    x = xp.where(fresh, new_x, kept.x + shake_ahead * senses.up_x - shake_left * senses.up_y)
    y = xp.where(fresh, new_y, kept.y + shake_ahead * senses.up_y + shake_left * senses.up_x)
    particles = Particles(x, y, kept.weight)
    return particles, Action(_plan(xp, params, particles, senses), params["stride"])


KIND = Kind("infotaxis", "infotaxis on a particle filter", start, step, SETTINGS)
