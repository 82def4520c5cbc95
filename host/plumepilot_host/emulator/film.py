"""An overhead camera's video of an emulated run: tilted, noisy, and with the markers hidden now and then."""

import math
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from plumepilot_core.files.access import Files
from plumepilot_core.files.csv_tables import format_table
from plumepilot_core.maths.geometry import Pose
from plumepilot_host.camera.floor import COLUMNS
from plumepilot_host.camera.opencv import cv2
from plumepilot_host.emulator.robot.body import Room
from plumepilot_host.mapping.submap import as_pairs
from plumepilot_host.rooms.polygons import corners, rectangle

VIDEO = "video.mp4"
PHOTO = "photo.png"
FLOOR = "floor.csv"
MARKER_HEIGHT = 0.2  # metres
THING_HEIGHT = 0.2  # metres
DISC = np.exp(1j * np.arange(24) * math.tau / 24)
PAINTS = {
    "blue": (190, 90, 30),
    "green": (60, 160, 50),
    "red": (45, 40, 200),
    "yellow": (40, 205, 220),
    "black": (35,) * 3,
}
LEAD = 3.0  # seconds that the camera runs before the robot's path begins
NOISE = 6  # grey levels


class Camera:
    def __init__(self, room: Room, size: tuple[int, int] = (1920, 1080), tilt: float = 0.35) -> None:
        x0, x1, y0, y1 = room.walls
        self.room = room
        self.size = size
        self.marks = corners(rectangle(x0, x1, y0, y1))
        self.height = round(1.1 * max(x1 - x0, y1 - y0), 1)
        tilted, _ = cv2.Rodrigues(np.array([math.pi - tilt, 0.0, 0.0]))
        twisted, _ = cv2.Rodrigues(np.array([0, 0, 0.06]))
        self._turn = tilted @ twisted
        centre = np.array([(x0 + x1) / 2, (y0 + y1) / 2, 0])
        axis = self._turn[2]
        self._place = centre - axis * self.height / -axis[2]
        # It zooms in until the room nearly fills the picture.
        self._focus = 1.0
        middle = complex(*size) / 2
        wide = self.pixels(self.marks) - middle
        self._focus = 0.92 * min(middle.real / np.abs(wide.real).max(), middle.imag / np.abs(wide.imag).max())

    def pixels(self, places: np.ndarray, height: float = 0.0) -> np.ndarray:
        x, y, depth = self._turn @ (np.c_[as_pairs(places), np.full(len(places), height)] - self._place).T
        return complex(*self.size) / 2 + self._focus * (x + 1j * y) / depth

    def _paint(self, picture: np.ndarray, places: np.ndarray, height: float, colour: Sequence[int]) -> None:
        sixteenths = np.rint(16 * as_pairs(self.pixels(places, height))).astype(np.int32)
        cv2.fillPoly(picture, [sixteenths], colour, cv2.LINE_AA, shift=4)

    def photo(self) -> np.ndarray:
        """The room with no robot. Its things take the paints in turn."""
        picture = np.full((*self.size[::-1], 3), 95, np.uint8)
        self._paint(picture, self.marks, 0, (215, 220, 222))
        for start, way in self.room.sides.T:
            self._paint(picture, start + way * np.array([0, 1, 1 + 0.005j / abs(way), 0.005j / abs(way)]), 0, (60,) * 3)
        for number, outline in enumerate(self.room.obstacles):
            for height in np.linspace(0, THING_HEIGHT, 20):
                self._paint(picture, corners(outline), height, list(PAINTS.values())[number % len(PAINTS)])
        light = np.linspace(1.05, 0.7, self.size[0])[:, None]
        return (picture * light).astype(np.uint8)

    def film(self, path: Sequence[Sequence[float]], rate: float = 10) -> tuple[bytes, np.ndarray]:
        """`path` has rows of time, x, y and heading. Gives an MP4 file, and the same for each frame, on its clock."""
        with tempfile.TemporaryDirectory() as folder:  # OpenCV writes only to a file
            truth = self._film(path, Path(folder, VIDEO), rate)
            return Path(folder, VIDEO).read_bytes(), truth

    def _film(self, path: Sequence[Sequence[float]], out: Path, rate: float) -> np.ndarray:
        time, x, y, heading = np.transpose(path)
        times = np.arange(0, np.ptp(time) + LEAD, 1 / rate)
        robot_times = times - LEAD + time[0]
        truth = np.c_[times, *(np.interp(robot_times, time, values) for values in (x, y, np.unwrap(heading)))]
        room = self.photo()
        random = np.random.default_rng(0)
        noises = [np.rint(random.normal(0, NOISE, room.shape)).astype(np.int8) for _ in range(3)]
        writer = cv2.VideoWriter(str(out), cv2.VideoWriter.fourcc(*"mp4v"), rate, self.size)
        for number, (moment, *place, angle) in enumerate(truth):
            frame = room.copy()
            pose = Pose(complex(*place), angle)
            self._paint(frame, pose.carry(0.125 * DISC), MARKER_HEIGHT, (70, 70, 70))
            for ahead, colour in ((0.075, "red"), (-0.075, "green")):
                self._paint(frame, pose.carry(ahead + 0.035 * DISC), MARKER_HEIGHT, PAINTS[colour])
            # Every 20 s an arm passes over the robot.
            arm = pose.place + 0.4 * (moment % 20 - 10) + corners(rectangle(-0.08, 0.08, -0.4, 0.4))
            if abs(moment % 20 - 10) < 2:
                self._paint(frame, arm, MARKER_HEIGHT, (150, 145, 140))
            writer.write(cv2.add(frame, noises[number % len(noises)], dtype=cv2.CV_8U))
        writer.release()
        return truth

    def views(self, folder: Path) -> Files:
        """A photo, and the floor points, to the nearest pixel as a person would read them."""
        rows = np.c_[np.rint(as_pairs(self.pixels(self.marks))), as_pairs(self.marks).round(4)].tolist()
        return {
            folder / PHOTO: cv2.imencode(".png", self.photo())[1].tobytes(),
            folder / FLOOR: format_table([COLUMNS, *rows]),
        }
