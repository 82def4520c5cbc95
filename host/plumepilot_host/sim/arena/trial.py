"""One explorer in one arena, through the code that runs on the robot. It has no encoders, and no gate protects it."""

from typing import NamedTuple

import numpy as np

from plumepilot_core.body.chassis import Chassis, arc
from plumepilot_core.explorers.explorer import Explorer
from plumepilot_core.explorers.model import ExplorerModel
from plumepilot_core.locator import Locator
from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.scans import ranges_of
from plumepilot_host.rooms.rays import scan
from plumepilot_host.sim.arena import world
from plumepilot_host.sim.arena.coverage import Coverage


class Record(NamedTuple):
    """For each step."""

    truth: list[Pose]
    odometry: list[Pose]  # from the commands alone
    believed: list[Pose]
    scans: list[np.ndarray]  # points in the robot's frame


class Result(NamedTuple):
    coverage: float
    coverage_half_time: float
    collided: bool
    finished: bool  # it said that nothing was left
    seconds: float


def explore(
    model: ExplorerModel, coverage: Coverage, chassis: Chassis, random: np.random.Generator
) -> tuple[Result, Record]:
    """The explorer's frame is that of its start. `coverage` is left as the trial leaves it."""
    arena, explorer = coverage.arena, Explorer(model, chassis, seed=int(random.integers(2**32)), bare=True)
    locator = Locator(encoders=False) if model.kind in ("frontier", "random-walk") else None
    walls, settings, steps = arena.walls(), arena.site.settings.lidar, round(arena.site.seconds / world.STEP)
    flat, start = world.flat(walls), arena.start
    motion = world.Motion((start.place.real, start.place.imag, start.heading), np.zeros(2), np.zeros(2))
    record, odometry, believed, half, collided = Record([], [], [], []), Pose(), Pose(), None, False
    coverage.unseen = coverage.target.copy()
    for step in range(steps):
        truth = Pose(complex(*motion.pose[:2]), float(motion.pose[2]))
        points, phase, ranges = scan(walls, truth, settings, random)
        coverage.look(truth.place, truth.heading + phase, ranges)
        half = coverage.share if step + 1 == steps // 2 else half
        believed = locator.correct(believed, points) if locator else believed
        for each, value in zip(record, (truth, odometry, believed, points), strict=True):
            each.append(value)  # type: ignore[attr-defined]

        pose = believed.place.real, believed.place.imag, believed.heading
        command = chassis.limit(np, *explorer.step(step * world.STEP, ranges_of(points), pose))
        if explorer.done:
            break
        motion, told = world.drive(np, chassis, arena.errors, motion, *command), Pose(*arc(*command, world.STEP))
        odometry, believed = odometry.then(told), believed.then(told)
        if ranges.min() < chassis.reach + 0.1:
            collided = bool(world.gap(np, chassis, world.seen_from(np, flat, motion.pose)).min() <= 0)
            if collided:
                break
    share = coverage.share
    return Result(share, share if half is None else half, collided, explorer.done, (step + 1) * world.STEP), record
