"""Where a source could still be. A clean reading clears the floor upwind of it, as far as the lidar sees."""

import cmath

import numpy as np

from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.occupancy import OccupancyGrid

# Lengths are in steps. The chance that one reading smells a source falls with the distance upwind, and to the side.
SURE, RANGE, WIDTH, SPREAD = 0.85, 8.0, 1.2, 0.12
CALM = 0.1  # m/s, below which odor comes from no one side
HIT, MOST = 3.0, 2.0  # what a hit adds to the odds, times that chance; and the log of the most that hits can add


def chance(offsets: np.ndarray, calm: bool) -> np.ndarray:
    """For sources at these offsets from the robot, with upwind along +x."""
    up = np.maximum(offsets.real, 0) * (not calm)
    width = WIDTH + SPREAD * up
    return SURE * np.exp(-up / RANGE - 0.5 * np.abs(offsets - up) ** 2 / width**2)


def _stencil(spacing: float, least: float, calm: bool) -> tuple[np.ndarray, np.ndarray]:
    axis = spacing * np.arange(-25, 26)
    offsets = (axis + 1j * axis[:, None]).ravel()
    offsets = offsets[chance(offsets, calm) > least]
    return offsets, spacing**2 * chance(offsets, calm)


FINE = {calm: _stencil(0.7, 0.05, calm)[0] for calm in (False, True)}  # close enough to meet every cell
COARSE = {calm: _stencil(1.5, 0.12, calm) for calm in (False, True)}


class Suspicion:
    def __init__(self, step: float, box: tuple[float, ...]) -> None:
        self._step, self._box = step, box
        # The log of the odds, against those at the start; `inspected` is where the robot has stood.
        self._odds = OccupancyGrid(step)

    def note(self, pose: Pose, ranges: np.ndarray, wind: complex, hit: bool) -> None:
        calm, upwind, grid = abs(wind) < CALM, -cmath.exp(1j * cmath.phase(wind)), self._odds
        points = pose.place + self._step * upwind * FINE[calm]
        grid.cover(points)
        cells = np.unique(grid.cells(points))
        rows, columns = np.divmod(cells, grid.evidence.shape[1])
        offsets = grid.origin + grid.cell * (columns + 0.5 + 1j * (rows + 0.5)) - pose.place
        # Beams are sparse and some are lost, so the nearest return of a few degrees stands for them all.
        sight = np.where(ranges > 0, ranges, np.inf).reshape(-1, 4).min(axis=1)
        seen = np.abs(offsets) < sight[(np.degrees(np.angle(offsets) - pose.heading) // 4).astype(int) % 90] + 0.1
        chances, odds = seen * chance(offsets / upwind / self._step, calm), grid.evidence.ravel()
        odds[cells] = np.minimum(odds[cells] + np.log1p(HIT * chances if hit else -chances), MOST)
        self.visit(pose.place)

    def visit(self, place: complex) -> None:
        """What is still suspect cannot be smelt from here, and must not draw the robot back."""
        around = place + 0.5 * self._step * np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])
        self._odds.cover(around)
        self._odds.inspected.ravel()[self._odds.cells(around)] = True

    def gains(self, places: np.ndarray, wind: complex, floor: OccupancyGrid) -> np.ndarray:
        """What a reading at each place would clear, as a share of what it would on untried floor."""
        (offsets, weights), (x0, x1, y0, y1), rim = COARSE[abs(wind) < CALM], self._box, 2 * self._step
        points = places[:, None] - self._step * cmath.exp(1j * cmath.phase(wind)) * offsets
        inside = (
            (points.real > x0 - rim) & (points.real < x1 + rim) & (points.imag > y0 - rim) & (points.imag < y1 + rim)
        )
        odds = np.exp(self._odds.evidence_at(points)) * (inside & (floor.evidence_at(points) < 0))
        self._odds.cover(places)
        return odds @ weights / weights.sum() * ~self._odds.inspected.ravel()[self._odds.cells(places)]
