"""The anemometer's mounting angle and handedness. Vectors are complex numbers, x + iy."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plumepilot_calibration.person import Person
from plumepilot_calibration.result import Panel, Result
from plumepilot_core.errors import InputError
from plumepilot_device.config.schema import Config
from plumepilot_device.control.log_writer import Record, RunLog
from plumepilot_device.control.motion import Steps
from plumepilot_device.link.bridge import by_hand
from plumepilot_device.outcome import Outcome, RobotFault, Status
from plumepilot_device.readings import CYCLE, STOP, Command

INSTRUCTIONS = """Calibrate the wheels first. The robot will drive 0.6 m forwards and back, several times. Either:
  - Point it straight at a fan, 2 m away. It then turns on the spot as well, which finds a mirrored sensor.
  - Or make the air still, and set 'wind.mirrored' yourself if the sensor hangs upside down."""
FLOW = 0.15  # m/s; air that is faster than this while the robot stands is a fan's
LISTEN = 4.0  # seconds of standing, to tell whether there is a flow
LEG = 0.6  # metres
TRIPS = 4  # there and back
TURN_RATE = 0.5  # rad/s
WORST = 5.0  # degrees of standard error
AIM = 20.0  # degrees by which driving may disagree with the flow


def prepare(config: Config) -> Config:
    if not config.wind:
        raise InputError("the robot has no [wind] section")
    return replace(by_hand(config).on_odometry, wind=replace(config.wind, angle=0, mirrored=False))


def record(config: Config, log: RunLog, person: Person) -> Steps[Outcome]:
    assert config.wind
    place = complex(config.wind.x, config.wind.y)
    period = 1 / config.wind.rate
    turned = 0.0  # radians since the start
    done = 0.0  # the share of the whole procedure
    state = yield STOP

    def hold(command: Command, seconds: float, share: float) -> Steps[list[complex]]:
        """Gives the readings that were taken wholly during this command."""
        nonlocal state, turned, done
        began = state.time
        airs = []
        for _ in range(round(seconds / CYCLE)):
            before = state
            state = yield command
            if state.blocked:
                raise RobotFault("an obstacle is in the way; the robot needs a clear metre ahead")
            turned += math.remainder(state.heading - before.heading, math.tau)
            done += share * CYCLE / seconds
            person.progress(min(done, 1))
            if state.air.time != before.air.time and state.time - began > period + 0.3:
                airs.append(complex(state.air.x, state.air.y))
                velocity = command.speed + 1j * command.turn * place
                log.write(
                    "sample",
                    time=round(state.time, 3),
                    turned=round(turned, 4),
                    velocity=[velocity.real, velocity.imag],
                    air=[state.air.x, state.air.y],
                )
        return airs

    standing = yield from hold(STOP, LISTEN + 2 * period, 0.1)
    flow = abs(np.mean(standing)) > FLOW
    speed = min(config.safety.max_speed, 0.9 * config.drive.top_speed)
    person.tell("There is a flow, which the robot is taken to be facing." if flow else "The air is still.")
    for way in (1, -1) * TRIPS:
        yield from hold(Command(way * speed, 0), LEG / speed, (0.15 if flow else 0.45) / TRIPS)
        yield from hold(STOP, 0.3, 0)
    if flow:
        for way in (1, -1, -1, 1):  # both ways, so that the sensor's delay cancels
            yield from hold(Command(0, way * TURN_RATE), math.tau / TURN_RATE, 0.15)
    return Outcome(Status.FOUND, "Recorded the wind")


class Fit(NamedTuple):
    misfit: float  # mean square
    factor: complex  # turns and scales what was expected onto the readings
    expected: np.ndarray


def _fit(air: np.ndarray, expected: np.ndarray) -> Fit:
    factor = np.vdot(expected, air) / np.vdot(expected, expected)
    squares = np.abs(air - factor * expected) ** 2
    return Fit(float(squares.mean()), complex(factor), expected)


def _best_fit(air: np.ndarray, guesses: Sequence[np.ndarray]) -> Fit:
    return min((_fit(air, guess) for guess in guesses), key=lambda each: each.misfit)


def _expected(turned: np.ndarray, velocity: np.ndarray, air: np.ndarray) -> tuple[bool, list[np.ndarray]]:
    """Whether there was a flow, and what a true sensor may have felt."""
    speed = np.median(np.abs(air))
    if np.ptp(turned) > math.pi and speed > FLOW:
        # The flow comes from straight ahead at the start. Odometry may count the turns too large or too small.
        return True, [-speed * np.exp(-1j * scale * turned) - velocity for scale in np.arange(0.7, 1.4, 0.005)]
    if np.abs(velocity).max() >= 0.05:
        return False, [-velocity]  # a faint draught cancels between the way out and the way back
    raise InputError("the robot must turn at least half round in a flow, or drive at 0.05 m/s or more in still air")


def _check_facing(turned: np.ndarray, velocity: np.ndarray, seen: np.ndarray) -> None:
    """The head wind of driving is too faint to measure in a flow, but shows whether that really came from ahead."""
    facing = np.abs(turned) < 0.5
    out = facing & (velocity.real > 0.05)
    back = facing & (velocity.real < -0.05)
    if out.any() and back.any():
        off = math.degrees(cmath.phase(seen[back].mean() - seen[out].mean()))
        if abs(off) > AIM:
            raise InputError("the robot was not facing the flow, or that is too gusty; aim it, or make the air still")


def _words(angle: float, error: float, in_flow: bool, mirrored: bool, decided: bool) -> str:
    side = "left" if angle >= 0 else "right"
    state = "mirrored" if mirrored else "not mirrored"
    words = f"The north mark points {abs(angle):.1f} ± {error:.1f} degrees {side} of forward"
    words += ", as far as the robot faced the flow. " if in_flow else ". "
    words += f"The sensor is {state}." if decided else f"That is if it is {state}, which only a fan can check."
    return words


def _panel(seen: np.ndarray, expected: np.ndarray) -> Panel:
    numbers = np.arange(len(seen))
    return Panel(
        "reading",
        "air past the robot, once corrected (m/s)",
        dots={"forwards": (numbers, seen.real), "to the left": (numbers, seen.imag)},
        lines={"expected forwards": (numbers, expected.real), "expected to the left": (numbers, expected.imag)},
    )


def fit(samples: Sequence[Record], mirrored_before: bool = False) -> Result:
    """`mirrored_before` stands if the samples cannot tell."""
    if len(samples) < 10:
        raise InputError(f"the recording has {len(samples)} wind readings, and needs 10; set the sensor to 4 a second")
    turned = np.array([sample["turned"] for sample in samples], float)
    velocity = np.array([complex(*sample["velocity"]) for sample in samples])
    air = np.array([complex(*sample["air"]) for sample in samples])
    in_flow, guesses = _expected(turned, velocity, air)
    plain = _best_fit(air, guesses)
    mirror = _best_fit(air.conj(), guesses)
    # Driving along one line cannot tell a sensor from its mirror image.
    decided = max(plain.misfit, mirror.misfit) > 2 * min(plain.misfit, mirror.misfit) + 1e-9
    mirrored = mirror.misfit < plain.misfit if decided else mirrored_before
    best = mirror if mirrored else plain
    gain = abs(best.factor)
    signal = np.sum(np.abs(best.expected) ** 2)
    error = math.degrees(math.sqrt(best.misfit / 2 / signal) / max(gain, 1e-9))
    if error > WORST or not 0.4 < gain < 2.5 or (in_flow and not decided):
        cure = "make the flow steadier and stronger" if in_flow else "stop all draughts, or use a fan"
        raise InputError(f"the readings do not follow the robot's motion; {cure}, and check the sensor and the wheels")
    seen = (air.conj() if mirrored else air) / best.factor * gain
    if in_flow:
        _check_facing(turned, velocity, seen)

    angle = round(-math.degrees(cmath.phase(best.factor)), 1) + 0.0  # adding 0 turns -0.0 into 0.0
    return Result(
        settings={"wind.angle": angle, "wind.mirrored": mirrored},
        quality={"angle_error": round(error, 2), "readings": len(air)},
        words=_words(angle, error, in_flow, mirrored, decided),
        panels=[_panel(seen, gain * best.expected)],
    )
