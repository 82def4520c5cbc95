"""A whole trial of a population of networks in one arena, as one compiled program."""

import math
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.explorers import net
from plumepilot_core.maths.arrays import Array, Params
from plumepilot_core.navigation.scans import SECTORS
from plumepilot_host.scenarios.draw_arena import Arena, Errors, scatter
from plumepilot_host.sim.arena import world
from plumepilot_host.sim.arena.coverage import SIGHT

# Coverage is sampled at a few points. Which of them can be seen is looked up by the robot's cell.
PROBES = 128
CELL = 0.1  # metres
EVERY = 5  # steps between two looks
CIRCLE_SIDES = 8
MOST_SIDES = 4000  # of a room to train in
MOST_AREA = 400.0  # square metres of its box


class Scene(NamedTuple):
    walls: np.ndarray
    probes: np.ndarray  # [2, PROBES]
    corner: np.ndarray
    start: np.ndarray
    errors: Errors
    noise: np.ndarray  # factors on the sectors' ranges; all members get the same


class Score(NamedTuple):
    """For each member. Means are over the whole time, and nothing counts after a contact."""

    coverage: Array
    mean_coverage: Array
    contact: Array
    crowding: Array  # mean depth of walls in the margin round the outline, as a share of it
    alive: Array  # share of the time
    speed: Array  # these three are means, from -1 or 0 to 1
    turning: Array
    openness: Array  # the range ahead, as a share of the longest


class _Driving(NamedTuple):
    motion: world.Motion
    alive: Array  # 1 until the first contact, and then 0
    sums: Array  # [5, members]: of crowding, alive, speed, turning and openness


