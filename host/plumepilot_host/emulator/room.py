"""A scenario's air and walls, behind the emulator."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.errors import InputError
from plumepilot_host.air import puffs, walls
from plumepilot_host.air.furnish import site_for
from plumepilot_host.air.wind import NODES, corners
from plumepilot_host.emulator.robot.body import Room
from plumepilot_host.emulator.robot.builds import Build
from plumepilot_host.scenarios.arena import Lidar, Site, load_site, names_arena
from plumepilot_host.scenarios.draw_arena import Arena, Thing, draw_arena
from plumepilot_host.scenarios.draw_plume import Purpose, generators
from plumepilot_host.scenarios.plume import MAX_RECORD, Scenario, load_scenario
from plumepilot_host.sim.plume.trials import make_air, make_trials

FRAME = 0.25  # seconds; the WindSonic's period


class RecordedAir:
    """Plays in a loop when a run outlasts it."""

    def __init__(self, record: puffs.PuffRecord, box: np.ndarray, frame: float) -> None:
        self.puffs, self._winds, self.flow = np.asarray(record.puffs[0]), np.asarray(record.wind), record.flow
        self.box, self.frame = box, frame
        self.flow = self.flow and walls.Flow(*map(np.asarray, self.flow))

    def index(self, time: float) -> int:
        return round(time / self.frame) % len(self.puffs)

    def gas(self, time: float, x: float, y: float) -> float:
        now, place = self.puffs[self.index(time)], (np.float32(x), np.float32(y))
        reaches = walls.reaches(np, self.flow, 0, self.box, now, *place) if self.flow else True
        return float(puffs.concentration(np, now, *place, reaches))

    def wind(self, time: float, x: float, y: float) -> tuple[float, float]:
        if self.flow:
            u, v = walls.wind(np, self.flow, 0, self._winds, self.box, self.index(time), np.float32(x), np.float32(y))
        else:
            wind, around = self._winds[0, self.index(time)], corners(np, x, y, self.box, (NODES, NODES))
            u, v = np.sum([wind[:, node] * share for node, share in around], axis=0)
        return float(u), float(v)


def draw_room(scenario: Scenario, seed: int) -> Room:
    if scenario.gas.sensor == "ideal" or scenario.recording.file:
        raise InputError(
            f"the emulator needs puffs and a counting gas sensor, as in `room`; {scenario.name} lacks that"
        )
    scenario = replace(scenario, bare=False)  # a robot knows its calibration
    fine = replace(scenario, frame=FRAME)
    scenario = fine if fine.slots * fine.frames <= MAX_RECORD and not scenario.room else scenario
    air = make_air(scenario, Purpose.EMULATE, seed, [0])
    trial = make_trials(scenario, Purpose.EMULATE, seed, [0], air)
    assert isinstance(trial.air, puffs.PuffRecord)
    values = {name: value.item() for name, value in trial.values.items()}
    room = Room(
        RecordedAir(trial.air, trial.area, scenario.frame),
        values,
        (*scenario.area.x, *scenario.area.y),
        scenario.gas.sensor,
        lags={"lag": trial.known.rise.item(), "recovery": trial.known.recovery.item()},
        has_anemometer=scenario.anemometer.fitted,
        lidar=scenario.lidar or Lidar(),
    )
    if not scenario.room:
        return room
    values |= {"robot.clearance": scenario.body.width / 2 + scenario.body.radius, "robot.stride": scenario.body.stride}
    return _furnished(room, site_for(scenario), air.layouts[0].things)


def _furnished(room: Room, site: Site, things: Iterable[Thing]) -> Room:
    outlines = [each[0] for each in (*(thing.walls() for thing in things), *site.obstacles)]
    obstacles = tuple(np.c_[each.real, each.imag].tolist() for each in outlines)
    return replace(room, walls=tuple(map(float, site.box)), obstacles=obstacles, sides=site.boundary)


def arena_room(arena: Arena, build: Build, seed: int) -> Room:
    """With the clean, still air and the sensors of `still`."""
    room, (place, heading) = draw_room(load_scenario("still"), seed), arena.start
    values = {"start.x": place.real, "start.y": place.imag, "start.heading": heading}
    values["robot.clearance"] = build.width / 2 + build.radius  # the lidar keeps it off the walls
    return _furnished(
        replace(room, values=room.values | values, lidar=arena.site.settings.lidar), arena.site, arena.things
    )


def emulated_arena(name: str, build: Build, seed: int) -> Arena:
    chassis = Chassis(build.length, build.width, build.radius)
    return draw_arena(load_site(name), chassis, generators(Purpose.EMULATE, seed, [0])[0])


def open_room(name: str, build: Build, seed: int) -> Room:
    scenario = None if names_arena(name) else load_scenario(name)
    if (not scenario or scenario.room) and "lidar" not in build.parts:
        raise InputError(f"{name} is for a robot with a lidar; add --robot emir, or --with lidar")
    return draw_room(scenario, seed) if scenario else arena_room(emulated_arena(name, build, seed), build, seed)
