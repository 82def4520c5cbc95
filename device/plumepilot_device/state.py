"""What the robot knows about itself now: its place, and the newest readings."""

import math
from typing import NamedTuple

import numpy as np

from plumepilot_core.geometry import roll, rotate
from plumepilot_device.config import Config
from plumepilot_device.readings import STOP, Command, Gas, Reading, Wheels, Wind

NEVER = -math.inf


class State(NamedTuple):
    """Pose and wind are in the frame of the work rectangle."""

    time: float
    pose: tuple[float, ...]
    motion: Command = STOP  # as the wheels measure it
    travelled: float = 0.0
    wheels: Wheels = Wheels(NEVER, 0.0, 0.0)
    wind: Wind = Wind(NEVER, 0.0, 0.0)  # over the ground
    gas: Gas = Gas(NEVER, 0.0)


def first_state(config: Config) -> State:
    return State(0.0, (config.start.x, config.start.y, math.radians(config.start.heading)))


def take_in(config: Config, state: State, reading: Reading) -> State:
    match reading:
        case Wheels():
            return _move(config, state, reading)
        case Wind():
            # The sensor feels the air relative to itself, so its own velocity is added back.
            speed, turn = state.motion
            x, y = reading.x + speed - turn * config.wind.y, reading.y + turn * config.wind.x
            return state._replace(wind=Wind(reading.time, *map(float, rotate(np, x, y, state.pose[2]))))
        case Gas():
            return state._replace(gas=reading)


def _move(config: Config, state: State, wheels: Wheels) -> State:
    left, right = wheels.left - state.wheels.left, wheels.right - state.wheels.right
    seconds = max(wheels.time - state.wheels.time, 1e-3)
    pose = tuple(map(float, roll(np, state.pose, left, right, config.drive.track))) if left or right else state.pose
    motion = Command((left + right) / 2 / seconds, (right - left) / config.drive.track / seconds)
    return state._replace(pose=pose, motion=motion, travelled=state.travelled + abs(left + right) / 2, wheels=wheels)
