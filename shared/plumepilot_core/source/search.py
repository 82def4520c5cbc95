"""One search's belief, on numpy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plumepilot_core.navigation.pieces import Pieces
from plumepilot_core.sensing.known import Known
from plumepilot_core.sensing.samples import Reading
from plumepilot_core.source import belief, clues
from plumepilot_core.source.cells import Window
from plumepilot_core.source.model import BeliefModel
from plumepilot_core.source.network import STATE

PIECE = 1300  # cells between two pauses


@dataclass(frozen=True)
class Guess:
    """The best that can be said so far, whether or not it is enough to declare."""

    place: tuple[float, float]
    radius: float  # round the place; if there is a source, this holds it nine times in ten
    chance: float  # that there is a source in the mapped area


@dataclass(frozen=True)
class ChanceMap:
    chances: np.ndarray  # [rows, columns]: of each cell holding the source
    corner: tuple[float, float]  # the lower left one
    cell: float  # the side of a cell

    def at(self, points: np.ndarray) -> np.ndarray:
        """The chance of the cell that holds each point x + iy, and 0 beyond the map."""
        cells = (points - complex(*self.corner)) / self.cell
        rows, columns = self.chances.shape
        inside = (cells.real >= 0) & (cells.real < columns) & (cells.imag >= 0) & (cells.imag < rows)
        return self.chances[cells.imag.astype(int) * inside, cells.real.astype(int) * inside] * inside


def sight_of(ranges: np.ndarray) -> np.ndarray:
    """From 360 ranges with 0 for no return, to the middle return of each sector."""
    beams = np.sort(np.where(ranges > 0, ranges, 1e3).reshape(belief.SECTORS, -1), axis=1)
    middle = (np.count_nonzero(beams < 1e3, axis=1) - 1).clip(0) // 2
    return beams[np.arange(belief.SECTORS), middle]


def _in_floats(window: Window) -> Window:
    return Window._make(float(value) for value in window)


def _single(clue: clues.Clue) -> clues.Clue:
    """Python's floats leave float32 arrays as they are, on every numpy, and float32 is twice as fast."""
    numbers = {name: float(value) for name, value in clue._asdict().items() if name not in ("features", "window")}
    window = _in_floats(clue.window)
    return clue._replace(features=clue.features.astype(np.float32), window=window, **numbers)


class Belief:
    """Takes a search's readings.

    Its attributes are in steps from `origin`, where the search began: float32 could not hold a map's coordinates.
    `declaration`, `guess` and `map` are in the caller's frame and unit.
    """

    def __init__(self, model: BeliefModel, known: Known, first: Reading) -> None:
        self._params = model.params
        self.origin = float(first.now.x), float(first.now.y)
        self._set_known(known)
        notes = clues.start(np, self.known, self._from_origin(first))
        window = _in_floats(notes.first)
        self.notes = notes._replace(first=window, window=window)
        self.verdict = belief.no_verdict(np, np.float64(0))
        self._slots = np.arange(window.columns * window.rows, dtype=np.float32)
        self._state = np.zeros((STATE, len(self._slots)), np.float32)

    def _set_known(self, known: Known) -> None:
        x0, x1, y0, y1 = known.box
        x, y = self.origin
        self.known = known._replace(box=(x0 - x, x1 - x, y0 - y, y1 - y)) if known.bounded else known

    def _from_origin(self, reading: Reading) -> Reading:
        x, y = self.origin
        return reading._replace(now=reading.now._replace(x=reading.now.x - x, y=reading.now.y - y))

    def take(self, known: Known, reading: Reading, ranges: np.ndarray | None = None) -> Pieces[None]:
        """`ranges` are a lidar's, in metres. A large area is done in several pieces."""
        self._set_known(known)
        old = self.notes
        notes, clue = clues.note(np, self.known, old, self._from_origin(reading))
        clue = _single(clue)
        sight = None if ranges is None else (sight_of(ranges) / known.step).astype(np.float32)
        parts = []
        for first in range(0, len(self._slots), PIECE):
            if first:
                yield
            part = slice(first, first + PIECE)
            self._state[:, part], logits = belief.take_in(
                np, self._params, old, clue, sight, self._slots[part], self._state[:, part]
            )
            parts.append(logits)
        self.notes = notes._replace(window=clue.window)
        self.clue = clue
        self.chances = belief.chances_of(np, old.first, clue.window, self._slots, np.hstack(parts))
        self.estimate = belief.estimate(np, self._params, self.chances, belief.spot_radius(np, self.known, notes))
        self.verdict = belief.judged(np, self._params, self.known, notes, self.verdict, self.estimate)
        self._map: ChanceMap | None = None

    def _in_metres(self, place: Sequence[float]) -> tuple[float, float]:
        x, y = np.add(place, self.origin) * self.known.step
        return float(x), float(y)

    @property
    def declaration(self) -> Guess | None:
        verdict = self.verdict
        if not verdict.declared:
            return None
        radius = float(verdict.uncertainty) * self.known.step
        return Guess(self._in_metres((verdict.x, verdict.y)), radius, float(self.estimate.chance))

    @property
    def guess(self) -> Guess:
        best = self.estimate
        return Guess(self._in_metres((best.x, best.y)), float(best.radius) * self.known.step, float(best.chance))

    @property
    def map(self) -> ChanceMap:
        self._map = self._map or self._new_map()
        return self._map

    def _new_map(self) -> ChanceMap:
        window = self.clue.window
        chances = np.zeros((round(window.rows), round(window.columns)), np.float32)
        rows = np.rint(self.chances.y - window.y).astype(int)
        columns = np.rint(self.chances.x - window.x).astype(int)
        chances[rows, columns] = self.chances.here
        return ChanceMap(chances, self._in_metres((window.x - 0.5, window.y - 0.5)), self.known.step)
