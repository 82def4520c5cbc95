"""The anemometer's mounting angle and handedness. Vectors are complex numbers, x + iy."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from plumepilot_calibration.person import Person
from plumepilot_calibration.result import Panel, Result
from plumepilot_core.errors import InputError
from plumepilot_device.config import Config
from plumepilot_device.faults import Outcome, RobotFault, Status
from plumepilot_device.link.bridge import by_hand
from plumepilot_device.log_writer import RunLog
from plumepilot_device.motion import Steps
from plumepilot_device.readings import CYCLE, STOP, Command

INSTRUCTIONS = """Calibrate the wheels first. Then do one of these:
  - Point the robot straight at a fan, 1-2 m away. It will turn on the spot. This also finds a mirrored sensor.
  - Or make the air still. It will drive 0.6 m forwards and back, several times."""
FLOW = 0.15  # m/s; air that is faster than this while the robot stands is a fan's
LISTEN, LEG, TRIPS, TURN_RATE = 4.0, 0.6, 4, 0.5
WORST = 5.0  # degrees of standard error


def prepare(config: Config) -> Config:
    if not config.wind:
        raise InputError("the robot has no [wind] section")
    return replace(by_hand(config), wind=replace(config.wind, angle=0, mirrored=False))


def record(config: Config, log: RunLog, person: Person) -> Steps[Outcome]:
    assert config.wind
    state, place, period = (yield STOP), complex(config.wind.x, config.wind.y), 1 / config.wind.rate
    turned, done = 0.0, 0.0

    def hold(command: Command, seconds: float, share: float) -> Steps[list[complex]]:
        """Gives the readings that were taken wholly during this command."""
        nonlocal state, turned, done
        began, airs = state.time, []
        for _ in range(round(seconds / CYCLE)):
            before, state = state, (yield command)
            if state.blocked:
                raise RobotFault("an obstacle is in the way; the robot needs a clear metre ahead")
            turned += math.remainder(state.pose[2] - before.pose[2], math.tau)
            done += share * CYCLE / seconds
            person.progress(min(done, 1))
            if state.air.time != before.air.time and state.time - began > period + 0.3:
                airs.append(complex(state.air.x, state.air.y))
                velocity = command.speed + 1j * command.turn * place
                sample = {"turned": round(turned, 4), "velocity": [velocity.real, velocity.imag], "air": state.air[1:]}
                log.write("sample", time=round(state.time, 3), **sample)
        return airs

    standing = yield from hold(STOP, LISTEN + 2 * period, 0.1)
    if abs(np.mean(standing)) > FLOW:
        person.tell("There is a flow, which the robot is taken to be facing. It will turn.")
        # Both ways, so that the sensor's delay cancels.
        for way in (1, -1, -1, 1):
            yield from hold(Command(0, way * TURN_RATE), math.tau / TURN_RATE, 0.225)
    else:
        person.tell("The air is still. The robot will drive.")
        speed = min(config.safety.max_speed, 0.9 * config.drive.top_speed)
        for way in (1, -1) * TRIPS:
            yield from hold(Command(way * speed, 0), LEG / speed, 0.45 / TRIPS)
            yield from hold(STOP, 0.3, 0)
    return Outcome(Status.FOUND, "Recorded the wind")


def _misfit(air: np.ndarray, expected: np.ndarray) -> tuple[float, complex]:
    """What is left when the readings are turned and scaled onto what was expected, and that factor."""
    factor = np.vdot(expected, air) / np.vdot(expected, expected)
    return float(np.mean(np.abs(air - factor * expected) ** 2)), complex(factor)


def fit(samples: Sequence[dict[str, Any]], mirrored_before: bool = False) -> Result:
    if len(samples) < 10:
        raise InputError(f"the recording has {len(samples)} wind readings, and needs 10; set the sensor to 4 a second")
    turned = np.array([sample["turned"] for sample in samples], float)
    velocity, air = (np.array([complex(*sample[name]) for sample in samples]) for name in ("velocity", "air"))
    if np.ptp(turned) > math.pi and np.median(np.abs(air)) > max(FLOW, 1.5 * np.abs(velocity).max()):
        in_flow = True
    elif np.abs(velocity).max() >= 0.05:
        in_flow = False
    else:
        raise InputError("the robot must turn at least half round in a flow, or drive at 0.05 m/s or more in still air")

    if in_flow:
        # The flow comes from straight ahead at the start. Odometry may count the turns too large or too small.
        speed = np.median(np.abs(air))
        guesses = [-speed * np.exp(-1j * scale * turned) - velocity for scale in np.arange(0.7, 1.4, 0.005)]
    else:
        guesses = [-velocity]  # a faint draught cancels between the way out and the way back
    fits = {
        way: min(((*_misfit(seen, e), e) for e in guesses), key=lambda f: f[0])
        for way, seen in ((False, air), (True, air.conj()))
    }
    # Driving along one line cannot tell a sensor from its mirror image.
    decided = max(fits[True][0], fits[False][0]) > 2 * min(fits[True][0], fits[False][0]) + 1e-9
    mirrored = bool(fits[True][0] < fits[False][0]) if decided else mirrored_before
    misfit, factor, expected = fits[mirrored]
    error = math.degrees(math.sqrt(misfit / 2 / np.sum(np.abs(expected) ** 2)) / max(abs(factor), 1e-9))
    if error > WORST or not 0.4 < abs(factor) < 2.5 or (in_flow and not decided):
        cure = "make the flow steadier and stronger" if in_flow else "stop all draughts, or use a fan"
        raise InputError(f"the readings do not follow the robot's motion; {cure}, and check the sensor and the wheels")

    angle = round(-math.degrees(math.atan2(factor.imag, factor.real)), 1) + 0.0
    words = (
        f"The north mark points {abs(angle):.1f} ± {error:.1f} degrees {'left' if angle >= 0 else 'right'} of forward. "
    )
    words += (
        f"The sensor is {'' if mirrored else 'not '}mirrored."
        if decided
        else "Driving cannot tell whether it is mirrored; a fan can."
    )
    seen, numbers = (air.conj() if mirrored else air) / factor * abs(factor), np.arange(len(air))
    dots = {"forwards": (numbers, seen.real), "to the left": (numbers, seen.imag)}
    lines = {
        "expected forwards": (numbers, abs(factor) * expected.real),
        "expected to the left": (numbers, abs(factor) * expected.imag),
    }
    panel = Panel("reading", "air past the robot, once corrected (m/s)", dots, lines)
    return Result(
        {"wind.angle": angle, "wind.mirrored": mirrored},
        {"angle_error": round(error, 2), "readings": len(air)},
        words,
        [panel],
    )
