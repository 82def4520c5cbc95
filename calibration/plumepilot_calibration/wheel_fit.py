"""From recorded moves to each motor's direction and speeds, the wheels' radius and track, and the lidar's angle."""

import cmath
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from plumepilot_calibration.result import Panel, Result
from plumepilot_core.errors import InputError
from plumepilot_core.navigation.scan_match import match
from plumepilot_core.navigation.scans import points_of
from plumepilot_device.config.schema import Config

SIDES = ("left", "right")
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


def _place(config: Config) -> complex:
    return complex(config.lidar.x, config.lidar.y) if config.lidar else 0


def measured(config: Config, sample: dict[str, Any]) -> Move:
    turn, shift = sample.get("turn"), None
    if "scans" in sample:
        scans = [points_of(np.array(ranges) / 1000) for ranges in sample["scans"]]
        (shift, turn), share, _ = match(scans[0] - _place(config), scans[1] - _place(config), FIRST_TURNS)
        if share < 0.6:
            raise InputError("the lidar's scans do not match; it needs walls or boxes nearby, and nobody walking about")
    rolled = np.array(sample["rolled"]) if "rolled" in sample else None
    return Move(
        sample["move"],
        np.array(sample["speeds"]),
        np.array(sample["told"]),
        rolled,
        turn,
        sample.get("distance"),
        shift,
    )


def _named(moves: Sequence[Move], name: str) -> list[Move]:
    return [move for move in moves if move.name == name]


def _pivots(moves: Sequence[Move], side: int) -> list[Move]:
    return [move for move in _named(moves, "pivot") if abs(move.told[side]) > abs(move.told[1 - side])]


def motor_ways(moves: Sequence[Move]) -> np.ndarray:
    """1 for a motor that runs as configured, else -1. The left wheel going forwards turns the robot right."""
    ways = np.ones(2)
    for side, name in enumerate(SIDES):
        for first in _pivots(moves, side)[:1]:
            if abs(first.turn or 0) < 0.05:
                raise InputError(f"the {name} motor did not turn the robot; check its power, and '{name}.pwm'")
            ways[side] = np.sign((first.turn or 0) * first.told[side] * (2 * side - 1))
    return ways


def _encoder_ways(moves: Sequence[Move], ways: np.ndarray) -> np.ndarray:
    """As `motor_ways`, for the encoders."""
    if moves[0].rolled is None:
        return np.ones(2, int)
    rolled, told = np.array([move.rolled for move in moves]), np.array([move.told for move in moves]) * ways
    for name, share in zip(SIDES, np.abs(rolled).sum(axis=0) / np.abs(told).sum(axis=0), strict=True):
        if share < 0.2:
            raise InputError(f"the {name} encoder hardly counts; check '{name}.encoder' and 'drive.pulses_per_turn'")
    return np.where((rolled * told).sum(axis=0) < 0, -1, 1)


def _lidar_angle(config: Config, moves: Sequence[Move], ways: np.ndarray) -> tuple[float, list[Move]]:
    """What to add to it, and the moves with their distances. Driving straight, the lidar moves along the robot's x."""
    straights = _named(moves, "straight")
    # The axle's path is unknown until the angle is, but on a straight it is about as long as the lidar's.
    expected = [
        math.copysign(abs(move.shift or 0), move.told @ ways) * cmath.exp(0.5j * (move.turn or 0))
        + _swing(config, move)
        for move in straights
    ]
    angle = cmath.phase(np.vdot([move.shift or 0 for move in straights], expected))
    return angle, [move._replace(distance=_distance(config, move, angle)) for move in moves]


def _swing(config: Config, move: Move) -> complex:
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
) -> tuple[dict[str, float], np.ndarray]:
    """Its floor and speeds, and the points behind them: duty and speed."""
    duties = np.abs([move.speeds[side] for move in moves]) / config.drive.top_speed
    speeds = np.abs(travel) / np.abs([move.told[side] / move.speeds[side] for move in moves])
    stuck = duties[np.abs(travel) < MOVED].max(initial=0)
    if len(set((turning := duties[duties > stuck]).round(2))) < 2:
        raise InputError(
            f"the {SIDES[side]} motor stood still at a duty of {stuck:.0%}; check its power, and that nothing jams it"
        )
    line, floor = np.polyfit(turning, speeds[duties > stuck], 1), min(turning.min() + ABOVE, 0.9)
    slowest, top = np.polyval(line, [floor, 1])
    if not top > max(slowest, 0.02):
        raise InputError(f"the {SIDES[side]} motor's speed does not rise with its duty; check '{SIDES[side]}.pwm'")
    return {
        "floor": round(float(floor), 2),
        "floor_speed": round(max(float(slowest), 0), 4),
        "top_speed": round(float(top), 4),
    }, np.array([duties, speeds])


