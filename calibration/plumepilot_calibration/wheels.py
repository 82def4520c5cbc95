"""Calibrating the wheels: short moves at known duties. The lidar, the gyro or a person says where each one led."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from plumepilot_calibration.person import Person, ask_line, ask_number
from plumepilot_calibration.wheel_fit import measured, motor_ways
from plumepilot_core.errors import InputError
from plumepilot_device.config.schema import Config
from plumepilot_device.control.log_writer import RunLog
from plumepilot_device.control.motion import Steps
from plumepilot_device.link.bridge import by_hand
from plumepilot_device.outcome import Outcome, RobotFault, Status
from plumepilot_device.readings import CYCLE, STOP, Command
from plumepilot_device.state.current import State
from plumepilot_device.state.records import scan_record

INSTRUCTIONS = """Put the robot on its usual floor, with a metre clear all round, or 1.5 m with no lidar. It will pivot,
spin and drive, perhaps the wrong way at first. With a lidar it needs walls or boxes within a few metres; without, have
a tape measure ready."""
FIRST_DUTY = 0.6  # surely above any dead band
DUTIES = (0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.75, 1.0)
FEW_DUTIES = (0.2, 0.3, 0.4, 1.0)  # when a person must judge each
SHORT_TURN, SHORT_WAY, REPEATS = 0.6, 0.3, 5  # radians and metres that a lidar's scans can be matched across
LONG_WAY, HOPS = 1.2, 10  # a person measures one long move. Wheels slip most as they start, so it is made of steps
REST, ROOM = 0.7, 0.45  # seconds after a move; metres that must be clear of the footprint


def prepare(config: Config) -> Config:
    """With no floor, a wheel's duty is its speed over the top speed."""
    plain: dict[str, Any] = {"floor": 0, "floor_speed": 0, "top_speed": None}
    return replace(
        by_hand(config).on_odometry, left=replace(config.left, **plain), right=replace(config.right, **plain)
    )


class Bench:
    def __init__(self, config: Config, log: RunLog, person: Person) -> None:
        self.config, self.log, self.person = config, log, person
        self.moves: list[dict[str, Any]] = []
        self.planned = 1

    def rest(self) -> Steps[None]:
        for _ in range(round(REST / CYCLE)):
            self.state = yield STOP

    def move(
        self, name: str, left: float, right: float, seconds: float, ask: bool = False, hops: int = 1
    ) -> Steps[None]:
        """Wheel speeds are nominal. The gate may cut them, so what it sent is what is recorded."""
        config, start, turned, sent = self.config, self.state, 0.0, []
        command = Command((left + right) / 2, (right - left) / config.drive.track)
        for cycle in [*range(round((seconds / hops + REST) / CYCLE))] * hops:
            before, self.state = self.state, (yield command if cycle * CYCLE < seconds / hops - 1e-6 else STOP)
            if self.state.blocked:
                raise RobotFault("an obstacle is in the way; the robot needs a metre clear all round")
            turned += math.remainder(self.state.pose[2] - before.pose[2], math.tau)
            sent.append([speed * (self.state.time - before.time) for speed in self.state.sent] + list(self.state.sent))
        ahead, turn = np.array(sent)[:, :2].sum(axis=0)
        fastest = max(sent, key=lambda row: abs(row[2]) + abs(row[3]))[2:]
        sides = np.array([-0.5, 0.5]) * config.drive.track
        move: dict[str, Any] = {
            "move": name,
            "speeds": (fastest[0] + sides * fastest[1]).tolist(),
            "told": (ahead + sides * turn).tolist(),
        }
        if config.left.encoder or config.drive.kind != "gpio":
            move["rolled"] = np.subtract(self.state.wheels[1:], start.wheels[1:]).tolist()
        if config.lidar:
            move["scans"] = [scan_record(state)["ranges"] for state in (start, self.state)]
        elif config.gyro and name != "straight":
            move["turn"] = turned
        elif ask and name != "straight":
            self.state, degrees = yield from ask_number(self.person, QUESTIONS[name], -1000, 1000)
            move["turn"] = math.radians(degrees)
        if not config.lidar and ask and name == "straight":
            self.state, centimetres = yield from ask_number(self.person, QUESTIONS[name], -500, 500)
            move["distance"] = centimetres / 100
        self.log.write("sample", time=round(self.state.time, 3), **move)
        self.moves.append(move)
        self.person.progress(min(len(self.moves) / self.planned, 1))

    def pivot(self, side: int, duty: float, ask: bool) -> Steps[None]:
        speed, drive = duty * self.config.drive.top_speed, self.config.drive
        seconds = min(SHORT_TURN * drive.track / abs(speed), 1.0 if self.config.lidar else 1.5)
        yield from self.move("pivot", speed * (side == 0), speed * (side == 1), seconds, ask)


