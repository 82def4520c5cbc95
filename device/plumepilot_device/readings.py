"""What devices report: SI units in the robot's frame, with x forward and y left. `time` is when it arrived."""

from typing import NamedTuple

import numpy as np

CYCLE = 0.05  # seconds from one poll to the next


class Command(NamedTuple):
    speed: float
    turn: float


STOP = Command(0.0, 0.0)


class Wind(NamedTuple):
    """The air's velocity relative to the anemometer."""

    time: float
    x: float
    y: float


class Gas(NamedTuple):
    time: float
    level: float  # counts; full scale when saturated
    saturated: bool = False
    repeat: bool = False  # the sensor is alive, but has sent its last value again


class Wheels(NamedTuple):
    """How far each wheel has rolled since the run began."""

    time: float
    left: float
    right: float


class Scan(NamedTuple):
    """One turn of the lidar. A beam with no return gives no point, and says nothing about free space."""

    time: float
    points: np.ndarray = np.empty(0, complex)  # x + iy
    ages: np.ndarray = np.empty(0)  # seconds from each beam to `time`


class Spin(NamedTuple):
    time: float
    rate: float


class Battery(NamedTuple):
    time: float
    volts: float
    amps: float | None = None


class Button(NamedTuple):
    time: float
    pressed: bool


class Order(NamedTuple):
    """A command that came over the link."""

    time: float
    command: Command


Reading = Wind | Gas | Wheels | Scan | Spin | Battery | Button | Order
