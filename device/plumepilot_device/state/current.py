"""What the robot knows about itself now: its place, and the newest readings."""

import math
from typing import NamedTuple

import numpy as np

from plumepilot_core.body.chassis import arc
from plumepilot_core.locator import Locator
from plumepilot_core.maths.arrays import ease
from plumepilot_core.maths.geometry import Pose, roll, rotate, wrap
from plumepilot_device.config.schema import Config
from plumepilot_device.drivers.sections import LidarSettings
from plumepilot_device.readings import CYCLE, STOP, Battery, Command, Gas, Order, Reading, Scan, Spin, Wheels, Wind

NEVER = -math.inf
GYRO_GAP = 2.5 * CYCLE  # over a longer gap between the gyro's readings, the wheels' turn stands
RESTING, DRIFT = 0.5, 0.02  # once the wheels have stood for these seconds, a rate below this is the gyro's drift
TRAIL = 8
BLIND, SECTORS = 0.25, 90  # a lidar may give no return within these metres; and the sectors in which that is judged


class State(NamedTuple):
    """Pose, wind and scan are in the frame of the work rectangle."""

    time: float
    pose: tuple[float, ...]
    motion: Command = STOP  # as the wheels measure it
    travelled: float = 0.0
    wheels: Wheels = Wheels(NEVER, 0.0, 0.0)
    wind: Wind = Wind(NEVER, 0.0, 0.0)  # over the ground
    air: Wind = Wind(NEVER, 0.0, 0.0)  # as the sensor felt it, in the robot's frame
    gas: Gas = Gas(NEVER, 0.0)
    scan: Scan = Scan(NEVER)
    battery: Battery = Battery(NEVER, 0.0)
    order: Order = Order(NEVER, STOP)
    sent: Command = STOP  # the last command that the gate let through
    blocked: bool = False  # the last command was refused, for an obstacle
    spin: Spin = Spin(NEVER, 0.0)
    spin_heading: float = 0.0  # when the gyro was last read
    drift: float = 0.0  # of the gyro
    moved_at: float = NEVER
    trail: tuple[Wheels, ...] = ()  # the last few, for where the robot was at each of a scan's beams

    @property
    def frame(self) -> Pose:
        return Pose(complex(*self.pose[:2]), self.pose[2])

    @property
    def seen(self) -> np.ndarray:
        """The scan's points, in the robot's frame."""
        return self.frame.to(Pose()).carry(self.scan.points)


def first_state(config: Config) -> State:
    return State(0.0, (config.start.x, config.start.y, math.radians(config.start.heading)))


def take_in(config: Config, state: State, reading: Reading, locator: Locator | None = None) -> State:
    match reading:
        case Wheels():
            return _move(config, state, reading)._replace(trail=(*state.trail[-TRAIL:], reading))
        case Spin():
            return _turn(state, reading)
        case Wind() if config.wind:
            # The sensor feels the air relative to itself, so its own velocity is added back.
            speed, turn = state.motion
            x, y = reading.x + speed - turn * config.wind.y, reading.y + turn * config.wind.x
            return state._replace(air=reading, wind=Wind(reading.time, *map(float, rotate(np, x, y, state.pose[2]))))
        case Scan() if config.lidar:
            points, moving = _steadied(config, state, reading), reading.time - state.moved_at < RESTING
            # A robot at rest needs no correction, and things that move would give it a wrong one.
            if locator and (moving or state.scan.time == NEVER):
                state = _corrected(state, locator.correct(state.frame, points))
            return state._replace(scan=Scan(reading.time, _look(config.lidar, state, points)))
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
    return state._replace(
        pose=tuple(map(float, roll(np, state.pose, left, right, config.drive.track))),
        motion=Command(ahead / seconds, (right - left) / config.drive.track / seconds),
        travelled=state.travelled + abs(ahead),
        wheels=wheels,
        moved_at=wheels.time,
    )


def _turn(state: State, spin: Spin) -> State:
    """The gyro's turn since its last reading takes the place of the wheels'."""
    (x, y, heading), drift = state.pose, state.drift
    seconds, rate = spin.time - state.spin.time, (spin.rate + state.spin.rate) / 2 - drift
    if spin.time - state.moved_at > RESTING and abs(rate) < DRIFT:
        drift = ease(drift, spin.rate, 0.02)
    elif seconds < GYRO_GAP:
        heading = float(wrap(np, state.spin_heading + rate * seconds))
    return state._replace(pose=(x, y, heading), spin=spin, spin_heading=heading, drift=drift)


def _steadied(config: Config, state: State, scan: Scan) -> np.ndarray:
    """The points as if all had been seen now. In a quick turn, the robot swings 9 degrees during one scan."""
    if len(state.trail) < 2 or state.trail[0][1:] == state.wheels[1:]:
        return scan.points
    times, *rolled = np.transpose(state.trail)
    left, right = (np.interp(scan.time - scan.ages, times, wheel) - wheel[-1] for wheel in rolled)
    place, heading = arc((left + right) / 2, (right - left) / config.drive.track, 1)
    return place + scan.points * np.exp(1j * heading)


def _corrected(state: State, pose: Pose) -> State:
    """What is remembered of the last scan stays where it was, relative to the robot."""
    return state._replace(
        pose=(pose.place.real, pose.place.imag, math.remainder(pose.heading, math.tau)),
        spin_heading=state.spin_heading + pose.heading - state.pose[2],
        scan=Scan(state.scan.time, pose.carry(state.seen)),
    )


def _look(lidar: LidarSettings, state: State, points: np.ndarray) -> np.ndarray:
    """What has come too near to be seen is remembered, until it is seen again or the robot has moved away.

    A beam that returns from farther off does not clear it, as that may have passed beside a thin leg.
    """
    frame = state.frame
    new, old, place = frame.carry(points), state.scan.points, frame.then(Pose(complex(lidar.x, lidar.y))).place

    def sectors(points: np.ndarray) -> np.ndarray:
        return (np.angle(points - place) // (math.tau / SECTORS)).astype(int) % SECTORS

    old = old[np.abs(old - place) < BLIND]
    if not len(old):
        return new
    again = np.bincount(sectors(new[np.abs(new - place) < BLIND]), minlength=SECTORS)
    return np.append(new, old[again[sectors(old)] == 0])
