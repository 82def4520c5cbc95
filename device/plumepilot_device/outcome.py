"""How a run ends."""

from enum import IntEnum
from typing import NamedTuple


class RobotFault(Exception):
    """The hardware is not as a run needs it. The message names the cause and, where there is one, the cure."""


class Status(IntEnum):
    """Also the exit status."""

    FOUND = 0
    FAULT = 1
    BAD_INPUT = 2
    NOT_FOUND = 3
    STOPPED = 4


class Outcome(NamedTuple):
    status: Status
    message: str
    source: tuple[float, float] | None = None
    uncertainty: float | None = None
