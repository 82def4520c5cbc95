"""Naming colours, and finding patches of one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.files.access import read_bytes
from plumepilot_host.camera.floor import project, read_floor
from plumepilot_host.camera.opencv import cv2
from plumepilot_host.mapping.naming import Named
from plumepilot_host.rooms.polygons import encloses, sides

# Where each ends, in degrees. Red also takes what is left.
HUES = {"red": 16, "orange": 42, "yellow": 72, "green": 168, "blue": 256, "purple": 300, "pink": 340}
VIVID = 90  # of 255: the saturation from which a pixel has a hue
LIT = 60  # and the brightness
NAMES = (*HUES, "black", "grey", "white")


def hue_numbers(hues: np.ndarray) -> np.ndarray:
    """From OpenCV's hues, which are half degrees, to places in NAMES."""
    return np.searchsorted(list(HUES.values()), 2 * hues.astype(int), "right") % len(HUES)


def patches(picture: np.ndarray, colours: Sequence[str], least: int) -> list[list[np.ndarray]]:
    """For each colour, the outline of each patch of `least` pixels or more."""
    hsv = cv2.cvtColor(picture, cv2.COLOR_BGR2HSV)
    hues = cv2.extractChannel(hsv, 0)
    vivid = cv2.inRange(hsv, np.array([0, VIVID, LIT]), np.array([255, 255, 255]))
    numbers = hue_numbers(np.arange(256))
    found = []
    for colour in colours:
        its_hues = (numbers == NAMES.index(colour)).astype(np.uint8)
        mask = cv2.bitwise_and(cv2.LUT(hues, its_hues), vivid)
        outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        large = [outline for outline in outlines if len(outline) > 3 and cv2.contourArea(outline) >= least]
        found.append([outline[:, 0] @ [1, 1j] for outline in large])
    return found


class Photo:
    def __init__(self, path: Path, floor: Path) -> None:
        data = np.frombuffer(read_bytes(path, 100_000_000), np.uint8)
        picture = cv2.imdecode(data, cv2.IMREAD_COLOR) if len(data) else None
        if picture is None:
            raise InputError(f"{path}: not a picture, such as a JPEG or PNG file")
        self._hsv = cv2.cvtColor(picture, cv2.COLOR_BGR2HSV)
        self._to_pixels = np.linalg.inv(read_floor(floor, (picture.shape[1], picture.shape[0])).matrix)

    def colour_of(self, named: Named) -> str | None:
        """None if it is out of the picture, or of no one colour."""
        steps = named.size * np.linspace(-0.6, 0.6, 25)
        points = named.place + (steps + 1j * steps[:, None]).ravel()
        if named.shape == "unknown":
            points = points[np.abs(points - named.place) < 0.3 * named.size]
        else:
            points = points[encloses(sides([named.corners]), points)]
        pixels = np.rint(project(self._to_pixels, points))
        height, width = self._hsv.shape[:2]
        pixels = pixels[(pixels.real >= 0) & (pixels.real < width) & (pixels.imag >= 0) & (pixels.imag < height)]
        hue, saturation, light = self._hsv[pixels.imag.astype(int), pixels.real.astype(int)].T
        plain = len(HUES) + np.searchsorted([LIT, 190], light, "right")  # black, grey or white
        has_hue = (saturation >= VIVID) & (light >= LIT)
        numbers = np.where(has_hue, hue_numbers(hue), plain)
        votes = np.bincount(numbers, minlength=len(NAMES))
        # A tall thing leans away from the camera, so some of its place shows the floor.
        if votes[: len(HUES)].max() > 0.35 * len(points):
            return NAMES[votes[: len(HUES)].argmax()]
        return NAMES[votes.argmax()] if votes.max() > 0.7 * len(points) else None