def scene_of(arena: Arena, random: np.random.Generator) -> Scene:
    site = arena.site
    probes = np.empty(0, complex)
    while len(probes) < PROBES:
        more = scatter(site, random, 3 * PROBES // 2)
        probes = np.append(probes, more[arena.on_floor(more)])[:PROBES]
    walls = world.flat(arena.walls(CIRCLE_SIDES))
    # A few sizes, as each is compiled anew. The last wall is repeated to fill one up.
    size = 8 * 2 ** max(walls.shape[1].bit_length() - 6, 0)
    walls = np.pad(walls, [(0, 0), (0, -walls.shape[1] % size)], "edge")
    looks = math.ceil(site.seconds / world.STEP / EVERY)
    noise = 1 + 1.5 * site.settings.lidar.noise * random.normal(-0.5, 1, (looks, EVERY, SECTORS, 1))
    errors = Errors(arena.errors.gains[:, None], arena.errors.dead_bands[:, None], arena.errors.lag)
    start = np.array([arena.start.place.real, arena.start.place.imag, arena.start.heading])
    x0, _, y0, _ = site.box
    corner = np.array([x0, y0])
    scene = Scene(walls, np.array([probes.real, probes.imag]), corner, start, errors, noise)
    return jax.tree.map(np.float32, scene)


def _views(scene: Scene, cells: tuple[int, int]) -> Array:
    """[words, cells]: a bit for each probe that can be seen from each cell."""
    x, y = (scene.corner[:, None] + CELL * (jnp.indices(cells).reshape(2, -1) + 0.5))[:, None]
    to_x, to_y = scene.probes[0, :, None] - x, scene.probes[1, :, None] - y

    def hide(seen: Array, wall: Array) -> tuple[Array, None]:
        start_x, start_y = wall[0] - x, wall[1] - y
        dx, dy = wall[2], wall[3]
        start = to_x * start_y - to_y * start_x
        change = to_x * dy - to_y * dx
        cross = start_x * dy - start_y * dx
        # The wall and the line of sight cross if each has the other's ends on opposite sides.
        crossed = (start * (start + change) < 0) & (cross * (cross - change) < 0)
        return jnp.where(crossed, 0, seen), None

    seen = jax.lax.scan(hide, jnp.uint32(to_x**2 + to_y**2 < SIGHT**2), scene.walls.T)[0]
    return (seen.reshape(-1, 32, seen.shape[1]) << jnp.arange(32, dtype=jnp.uint32)[:, None]).sum(axis=1)


def sense(chassis: Chassis, walls: Array, pose: tuple[Array, ...]) -> tuple[Array, Array]:
    """The sectors' ranges, and the gap to the nearest wall."""
    side = world.seen_from(jnp, walls[..., None], pose)
    parts = (*world.nearness_by_sector(jnp, side), -world.gap(jnp, chassis, side))
    # One reduction for all eleven is ten times as fast as one each.
    least = (*[1 / net.FARTHEST] * SECTORS, -1e9)
    *nearness, depth = jax.lax.reduce(parts, least, lambda a, b: tuple(map(jnp.maximum, a, b)), (0,))
    return 1 / jnp.stack(nearness), -depth


@partial(jax.jit, static_argnums=(0, 1, 2))
def _run(design: net.Design, chassis: Chassis, cells: tuple[int, int], params: Params, scene: Scene) -> Score:
    views = _views(scene, cells)
    zero = jnp.zeros(params[net.LAYERS[0]].shape[-1])  # for each member
    margin = chassis.clearance + 0.02

    def step(old: _Driving, noise: Array) -> tuple[_Driving, None]:
        ranges, gap = sense(chassis, scene.walls, old.motion.pose)
        speed, turn = net.command(jnp, design, params, chassis, ranges * noise)
        alive = jnp.where(gap > 0, old.alive, 0)
        crowding = jnp.maximum(1 - gap / margin, 0)
        openness = ranges[0] / ranges.max(axis=0)
        parts = jnp.stack([crowding, alive, speed / chassis.max_speed, abs(turn) / chassis.max_turn_rate, openness])
        motion = world.drive(jnp, chassis, scene.errors, old.motion, speed, turn)
        return _Driving(motion, alive, old.sums + alive * parts), None

    def cell_along(axis: int, pose: tuple[Array, ...]) -> Array:
        return jnp.clip((pose[axis] - scene.corner[axis]) / CELL, 0, cells[axis] - 1).astype(int)

    def look(carry: tuple[_Driving, Array], noise: Array) -> tuple[tuple[_Driving, Array], Array]:
        driving, seen = carry
        driving, _ = jax.lax.scan(step, driving, noise)
        cell = cell_along(0, driving.motion.pose) * cells[1] + cell_along(1, driving.motion.pose)
        seen |= jnp.where(driving.alive > 0, views[:, cell], 0)
        return (driving, seen), jax.lax.population_count(seen).sum(axis=0) / PROBES

    wheels = jnp.stack([zero, zero])
    at_rest = world.Motion(tuple(scene.start[:, None] + zero), speeds=wheels, owed=wheels)
    first = _Driving(at_rest, alive=zero + 1, sums=jnp.stack([zero] * 5))
    nothing_seen = 0 * views[:, zero.astype(int)]
    (last, _), covered = jax.lax.scan(look, (first, nothing_seen), scene.noise)
    crowding, alive, speed, turning, openness = last.sums / (len(scene.noise) * EVERY)
    return Score(
        coverage=covered[-1],
        mean_coverage=covered.mean(axis=0),
        contact=1 - last.alive,
        crowding=crowding,
        alive=alive,
        speed=speed,
        turning=turning,
        openness=openness,
    )


def run(design: net.Design, chassis: Chassis, params: Params, arena: Arena, random: np.random.Generator) -> Score:
    """The weights' last axis is the members."""
    x0, x1, y0, y1 = arena.site.box
    cells = math.ceil((x1 - x0) / CELL), math.ceil((y1 - y0) / CELL)
    score = _run(design, chassis, cells, params, scene_of(arena, random))
    return jax.tree.map(np.asarray, score)
