"""Locating a source from afar, by fitting a Gaussian plume to the readings for every place where it could be."""

import math
from collections import deque

import numpy as np

from plumepilot_core.maths.arrays import ease
from plumepilot_core.sensing.concentration import FULL_SCALE
from plumepilot_core.sensing.samples import Sample
from plumepilot_core.source.estimator import Estimate

CELLS = 600
WIDTH = 0.07  # metres: the plume's standard deviation at the source
SPREADS = np.array([0.12, 0.24])[:, None]  # its growth with distance
THINNING = 1.3  # concentration on the axis falls as this power of the width
LEVELS = np.geomspace(0.7, 70, 10)[:, None, None]  # what the plume adds at 1 m, in clean-air baselines
MISFIT = 0.35  # usual error of the fit, in the natural logarithm of the count
NO_SOURCE = 0.1  # prior chance
STALE = 1.0  # seconds: the mean age of a sensor's newest value
SAMPLES = 128
HAZE_READINGS = 20  # the lowest count among these bounds the haze; the room is taken to start clean
SURE = 0.33  # metres: root mean square spread of the likely places at which to declare


class PlumeFit:
    """An `Estimator`. `box` holds the places where the source may be."""

    def __init__(self, box: tuple[float, ...], baseline: float, lag: float, dwell: float) -> None:
        self.box, self.baseline, self.lag, self.dwell = box, max(baseline, 1), lag, dwell
        x0, x1, y0, y1 = box
        self.cell = math.sqrt((x1 - x0) * (y1 - y0) / CELLS)
        axes = np.arange(x0, x1 + self.cell / 2, self.cell), np.arange(y0, y1 + self.cell / 2, self.cell)
        self.x, self.y = (values.ravel() for values in np.meshgrid(*axes))
        self.response = np.zeros((len(SPREADS), len(self.x)))  # what the lagging sensor would hold, for a level of 1
        self.fit = np.zeros((len(LEVELS), *self.response.shape))  # log likelihood, less that of there being no source
        self.chance = np.zeros(len(self.x))  # of each place
        self.samples = np.zeros(SAMPLES, int)  # of `fit`, drawn by their likelihood
        self.wind = np.zeros(2)
        self.place = np.zeros(2)
        self.recent: deque[float] = deque([self.baseline], HAZE_READINGS)
        self.time, self.count = 0.0, 0

    def _plume(self, dx: np.ndarray, dy: np.ndarray, spread: np.ndarray) -> np.ndarray:
        """Concentration at (dx, dy) from a source whose level is 1."""
        along = self.wind / (np.hypot(*self.wind) + 1e-9)
        down = np.maximum(dx * along[0] + dy * along[1], 0)
        width = WIDTH + spread * down
        return ((WIDTH + spread) / width) ** THINNING * np.exp(-0.5 * (dx**2 + dy**2 - down**2) / width**2)

    def observe(self, sample: Sample) -> None:
        time, level, wind, pose = sample.time, sample.level, sample.wind, sample.pose
        self.recent.append(level)
        place = np.array(pose[:2])
        self.count += 1
        self.wind = ease(self.wind, np.array(wind), max(1 / self.count, 0.15))
        moving = max(time - self.time - self.dwell, 0) / 3
        exposures = [(1 / 6, moving), (1 / 2, moving), (5 / 6, moving), (1, max(self.dwell - STALE, self.dwell / 2))]
        for share, seconds in exposures if self.count > 1 else [(1, math.inf)]:
            x, y = ease(self.place, place, share)
            plume = self._plume(x - self.x, y - self.y, SPREADS)
            self.response = ease(self.response, plume, 1 - math.exp(-seconds / self.lag))
        self.time, self.place = time, place

        def likelihood(plume: np.ndarray | float) -> np.ndarray:
            least = np.minimum(0.8 * self.baseline + plume, FULL_SCALE)
            most = max(1.1 * min(self.recent), self.baseline) + plume
            misfit = np.log(np.clip(level, least, most) / max(level, 1)) / MISFIT
            return -2 * np.log1p(misfit**2 / 4)  # heavy tails, for a plume that meanders

        self.fit += likelihood(LEVELS * self.baseline * self.response) - likelihood(0.0)
        top = max(self.fit.max(), 0)
        weights = np.exp(np.maximum(self.fit - top, -50)) * (1 - NO_SOURCE) / self.fit.size
        self.chance = weights.sum(axis=(0, 1)) / (weights.sum() + NO_SOURCE * math.exp(-top))
        self.samples = np.searchsorted(weights.cumsum(), (np.arange(SAMPLES) + 0.5) / SAMPLES * weights.sum())

    def information(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """How much the likely sources disagree about the reading at each place."""
        level, spread, cell = np.unravel_index(self.samples, self.fit.shape)
        plume = LEVELS.ravel()[level] * self._plume(x - self.x[cell], y - self.y[cell], SPREADS.ravel()[spread])
        return np.log1p(np.log(np.minimum(1 + plume, FULL_SCALE / self.baseline)).var(axis=1) / MISFIT**2) / 2

    def estimate(self) -> Estimate | None:
        """The source, once one place is left."""
        if self.chance.sum() < 0.999:
            return None
        mean_x, mean_y = (float(np.average(values, weights=self.chance)) for values in (self.x, self.y))
        spread = math.sqrt(self.chance @ ((self.x - mean_x) ** 2 + (self.y - mean_y) ** 2))
        if spread > SURE:
            return None
        return Estimate((mean_x, mean_y), 1.5 * math.hypot(spread, self.cell))
