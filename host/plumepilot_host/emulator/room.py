"""A scenario's air and walls, behind the emulator."""

from dataclasses import replace

import numpy as np

from plumepilot_core.chassis import Chassis
from plumepilot_core.errors import InputError
from plumepilot_host.arena.draw import Arena, draw_arena
from plumepilot_host.arena.scenario import load_site, names_arena
from plumepilot_host.emulator.body import Room
from plumepilot_host.emulator.builds import Build
from plumepilot_host.sim import puffs
from plumepilot_host.sim.draw import Purpose, generators
from plumepilot_host.sim.scenario import MAX_RECORD, Scenario, load_scenario
from plumepilot_host.sim.trials import make_trials
from plumepilot_host.sim.wind import NODES, corners

FRAME = 0.25  # seconds; the WindSonic's period


class RecordedAir:
    """Plays in a loop when a run outlasts it."""

    def __init__(self, record: puffs.PuffRecord, box: np.ndarray, frame: float) -> None:
        self.puffs, self.winds, self.box, self.frame = (
            np.asarray(record.puffs[0]),
            np.asarray(record.wind[0]),
            box,
            frame,
        )

    def index(self, time: float) -> int:
        return round(time / self.frame) % len(self.puffs)

    def gas(self, time: float, x: float, y: float) -> float:
        return float(puffs.concentration(np, self.puffs[self.index(time)], np.float32(x), np.float32(y)))

    def wind(self, time: float, x: float, y: float) -> tuple[float, float]:
        wind = self.winds[self.index(time)]
        u, v = np.sum([wind[:, node] * share for node, share in corners(np, x, y, self.box, (NODES, NODES))], axis=0)
        return float(u), float(v)


def draw_room(scenario: Scenario, seed: int) -> Room:
    if scenario.gas.sensor == "ideal" or scenario.recording.file:
        raise InputError(
            f"the emulator needs puffs and a counting gas sensor, as in `room`; {scenario.name} lacks that"
        )
    fine = replace(scenario, frame=FRAME)
    scenario = fine if fine.slots * fine.frames <= MAX_RECORD else scenario
    trial = make_trials(scenario, Purpose.EMULATE, seed, [0])
    assert isinstance(trial.air, puffs.PuffRecord)
    values = {name: value.item() for name, value in trial.values.items()}
    walls = (*scenario.area.x, *scenario.area.y)
    return Room(RecordedAir(trial.air, trial.area, scenario.frame), values, walls, scenario.gas.sensor)


def arena_room(arena: Arena, build: Build, seed: int) -> Room:
    """With the clean, still air and the sensors of `still`."""
    room, (place, heading) = draw_room(load_scenario("still"), seed), arena.start
    values = {"start.x": place.real, "start.y": place.imag, "start.heading": heading}
    values["robot.clearance"] = build.width / 2 + build.radius  # the lidar keeps it off the walls
    outlines = [walls[0] for walls in (*(thing.walls() for thing in arena.things), *arena.site.obstacles)]
    obstacles, box = tuple(np.c_[each.real, each.imag].tolist() for each in outlines), tuple(map(float, arena.site.box))
    return replace(room, values=room.values | values, walls=box, obstacles=obstacles, sides=arena.site.boundary)


def emulated_arena(name: str, build: Build, seed: int) -> Arena:
    chassis = Chassis(build.length, build.width, build.radius)
    return draw_arena(load_site(name), chassis, generators(Purpose.EMULATE, seed, [0])[0])


def open_room(name: str, build: Build, seed: int) -> Room:
    if names_arena(name):
        if "lidar" not in build.parts:
            raise InputError(f"{name} is for a robot with a lidar; add --robot emir, or --with lidar")
        return arena_room(emulated_arena(name, build, seed), build, seed)
    return draw_room(load_scenario(name), seed)
