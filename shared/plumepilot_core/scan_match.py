"""The motion between two lidar scans, by point-to-line ICP. Points and shifts are complex numbers, x + iy."""

import cmath
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

NEIGHBOURS = 2  # on each side of a point, for the direction of its wall
FITS = 0.04  # metres from a wall within which a point lies on it


class Match(NamedTuple):
    """A point of the later scan lies at shift + point * exp(i turn) in the earlier."""

    shift: complex
    turn: float
    share: float  # of the points that fit


def _walls(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Smoothed points and their normals, leaving out corners and edges. `points` are in the order of their angles."""
    around = np.array([np.roll(points, n) for n in range(-NEIGHBOURS, NEIGHBOURS + 1)])
    middle = around.mean(axis=0)
    along = np.exp(0.5j * np.angle(((around - middle) ** 2).sum(axis=0)))
    straight = np.abs(((around - middle) / along).imag).max(axis=0) < FITS
    return middle[straight], 1j * along[straight]


def _refine(walls: np.ndarray, normals: np.ndarray, points: np.ndarray, start: Match, scales: Iterable[float]) -> Match:
    shift, turn, share = start
    for scale in scales:
        turned = points * cmath.exp(1j * turn)
        moved = turned + shift
        nearest = np.argmin((moved.real[:, None] - walls.real) ** 2 + (moved.imag[:, None] - walls.imag) ** 2, axis=1)
        gap, normal = moved - walls[nearest], normals[nearest]
        error = (gap / normal).real
        weight = (np.abs(gap) < 0.15 + 3 * scale) / (1 + (error / scale) ** 2)
        slopes = np.array([normal.real, normal.imag, (1j * turned / normal).real])
        # The small term keeps a direction that no wall fixes, as along a corridor, where it was.
        dx, dy, more = np.linalg.solve((slopes * weight) @ slopes.T + 1e-3 * np.eye(3), -slopes @ (weight * error))
        shift, turn, share = shift + complex(dx, dy), turn + more, np.mean((np.abs(error) < FITS) & (weight > 0))
    return Match(complex(shift), float(turn), float(share))


def match(earlier: np.ndarray, later: np.ndarray, turns: Iterable[float] = (0.0,)) -> Match:
    """The best match from each of these first guesses of the turn. The shift should be under half a metre."""
    walls, normals = _walls(earlier)
    if min(len(walls), len(later)) < 20:
        return Match(0, 0.0, 0.0)
    rough = [_refine(walls, normals, later[::3], Match(0, turn, 0), (0.3, 0.3, 0.2, 0.1, 0.05, 0.03)) for turn in turns]
    # A square room fits as well after a quarter turn, so a small turn is preferred.
    best = max(rough, key=lambda found: found.share - 0.15 * abs(found.turn))
    return _refine(walls, normals, later, best, [0.02] * 4)
