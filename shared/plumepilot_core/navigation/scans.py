"""A scan as logs, the link and explorers have it: the nearest return in each degree, and 0 for none."""

import math

import numpy as np

BEAMS = np.exp(1j * np.radians(np.arange(360)))  # counter-clockwise from straight ahead
SECTORS = 10


def ranges_of(points: np.ndarray) -> np.ndarray:
    """From points x + iy in the robot's frame."""
    distance = np.abs(points)
    order = np.argsort(-distance)  # of several in one degree, the last is kept
    degrees = np.rint(np.angle(points[order], deg=True)).astype(int)
    ranges = np.zeros(360)
    ranges[degrees % 360] = distance[order]
    return ranges


def points_of(ranges: np.ndarray) -> np.ndarray:
    return (ranges * BEAMS)[ranges > 0]


def pool(ranges: np.ndarray) -> np.ndarray:
    """The nearest return in each sector; the first is centred straight ahead. Single beams would miss small things."""
    half = 180 // SECTORS  # degrees
    turned = np.concatenate([ranges[-half:], ranges[:-half]]).reshape(SECTORS, -1)
    return turned.min(axis=1, where=turned > 0, initial=math.inf)
