"""Turning and driving on odometry. Each is a generator that is sent the state and yields the next command."""

import math
from collections.abc import Generator
from typing import TypeVar

import numpy as np

from plumepilot_core.geometry import wrap
from plumepilot_device.faults import RobotFault
from plumepilot_device.readings import Command
from plumepilot_device.state import State

T = TypeVar("T")
Steps = Generator[Command, State, T]

ANGLE_TOLERANCE, DISTANCE_TOLERANCE = 0.03, 0.004
SLOWEST_TURN, SLOWEST_SPEED = 0.15, 0.02  # well above the OpenCR's smallest command
APPROACH = 5.0  # per second: how fast the last of a move is closed
STEER = 2.0  # per second: how fast a heading error is mended while driving
CYCLE = 0.05  # seconds


def _cycles(seconds: float, what: str) -> Generator[None, None, None]:
    """Allows a move several times what it should take. Cycles are counted, so a pause costs it nothing."""
    for _ in range(round((3 * seconds + 3) / CYCLE)):
        yield
    raise RobotFault(f"the robot could not finish {what}; check that its wheels turn, and the right way")


def turn_to(state: State, heading: float, rate: float) -> Steps[State]:
    for _ in _cycles(math.pi / rate, "a turn"):
        error = float(wrap(np, heading - state.pose[2]))
        if abs(error) < ANGLE_TOLERANCE:
            break
        state = yield Command(0.0, math.copysign(min(rate, max(APPROACH * abs(error), SLOWEST_TURN)), error))
    return state


def drive(state: State, heading: float, length: float, speed: float) -> Steps[State]:
    x, y, _ = state.pose
    for _ in _cycles(length / speed, "a move"):
        left = length - (state.pose[0] - x) * math.cos(heading) - (state.pose[1] - y) * math.sin(heading)
        if left < DISTANCE_TOLERANCE:
            break
        steer = STEER * float(wrap(np, heading - state.pose[2]))
        state = yield Command(min(speed, max(APPROACH * left, SLOWEST_SPEED)), steer)
    return state
