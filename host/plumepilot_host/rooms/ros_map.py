"""Reading a map of ROS's map server: a YAML file and its picture."""

import io
import math
import warnings
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np
import yaml
from PIL import Image
from scipy import ndimage

from plumepilot_core.errors import InputError
from plumepilot_core.files.access import read_bytes, read_text
from plumepilot_core.files.csv_tables import key
from plumepilot_core.maths.geometry import Pose
from plumepilot_host.rooms.polygons import cell_edges

MOST_CELLS = 50_000_000


class RosMap(NamedTuple):
    """Arrays are [y, x], from the lower left. A cell that is neither free nor filled is unknown."""

    free: np.ndarray
    filled: np.ndarray
    cell: float
    origin: Pose  # of the lower left corner


def _number(path: Path, name: str, value: Any, low: float, high: float) -> float:
    try:
        number = float(value)  # YAML takes 5e-2 for text
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not low <= number <= high:
        if value is None:
            found = "is missing"
        elif np.isscalar(value):
            found = f"is {value!r:.40}"
        else:
            found = "is a list"
        raise InputError(f"{path}: {name!r} {found}, and must be a number from {low:g} to {high:g}")
    return number


def _find_picture(path: Path, image: str) -> Path:
    """ROS's map saver writes the path that it was given, which may be of another machine."""
    named = path.parent / image
    beside = path.parent / PureWindowsPath(image).name  # that knows both slashes
    return beside if not named.exists() and beside.is_file() else named


def _picture(path: Path) -> np.ndarray:
    """Grey levels from 0 to 1. A cell that is at all transparent is unknown, and has NaN."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(read_bytes(path, 4 * MOST_CELLS))) as image,
        ):
            if image.width * image.height > MOST_CELLS:
                raise InputError(f"{path}: has more than the limit of {MOST_CELLS:,} cells")
            if image.mode.startswith("I"):
                return np.asarray(image, np.float32) / 65535
            pixels = np.asarray(image.convert("RGBA"))
            levels = pixels[..., :3].mean(axis=2, dtype=np.float32) / 255
            levels[pixels[..., 3] < 255] = np.nan
            return levels
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: not a whole PGM or PNG picture") from error


def read_ros_map(path: Path) -> RosMap:
    try:
        table = yaml.safe_load(read_text(path, 100_000))
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML: {error}") from error
    about = {key(str(name)): value for name, value in table.items()} if isinstance(table, dict) else {}
    if not isinstance(about.get("image"), str):
        raise InputError(f"{path}: not a ROS map, which names its picture in 'image'")
    if str(about.get("mode")).lower() == "raw":
        raise InputError(f"{path}: 'mode' is raw; save the map as trinary or scale")
    if not isinstance(about.get("origin"), list) or len(about["origin"]) != 3:
        raise InputError(f"{path}: 'origin' must be [x, y, yaw]")
    if str(about["origin"][2]).lower().lstrip("+-.") == "nan":  # ROS's map saver writes it for a map with no rotation
        about["origin"][2] = 0
    x, y, yaw = (_number(path, "origin", value, -1e8, 1e8) for value in about["origin"])
    cell = _number(path, "resolution", about.get("resolution"), 0.001, 1)
    free = _number(path, "free_thresh", about.get("free_thresh"), 0, 1)
    filled = _number(path, "occupied_thresh", about.get("occupied_thresh"), free, 1)
    levels = _picture(_find_picture(path, about["image"]))[::-1]
    chance = levels if _number(path, "negate", about.get("negate", 0), 0, 1) else 1 - levels
    # ROS 2 saves unknown cells as grey 205 and a threshold of 0.25, by which they would be free.
    unknown = (np.rint(255 * chance) == 50) & (str(about.get("mode", "trinary")).lower() == "trinary")
    return RosMap((chance < free) & ~unknown, chance > filled, cell, Pose(complex(x, y), yaw))


def boundary_of(ros: RosMap, path: Path) -> np.ndarray:
    """The edges of the largest free area, joined into straight runs. Unknown cells are walls too."""
    labels, count = ndimage.label(ros.free)
    if not count:
        raise InputError(f"{path}: the map has no free cell; check 'negate' and 'free_thresh'")
    sizes = np.bincount(labels.ravel())
    largest = 1 + sizes[1:].argmax()  # label 0 is all that is not free
    start, way = ros.cell * cell_edges(labels == largest)
    return np.array([ros.origin.carry(start), way * np.exp(1j * ros.origin.heading)])
