"""From recorded moves to each motor's direction and speeds, the wheels' radius and track, and the lidar's angle."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plumepilot_calibration.result import Panel, Result, Settings
from plumepilot_core.errors import InputError
from plumepilot_core.navigation.scan_match import match
from plumepilot_core.navigation.scans import points_of
from plumepilot_device.config.schema import Config
from plumepilot_device.control.log_writer import Record
from plumepilot_device.drivers.sections import Motor

SIDES = ("left", "right")  # every pair of values is in this order
MOVED = 0.004  # metres that a wheel must roll to have turned
ABOVE = 0.02  # of duty: the floor's margin over the least that turned a wheel, for a flatter battery or a carpet
FIRST_TURNS = np.radians([0, -18, 18, -36, 36, -54, 54])
WORST = 0.08  # the share by which the moves may disagree


class Move(NamedTuple):
    name: str
    speeds: np.ndarray  # of the wheels, as told
    told: np.ndarray  # how far they should then have rolled
    rolled: np.ndarray | None  # by the encoders
    turn: float | None  # as it really was
    distance: float | None
    shift: complex | None  # of the lidar, in the frame that its configured angle gives


class Sizes(NamedTuple):
    scale: float  # the wheels' radius, as a share of the configured one
    track: float
    scatter: float  # the share by which the moves disagree


def _place(config: Config) -> complex:
    """Of the lidar on the robot."""
    return complex(config.lidar.x, config.lidar.y) if config.lidar else 0


def measured(config: Config, sample: Record) -> Move:
    """A move from the log. Its two scans, if it has them, say where it led."""
    turn = sample.get("turn")
    shift = None
    if "scans" in sample:
        scans = [points_of(np.array(ranges) / 1000) - _place(config) for ranges in sample["scans"]]
        found = match(earlier=scans[0], later=scans[1], turns=FIRST_TURNS)
        if found.share < 0.6:
            raise InputError("the lidar's scans do not match; it needs walls or boxes nearby, and nobody walking about")
        shift = found.pose.place
        turn = found.pose.heading
    return Move(
        name=sample["move"],
        speeds=np.array(sample["speeds"]),
        told=np.array(sample["told"]),
        rolled=np.array(sample["rolled"]) if "rolled" in sample else None,
        turn=turn,
        distance=sample.get("distance"),
        shift=shift,
    )


def _named(moves: Sequence[Move], name: str) -> list[Move]:
    return [move for move in moves if move.name == name]


def _pivots(moves: Sequence[Move], side: int) -> list[Move]:
    """Those in which this side's wheel was driven."""
    return [move for move in _named(moves, "pivot") if abs(move.told[side]) > abs(move.told[1 - side])]


def motor_ways(moves: Sequence[Move]) -> np.ndarray:
    """1 for a motor that runs as configured, else -1. The left wheel going forwards turns the robot right."""
    ways = np.ones(2)
    for side, name in enumerate(SIDES):
        pivots = _pivots(moves, side)
        if not pivots:
            continue
        turn = pivots[0].turn or 0
        if abs(turn) < 0.05:
            raise InputError(f"the {name} motor did not turn the robot; check its power, and '{name}.pwm'")
        leftwards = -1 if name == "left" else 1
        ways[side] = np.sign(turn * pivots[0].told[side] * leftwards)
    return ways


def _encoder_ways(moves: Sequence[Move], ways: np.ndarray) -> np.ndarray:
    """As `motor_ways`, for the encoders."""
    if moves[0].rolled is None:
        return np.ones(2, int)
    rolled = np.array([move.rolled for move in moves])
    told = np.array([move.told for move in moves]) * ways
    shares = np.abs(rolled).sum(axis=0) / np.abs(told).sum(axis=0)
    for name, share in zip(SIDES, shares, strict=True):
        if share < 0.2:
            raise InputError(f"the {name} encoder hardly counts; check '{name}.encoder' and 'drive.pulses_per_turn'")
    return np.where((rolled * told).sum(axis=0) < 0, -1, 1)


def _lidar_angle(config: Config, moves: Sequence[Move], ways: np.ndarray) -> tuple[float, list[Move]]:
    """What to add to it, and the moves with their distances. Driving straight, the lidar moves along the robot's x."""
    straights = _named(moves, "straight")
    # The axle's path is unknown until the angle is, but on a straight it is about as long as the lidar's.
    expected = []
    for move in straights:
        length = math.copysign(abs(move.shift or 0), move.told @ ways)
        expected.append(length * cmath.exp(0.5j * (move.turn or 0)) + _swing(config, move))
    angle = cmath.phase(np.vdot([move.shift or 0 for move in straights], expected))
    return angle, [move._replace(distance=_distance(config, move, angle)) for move in moves]


