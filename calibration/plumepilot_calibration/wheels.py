"""Calibrating the wheels: short moves at known duties. The lidar, the gyro or a person says where each one led."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from plumepilot_calibration.person import Person, ask_line, ask_number
from plumepilot_calibration.wheel_fit import Move, measured, motor_ways
from plumepilot_core.errors import InputError
from plumepilot_core.maths.geometry import wheel_speeds
from plumepilot_device.config.schema import Config
from plumepilot_device.control.log_writer import Record, RunLog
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
# As much as a lidar's scans can be matched across.
SHORT_TURN = 0.6  # radians
SHORT_WAY = 0.3  # metres
REPEATS = 5  # of each short move, there and back
LONG_WAY = 1.2  # metres of the one move that a person measures
HOPS = 10  # steps that it is made of, as wheels slip most when they start
REST = 0.7  # seconds after a move
ROOM = 0.45  # metres that must be clear of the footprint
QUESTIONS = {
    "pivot": "About how many degrees did the robot turn? Left is positive, right is negative, and 0 is not at all.",
    "spin": "It should have turned left by 360 degrees. How many was it, to within 3?",
    "straight": "How many centimetres did the middle of its axle move? Backwards is negative.",
}


def prepare(config: Config) -> Config:
    """With no floor, a wheel's duty is its speed over the top speed."""
    left = replace(config.left, floor=0, floor_speed=0, top_speed=None)
    right = replace(config.right, floor=0, floor_speed=0, top_speed=None)
    return replace(by_hand(config).on_odometry, left=left, right=right)


class Driven(NamedTuple):
    """What the gate let through during a move, which may be less than was asked for."""

    fastest: Command
    ahead: float  # metres that the commands add up to
    turn: float  # radians, likewise
    turned: float  # radians, by the robot's own heading


class Bench:
    """Makes moves, and logs each one as a sample."""

    def __init__(self, config: Config, log: RunLog, person: Person) -> None:
        self.config = config
        self.log = log
        self.person = person
        self.moves: list[Record] = []
        self.planned = 1  # how many there will be

    def rest(self) -> Steps[None]:
        for _ in range(round(REST / CYCLE)):
            self.state = yield STOP

    def move(
        self, name: str, left: float, right: float, seconds: float, ask: bool = False, hops: int = 1
    ) -> Steps[None]:
        """Wheel speeds are nominal. The gate may cut them, so what it sent is what is recorded."""
        config = self.config
        track = config.drive.track
        start = self.state
        driven = yield from self._drive(Command((left + right) / 2, (right - left) / track), seconds / hops, hops)
        move: Record = {
            "move": name,
            "speeds": list(wheel_speeds(driven.fastest.speed, driven.fastest.turn, track)),
            "told": list(wheel_speeds(driven.ahead, driven.turn, track)),
        }
        if config.left.encoder or config.drive.kind != "gpio":
            wheels = self.state.wheels
            move["rolled"] = [wheels.left - start.wheels.left, wheels.right - start.wheels.right]
        if config.lidar:
            move["scans"] = [scan_record(state)["ranges"] for state in (start, self.state)]
        elif config.gyro and name != "straight":
            move["turn"] = driven.turned
        elif ask and name != "straight":
            self.state, degrees = yield from ask_number(self.person, QUESTIONS[name], -1000, 1000)
            move["turn"] = math.radians(degrees)
        elif ask:
            self.state, centimetres = yield from ask_number(self.person, QUESTIONS[name], -500, 500)
            move["distance"] = centimetres / 100
        self.log.write("sample", time=round(self.state.time, 3), **move)
        self.moves.append(move)
        self.person.progress(min(len(self.moves) / self.planned, 1))

    def _drive(self, command: Command, seconds: float, hops: int) -> Steps[Driven]:
        """Each hop is the command for these seconds, and then a rest."""
        sent = []
        ahead = turn = turned = 0.0
        for _ in range(hops):
            for cycle in range(round((seconds + REST) / CYCLE)):
                before = self.state
                self.state = yield command if cycle * CYCLE < seconds - 1e-6 else STOP
                if self.state.blocked:
                    raise RobotFault("an obstacle is in the way; the robot needs a metre clear all round")
                elapsed = self.state.time - before.time
                sent.append(self.state.sent)
                ahead += self.state.sent.speed * elapsed
                turn += self.state.sent.turn * elapsed
                turned += math.remainder(self.state.heading - before.heading, math.tau)
        fastest = max(sent, key=lambda each: abs(each.speed) + abs(each.turn))
        return Driven(fastest, ahead, turn, turned)

    def pivot(self, side: int, duty: float, ask: bool) -> Steps[None]:
        """Drives one wheel alone: 0 is the left, and 1 the right."""
        drive = self.config.drive
        speed = duty * drive.top_speed
        seconds = min(SHORT_TURN * drive.track / abs(speed), 1.0 if self.config.lidar else 1.5)
        left, right = (speed, 0.0) if side == 0 else (0.0, speed)
        yield from self.move("pivot", left, right, seconds, ask)


def _pace(pivot: Move, side: int) -> float:
    """How far a pivot went, by its encoder or else by its turn."""
    if pivot.rolled is None:
        return abs(pivot.turn or 0)
    return abs(pivot.rolled[side])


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
        for n, duty in enumerate(duties):
            way = 1 if n % 2 else -1  # to and fro, so as to stay in place
            yield from bench.pivot(side, way * duty, ask=not bench.config.left.encoder)
    # The faster motor is slowed to match, or a straight would curve out of the clear space.
    paces = np.array([_pace(pivot, side) for side, pivot in enumerate(firsts)])
    shares = paces.min() / np.maximum(paces, 1e-9)
    return ways * np.clip(shares, 0.7, 1)


def _check_room(config: Config, state: State) -> None:
    need = config.chassis.reach + ROOM
    nearest = np.abs(state.seen).min(initial=math.inf)
    if nearest < need:
        raise RobotFault(f"something is {nearest:.2f} m from the robot's middle, and {need:.2f} m must be clear")


def record(config: Config, log: RunLog, person: Person) -> Steps[Outcome]:
    drive = config.drive
    safety = config.safety
    bench = Bench(config, log, person)
    yield from bench.rest()
    _check_room(config, bench.state)
    bench.planned = 4 * REPEATS if config.lidar else 2
    ways = np.ones(2)
    share = 0.4  # of the top speed
    if drive.kind == "gpio":
        duties = DUTIES if config.lidar or config.left.encoder or config.gyro else FEW_DUTIES
        bench.planned += 2 + 2 * len(duties)
        ways = yield from _motors(bench, duties)
        share = FIRST_DUTY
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
