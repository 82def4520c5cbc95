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
    arena = coverage.arena
    explorer = Explorer(model, chassis, seed=int(random.integers(2**32)), bare=True)
    locator = Locator(encoders=False) if model.kind in ("frontier", "random-walk") else None
    walls = arena.walls()
    flat = world.flat(walls)
    steps = round(arena.site.seconds / world.STEP)
    start = arena.start
    motion = world.Motion((start.place.real, start.place.imag, start.heading), speeds=np.zeros(2), owed=np.zeros(2))
    record = Record(truth=[], odometry=[], believed=[], scans=[])
    odometry = Pose()
    believed = Pose()
    at_half_time = None
    collided = False
    coverage.unseen = coverage.target.copy()
    for step in range(steps):
        truth = Pose(complex(*motion.pose[:2]), float(motion.pose[2]))
        points, phase, ranges = scan(walls, truth, arena.site.settings.lidar, random)
        coverage.look(truth.place, truth.heading + phase, ranges)
        if step + 1 == steps // 2:
            at_half_time = coverage.share
        if locator:
            believed = locator.correct(believed, points)
        record.truth.append(truth)
        record.odometry.append(odometry)
        record.believed.append(believed)
        record.scans.append(points)

        pose = believed.place.real, believed.place.imag, believed.heading
        speed, turn = chassis.limit(np, *explorer.step(step * world.STEP, ranges_of(points), pose))
        if explorer.done:
            break
        motion = world.drive(np, chassis, arena.errors, motion, speed, turn)
        told = Pose(*arc(speed, turn, world.STEP))
        odometry = odometry.then(told)
        believed = believed.then(told)
        if ranges.min() < chassis.reach + 0.1:
            collided = bool(world.gap(np, chassis, world.seen_from(np, flat, motion.pose)).min() <= 0)
            if collided:
                break
    share = coverage.share
    result = Result(
        coverage=share,
        coverage_half_time=share if at_half_time is None else at_half_time,
        collided=collided,
        finished=explorer.done,
        seconds=(step + 1) * world.STEP,
    )
    return result, record
