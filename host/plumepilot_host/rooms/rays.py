"""Casting lidar beams at walls. Points are complex numbers, x + iy."""

import math
from typing import Protocol

import numpy as np

from plumepilot_core.maths.geometry import Pose


class Scanner(Protocol):
    """What a scenario's [lidar] says."""

    @property
    def beams(self) -> int: ...
    @property
    def noise(self) -> float: ...
    @property
    def dropped(self) -> float: ...
    @property
    def farthest(self) -> float: ...


def cast(walls: np.ndarray, place: complex, angles: np.ndarray) -> np.ndarray:
    """The distance along each beam to the nearest of `walls`, or infinity. A side meets only the beams that span it."""
    order = np.argsort(angles % math.tau)
    ordered = angles[order] % math.tau
    twice = np.append(ordered, ordered + math.tau)  # a side may span the angle 0
    start = walls[0] - place
    along = walls[1]
    span = np.angle((start + along) * start.conj())
    # A little overlap, or a beam could slip through a corner.
    low = (np.angle(start) + np.minimum(span, 0) - 1e-9) % math.tau
    first = twice.searchsorted(low)
    counts = twice.searchsorted(low + np.abs(span) + 2e-9) - first
    # From here on there is one entry for each meeting of a side and a beam.
    side = np.repeat(np.arange(len(counts)), counts)
    beam = order[(np.arange(len(side)) + (first + counts - counts.cumsum())[side]) % len(angles)]
    slant = np.abs((np.exp(-1j * angles)[beam] * along[side]).imag)
    cross = np.abs((start.conj() * along).imag)
    distance = np.where(slant > 1e-9, cross[side] / (slant + 1e-18), math.inf)
    ranges = np.full(len(angles), math.inf)
    far_first = np.argsort(-distance)
    ranges[beam[far_first]] = distance[far_first]  # of several for one beam, the last is kept
    return ranges


def scan(
    walls: np.ndarray, pose: Pose, lidar: Scanner, random: np.random.Generator
) -> tuple[np.ndarray, float, np.ndarray]:
    """One turn of a scenario's `lidar`: its noisy points in the robot's frame; its first angle, and the true ranges."""
    angles = random.uniform(0, math.tau / lidar.beams) + np.arange(lidar.beams) * math.tau / lidar.beams
    ranges = cast(walls, pose.place, pose.heading + angles)
    kept = (ranges < lidar.farthest) & (random.random(len(ranges)) >= lidar.dropped)
    measured = ranges * random.normal(1, lidar.noise, len(ranges))
    return measured[kept] * np.exp(1j * angles[kept]), angles[0], ranges
