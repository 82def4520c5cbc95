"""A map of the gas and the wind, from a run's readings: Kernel DM+V, with its kernel stretched along the wind."""

import math
from typing import NamedTuple

import numpy as np

WIDTH, STRETCH = 0.12, 0.15  # metres: the kernel's deviation; and what each m/s of wind adds to it lengthwise
ENOUGH = 0.3  # readings at a cell's middle that give a confidence of 63 %
KNOWN = 0.5  # the confidence below which a cell is unknown
CELL, MOST_CELLS, CHUNK = 0.04, 250_000, 500


class GasMap(NamedTuple):
    """Arrays are [y, x], and NaN where nothing is known."""

    places: np.ndarray  # x + iy
    mean: np.ndarray
    deviation: np.ndarray
    wind: np.ndarray


def gas_map(places: np.ndarray, levels: np.ndarray, winds: np.ndarray) -> GasMap:
    along = WIDTH + STRETCH * np.minimum(np.abs(winds), 2)
    reach, low = 2.5 * along.max(), complex(places.real.min(), places.imag.min())
    size = complex(np.ptp(places.real), np.ptp(places.imag)) + 2 * reach * (1 + 1j)
    cell = max(CELL, math.sqrt(size.real * size.imag / MOST_CELLS))
    rim = math.ceil(reach / cell)
    columns, rows = (np.arange(-rim, span / cell + rim + 1) for span in (np.ptp(places.real), np.ptp(places.imag)))
    middles, around = low + cell * (columns + 1j * rows[:, None]), np.arange(-rim, rim + 1)
    at = (places - low) / cell + rim * (1 + 1j)
    own = np.rint(at.imag).astype(int) * len(columns) + np.rint(at.real).astype(int)
    stencil = (around[:, None] * len(columns) + around).ravel()

    def spread(*values: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(values), middles.size))
        for first in range(0, len(places), CHUNK):
            some = slice(first, first + CHUNK)
            cells = own[some, None] + stencil
            offsets = (middles.ravel()[cells] - places[some, None]) * np.exp(-1j * np.angle(winds[some, None]))
            # The kernel narrows as it lengthens, so its area stays.
            squares = (offsets.real / along[some, None]) ** 2 + (offsets.imag * along[some, None] / WIDTH**2) ** 2
            weights = np.exp(-squares / 2)
            sums += [np.bincount(cells.ravel(), (weights * v[some, None]).ravel(), middles.size) for v in values]
        return sums

    total, *sums = spread(np.ones(len(levels)), levels, winds.real, winds.imag)
    sure, (level, u, v) = 1 - np.exp(-((total / ENOUGH) ** 2)), sums / np.maximum(total, 1e-12)
    mean = sure * level + (1 - sure) * levels.mean()
    errors = (levels - mean[own]) ** 2
    variance = sure * spread(errors)[0] / np.maximum(total, 1e-12) + (1 - sure) * errors.mean()
    known = (
        np.where(sure >= KNOWN, values, np.nan).reshape(middles.shape) for values in (mean, variance**0.5, u + 1j * v)
    )
    return GasMap(middles, *known)
