"""Judging maps and words against an arena's truth, for the tests and for benchmarks/exploring.py."""

import math
from collections import Counter

import numpy as np

from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.scans import points_of, ranges_of
from plumepilot_host.recordings.scans import Scan
from plumepilot_host.rooms.polygons import corners, dotted, rectangle, sides, to_sides
from plumepilot_host.rooms.rays import cast
from plumepilot_host.rooms.shapes import outline


def logged(record, every=2):
    """As a log has them, with the odometry of the commands alone."""
    steps = range(0, len(record.scans), every)
    return [Scan(n / 10, record.odometry[n], points_of(ranges_of(record.scans[n]).round(3))) for n in steps]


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


def ring_building(random, length, width, laps=1.15, step=0.25):
    """A corridor 2 m wide round a block, with boxes along its walls; and the poses of a drive round it."""
    outlines = [corners(rectangle(-1, length + 1, -1, width + 1)), corners(rectangle(1, length - 1, 1, width - 1))]
    middle = dotted(sides([corners(rectangle(0, length, 0, width))]), step)
    middle = middle[np.abs(middle - np.roll(middle, -1)) > 0]
    headings = np.angle(np.roll(middle, -3) - np.roll(middle, 3))
    for at in random.choice(len(middle), round(len(middle) * step / 2)):
        beside = Pose(middle[at], headings[at]).then(Pose(random.choice([-0.9j, 0.9j]), random.uniform(0, 2)))
        outlines.append(beside.carry(random.uniform(0.2, 0.5) * outline("square")))
    return sides(outlines), [
        Pose(middle[n % len(middle)], headings[n % len(middle)]) for n in range(round(laps * len(middle)))
    ]


def driven(walls, truth, random, view=math.tau, farthest=12, beams=200, noise=0.01):
    """Noisy scans along a path, with odometry that is 3 % long and veers by 0.6 degrees a metre."""
    scans, odometry, angles = [], truth[0], view * (np.arange(beams) / beams - 0.5)
    for n, pose in enumerate(truth):
        shift, turn = truth[max(n - 1, 0)].to(pose)
        off = random.normal(0, 0.02, 2) * abs(shift) ** 0.5
        odometry = odometry.then(Pose(1.03 * shift + off[0], turn + 0.01 * abs(shift) + off[1]))
        ranges = cast(walls, pose.place, pose.heading + angles) * random.normal(1, noise, beams)
        scans.append(Scan(n / 5, odometry, (np.minimum(ranges, farthest) * np.exp(1j * angles))[ranges < farthest]))
    return scans
