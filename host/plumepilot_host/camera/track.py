"""The robot's path in a video, by a red marker ahead of its axle and a green one as far behind."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_host.camera.colours import patches
from plumepilot_host.camera.floor import Floor, project, read_floor
from plumepilot_host.camera.opencv import cv2
from plumepilot_host.recordings.track import Track
from plumepilot_host.rooms.polygons import area, sides

APART, LARGEST = (0.04, 0.6), 0.03  # metres between the markers; and the square metres of one
LEAST_PIXELS, WIDEST, MOST_PATCHES = 12, 960, 40  # a wider frame is thinned out to about this


def _middle(frame: np.ndarray, outline: np.ndarray) -> np.ndarray:
    """To a fraction of a pixel, as pixels at the edge count by how much colour they have."""
    left, top = (max(int(values.min()) - 3, 0) for values in (outline.real, outline.imag))
    colour = np.ptp(frame[top : int(outline.imag.max()) + 5, left : int(outline.real.max()) + 5], axis=2)
    sums = cv2.moments(np.clip(colour / colour.max() - 0.25, 0, 0.5))
    return np.array(complex(left, top) + complex(sums["m10"], sums["m01"]) / sums["m00"])


def _pairs(frame: np.ndarray, floor: Floor) -> list[tuple[complex, ...]]:
    """Each red and green patch that could be the markers: their places and their areas."""
    step, marks = max(frame.shape[1] // WIDEST, 1), []
    small = cv2.resize(frame, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_NEAREST)
    for found in patches(small, ("red", "green"), LEAST_PIXELS):
        sized = [(step * outline, abs(area(sides([project(floor.matrix, step * outline)])))) for outline in found]
        kept = sorted((each for each in sized if each[1] < LARGEST), key=lambda each: -each[1])[:MOST_PATCHES]
        marks.append([(complex(project(floor.matrix, _middle(frame, outline))), size) for outline, size in kept])
    return [
        (r, g, a, b) for r, a in marks[0] for g, b in marks[1] if APART[0] < abs(r - g) < APART[1] and 1 / 3 < a / b < 3
    ]


def _choose(frames: list[list[tuple[complex, ...]]]) -> np.ndarray:
    """[frames, 2]: the markers' places, or NaN. One that is partly hidden would mislead, so it is a gap."""
    number = np.repeat(np.arange(len(frames)), [len(pairs) for pairs in frames])
    pairs, places = (
        np.array([pair for pairs in frames for pair in pairs]).reshape(-1, 4),
        np.full((len(frames), 2), complex(math.nan, math.nan)),
    )
    if not len(pairs):
        return places
    measures = np.c_[np.abs(pairs[:, 0] - pairs[:, 1]), pairs[:, 2:].real]
    # The robot's markers keep their distance, and both get about. Other patches stand still.
    kinds, spots = np.rint(np.log(measures[:, 0]) / 0.1), np.rint(pairs[:, :2] / 0.03)

    def liveliness(kind: float) -> tuple[int, int]:
        return min(len(np.unique(each)) for each in spots[kinds == kind].T), int(np.count_nonzero(kinds == kind))

    usual = np.median(measures[np.abs(kinds - max(np.unique(kinds), key=liveliness)) <= 1], axis=0)
    off = (np.abs(measures / usual - 1) / (0.08, 0.25, 0.25)).max(axis=1)
    best_last = np.argsort(-off)[np.count_nonzero(off >= 1) :]
    places[number[best_last]] = pairs[best_last, :2]
    return places


def track_video(
    path: Path,
    floor_file: Path,
    heights: tuple[float, float] | None,
    progress: Callable[[float], None] = lambda share: None,
) -> Track:
    """`heights` are those of the markers and of the camera."""
    # OpenCV would also take a name for an address, or for a pattern of several files.
    video = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG) if path.is_file() else None
    if video is None or not video.grab():
        raise InputError(f"{path}: " + ("not a video that OpenCV can read" if video else "no such file"))
    frame = video.retrieve()[1]
    size, count, times, frames = (frame.shape[1], frame.shape[0]), video.get(cv2.CAP_PROP_FRAME_COUNT), [], []
    floor, more = read_floor(floor_file, size), True
    below, share = (floor.below_camera(size, heights[1]), heights[0] / heights[1]) if heights else (0j, 0.0)
    while more:
        times.append(video.get(cv2.CAP_PROP_POS_MSEC) / 1000)
        frames.append(_pairs(frame, floor))
        progress(len(frames) / max(count, len(frames)))
        more, frame = video.read()
    # A raised marker is seen against a piece of floor that lies farther from the camera.
    red, green = (below + (_choose(frames) - below) * (1 - share)).T
    if np.isnan(red).all():
        need = f"of like size and {APART[0]}-{APART[1]} m apart"
        raise InputError(
            f"{path}: no frame shows a red and a green marker {need}; check the light, and the floor's metres"
        )
    return Track(np.array(times), (red + green) / 2, np.angle(red - green))
