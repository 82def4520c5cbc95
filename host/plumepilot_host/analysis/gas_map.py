"""A map of the gas and the wind, from a run's readings: Kernel DM+V, with its kernel stretched along the wind."""

import math
from typing import NamedTuple

import numpy as np

WIDTH = 0.12  # metres: the kernel's deviation
STRETCH = 0.15  # metres that each m/s of wind adds to it lengthwise
ENOUGH = 0.3  # readings at a cell's middle that give a confidence of 63 %
KNOWN = 0.5  # the confidence below which a cell is unknown
CELL = 0.04  # metres, unless the area is large
MOST_CELLS = 250_000
CHUNK = 500  # readings that are spread at once


class GasMap(NamedTuple):
    """Arrays are [y, x], and NaN where nothing is known."""

    places: np.ndarray  # x + iy
    mean: np.ndarray
    deviation: np.ndarray
    wind: np.ndarray


def _lay_grid(places: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells' middles, [y, x]; the number of each place's cell; and what to add to that for those within reach."""
    low = complex(places.real.min(), places.imag.min())
    width = np.ptp(places.real)
    height = np.ptp(places.imag)
    cell = max(CELL, math.sqrt((width + 2 * reach) * (height + 2 * reach) / MOST_CELLS))
    rim = math.ceil(reach / cell)
    columns = np.arange(-rim, width / cell + rim + 1)
    rows = np.arange(-rim, height / cell + rim + 1)
    middles = low + cell * (columns + 1j * rows[:, None])
    at = (places - low) / cell + rim * (1 + 1j)
    own = np.rint(at.imag).astype(int) * len(columns) + np.rint(at.real).astype(int)
    around = np.arange(-rim, rim + 1)
    stencil = (around[:, None] * len(columns) + around).ravel()
    return middles, own, stencil


def gas_map(places: np.ndarray, levels: np.ndarray, winds: np.ndarray) -> GasMap:
    along = WIDTH + STRETCH * np.minimum(np.abs(winds), 2)
    middles, own, stencil = _lay_grid(places, reach=2.5 * along.max())

    def spread(*values: np.ndarray) -> np.ndarray:
        """[values, cells]: the sum over the readings, each weighted by its kernel."""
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

    sums = spread(np.ones(len(levels)), levels, winds.real, winds.imag)
    sure = 1 - np.exp(-((sums[0] / ENOUGH) ** 2))
    total = np.maximum(sums[0], 1e-12)
    level, wind_x, wind_y = sums[1:] / total
    mean = sure * level + (1 - sure) * levels.mean()
    errors = (levels - mean[own]) ** 2
    variance = sure * spread(errors)[0] / total + (1 - sure) * errors.mean()

    def where_known(values: np.ndarray) -> np.ndarray:
        return np.where(sure >= KNOWN, values, np.nan).reshape(middles.shape)

    return GasMap(
        middles, mean=where_known(mean), deviation=where_known(variance**0.5), wind=where_known(wind_x + 1j * wind_y)
    )
