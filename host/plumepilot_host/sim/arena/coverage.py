"""The true coverage: the free cells seen from nearby, out of those that the robot could see so."""

import math

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from plumepilot_host.rooms.polygons import dotted
from plumepilot_host.rooms.rays import cast
from plumepilot_host.scenarios.draw_arena import Arena

CELL, SIGHT = 0.02, 1.0
ANGLES = np.arange(360) * math.tau / 360


class Coverage:
    def __init__(self, arena: Arena, radius: float) -> None:
        """A disc of `radius` stands for the robot."""
        (x0, x1, y0, y1), walls, rim = arena.site.box, arena.walls(), math.ceil(SIGHT / CELL) + 1
        x, y = (
            CELL * (np.arange(-rim, (end - begin) / CELL + rim) + 0.5) + begin for begin, end in ((x0, x1), (y0, y1))
        )
        self.arena, self.places, self._rim = arena, x + 1j * y[:, None], rim

        points = dotted(walls, 0.01)
        flat, tree = self.places[rim:-rim, rim:-rim], KDTree(np.c_[points.real, points.imag])
        clearance = np.pad(tree.query(np.stack([flat.real, flat.imag], -1), distance_upper_bound=radius)[0], rim)
        start = self._cell(arena.start.place)
        clearance[start] = math.inf
        labels = ndimage.label(clearance >= radius, np.ones((3, 3)))[0]
        reachable = labels == labels[start]

        # What the disc can cover is surely seen. For the rest, look from places all over.
        distance = CELL * ndimage.distance_transform_edt(~reachable)
        self.unseen = (distance >= radius) & (distance < SIGHT) & np.pad(np.ones(flat.shape, bool), rim)
        doubtful, edge = self.unseen.copy(), reachable & ~ndimage.binary_erosion(reachable)
        for place in np.append(self.places[edge][::4], self.places[::10, ::10][reachable[::10, ::10]]):
            self.look(place, 0, cast(walls, place, ANGLES))
        self.unseen = (distance < radius) | (doubtful & ~self.unseen)
        self.target = self.unseen.copy()
        self._total = np.count_nonzero(self.target)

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
