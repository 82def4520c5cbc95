"""What devices report: SI units in the robot's frame, with x forward and y left. `time` is when it arrived."""

from typing import NamedTuple


class Wind(NamedTuple):
    """The air's velocity relative to the anemometer."""

    time: float
    x: float
    y: float


class Gas(NamedTuple):
    time: float
    level: float  # counts; full scale when saturated
    saturated: bool = False


class Wheels(NamedTuple):
    """How far each wheel has rolled since the run began."""

    time: float
    left: float
    right: float


Reading = Wind | Gas | Wheels


class Command(NamedTuple):
    speed: float
    turn: float


STOP = Command(0.0, 0.0)
