"""Drawing each trial's room: its obstacles, the place of its source, and the air that flows through it."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from scipy import ndimage

from plumepilot_core.errors import InputError
from plumepilot_core.maths.arrays import Array
from plumepilot_host.air.flow import Faces, Vent
from plumepilot_host.air.walls import Flow
from plumepilot_host.air.wind import WAVES, shear_waves
from plumepilot_host.rooms.polygons import dotted, to_sides
from plumepilot_host.scenarios.arena import Site, on_floor
from plumepilot_host.scenarios.draw_arena import draw_things
from plumepilot_host.scenarios.draw_plume import Values
from plumepilot_host.scenarios.layout import Layout, clearance_of, roomy_part
from plumepilot_host.scenarios.plume import CELL, Scenario, site_of

FAR, SKIN = 1e4, 1e-3  # metres: the end of a run that leaves the room; and what keeps a puff off a wall's own cell
NEAR_WALL = 0.5  # metres, of a vent
NEAR_ENOUGH = 1.0  # metres from the robot's floor, within which a source lies
_site = lru_cache(maxsize=4)(site_of)


def site_for(scenario: Scenario) -> Site:
    assert scenario.room
    return _site(scenario.room, scenario.shapes, Path(scenario.name))


def _corner(scenario: Scenario) -> complex:
    return complex(scenario.area.x.low, scenario.area.y.low)


def _cells(scenario: Scenario, points: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    at = (points - _corner(scenario)) / CELL
    return np.clip(at.real, 0, shape[0] - 1).astype(int), np.clip(at.imag, 0, shape[1] - 1).astype(int)


def _crossed(scenario: Scenario) -> bool:
    """Whether air crosses the outer walls, as in `room`. Otherwise it comes through vents."""
    return bool(scenario.room and scenario.room.size and not scenario.vents.inlet)


def _free_cells(scenario: Scenario, site: Site, things: tuple[np.ndarray, ...]) -> np.ndarray:
    """A cell that a wall passes through is not free, so the thinnest wall holds the air."""
    free = np.ones([round(np.ptp(span) / CELL) for span in (scenario.area.x, scenario.area.y)], bool)
    for walls in (*site.obstacles, *things, *[site.boundary] * (not _crossed(scenario))):
        free[_cells(scenario, dotted(walls, CELL / 4), free.shape)] = False
    labels = ndimage.label(free)[0]
    numbers, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    i, j = np.unravel_index(first, free.shape)
    kept = (numbers > 0) & on_floor(site, _corner(scenario) + CELL * (i + 0.25 + 1j * (j + 0.25)), things)
    if not kept.any():
        raise InputError(f"scenario {scenario.name}: the room has no floor that is {3 * CELL:g} m wide")
    return np.isin(labels, numbers[kept] if _crossed(scenario) else numbers[(sizes * kept).argmax()])


def _source(scenario: Scenario, walls: np.ndarray, allowed: np.ndarray, random: np.random.Generator) -> complex:
    for _ in range(10_000):
        place = np.array(complex(random.uniform(*scenario.source.x), random.uniform(*scenario.source.y)))
        if (
            allowed[_cells(scenario, place, allowed.shape)]
            and abs(to_sides(walls, place)).min() >= scenario.clear.source
        ):
            return complex(place)
    raise InputError(
        f"scenario {scenario.name}: found no place in 'source' that is on the floor, 'clear.source' from the walls "
        f"and within {NEAR_ENOUGH:g} m of where the robot can go"
    )


def _mean_flow(scenario: Scenario, faces: Faces, roomy: np.ndarray, way: complex) -> np.ndarray:
    if _crossed(scenario):
        return faces.with_wakes(faces.crossing(way), CELL)
    vents, places = scenario.vents, (np.argwhere(roomy) + 0.5) @ [1, 1j]
    along = (places * way.conjugate()).real
    ends = [(complex(*end) - _corner(scenario)) / CELL for end in (vents.inlet, vents.outlet) if end]
    for end in ends:
        if CELL * np.abs(faces.places[faces.outwards != 0] - end).min() > NEAR_WALL:
            place = _corner(scenario) + CELL * end
            raise InputError(
                f"scenario {scenario.name}: the vent at ({place.real:g}, {place.imag:g}) is not within "
                f"{NEAR_WALL:g} m of a wall of the room's largest open floor"
            )
    ends = ends or [places[along.argmin()] - 3 * way, places[along.argmax()] + 3 * way]
    return faces.with_wakes(faces.vented(*(Vent(end, vents.width / CELL) for end in ends)), CELL)


def _runs(scenario: Scenario, free: np.ndarray, exits: np.ndarray) -> np.ndarray:
    """`exits` says of each face whether puffs may pass it, though it is a wall's or the rim's."""
    (nx, ny), ends = free.shape, []
    parts = (free, exits[: (nx + 1) * ny].reshape(-1, ny)), (free.T, exits[(nx + 1) * ny :].reshape(nx, -1).T)
    for (cells, passes), origin, turn in zip(
        parts, (scenario.area.x.low, scenario.area.y.low), ((0, 1), (1, 0)), strict=True
    ):
        edges, faces = np.diff(cells, axis=0, prepend=False, append=False), np.arange(len(passes))[:, None]
        low = np.maximum.accumulate(np.where(edges, faces, 0))[:-1]
        high = np.minimum.accumulate(np.where(edges, faces, len(cells))[::-1])[::-1][1:]
        for end, way in ((low, -1), (high, 1)):
            place = origin + CELL * end + way * np.where(np.take_along_axis(passes, end, 0), FAR, -SKIN)
            ends.append(np.where(cells, place, -way * FAR).transpose(turn).ravel())
    return np.array(ends, np.float32)


def _furnish(
    scenario: Scenario, wind: Values, random: np.random.Generator, times: np.ndarray
) -> tuple[Layout, complex, np.ndarray, Flow]:
    site = site_for(scenario)
    things = draw_things(site, random)
    outlines = tuple(thing.walls() for thing in things)
    free, walls = _free_cells(scenario, site, outlines), np.hstack([site.walls, *outlines])
    clearance = clearance_of(free, CELL)
    roomy = roomy_part(scenario, clearance, CELL)
    source = _source(scenario, walls, free & (CELL * ndimage.distance_transform_edt(~roomy) < NEAR_ENOUGH), random)

    faces = Faces(free, _crossed(scenario))
    mean = _mean_flow(scenario, faces, roomy, np.exp(1j * np.radians(wind["direction"])))
    places = CELL * faces.places
    swings, shapes = map(np.asarray, shear_waves(wind, random.random((4, WAVES)), times, places.real, places.imag))
    gusts = faces.conserving((np.where(faces.ways == 1, shapes[:, 0], shapes[:, 1]) * faces.open).T)
    # Behind vents the air is slower than in them, and so are its gusts.
    usual = 1 if _crossed(scenario) else np.sqrt(2 * np.mean(mean[faces.open] ** 2))
    weights = np.c_[np.full(len(times), wind["speed"]), usual * swings].astype(np.float32)
    exits = faces.open | (mean * faces.outwards > 1e-6)
    flow = Flow(
        np.c_[mean, gusts].astype(np.float32), _runs(scenario, free, exits), clearance < scenario.body.chassis.reach
    )
    return Layout(walls, ~roomy | (clearance < scenario.clear.start), things), source, weights, flow


def furnish(
    scenario: Scenario, values: Values, randoms: list[np.random.Generator], times: np.ndarray
) -> tuple[list[Layout], tuple[Array, Flow]]:
    """Also moves each source in `values` to a free place."""
    wind = {name.removeprefix("wind."): value for name, value in values.items() if name.startswith("wind.")}
    layouts, sources, weights, flows = zip(
        *(_furnish(scenario, {name: v[n] for name, v in wind.items()}, r, times) for n, r in enumerate(randoms)),
        strict=True,
    )
    values["source.x"], values["source.y"] = np.real(sources), np.imag(sources)
    return list(layouts), (np.array(weights), Flow(*map(np.array, zip(*flows, strict=True))))
