"""The robot among walls: its motors, its contact with them, and its lidar's sectors. On numpy or JAX."""

import math
from typing import NamedTuple

import numpy as np

from plumepilot_core.body import pwm
from plumepilot_core.body.chassis import Chassis
from plumepilot_core.maths.arrays import TINY, Array, Namespace, ease
from plumepilot_core.maths.geometry import roll, wheel_speeds
from plumepilot_core.navigation.scans import SECTORS
from plumepilot_host.scenarios.draw_arena import Errors

STEP = 0.1  # seconds
# The first half of the sectors' edges; each runs on, backwards, as an edge of the second half.
EDGES = [(math.cos(angle), math.sin(angle)) for angle in (np.arange(SECTORS // 2) - 0.5) * math.tau / SECTORS]


class Motion(NamedTuple):
    pose: tuple[Array, ...]
    speeds: Array  # [2, ...], of the wheels
    owed: Array  # by wheels that are pulsed


def drive(xp: Namespace, chassis: Chassis, errors: Errors, old: Motion, speed: Array, turn: Array) -> Motion:
    """One step, from a command through the PWM map and motors that are not as the robot believes."""
    top = chassis.top_speed
    slowest = chassis.floor * top
    wanted, owed = pwm.pulse(xp, xp.stack(wheel_speeds(speed, turn, chassis.track)), slowest, old.owed)
    duty = pwm.duty(xp, pwm.command_for(xp, wanted, slowest, top), chassis.floor)
    beyond_dead_band = xp.sign(duty) * xp.maximum(abs(duty) - errors.dead_bands, 0)
    driven = beyond_dead_band * (top * errors.gains / (1 - errors.dead_bands))
    speeds = ease(old.speeds, driven, 1 - xp.exp(-STEP / errors.lag))
    left, right = STEP * driven - errors.lag * (speeds - old.speeds)
    return Motion(roll(xp, old.pose, left, right, chassis.track), speeds, owed)


class Side(NamedTuple):
    """Walls as the robot sees them."""

    x: Array  # where each begins
    y: Array
    dx: Array  # the way to its end
    dy: Array
    cross: Array  # of those two
    length: Array
    near_x: Array  # its nearest point
    near_y: Array
    nearness: Array  # one over the distance to that


def flat(walls: np.ndarray) -> np.ndarray:
    """[5, sides], in real numbers."""
    starts, ways = walls
    lengths = np.abs(ways)
    return np.array([starts.real, starts.imag, ways.real, ways.imag, lengths])


def seen_from(xp: Namespace, walls: Array, pose: tuple[Array, ...]) -> Side:
    """`walls` are as `flat` gives them."""
    x, y, dx, dy, length = walls
    robot_x, robot_y, heading = pose
    cos, sin = xp.cos(heading), xp.sin(heading)
    x, y = x - robot_x, y - robot_y
    share = xp.minimum(xp.maximum((x * dx + y * dy) * (-1 / length**2), 0), 1)  # of the way to the nearest point
    cross = x * dy - y * dx
    x, y = cos * x + sin * y, cos * y - sin * x
    dx, dy = cos * dx + sin * dy, cos * dy - sin * dx
    near_x, near_y = x + share * dx, y + share * dy
    nearness = 1 / xp.sqrt(near_x * near_x + near_y * near_y + TINY)
    return Side(x, y, dx, dy, cross, length, near_x, near_y, nearness)


def gap(xp: Namespace, chassis: Chassis, side: Side) -> Array:
    """At most the distance from the outline to each wall, and 0 or less when they touch: the widest of four gaps."""
    front = chassis.length / 2
    beside = chassis.width / 2
    ahead = abs(side.x + side.dx / 2 - chassis.x) - abs(side.dx) / 2 - front
    aside = abs(side.y + side.dy / 2) - abs(side.dy) / 2 - beside
    square = (abs(side.cross - chassis.x * side.dy) - front * abs(side.dy) - beside * abs(side.dx)) * (1 / side.length)
    towards = side.near_x * (side.near_x - chassis.x) + side.near_y * side.near_y
    nearest = (towards - front * abs(side.near_x) - beside * abs(side.near_y)) * side.nearness
    return xp.maximum(xp.maximum(ahead, aside), xp.maximum(square, nearest)) - chassis.radius


def nearness_by_sector(xp: Namespace, side: Side) -> list[Array]:
    """One over each wall's least distance within each sector, or 0 or less if it is not there.

    That is at the wall's nearest point if the sector holds it, and otherwise on one of the sector's two edges.
    So this gives what `scans.pool` would of infinitely many beams, for the price of five.
    """
    edges = []  # the nearness along each edge
    leftwards = []  # whether the wall's nearest point lies to its left
    for cos, sin in EDGES:
        start = cos * side.y - sin * side.x
        change = cos * side.dy - sin * side.dx
        edges.append(xp.where(start * (start + change) < 0, change * (1 / side.cross), 0))
        leftwards.append(cos * side.near_y > sin * side.near_x)
    edges += [-each for each in edges]
    leftwards += [~each for each in leftwards]
    sectors = []
    for right in range(SECTORS):
        left = (right + 1) % SECTORS
        holds_nearest = leftwards[right] & ~leftwards[left]
        on_an_edge = xp.where(leftwards[left], edges[left], edges[right])
        sectors.append(xp.where(holds_nearest, side.nearness, on_an_edge))
    return sectors
