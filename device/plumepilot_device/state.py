"""What the robot knows about itself now: its place, and the newest readings."""

import math
from typing import NamedTuple

import numpy as np

from plumepilot_core.arrays import ease
from plumepilot_core.geometry import roll, rotate, wrap
from plumepilot_device.config import Config
from plumepilot_device.readings import CYCLE, STOP, Battery, Command, Gas, Order, Reading, Scan, Spin, Wheels, Wind

NEVER = -math.inf
GYRO_GAP = 4.5 * CYCLE  # after so long without the gyro, the wheels give the heading
RESTING, DRIFT = 0.5, 0.02  # once the wheels have stood for these seconds, a rate below this is the gyro's drift


class State(NamedTuple):
    """Pose, wind and scan are in the frame of the work rectangle."""

    time: float
    pose: tuple[float, ...]
    motion: Command = STOP  # as the wheels measure it
    travelled: float = 0.0
    wheels: Wheels = Wheels(NEVER, 0.0, 0.0)
    wind: Wind = Wind(NEVER, 0.0, 0.0)  # over the ground
    gas: Gas = Gas(NEVER, 0.0)
    scan: Scan = Scan(NEVER, np.empty(0), np.empty(0))
    battery: Battery = Battery(NEVER, 0.0)
    order: Order = Order(NEVER, STOP)
    blocked: bool = False  # the last command was refused, for an obstacle
    spin: Spin = Spin(NEVER, 0.0)
    drift: float = 0.0  # of the gyro
    moved_at: float = NEVER


def first_state(config: Config) -> State:
    return State(0.0, (config.start.x, config.start.y, math.radians(config.start.heading)))


def take_in(config: Config, state: State, reading: Reading) -> State:
    match reading:
        case Wheels():
            return _move(config, state, reading)
        case Spin():
            return _turn(state, reading)
        case Wind() if config.wind:
            # The sensor feels the air relative to itself, so its own velocity is added back.
            speed, turn = state.motion
            x, y = reading.x + speed - turn * config.wind.y, reading.y + turn * config.wind.x
            return state._replace(wind=Wind(reading.time, *map(float, rotate(np, x, y, state.pose[2]))))
        case Scan():
            x, y = rotate(np, reading.x, reading.y, state.pose[2])
            return state._replace(scan=Scan(reading.time, x + state.pose[0], y + state.pose[1]))
        case Gas():
            return state._replace(gas=reading)
        case Battery():
            return state._replace(battery=reading)
        case Order():
            return state._replace(order=reading)
    return state


def _move(config: Config, state: State, wheels: Wheels) -> State:
    left, right = wheels.left - state.wheels.left, wheels.right - state.wheels.right
    if not (left or right):
        return state._replace(motion=STOP, wheels=wheels)
    seconds, ahead = max(wheels.time - state.wheels.time, 1e-3), (left + right) / 2
    rolled = (ahead, ahead) if wheels.time - state.spin.time < GYRO_GAP else (left, right)
    return state._replace(
        pose=tuple(map(float, roll(np, state.pose, *rolled, config.drive.track))),
        motion=Command(ahead / seconds, (right - left) / config.drive.track / seconds),
        travelled=state.travelled + abs(ahead),
        wheels=wheels,
        moved_at=wheels.time,
    )


def _turn(state: State, spin: Spin) -> State:
    seconds, rate = spin.time - state.spin.time, (spin.rate + state.spin.rate) / 2 - state.drift
    if seconds >= GYRO_GAP:
        return state._replace(spin=spin)
    if spin.time - state.moved_at > RESTING and abs(rate) < DRIFT:
        return state._replace(spin=spin, drift=ease(state.drift, spin.rate, 0.02))
    x, y, heading = state.pose
    return state._replace(spin=spin, pose=(x, y, float(wrap(np, heading + rate * seconds))))