def _sizes(config: Config, moves: Sequence[Move], counts: np.ndarray) -> tuple[float, float, float]:
    """The wheels' radius as a share of the configured one, the track, and the share by which the moves disagree."""
    drive, (pivots, straights, spins) = config.drive, (_named(moves, name) for name in ("pivot", "straight", "spin"))
    if moves[0].rolled is None:
        # With no encoders the radius means nothing, and only a lidar can tell the track from the motors' speeds.
        if not config.lidar:
            return 1.0, drive.track, 0.0
        turns, distances = np.abs([(move.turn or 0, move.distance or 0) for move in pivots]).T
        return 1.0, *_slope(turns / 2, distances, "the track")

    left, right = np.transpose([move.rolled * counts for move in straights])
    distances = np.array([move.distance or 0 for move in straights])
    if not config.lidar:  # a tape measures the chord of what may have been an arc
        distances /= np.sinc((right - left) / drive.track / math.tau)
    scale, scatter = _slope((left + right) / 2, distances, "the wheels' size")
    left, right = np.transpose([move.rolled * counts for move in spins])
    track, more = _slope(np.array([move.turn or 0 for move in spins]), scale * (right - left), "the track")
    return scale, track, max(scatter, more)


def _motors(config: Config, moves: Sequence[Move], ways: np.ndarray, scale: float, track: float) -> Result:
    result = Result({}, {}, "", [Panel("duty", "wheel speed (m/s)", {}, {})])
    for side, (name, wheel) in enumerate(zip(SIDES, (config.left, config.right), strict=True)):
        own = _pivots(moves, side)
        travel = [(move.turn or 0) * track if move.rolled is None else scale * move.rolled[side] for move in own]
        motor, points = _motor(config, side, own, travel)
        result.settings.update({f"{name}.{key}": value for key, value in motor.items()})
        result.settings[f"{name}.reversed"] = bool(wheel.reversed != (ways[side] < 0))
        result.panels[0].dots[name] = points[0], points[1]
        result.panels[0].lines[f"{name}, as used"] = [motor["floor"], 1], [motor["floor_speed"], motor["top_speed"]]
        found = "ran backwards, which is now mended. It " if ways[side] < 0 else ""
        speeds = "{floor_speed:.3f} m/s at {floor:.0%} duty, and {top_speed:.3f} at full".format(**motor)
        result = result._replace(words=f"{result.words}The {name} motor {found}gives {speeds}.\n")
    result.settings["drive.top_speed"] = min(result.settings[f"{name}.top_speed"] for name in SIDES)
    return result


def _panel(moves: Sequence[Move], ways: np.ndarray, track: float) -> Panel:
    """How the straights and the spins fell short or overshot, before this calibration."""
    straights = [100 * (move.distance or 0) / np.mean(move.told * ways) for move in _named(moves, "straight")]
    spins = [100 * (move.turn or 0) * track / np.diff(move.told * ways)[0] for move in _named(moves, "spin")]
    dots = {name: (np.arange(len(y)) + 1, y) for name, y in (("straights", straights), ("spins", spins))}
    return Panel("move", "made, in % of what was asked", dots, {})


def fit(config: Config, samples: Sequence[dict[str, Any]]) -> Result:
    """`config` is the one that the moves were made with."""
    moves, drive = [measured(config, sample) for sample in samples], config.drive
    if not _named(moves, "straight") or not _named(moves, "spin"):
        raise InputError("the recording ends before its last moves; calibrate the wheels again")
    ways, angle = motor_ways(moves), 0.0
    counts = _encoder_ways(moves, ways)
    if config.lidar:
        angle, moves = _lidar_angle(config, moves, ways)
    if sum((move.distance or 0) * (move.told @ ways) for move in _named(moves, "straight")) < 0:
        cure = "check that the left and right motors are not swapped, 'gyro.upside_down', and the signs of any answers"
        raise InputError(f"the robot drove backwards when its turns said that it would drive forwards; {cure}")
    scale, track, scatter = _sizes(config, moves, counts)
    if not (0.5 < scale < 2 and 0.5 < track / drive.track < 2):
        sizes = f"the wheels measure {scale:.2f} and the track {track / drive.track:.2f} times what is configured"
        raise InputError(f"{sizes}; check those and 'drive.pulses_per_turn'")

    settings, _, words, panels = (
        _motors(config, moves, ways, scale, track) if drive.kind == "gpio" else ({}, {}, "", [])
    )
    for side, (name, wheel) in enumerate(zip(SIDES, (config.left, config.right), strict=True)):
        if len(wheel.encoder) == 2:
            settings[f"{name}.encoder"] = list(wheel.encoder[:: counts[side]])
            words += f"The {name} encoder counted backwards, which is now mended.\n" if counts[side] < 0 else ""
    if moves[0].rolled is not None:
        settings["drive.wheel_radius"] = round(scale * drive.wheel_radius, 5)
        words += f"The wheels' radius is {1000 * scale * drive.wheel_radius:.1f} mm. "
    if moves[0].rolled is not None or config.lidar:
        settings["drive.track"] = round(track, 4)
        words += f"The track is {1000 * track:.0f} mm. "
    if config.lidar:
        settings["lidar.angle"] = round(math.remainder(config.lidar.angle + math.degrees(angle), 360), 1)
        words += f"The lidar's angle is {settings['lidar.angle']:.1f} degrees. The moves agree to {scatter:.1%}."
    quality = {"scatter": round(scatter, 4), "moves": len(moves)}
    return Result(settings, quality, words.strip(), [*panels, _panel(moves, ways, drive.track)])
