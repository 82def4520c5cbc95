"""The true state of the emulated robot, which only the emulator knows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from plumepilot_core.maths.arrays import ease
from plumepilot_core.maths.geometry import distance_to_box, roll, rotate
from plumepilot_host.emulator.robot.builds import TURTLEBOT3, Build
from plumepilot_host.emulator.robot.faults import Fault
from plumepilot_host.rooms.polygons import Polygon, corners, dotted, rectangle, sides

BOX, BOX_GAP = 0.2, 0.2  # the side of an injected obstacle, and its distance from the robot's outline


class Air(Protocol):
    def gas(self, time: float, x: float, y: float) -> float: ...
    def wind(self, time: float, x: float, y: float) -> tuple[float, float]: ...


@dataclass(frozen=True)
class Room:
    """One draw of a scenario."""

    air: Air
    values: dict[str, float]  # the drawn settings, by dotted name
    walls: tuple[float, ...]  # x0, x1, y0, y1
    sensor: str = "pms7003"
    obstacles: tuple[Polygon, ...] = ()
    sides: np.ndarray = field(default_factory=lambda: np.empty((2, 0), complex))  # of a room that is no box

    @property
    def source(self) -> tuple[float, float] | None:
        return (self.values["source.x"], self.values["source.y"]) if self.values["source.present"] else None

    @property
    def start(self) -> tuple[float, ...]:
        return self.values["start.x"], self.values["start.y"], self.values["start.heading"]


@dataclass
class Body:
    """A differential drive whose wheels are not quite the size and distance apart that its configuration says."""

    room: Room
    random: np.random.Generator
    build: Build = TURTLEBOT3
    faults: Sequence[Fault] = ()
    time: float = 0.0
    began: float = 0.0  # when the run did, which is where its faults count from
    speeds: tuple[float, float] = (0.0, 0.0)  # of the left and right wheel, as the motors are driven
    rolled: tuple[float, float] = (0.0, 0.0)  # as the encoders count it
    velocity: tuple[float, float] = (0.0, 0.0)
    turn_rate: float = 0.0
    pose: tuple[float, ...] = field(init=False)
    closest: float = math.inf  # to the source
    touched_wall: bool = False  # or an obstacle
    _rolling: tuple[float, ...] = (0.0, 0.0)
    _slip: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        self.pose = self.room.start
        self.troubles: set[str] = set()  # the faults that are present now
        self.new_troubles: set[str] = set()  # those of them that began in the last step
        self._furnish(self.room.obstacles)
        self._note_faults()

    @property
    def volts(self) -> float:
        return 10.6 if "battery-low" in self.troubles else 12.1

    def _note_faults(self) -> None:
        now = {fault.name for fault in self.faults if 0 <= self.time - self.began - fault.start < fault.seconds}
        if "obstacle" in now ^ self.troubles:
            self._furnish(self.room.obstacles + ((self._box_ahead(),) if "obstacle" in now else ()))
        self.troubles, self.new_troubles = now, now - self.troubles

    def _box_ahead(self) -> Polygon:
        near = self.build.length / 2 + self.build.radius + BOX_GAP
        x, y = np.transpose(rectangle(near, near + BOX, -BOX / 2, BOX / 2))
        x, y = rotate(np, x, y, self.pose[2])
        return np.transpose([x + self.pose[0], y + self.pose[1]]).tolist()

    def _furnish(self, obstacles: tuple[Polygon, ...]) -> None:
        self.walls = np.hstack([sides(map(corners, [rectangle(*self.room.walls), *obstacles])), self.room.sides])
        self._outline = dotted(self.walls[:, 4:], 0.01)  # where contact is judged

    def advance(self, dt: float) -> None:
        self.time += dt
        self._note_faults()
        share = 1 - math.exp(-dt / self.build.lag) if self.build.lag else 1
        wheels = zip(("left", "right"), self._rolling, self.speeds, strict=True)
        speeds = (0.0 if f"{side}-stalled" in self.troubles else ease(old, new, share) for side, old, new in wheels)
        self._rolling = tuple(speed * (abs(speed) > 1e-4) for speed in speeds)
        left, right = self._rolling[0] * dt, self._rolling[1] * dt
        self.rolled, self.velocity, self.turn_rate = (self.rolled[0] + left, self.rolled[1] + right), (0.0, 0.0), 0.0
        if left or right:
            self._move(left, right, dt)
        else:
            self._slip = ()  # the next move draws its own, as in the compiled trials

    def _move(self, left: float, right: float, dt: float) -> None:
        v, (x0, x1, y0, y1), build = self.room.values, self.room.walls, self.build
        self._slip = self._slip or tuple(self.random.normal(size=2))
        stretch = 1 + v["robot.distance_error"] * (v["robot.distance_bias"] + self._slip[0]) / 2**0.5
        twist = 1 + v["robot.turn_error"] * (v["robot.turn_bias"] + self._slip[1]) / 2**0.5
        scale, track = stretch * build.truth.radius, build.track * build.truth.track * stretch / twist
        x, y, heading = map(float, roll(np, self.pose, left * scale, right * scale, track))
        # A wall stops the body while the wheels slip, so the odometry does not notice.
        cos, sin = abs(math.cos(heading)) / 2, abs(math.sin(heading)) / 2
        gap_x, gap_y = (build.radius + a * build.length + b * build.width for a, b in ((cos, sin), (sin, cos)))
        pose: tuple[float, ...] = min(max(x, x0 + gap_x), x1 - gap_x), min(max(y, y0 + gap_y), y1 - gap_y), heading
        pose = self.pose if self._meets_obstacle(pose) else pose
        self.touched_wall |= pose != (x, y, heading)
        self.velocity = (pose[0] - self.pose[0]) / dt, (pose[1] - self.pose[1]) / dt
        self.turn_rate, self.pose = math.remainder(pose[2] - self.pose[2], math.tau) / dt, pose
        if source := self.room.source:
            self.closest = min(self.closest, math.dist(pose[:2], source))

    def _meets_obstacle(self, pose: tuple[float, ...]) -> bool:
        near = self._outline - complex(*pose[:2])
        near = near[np.abs(near) < self.build.length + self.build.width + 2 * self.build.radius] * np.exp(-1j * pose[2])
        length, width = self.build.length / 2, self.build.width / 2
        return bool(
            (distance_to_box(np, near.real, near.imag, (-length, length, -width, width)) <= self.build.radius).any()
        )
