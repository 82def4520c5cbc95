"""A scan as logs, the link and explorers have it: the nearest return in each degree, and 0 for none."""

import math

import numpy as np

BEAMS = np.exp(1j * np.radians(np.arange(360)))  # counter-clockwise from straight ahead
SECTORS = 10


def ranges_of(points: np.ndarray) -> np.ndarray:
    """From points x + iy in the robot's frame."""
    ranges, distance = np.zeros(360), np.abs(points)
    order = np.argsort(-distance)  # of several in one degree, the last is kept
    ranges[np.rint(np.angle(points[order], deg=True)).astype(int) % 360] = distance[order]
    return ranges


def points_of(ranges: np.ndarray) -> np.ndarray:
    return (ranges * BEAMS)[ranges > 0]


def pool(ranges: np.ndarray) -> np.ndarray:
    """The nearest return in each sector; the first is centred straight ahead. Single beams would miss small things."""
    turned = np.concatenate([ranges[-180 // SECTORS :], ranges[: -180 // SECTORS]]).reshape(SECTORS, -1)
    return turned.min(axis=1, where=turned > 0, initial=math.inf)
