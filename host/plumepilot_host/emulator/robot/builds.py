"""The robots that can be emulated, and the parts that they can be given."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from plumepilot_core.errors import InputError, suggest
from plumepilot_host.emulator.robot.faults import Fault

PARTS = ("lidar", "a1", "express", "encoders", "gyro", "battery", "button", "ads1115", "passive", "polled", "two-pin")
LIBRARIES = ("pigpio", "kernel", "rpi-gpio")

# The wiring of the reference eMIR, left wheel first.
PWM_PINS, DIRECTION_PINS, ENCODER_PINS, BUTTON_PIN = (18, 19), ((23, 22), (24, 27)), ((5, 6), (16, 20)), 21
PULSES_PER_TURN = 497
LIDAR_X, LIDAR_ANGLE = 0.03, 180.0  # it sits forward of the axle, and faces backwards


@dataclass(frozen=True)
class Truth:
    """What calibration has to find. By default it is what the emulator's robot.toml says, or near enough."""

    wind_angle: float = 0.0  # degrees
    wind_mirrored: bool = False
    lidar_angle: float = LIDAR_ANGLE
    radius: float = 1.0  # of the wheels, as a share of the nominal one
    track: float = 1.0
    gains: tuple[float, float] = (0.98, -1.02)  # of the motors; the right one is the left one's mirror image
    dead_bands: tuple[float, float] = (0.27, 0.27)  # the duty below which a motor does not turn
    encoder_ways: tuple[int, int] = (1, 1)
    lidar_mirrored: bool = False


def random_truth(seed: int) -> Truth:
    import numpy as np

    random = np.random.default_rng([seed, 2])
    wind, lidar = random.uniform(-180, 180, 2).tolist()
    radius, track = random.uniform(0.92, 1.08, 2).tolist()
    ways = random.choice([-1, 1], (2, 2))
    gains, dead_bands = ways[0] * random.uniform(0.85, 1.15, 2), random.uniform(0.15, 0.4, 2)
    pairs: list[Any] = [tuple(each.tolist()) for each in (gains, dead_bands, ways[1])]
    return Truth(wind, random.random() < 0.3, lidar, radius, track, pairs[0], pairs[1], pairs[2])


@dataclass(frozen=True)
class Build:
    name: str
    drive: str
    wheel_radius: float
    track: float
    top_speed: float
    length: float
    width: float
    radius: float
    lag: float  # of the motors, in seconds
    parts: frozenset[str] = frozenset()
    library: str = "pigpio"
    truth: Truth = Truth()


TURTLEBOT3 = Build("turtlebot3", "opencr", 0.033, 0.16, 0.205, 0, 0, 0.105, 0)
EMIR = Build(
    "emir", "gpio", 0.04, 0.24, 0.185, 0.3, 0.25, 0, 0.06, frozenset({"lidar", "encoders", "battery", "button"})
)
BUILDS = {build.name: build for build in (TURTLEBOT3, EMIR)}


def choose_build(name: str, add: Iterable[str] = (), remove: Iterable[str] = (), library: str = "pigpio") -> Build:
    build = BUILDS[_known(name, BUILDS, "robot")]
    parts = build.parts | {_known(part, PARTS, "part") for part in add}
    parts |= {"lidar"} if parts & {"a1", "express"} else set()
    parts -= {_known(part, PARTS, "part") for part in remove}
    return replace(build, parts=frozenset(parts), library=_known(library, LIBRARIES, "GPIO library"))


def check_faults(build: Build, faults: Iterable[Fault], real_time: bool) -> None:
    """Refuse a fault that would silently do nothing."""
    has = {name: name in build.parts for name in ("lidar", "gyro", "button")}
    has |= {"drive": build.drive == "opencr", "battery-silent": "battery" in build.parts, "link": real_time}
    has |= {"battery-low": has["drive"] or has["battery-silent"], "gas-noisy": "ads1115" not in build.parts}
    has["servo"] = has["drive"]
    has["pigpio"] = build.drive == "gpio" or bool(build.parts & {"encoders", "button"})
    for fault in faults:
        if not has.get(fault.name, has.get(fault.name.partition("-")[0], True)):
            need = "--real-time" if fault.name.startswith("link") else "a part that this robot lacks"
            raise InputError(f"the fault {fault.name!r} needs {need}")


def _known(name: str, names: Iterable[str], what: str) -> str:
    if name.lower() not in names:
        raise InputError(f"there is no emulated {what} {name!r}; {suggest(name, list(names))}")
    return name.lower()