def _swing(config: Config, move: Move) -> complex:
    """How far the turn alone carries the lidar."""
    return (cmath.exp(1j * (move.turn or 0)) - 1) * _place(config)


def _distance(config: Config, move: Move, angle: float) -> float:
    """Along the arc of the axle's middle."""
    turn = move.turn or 0
    chord = ((move.shift or 0) * cmath.exp(1j * angle) - _swing(config, move)) * cmath.exp(-0.5j * turn)
    return chord.real / float(np.sinc(turn / math.tau))


def _slope(x: np.ndarray, y: np.ndarray, what: str) -> tuple[float, float]:
    """Of a line through zero, and the share by which the points miss it."""
    slope = float(x @ y) / max(float(x @ x), 1e-12)
    scatter = math.hypot(*(y - slope * x)) / max(math.hypot(*y), 1e-12)
    if slope <= 0 or scatter > WORST:
        cure = "check that the wheels grip, that left and right are not swapped, and any answers"
        raise InputError(f"the moves disagree about {what}; {cure}")
    return slope, scatter


def _motor(
    config: Config, side: int, moves: Sequence[Move], travel: Sequence[float]
) -> tuple[Motor, tuple[np.ndarray, np.ndarray]]:
    """Its floor and speeds, and the points behind them: duty and speed."""
    name = SIDES[side]
    duties = np.abs([move.speeds[side] for move in moves]) / config.drive.top_speed
    seconds = np.abs([move.told[side] / move.speeds[side] for move in moves])
    speeds = np.abs(travel) / seconds
    stuck = duties[np.abs(travel) < MOVED].max(initial=0)
    turning = duties[duties > stuck]
    if len(set(turning.round(2))) < 2:
        raise InputError(
            f"the {name} motor stood still at a duty of {stuck:.0%}; check its power, and that nothing jams it"
        )
    line = np.polyfit(turning, speeds[duties > stuck], 1)
    floor = min(turning.min() + ABOVE, 0.9)
    slowest, top = np.polyval(line, [floor, 1])
    if not top > max(slowest, 0.02):
        raise InputError(f"the {name} motor's speed does not rise with its duty; check '{name}.pwm'")
    motor = Motor(
        floor=round(float(floor), 2), floor_speed=round(max(float(slowest), 0), 4), top_speed=round(float(top), 4)
    )
    return motor, (duties, speeds)


def _sizes(config: Config, moves: Sequence[Move], encoder_ways: np.ndarray) -> Sizes:
    if moves[0].rolled is None:
        # With no encoders the radius means nothing, and only a lidar can tell the track from the motors' speeds.
        if not config.lidar:
            return Sizes(scale=1.0, track=config.drive.track, scatter=0.0)
        turns, distances = np.abs([(move.turn or 0, move.distance or 0) for move in _named(moves, "pivot")]).T
        track, scatter = _slope(turns / 2, distances, "the track")
        return Sizes(scale=1.0, track=track, scatter=scatter)

    straights = _named(moves, "straight")
    left, right = np.transpose([move.rolled * encoder_ways for move in straights])
    distances = np.array([move.distance or 0 for move in straights])
    if not config.lidar:  # a tape measures the chord of what may have been an arc
        distances /= np.sinc((right - left) / config.drive.track / math.tau)
    scale, scale_scatter = _slope((left + right) / 2, distances, "the wheels' size")

    spins = _named(moves, "spin")
    left, right = np.transpose([move.rolled * encoder_ways for move in spins])
    turns = np.array([move.turn or 0 for move in spins])
    track, track_scatter = _slope(turns, scale * (right - left), "the track")
    return Sizes(scale, track, max(scale_scatter, track_scatter))


def _travel(move: Move, side: int, sizes: Sizes) -> float:
    """How far the driven wheel of a pivot rolled."""
    if move.rolled is None:
        return (move.turn or 0) * sizes.track
    return sizes.scale * move.rolled[side]


