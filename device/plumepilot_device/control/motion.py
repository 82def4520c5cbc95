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

ANGLE_TOLERANCE = 0.03  # radians
DISTANCE_TOLERANCE = 0.004  # metres
# Both are well above the OpenCR's smallest command.
SLOWEST_TURN = 0.15  # rad/s
SLOWEST_SPEED = 0.02  # m/s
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
        error = float(wrap(np, heading - state.heading))
        if abs(error) < ANGLE_TOLERANCE or state.blocked:
            break
        turn = min(rate, max(APPROACH * abs(error), SLOWEST_TURN))
        state = yield Command(0.0, math.copysign(turn, error))
    return state


def drive(state: State, heading: float, length: float, speed: float) -> Steps[State]:
    """Backwards, if the length is negative."""
    start_x, start_y, _ = state.pose
    way = math.copysign(1, length)
    for _ in _cycles(abs(length) / speed, "a move"):
        x, y, _ = state.pose
        to_go = way * (length - (x - start_x) * math.cos(heading) - (y - start_y) * math.sin(heading))
        if to_go < DISTANCE_TOLERANCE or state.blocked:
            break
        steer = STEER * float(wrap(np, heading - state.heading))
        pace = min(speed, max(APPROACH * to_go, SLOWEST_SPEED))
        state = yield Command(way * pace, steer)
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
            state = yield from drive(state, state.heading, _inside(state, state.heading, shift, box), limits.speed)
            state = yield from _rest(state)
            state = yield from turn_to(state, heading, limits.turn_rate)
    return (yield from drive(state, heading, _inside(state, heading, length, box), limits.speed))
