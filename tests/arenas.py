"""Judging maps and words against an arena's truth, for the tests and for benchmarks/exploring.py."""

from collections import Counter

import numpy as np

from plumepilot_core import lidar
from plumepilot_core.scan_match import Pose
from plumepilot_host.mapping.logs import Scan
from plumepilot_host.sim.rays import cast, dotted, to_sides


def logged(record, every=2):
    """As a log has them, with the odometry of the commands alone."""
    steps = range(0, len(record.scans), every)
    return [Scan(n / 10, record.odometry[n], lidar.points_of(lidar.ranges_of(record.scans[n]).round(3))) for n in steps]


def seen_all_round(arena, truth):
    """For each thing, whether 90 % of its outline was in sight from the path, within 2 m."""
    walls, result = arena.walls(), []
    for thing in arena.things:
        points = dotted(thing.walls(), 0.02)
        seen = np.zeros(len(points), bool)
        for pose in truth[::10]:
            ways = points - pose.place
            seen |= np.abs(ways) < np.minimum(cast(walls, pose.place, np.angle(ways)) + 1e-6, 2)
        result.append(seen.mean() >= 0.9)
    return result


def verdicts(arena, objects, all_round, frame=None):
    """Each true thing is right, wrong, unknown or missed; an object where there is none is invented."""
    counts, left = Counter(), list(objects)
    for thing, whole in zip(arena.things, all_round, strict=True):
        place = (frame or arena.start).to(thing.pose).place
        found = min(left, key=lambda named: abs(named.place - place), default=None)
        if found is None or abs(found.place - place) > max(0.6 * thing.size, 0.15):
            verdict = "missed"
        else:
            left = [named for named in left if named is not found]
            verdict = "right" if found.shape == thing.shape else "unknown" if found.shape == "unknown" else "wrong"
        counts.update(["things", verdict, *(["all round", f"all round and {verdict}"] if whole else [])])
    return counts + Counter(invented=len(left))


def wall_errors(ros, walls, frame=Pose()):  # noqa: B008
    """From each filled cell of a map to the nearest true wall."""
    rows, columns = np.nonzero(ros.filled)
    cells = frame.carry(ros.origin.carry(ros.cell * (columns + 0.5 + 1j * (rows + 0.5))))
    return np.abs(to_sides(walls, cells)).min(axis=1)
