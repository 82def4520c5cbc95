"""Drawing one trial's arena from a scenario: its shapes, the robot's start, and its motors' errors."""

import math
from typing import NamedTuple

import numpy as np

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.errors import InputError
from plumepilot_core.maths.geometry import Pose
from plumepilot_host.rooms.polygons import sides, to_sides
from plumepilot_host.rooms.shapes import SHAPES, outline
from plumepilot_host.scenarios.arena import Site, on_floor

TRIES = 64  # places for one shape, or for the start


class Thing(NamedTuple):
    shape: str
    size: float
    pose: Pose

    def walls(self, circle_sides: int = 32) -> np.ndarray:
        return sides([self.pose.carry(self.size * outline(self.shape, circle_sides))])


class Errors(NamedTuple):
    """Of the motors, which the robot is not told."""

    gains: np.ndarray  # left and right
    dead_bands: np.ndarray
    lag: float


class Arena(NamedTuple):
    site: Site
    things: tuple[Thing, ...]
    start: Pose
    errors: Errors

    def walls(self, circle_sides: int = 32) -> np.ndarray:
        return np.hstack([self.site.walls, *(thing.walls(circle_sides) for thing in self.things)])

    def on_floor(self, points: np.ndarray) -> np.ndarray:
        return on_floor(self.site, points, tuple(thing.walls() for thing in self.things))


def scatter(site: Site, random: np.random.Generator, count: int) -> np.ndarray:
    x0, x1, y0, y1 = site.box
    return random.uniform(x0, x1, count) + 1j * random.uniform(y0, y1, count)


def _apart(one: np.ndarray, other: np.ndarray) -> float:
    return float(min(np.abs(to_sides(one, other[0])).min(), np.abs(to_sides(other, one[0])).min()))


def _keeps_apart(thing: Thing, others: list[Thing], apart: float) -> bool:
    """The centres settle most cases, and are quicker than the outlines."""
    distances = [(abs(other.pose.place - thing.pose.place), other) for other in others]
    if any(distance < max(apart, (thing.size + other.size) / 2) for distance, other in distances):
        return False
    walls = thing.walls()
    near = [other for distance, other in distances if distance <= apart + thing.size + other.size]
    return all(_apart(walls, other.walls()) >= apart for other in near)


def _place(site: Site, random: np.random.Generator, others: list[Thing], shape: str, size: float) -> Thing | None:
    x0, x1, y0, y1 = site.box
    apart = site.settings.shapes.apart
    for place in scatter(site, random, TRIES):
        heading = random.uniform(-math.pi, math.pi)
        points = Pose(0, heading).carry(size * outline(shape))
        # One that would reach through the room's box is pushed in, and so touches the wall.
        x = min(max(place.real, x0 - points.real.min()), x1 - points.real.max())
        y = min(max(place.imag, y0 - points.imag.min()), y1 - points.imag.max())
        thing = Thing(shape, size, Pose(complex(x, y), heading))
        if _keeps_apart(thing, others, apart) and on_floor(site, thing.pose.place + 0.999 * points).all():
            return thing
    return None


def draw_things(site: Site, random: np.random.Generator) -> tuple[Thing, ...]:
    shapes = site.settings.shapes
    count = random.integers(round(shapes.count.low), round(shapes.count.high) + 1)
    wanted = [(SHAPES[random.integers(len(SHAPES))], random.uniform(*shapes.size)) for _ in range(count)]
    for _ in range(20):
        things: list[Thing] = []
        for shape, size in wanted:
            thing = _place(site, random, things, shape, size)
            if thing is None:
                break
            things.append(thing)
        if len(things) == count:
            return tuple(things)
    raise InputError(f"scenario {site.name}: found no room for {count} shapes that are 'shapes.apart' from each other")


def _start(arena: Arena, chassis: Chassis, random: np.random.Generator) -> Pose | None:
    trial = arena.site.settings.trial
    if trial.start:
        x, y, degrees = trial.start
        places = np.array([complex(x, y)])
        heading = math.radians(degrees)
        need = chassis.reach
    else:
        places = scatter(arena.site, random, TRIES)
        heading = random.uniform(-math.pi, math.pi)
        need = max(chassis.reach + chassis.clearance, trial.clear)
    gaps = np.abs(to_sides(arena.walls(), places)).min(axis=1)
    places = places[gaps >= need]
    places = places[arena.on_floor(places)]
    return Pose(complex(places[0]), heading) if len(places) else None


def draw_arena(site: Site, chassis: Chassis, random: np.random.Generator) -> Arena:
    motors = site.settings.motors
    errors = Errors(
        gains=random.uniform(*motors.gain, 2),
        dead_bands=chassis.floor * random.uniform(*motors.dead_band, 2),
        lag=random.uniform(*motors.lag),
    )
    for _ in range(200):
        arena = Arena(site, draw_things(site, random), Pose(), errors)
        start = _start(arena, chassis, random)
        if start:
            return arena._replace(start=start)
    why = "no room for the robot at 'trial.start'" if site.settings.trial.start else "no start that is 'trial.clear'"
    raise InputError(
        f"scenario {site.name}: found {why}, with a robot that reaches {chassis.reach:.2f} m from its axle"
    )
