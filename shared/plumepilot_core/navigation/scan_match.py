"""Laying a lidar scan on walls that were seen before, by point-to-line ICP. Points are complex numbers, x + iy."""

import cmath
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from plumepilot_core.maths.geometry import Pose

SPACING = 0.04  # metres between the points that are kept; nearer ones would give noisy directions
FITS = 0.04  # metres from a wall within which a point lies on it
FEWEST = 12  # points that a match needs
FIRM = 8  # points that must face a direction, for it to be taken from the scan and not from odometry
GRAZING = 0.1  # the sine of a beam's angle to a wall, below which the "wall" is more likely the edge of a shadow


class Walls(NamedTuple):
    """Points on surfaces, with unit normals towards the side that they were seen from."""

    points: np.ndarray
    normals: np.ndarray

    def moved(self, pose: Pose) -> "Walls":
        return Walls(pose.carry(self.points), self.normals * cmath.exp(1j * pose.heading))

    def pick(self, which: np.ndarray | slice) -> "Walls":
        return Walls(self.points[which], self.normals[which])


class Match(NamedTuple):
    pose: Pose
    share: float  # of the points that fit
    firmness: np.ndarray  # [3, 3]: how well the walls fix x, y and heading, in points


class _Lines(NamedTuple):
    middle: np.ndarray
    way: np.ndarray  # a unit vector along it
    straight: np.ndarray  # and unbroken


Nearest = Callable[[Walls], Walls]  # the known wall that is nearest to each point


def walls_of(points: np.ndarray) -> Walls:
    """Of one scan, seen from the origin: evenly spaced, smoothed, and without corners and stray points."""
    points = points[np.argsort(np.angle(points))]
    if len(points) < FEWEST:
        return Walls(points[:0], points[:0])
    points = _spaced(points)
    around = points.take(np.arange(len(points)) + np.arange(-2, 3)[:, None], mode="wrap")
    five = _lines(around, points)
    three = _lines(around[1:4], points)  # where five points make no line, as on small things or far away, three may
    middle = np.where(five.straight, five.middle, three.middle)
    normals = 1j * np.where(five.straight, five.way, three.way)
    facing = (normals * points.conj()).real / np.maximum(np.abs(points), 1e-9)
    on_line = points + normals * ((middle - points) / normals).real
    kept = (five.straight | three.straight) & (np.abs(facing) > GRAZING)
    return Walls(on_line, -normals * np.sign(facing)).pick(kept)


def _spaced(points: np.ndarray) -> np.ndarray:
    """The mean of the points in each SPACING of the way through them."""
    along = (np.abs(points[1:] - points[:-1]).cumsum() // SPACING).astype(int)
    before = np.append(0, along[:-1])
    begins = np.append(0, 1 + np.flatnonzero(along != before))
    counts = np.append(begins[1:], len(points)) - begins
    return np.add.reduceat(points, begins) / counts


def _lines(around: np.ndarray, points: np.ndarray) -> _Lines:
    """The line through each column of `around`, which holds one of the points and its neighbours."""
    middle = around.sum(axis=0) / len(around)
    offsets = around - middle
    distance = np.abs(points)
    way = np.exp(0.5j * np.angle((offsets * offsets).sum(axis=0)))
    straight = np.abs((offsets * way.conj()).imag).max(axis=0) < (0.003 + 0.001 * distance) * len(around)
    unbroken = np.abs(offsets).max(axis=0) < (0.03 + 0.04 * distance) * len(around)
    return _Lines(middle, way, straight & unbroken)


def pull(seen: Walls, known: Walls, centre: np.ndarray | complex, scale: float) -> tuple[np.ndarray, ...]:
    """Each point's distance from its wall, its weight, and how x, y and a turn about `centre` change it."""
    gap = seen.points - known.points
    back = known.normals.conj()  # turns each wall's normal onto the x axis
    error = (gap * back).real
    near = np.abs(gap) < 0.15 + 3 * scale
    alike = (seen.normals * back).real > 0.6
    weight = (near & alike) / (1 + (error / scale) ** 2)
    slopes = np.array([back.real, -back.imag, -((seen.points - centre) * back).imag])
    return error, weight, slopes


def _drop_loose_ways(slopes: np.ndarray, weight: np.ndarray, firm: int) -> None:
    """Along a bare corridor only noise would move the pose, or the legs of somebody who walks behind the robot."""
    normals = (slopes[0] + 1j * slopes[1])[weight > 0.1]
    weakest = 1j * cmath.exp(0.5j * cmath.phase((normals * normals).sum()))
    for way in (weakest, 1j * weakest):
        if np.count_nonzero(np.abs((normals * way.conjugate()).real) > 0.6) >= firm:
            return
        axis = np.array([way.real, way.imag])
        slopes[:2] -= axis[:, None] * (axis @ slopes[:2])


def refine(
    nearest: Nearest, scan: Walls, guess: Pose, scales: Iterable[float], trust: float = 1e-3, firm: int = 0
) -> Match:
    """One round for each of `scales`, the error that it tolerates. The guess counts as `trust` points.

    It stands in a direction that fewer than `firm` points face, as along a corridor.
    """
    pose = guess
    prior = trust * np.eye(3)
    for scale in scales:
        seen = scan.moved(pose)
        error, weight, slopes = pull(seen, nearest(seen), pose.place, scale)
        _drop_loose_ways(slopes, weight, firm)
        weighted = slopes * weight
        off = pose.place - guess.place
        strayed = trust * np.array([off.real, off.imag, pose.heading - guess.heading])
        firmness = weighted @ slopes.T
        dx, dy, turn = np.linalg.solve(firmness + prior, -weighted @ error - strayed).tolist()
        pose = Pose(pose.place + complex(dx, dy), pose.heading + turn)
    fitting = np.count_nonzero((np.abs(error) < FITS) & (weight > 0))
    return Match(pose, fitting / max(len(error), 1), firmness)


def match(earlier: np.ndarray, later: np.ndarray, turns: Iterable[float] = (0.0,)) -> Match:
    """The step between two scans, from each of these first guesses of its turn. It should be under half a metre."""
    known = walls_of(earlier)
    scan = walls_of(later)
    if min(len(known.points), len(scan.points)) < FEWEST:
        return Match(Pose(), 0.0, np.zeros((3, 3)))

    def nearest(seen: Walls) -> Walls:
        return known.pick(np.abs(seen.points[:, None] - known.points).argmin(axis=1))

    few = scan.pick(slice(None, None, 3))
    rough = [refine(nearest, few, Pose(0, turn), (0.3, 0.3, 0.2, 0.1, 0.05, 0.03)) for turn in turns]
    # A square room fits as well after a quarter turn, so a small turn is preferred.
    best = max(rough, key=lambda found: found.share - 0.15 * abs(found.pose.heading))
    return refine(nearest, scan, best.pose, [0.02] * 4)
