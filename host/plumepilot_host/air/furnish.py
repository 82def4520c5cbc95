"""Drawing each trial's room: its obstacles, the place of its source, and the air that flows through it."""

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from plumepilot_core.errors import InputError
from plumepilot_core.maths.arrays import Array
from plumepilot_host.air.flow import Blower, Faces, Vent
from plumepilot_host.air.walls import Flow
from plumepilot_host.air.wind import WAVES, shear_waves
from plumepilot_host.rooms.polygons import dotted, to_sides
from plumepilot_host.scenarios.arena import Site, on_floor
from plumepilot_host.scenarios.draw_arena import draw_things
from plumepilot_host.scenarios.draw_plume import Values
from plumepilot_host.scenarios.layout import Layout, clearance_of, roomy_part
from plumepilot_host.scenarios.plume import CELL, Scenario, site_of

FAR = 1e4  # metres: the end of a run that leaves the room
SKIN = 1e-3  # metres that keep a puff off a wall's own cell
TRIES = 10_000  # random places that are tried for a source or a fan
NEAR_WALL = 0.5  # metres, of a vent
NEAR_ENOUGH = 1.0  # metres from the robot's floor, within which a source lies
_site = lru_cache(maxsize=4)(site_of)


class _Furnished(NamedTuple):
    """One trial's room."""

    layout: Layout
    source: complex
    weights: np.ndarray  # [times, modes]: how strong each of the flow's modes is
    flow: Flow


def site_for(scenario: Scenario) -> Site:
    assert scenario.room
    return _site(scenario.room, scenario.shapes, Path(scenario.name))


def _corner(scenario: Scenario) -> complex:
    return complex(scenario.area.x.low, scenario.area.y.low)


