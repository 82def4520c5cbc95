"""The true state of the emulated robot, which only the emulator knows."""

import math
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from plumepilot_core.geometry import roll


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
    track: float = 0.16
    radius: float = 0.105
    time: float = 0.0
    speeds: tuple[float, float] = (0.0, 0.0)  # of the left and right wheel, as the motors set them
    rolled: tuple[float, float] = (0.0, 0.0)  # as the encoders count it
    velocity: tuple[float, float] = (0.0, 0.0)
    pose: tuple[float, ...] = field(init=False)
    closest: float = math.inf  # to the source
    touched_wall: bool = False
    _slip: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        self.pose = self.room.start

    def advance(self, dt: float) -> None:
        self.time += dt
        left, right = self.speeds[0] * dt, self.speeds[1] * dt
        self.rolled, self.velocity = (self.rolled[0] + left, self.rolled[1] + right), (0.0, 0.0)
        if left or right:
            self._move(left, right, dt)
        else:
            self._slip = ()  # the next move draws its own, as in the compiled trials

    def _move(self, left: float, right: float, dt: float) -> None:
        v, (x0, x1, y0, y1) = self.room.values, self.room.walls
        self._slip = self._slip or tuple(self.random.normal(size=2))
        stretch = 1 + v["robot.distance_error"] * (v["robot.distance_bias"] + self._slip[0]) / 2**0.5
        twist = 1 + v["robot.turn_error"] * (v["robot.turn_bias"] + self._slip[1]) / 2**0.5
        x, y, heading = map(float, roll(np, self.pose, left * stretch, right * stretch, self.track * stretch / twist))
        # A wall stops the body while the wheels slip, so the odometry does not notice.
        inside = min(max(x, x0 + self.radius), x1 - self.radius), min(max(y, y0 + self.radius), y1 - self.radius)
        self.touched_wall |= inside != (x, y)
        self.velocity = (inside[0] - self.pose[0]) / dt, (inside[1] - self.pose[1]) / dt
        self.pose = (*inside, heading)
        if source := self.room.source:
            self.closest = min(self.closest, math.dist(inside, source))
