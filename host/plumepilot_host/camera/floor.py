"""Between a picture's pixels and the floor, from points whose places are known. Both are x + iy."""

import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.files.csv_tables import read_table
from plumepilot_host.camera.opencv import cv2
from plumepilot_host.mapping.submap import as_pairs

COLUMNS = ("pixel_x", "pixel_y", "x", "y")
MOST_POINTS = 50
WORST = 0.05  # metres by which one may disagree with the others


def project(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y, scale = np.tensordot(matrix, [points.real, points.imag, np.ones(points.shape)], 1)
    return (x + 1j * y) / scale


class Floor(NamedTuple):
    pixels: np.ndarray
    places: np.ndarray
    matrix: np.ndarray  # from the first to the second

    def below_camera(self, size: tuple[int, int], height: float) -> complex:
        """Pixels are taken to be square, with the lens's axis through the middle. `size` is (width, height)."""
        points = np.c_[as_pairs(self.places - self.places.mean()), np.zeros(len(self.places))]
        fits = []
        for focus in size[0] * np.geomspace(0.2, 5, 400):
            lens = np.array([[focus, 0, size[0] / 2], [0, focus, size[1] / 2], [0, 0, 1]])
            _, turn, shift = cv2.solvePnP(points, as_pairs(self.pixels), lens, None)
            x, y, z = (-cv2.Rodrigues(turn)[0].T @ shift).ravel()
            pixels, _ = cv2.projectPoints(points, turn, shift, lens, None)
            seen = project(self.matrix, pixels[:, 0] @ [1, 1j])
            fits.append((10 * np.abs(seen - self.places).max() + abs(z - height), x, y, z))
        misfit, x, y, _ = min(fits)
        if misfit > 0.25 * height:
            raise InputError(f"the floor points fit no camera that is {height:g} m up; check them, and --camera-height")
        return complex(self.places.mean()) + complex(x, y)


def _windings(points: np.ndarray) -> np.ndarray:
    """Twice the area between every three of them; negative where they run clockwise."""
    first, second, third = np.array(list(itertools.combinations(points, 3))).T
    return ((second - first).conj() * (third - first)).imag


def read_floor(path: Path, size: tuple[int, int]) -> Floor:
    if not path.exists():
        need = f"with the columns {', '.join(COLUMNS)}, and a row for each of four marks on the floor"
        raise InputError(f"{path} does not exist; --floor names a CSV file {need}")
    rows = read_table(path, COLUMNS).rows
    if not 4 <= len(rows) <= MOST_POINTS:
        raise InputError(f"{path}: has {len(rows)} points, and needs from 4 to {MOST_POINTS}")
    pixels = np.array([complex(row.number("pixel_x", 0, size[0]), row.number("pixel_y", 0, size[1])) for row in rows])
    places = np.array([complex(row.number("x", -1000, 1000), row.number("y", -1000, 1000)) for row in rows])
    areas = _windings(places)
    wide = np.abs(areas) > 0.02 * np.abs(places - places.mean()).max() ** 2
    if np.count_nonzero(wide) < 4:
        raise InputError(f"{path}: the points lie in a line; take the corners of the area that the robot drives in")
    # Seen from above with y down, every three points turn the other way round than on the floor.
    if (areas * _windings(pixels))[wide].max() >= 0:
        raise InputError(f"{path}: the points are mixed up or mirrored; pixel_y counts down, and y is to the left of x")
    matrix = cv2.findHomography(as_pairs(pixels), as_pairs(places))[0]
    if matrix is None or np.abs(project(matrix, pixels) - places).max() > WORST:
        raise InputError(
            f"{path}: the points disagree by over {WORST} m; check them, and use a lens that bends no lines"
        )
    return Floor(pixels, places, matrix)