QUESTIONS = {
    "pivot": "About how many degrees did the robot turn? Left is positive, right is negative, and 0 is not at all.",
    "spin": "It should have turned left by 360 degrees. How many was it, to within 3?",
    "straight": "How many centimetres did the middle of its axle move? Backwards is negative.",
}


def _motors(bench: Bench, duties: Sequence[float]) -> Steps[np.ndarray]:
    """Pivots on each wheel. Gives the factors on their speeds that make the robot drive straight ahead."""
    for side in (0, 1):
        yield from bench.pivot(side, FIRST_DUTY, ask=True)
    try:
        firsts = [measured(bench.config, move) for move in bench.moves]
        ways = motor_ways(firsts)
    except InputError as error:
        raise RobotFault(str(error)) from error
    for side in (0, 1):
        for n, duty in enumerate(duties):  # to and fro, so as to stay in place
            yield from bench.pivot(side, duty * (-1) ** (n + 1), ask=not bench.config.left.encoder)
    # The faster motor is slowed to match, or a straight would curve out of the clear space.
    paces = np.abs([move.turn or 0 if move.rolled is None else move.rolled[side] for side, move in enumerate(firsts)])
    return ways * np.clip(paces.min() / np.maximum(paces, 1e-9), 0.7, 1)


def _check_room(config: Config, state: State) -> None:
    need = config.chassis.reach + ROOM
    if (nearest := np.abs(state.seen).min(initial=math.inf)) < need:
        raise RobotFault(f"something is {nearest:.2f} m from the robot's middle, and {need:.2f} m must be clear")


def record(config: Config, log: RunLog, person: Person) -> Steps[Outcome]:
    bench, drive, safety = Bench(config, log, person), config.drive, config.safety
    yield from bench.rest()
    _check_room(config, bench.state)
    bench.planned, ways, share = 4 * REPEATS if config.lidar else 2, np.ones(2), 0.4
    if drive.kind == "gpio":
        duties = DUTIES if config.lidar or config.left.encoder or config.gyro else FEW_DUTIES
        bench.planned += 2 + 2 * len(duties)
        ways, share = (yield from _motors(bench, duties)), FIRST_DUTY
    speed = min(share * drive.top_speed, safety.max_speed, safety.max_turn_rate * drive.track / 2)

    for name, (left, right) in (("straight", speed * ways), ("spin", speed * ways * (-1, 1))):
        if config.lidar:
            way = SHORT_WAY if name == "straight" else SHORT_TURN * drive.track / 2
            for direction in (1, -1) * REPEATS:
                yield from bench.move(name, direction * left, direction * right, way / speed)
        else:
            if name == "straight" or not config.gyro:
                bench.state, _ = yield from ask_line(
                    person, "Mark where the robot stands and how it faces. Press Enter."
                )
            way = LONG_WAY if name == "straight" else math.pi * drive.track
            yield from bench.move(name, left, right, way / speed, ask=True, hops=HOPS)
    return Outcome(Status.FOUND, "Recorded the wheels")