def _motors(config: Config, moves: Sequence[Move], ways: np.ndarray, sizes: Sizes) -> Result:
    """What the pivots tell of motors on GPIO."""
    settings: Settings = {}
    words = ""
    panel = Panel("duty", "wheel speed (m/s)", dots={}, lines={})
    top_speeds = []
    for side, (name, wheel) in enumerate(zip(SIDES, (config.left, config.right), strict=True)):
        pivots = _pivots(moves, side)
        motor, points = _motor(config, side, pivots, [_travel(move, side, sizes) for move in pivots])
        backwards = bool(ways[side] < 0)
        settings[f"{name}.floor"] = motor.floor
        settings[f"{name}.floor_speed"] = motor.floor_speed
        settings[f"{name}.top_speed"] = motor.top_speed
        settings[f"{name}.reversed"] = wheel.reversed != backwards
        top_speeds.append(motor.top_speed)
        panel.dots[name] = points
        panel.lines[f"{name}, as used"] = [motor.floor, 1], [motor.floor_speed, motor.top_speed]
        found = "ran backwards, which is now mended. It " if backwards else ""
        speeds = f"{motor.floor_speed:.3f} m/s at {motor.floor:.0%} duty, and {motor.top_speed:.3f} at full"
        words += f"The {name} motor {found}gives {speeds}.\n"
    settings["drive.top_speed"] = min(top_speeds)
    return Result(settings, {}, words, [panel])


def _panel(moves: Sequence[Move], ways: np.ndarray, track: float) -> Panel:
    """How the straights and the spins fell short or overshot, before this calibration."""
    straights = [100 * (move.distance or 0) / np.mean(move.told * ways) for move in _named(moves, "straight")]
    spins = [100 * (move.turn or 0) * track / np.diff(move.told * ways)[0] for move in _named(moves, "spin")]
    return Panel(
        "move",
        "made, in % of what was asked",
        dots={"straights": (np.arange(len(straights)) + 1, straights), "spins": (np.arange(len(spins)) + 1, spins)},
        lines={},
    )


def fit(config: Config, samples: Sequence[Record]) -> Result:
    """`config` is the one that the moves were made with."""
    drive = config.drive
    moves = [measured(config, sample) for sample in samples]
    if not _named(moves, "straight") or not _named(moves, "spin"):
        raise InputError("the recording ends before its last moves; calibrate the wheels again")
    ways = motor_ways(moves)
    encoder_ways = _encoder_ways(moves, ways)
    angle = 0.0
    if config.lidar:
        angle, moves = _lidar_angle(config, moves, ways)
    if sum((move.distance or 0) * (move.told @ ways) for move in _named(moves, "straight")) < 0:
        cure = "check that the left and right motors are not swapped, 'gyro.upside_down', and the signs of any answers"
        raise InputError(f"the robot drove backwards when its turns said that it would drive forwards; {cure}")
    sizes = _sizes(config, moves, encoder_ways)
    track_scale = sizes.track / drive.track
    if not (0.5 < sizes.scale < 2 and 0.5 < track_scale < 2):
        found = f"the wheels measure {sizes.scale:.2f} and the track {track_scale:.2f} times what is configured"
        raise InputError(f"{found}; check those and 'drive.pulses_per_turn'")

    motors = _motors(config, moves, ways, sizes) if drive.kind == "gpio" else Result({}, {}, "", [])
    settings = motors.settings
    words = motors.words
    for name, wheel, way in zip(SIDES, (config.left, config.right), encoder_ways, strict=True):
        if len(wheel.encoder) == 2:
            pins = list(wheel.encoder)
            if way < 0:
                pins.reverse()
                words += f"The {name} encoder counted backwards, which is now mended.\n"
            settings[f"{name}.encoder"] = pins
    has_encoders = moves[0].rolled is not None
    if has_encoders:
        settings["drive.wheel_radius"] = round(sizes.scale * drive.wheel_radius, 5)
        words += f"The wheels' radius is {1000 * sizes.scale * drive.wheel_radius:.1f} mm. "
    if has_encoders or config.lidar:
        settings["drive.track"] = round(sizes.track, 4)
        words += f"The track is {1000 * sizes.track:.0f} mm. "
    if config.lidar:
        lidar_angle = round(math.remainder(config.lidar.angle + math.degrees(angle), 360), 1)
        settings["lidar.angle"] = lidar_angle
        words += f"The lidar's angle is {lidar_angle:.1f} degrees. The moves agree to {sizes.scatter:.1%}."
    quality = {"scatter": round(sizes.scatter, 4), "moves": len(moves)}
    return Result(settings, quality, words.strip(), [*motors.panels, _panel(moves, ways, drive.track)])