def _cells(scenario: Scenario, points: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The column and row of each point."""
    at = (points - _corner(scenario)) / CELL
    return np.clip(at.real, 0, shape[0] - 1).astype(int), np.clip(at.imag, 0, shape[1] - 1).astype(int)


def _crossed(scenario: Scenario) -> bool:
    """Whether air crosses the outer walls, as in `room`. Otherwise it comes through vents, or a fan stirs it."""
    return bool(scenario.room and scenario.room.size and not scenario.vents.inlet and not scenario.fan)


def _free_cells(scenario: Scenario, site: Site, things: tuple[np.ndarray, ...]) -> np.ndarray:
    """A cell that a wall passes through is not free, so the thinnest wall holds the air."""
    free = np.ones([round(np.ptp(span) / CELL) for span in (scenario.area.x, scenario.area.y)], bool)
    solid = [*site.obstacles, *things]
    if not _crossed(scenario):
        solid.append(site.boundary)
    for walls in solid:
        free[_cells(scenario, dotted(walls, CELL / 4), free.shape)] = False
    labels = ndimage.label(free)[0]
    numbers, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    i, j = np.unravel_index(first, free.shape)
    kept = (numbers > 0) & on_floor(site, _corner(scenario) + CELL * (i + 0.25 + 1j * (j + 0.25)), things)
    if not kept.any():
        raise InputError(f"scenario {scenario.name}: the room has no floor that is {3 * CELL:g} m wide")
    if _crossed(scenario):
        return np.isin(labels, numbers[kept])
    largest = numbers[(sizes * kept).argmax()]
    return np.isin(labels, largest)


def _source(scenario: Scenario, walls: np.ndarray, allowed: np.ndarray, random: np.random.Generator) -> complex:
    """A random place in an allowed cell, clear of the walls."""
    for _ in range(TRIES):
        place = np.array(complex(random.uniform(*scenario.source.x), random.uniform(*scenario.source.y)))
        in_reach = allowed[_cells(scenario, place, allowed.shape)]
        if in_reach and abs(to_sides(walls, place)).min() >= scenario.clear.source:
            return complex(place)
    raise InputError(
        f"scenario {scenario.name}: found no place in 'source' that is on the floor, 'clear.source' from the walls "
        f"and within {NEAR_ENOUGH:g} m of where the robot can go"
    )


def _fan_flow(
    scenario: Scenario, faces: Faces, roomy: np.ndarray, way: complex, random: np.random.Generator
) -> np.ndarray:
    assert scenario.fan
    for _ in range(TRIES):
        place = np.array(complex(random.uniform(*scenario.fan.x), random.uniform(*scenario.fan.y)))
        if roomy[_cells(scenario, place, roomy.shape)]:
            fan = Blower(complex(place - _corner(scenario)) / CELL, way, scenario.fan.width / CELL)
            return faces.stirred(fan, CELL)
    raise InputError(f"scenario {scenario.name}: found no place in 'fan' that is on the open floor")


def _mean_flow(scenario: Scenario, faces: Faces, roomy: np.ndarray, way: complex) -> np.ndarray:
    if _crossed(scenario):
        return faces.with_wakes(faces.crossing(way), CELL)
    vents = scenario.vents
    ends = [(complex(*end) - _corner(scenario)) / CELL for end in (vents.inlet, vents.outlet) if end]
    for end in ends:
        if CELL * np.abs(faces.places[faces.outwards != 0] - end).min() > NEAR_WALL:
            place = _corner(scenario) + CELL * end
            raise InputError(
                f"scenario {scenario.name}: the vent at ({place.real:g}, {place.imag:g}) is not within "
                f"{NEAR_WALL:g} m of a wall of the room's largest open floor"
            )
    if not ends:  # just beyond the floor's two ends along the wind
        places = (np.argwhere(roomy) + 0.5) @ [1, 1j]
        along = (places * way.conjugate()).real
        ends = [places[along.argmin()] - 3 * way, places[along.argmax()] + 3 * way]
    inlet, outlet = (Vent(end, vents.width / CELL) for end in ends)
    return faces.with_wakes(faces.vented(inlet, outlet), CELL)


def _run_ends(free: np.ndarray, exits: np.ndarray, origin: float) -> list[np.ndarray]:
    """Where the free cells in line with each one begin, and where they end, along the first axis."""
    edges = np.diff(free, axis=0, prepend=False, append=False)
    faces = np.arange(len(exits))[:, None]
    low = np.maximum.accumulate(np.where(edges, faces, 0))[:-1]
    high = np.minimum.accumulate(np.where(edges, faces, len(free))[::-1])[::-1][1:]
    ends = []
    for end, way in ((low, -1), (high, 1)):
        is_exit = np.take_along_axis(exits, end, 0)
        place = origin + CELL * end + way * np.where(is_exit, FAR, -SKIN)
        ends.append(np.where(free, place, -way * FAR))
    return ends


def _runs(scenario: Scenario, free: np.ndarray, exits: np.ndarray) -> np.ndarray:
    """For `Flow.runs`. `exits` says of each face whether puffs may pass it, though it is a wall's or the rim's."""
    nx, ny = free.shape
    x_faces = (nx + 1) * ny
    along_x = _run_ends(free, exits[:x_faces].reshape(-1, ny), scenario.area.x.low)
    along_y = _run_ends(free.T, exits[x_faces:].reshape(nx, -1).T, scenario.area.y.low)
    return np.array([end.ravel() for end in along_x] + [end.T.ravel() for end in along_y], np.float32)


def _furnish(scenario: Scenario, wind: Values, random: np.random.Generator, times: np.ndarray) -> _Furnished:
    site = site_for(scenario)
    things = draw_things(site, random)
    outlines = tuple(thing.walls() for thing in things)
    free = _free_cells(scenario, site, outlines)
    walls = np.hstack([site.walls, *outlines])
    clearance = clearance_of(free, CELL)
    roomy = roomy_part(scenario, clearance, CELL)
    near_robot = CELL * ndimage.distance_transform_edt(~roomy) < NEAR_ENOUGH
    source = _source(scenario, walls, free & near_robot, random)

    faces = Faces(free, _crossed(scenario))
    way = np.exp(1j * np.radians(wind["direction"]))
    mean = _fan_flow(scenario, faces, roomy, way, random) if scenario.fan else _mean_flow(scenario, faces, roomy, way)
    places = CELL * faces.places
    swings, shapes = map(np.asarray, shear_waves(wind, random.random((4, WAVES)), times, places.real, places.imag))
    through_faces = np.where(faces.ways == 1, shapes[:, 0], shapes[:, 1]) * faces.open
    gusts = faces.conserving(through_faces.T)
    # Behind vents the air is slower than in them, and so are its gusts.
    usual = 1 if _crossed(scenario) else np.sqrt(2 * np.mean(mean[faces.open] ** 2))
    weights = np.c_[np.full(len(times), wind["speed"]), usual * swings].astype(np.float32)
    exits = faces.open | (mean * faces.outwards > 1e-6)
    flow = Flow(
        modes=np.c_[mean, gusts].astype(np.float32),
        runs=_runs(scenario, free, exits),
        blocked=clearance < scenario.body.chassis.reach,
    )
    layout = Layout(walls=walls, no_start=~roomy | (clearance < scenario.clear.start), things=things)
    return _Furnished(layout, source, weights, flow)


def furnish(
    scenario: Scenario, values: Values, randoms: list[np.random.Generator], times: np.ndarray
) -> tuple[list[Layout], tuple[Array, Flow]]:
    """Also moves each source in `values` to a free place."""
    wind = {name.removeprefix("wind."): value for name, value in values.items() if name.startswith("wind.")}
    rooms = [
        _furnish(scenario, {name: drawn[trial] for name, drawn in wind.items()}, random, times)
        for trial, random in enumerate(randoms)
    ]
    sources = np.array([room.source for room in rooms])
    values["source.x"], values["source.y"] = sources.real, sources.imag
    weights = np.array([room.weights for room in rooms])
    flow = Flow(
        modes=np.array([room.flow.modes for room in rooms]),
        runs=np.array([room.flow.runs for room in rooms]),
        blocked=np.array([room.flow.blocked for room in rooms]),
    )
    return [room.layout for room in rooms], (weights, flow)
