"""Turning and driving on odometry. Each is a generator that is sent the state and yields the next command."""

import math
from collections.abc import Generator
from typing import TypeVar

import numpy as np

from plumepilot_core.maths.geometry import share_inside, wrap
from plumepilot_device.config.schema import MissionSettings
from plumepilot_device.outcome import RobotFault
from plumepilot_device.readings import CYCLE, STOP, Command
from plumepilot_device.state.current import State

T = TypeVar("T")
Steps = Generator[Command, State, T]

ANGLE_TOLERANCE, DISTANCE_TOLERANCE = 0.03, 0.004
SLOWEST_TURN, SLOWEST_SPEED = 0.15, 0.02  # well above the OpenCR's smallest command
APPROACH = 5.0  # per second: how fast the last of a move is closed
STEER = 2.0  # per second: how fast a heading error is mended while driving
ROOM = 0.08  # metres by which the robot shifts when it has no room to turn
SETTLE = 0.6  # seconds for the news of a blocked command to pass, over a slow link too


def _cycles(seconds: float, what: str) -> Generator[None, None, None]:
    """Allows a move several times what it should take. Cycles are counted, so a pause costs it nothing."""
    for _ in range(round((3 * seconds + 3) / CYCLE)):
        yield
    raise RobotFault(f"the robot could not finish {what}; check that its wheels turn, and the right way")


def turn_to(state: State, heading: float, rate: float) -> Steps[State]:
    """Ends early at an obstacle, as `drive` does."""
    for _ in _cycles(math.pi / rate, "a turn"):
        error = float(wrap(np, heading - state.pose[2]))
        if abs(error) < ANGLE_TOLERANCE or state.blocked:
            break
        state = yield Command(0.0, math.copysign(min(rate, max(APPROACH * abs(error), SLOWEST_TURN)), error))
    return state


def drive(state: State, heading: float, length: float, speed: float) -> Steps[State]:
    """Backwards, if the length is negative."""
    (x, y, _), way = state.pose, math.copysign(1, length)
    for _ in _cycles(abs(length) / speed, "a move"):
        left = way * (length - (state.pose[0] - x) * math.cos(heading) - (state.pose[1] - y) * math.sin(heading))
        if left < DISTANCE_TOLERANCE or state.blocked:
            break
        steer = STEER * float(wrap(np, heading - state.pose[2]))
        state = yield Command(way * min(speed, max(APPROACH * left, SLOWEST_SPEED)), steer)
    return state


def _rest(state: State) -> Steps[State]:
    for _ in range(round(SETTLE / CYCLE)):
        state = yield STOP
    return state


def _inside(state: State, heading: float, length: float, box: tuple[float, ...]) -> float:
    """As much of a length as stays in the box."""
    x, y, _ = state.pose
    return length * float(share_inside(np, x, y, length * math.cos(heading), length * math.sin(heading), box))


def move(state: State, heading: float, length: float, limits: MissionSettings, box: tuple[float, ...]) -> Steps[State]:
    """Turn, then drive. If an obstacle is in the way of the turn, shift back, or else forwards, and try again."""
    state = yield from turn_to(state, heading, limits.turn_rate)
    for shift in (-ROOM, 2 * ROOM):
        if state.blocked:
            state = yield from _rest(state)
            state = yield from drive(state, state.pose[2], _inside(state, state.pose[2], shift, box), limits.speed)
            state = yield from _rest(state)
            state = yield from turn_to(state, heading, limits.turn_rate)
    return (yield from drive(state, heading, _inside(state, heading, length, box), limits.speed))
