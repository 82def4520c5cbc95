"""Casting lidar beams at walls. Points are complex numbers, x + iy."""

import math
from typing import Any

import numpy as np

from plumepilot_core.maths.geometry import Pose


def cast(walls: np.ndarray, place: complex, angles: np.ndarray) -> np.ndarray:
    """The distance along each beam to the nearest of `walls`, or infinity. A side meets only the beams that span it."""
    order = np.argsort(angles % math.tau)
    ordered, start, along = angles[order] % math.tau, walls[0] - place, walls[1]
    span = np.angle((start + along) * start.conj())
    # A little overlap, or a beam could slip through a corner.
    low, twice = (np.angle(start) + np.minimum(span, 0) - 1e-9) % math.tau, np.append(ordered, ordered + math.tau)
    first = twice.searchsorted(low)
    counts = twice.searchsorted(low + np.abs(span) + 2e-9) - first
    side = np.repeat(np.arange(len(counts)), counts)
    beam = order[(np.arange(len(side)) + (first + counts - counts.cumsum())[side]) % len(angles)]
    slant = np.abs((np.exp(-1j * angles)[beam] * along[side]).imag)
    distance = np.where(slant > 1e-9, np.abs((start.conj() * along).imag)[side] / (slant + 1e-18), math.inf)
    ranges, far_first = np.full(len(angles), math.inf), np.argsort(-distance)
    ranges[beam[far_first]] = distance[far_first]  # of several for one beam, the last is kept
    return ranges


def scan(
    walls: np.ndarray, pose: Pose, lidar: Any, random: np.random.Generator
) -> tuple[np.ndarray, float, np.ndarray]:
    """One turn of a scenario's `lidar`: its noisy points in the robot's frame; its first angle, and the true ranges."""
    angles = random.uniform(0, math.tau / lidar.beams) + np.arange(lidar.beams) * math.tau / lidar.beams
    ranges = cast(walls, pose.place, pose.heading + angles)
    kept = (ranges < lidar.farthest) & (random.random(len(ranges)) >= lidar.dropped)
    return (ranges * random.normal(1, lidar.noise, len(ranges)))[kept] * np.exp(1j * angles[kept]), angles[0], ranges
