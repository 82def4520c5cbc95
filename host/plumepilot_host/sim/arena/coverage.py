"""The true coverage: the free cells seen from nearby, out of those that the robot could see so."""

import math

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from plumepilot_host.rooms.polygons import dotted
from plumepilot_host.rooms.rays import cast
from plumepilot_host.scenarios.draw_arena import Arena

CELL = 0.02  # metres
SIGHT = 1.0  # metres up to which a cell counts as seen
ANGLES = np.arange(360) * math.tau / 360


class Coverage:
    def __init__(self, arena: Arena, radius: float) -> None:
        """A disc of `radius` stands for the robot."""
        self.arena = arena
        self._rim = math.ceil(SIGHT / CELL) + 1  # cells round the room's box
        x0, x1, y0, y1 = arena.site.box
        self.places = self._middles(x0, x1) + 1j * self._middles(y0, y1)[:, None]
        in_box = np.zeros(self.places.shape, bool)
        in_box[self._rim : -self._rim, self._rim : -self._rim] = True
        walls = arena.walls()
        reachable = self._reachable(walls, in_box, radius)

        # What the disc can cover is surely seen. For the rest, look from places all over.
        distance = CELL * ndimage.distance_transform_edt(~reachable)
        doubtful = (distance >= radius) & (distance < SIGHT) & in_box
        self.unseen = doubtful.copy()
        edge = reachable & ~ndimage.binary_erosion(reachable)
        for place in np.append(self.places[edge][::4], self.places[::10, ::10][reachable[::10, ::10]]):
            self.look(place, 0, cast(walls, place, ANGLES))
        self.unseen = (distance < radius) | (doubtful & ~self.unseen)
        self.target = self.unseen.copy()
        self._total = np.count_nonzero(self.target)

    def _middles(self, begin: float, end: float) -> np.ndarray:
        numbers = np.arange(-self._rim, (end - begin) / CELL + self._rim)
        return CELL * (numbers + 0.5) + begin

    def _reachable(self, walls: np.ndarray, in_box: np.ndarray, radius: float) -> np.ndarray:
        """The cells that the disc's centre can get to from the start."""
        points = dotted(walls, 0.01)
        tree = KDTree(np.c_[points.real, points.imag])
        inner = self.places[in_box]
        clearance = np.zeros(self.places.shape)
        clearance[in_box], _ = tree.query(np.c_[inner.real, inner.imag], distance_upper_bound=radius)
        start = self._cell(self.arena.start.place)
        clearance[start] = math.inf
        labels, _ = ndimage.label(clearance >= radius, np.ones((3, 3)))
        return labels == labels[start]

    def _cell(self, place: complex) -> tuple[int, int]:
        at = (place - self.places[0, 0]) / CELL
        return round(at.imag), round(at.real)

    def look(self, place: complex, first: float, ranges: np.ndarray) -> None:
        """`ranges` are true, and evenly spaced from the angle `first`."""
        window = tuple(slice(middle - self._rim, middle + self._rim + 1) for middle in self._cell(place))
        unseen = self.unseen[window]
        ways = self.places[window][unseen] - place
        beam = np.floor((np.angle(ways) - first) * (len(ranges) / math.tau)).astype(int)
        before = ranges[beam % len(ranges)]
        after = ranges[(beam + 1) % len(ranges)]
        nearer = np.minimum(before, after)
        sight = np.minimum(nearer, SIGHT)
        seen = np.abs(ways) < sight
        unseen[unseen.copy()] = ~seen

    @property
    def share(self) -> float:
        return 1 - np.count_nonzero(self.unseen) / self._total
