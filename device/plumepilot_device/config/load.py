"""Reading robot.toml, and refusing settings that do not fit together."""

import ipaddress
import re
import shlex
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.errors import InputError
from plumepilot_core.files.toml_settings import build, read_toml
from plumepilot_core.folders.common import find_model
from plumepilot_device.config.calibration import calibrated, calibration_path, read_calibration
from plumepilot_device.config.schema import FORMAT, Config, LinkSettings, LogSettings
from plumepilot_device.drivers.drives import opencr
from plumepilot_device.drivers.i2c import FULL_SCALES
from plumepilot_device.guard.wiring import PWM_CHANNELS, SOFTWARE_LIMIT
from plumepilot_device.release import default_explorer, default_model, lasting_path

NO_CONFIG = """{path} does not exist. To get one:
  for a real robot, run `python3 {setup} init` on it, or copy a file of device/robots/;
  with no hardware, run `plumepilot emulate --out DIR`, and pass --config DIR/robot.toml here."""
OUTLINE = "'footprint.radius', or 'footprint.length' and 'footprint.width'"


class NoBaseline(InputError):
    pass


def load_config(path: Path) -> Config:
    """Paths in the file are relative to its folder."""
    table = _read(path)
    build(Config, table, path)  # so that a slip here is not blamed on the calibration
    stored = calibration_path(path, table)
    config = build(Config, calibrated(table, read_calibration(stored))[0] | {"calibration": str(stored)}, stored)
    for problem in _problems(config, table):
        raise InputError(f"{path}: {problem}")
    libraries = config.emulator.libraries and str(_beside(path, config.emulator.libraries))
    if config.drive.kind == "gpio" and config.gpio.library != "pigpio":
        # RPi.GPIO tells of an edge but not of its level, and by the time that can be read, a fast encoder has moved on.
        left, right = (replace(wheel, encoder=wheel.encoder[:1]) for wheel in (config.left, config.right))
        config = replace(config, left=left, right=right)
    if config.drive.kind == "opencr":
        config = replace(config, drive=replace(config.drive, top_speed=opencr.top_speed(config.drive)))
    log, emulator = LogSettings(str(_beside(path, config.log.folder))), replace(config.emulator, libraries=libraries)
    return replace(config, log=log, link=load_link(path), emulator=emulator)


def unused_calibration(path: Path, config: Config) -> list[str]:
    return calibrated(_read(path), read_calibration(Path(config.calibration)))[1]


def load_link(path: Path) -> LinkSettings | None:
    """That section alone: a stop must work whatever is wrong with the rest of the file."""
    section = _read(path).get("link")
    link = build(LinkSettings, section, path, "link.") if isinstance(section, dict) else None
    return link and replace(link, key=str(_beside(path, link.key)))


def _read(path: Path) -> dict[str, Any]:
    if not path.exists():
        raise InputError(NO_CONFIG.format(path=path, setup=shlex.quote(str(lasting_path("device/setup_robot.py")))))
    return read_toml(path, FORMAT)


def _beside(path: Path, name: str) -> Path:
    return path.parent / Path(name).expanduser()


def load_plume_config(path: Path, model: str | None = None) -> Config:
    """With all that a search needs. `model` takes the place of 'mission.model'."""
    config = load_config(path)
    if not config.wind or not config.gas:
        raise InputError(f"{path}: a search needs the sections [wind] and [gas]")
    if config.gas.baseline is None:
        cure = shlex.join(["python3", str(lasting_path("calibration/calibrate.py")), "baseline", "--config", str(path)])
        raise NoBaseline(f"{path}: 'gas.baseline' is missing, and none has been measured. In clean air, run:\n  {cure}")
    folder = _model_folder(path, model, config.mission.model, default_model())
    return replace(config, mission=replace(config.mission, model=folder))


def load_explore_config(path: Path, model: str | None = None) -> Config:
    """With all that exploring needs. The gas and wind sensors are left out, so they need not be there."""
    config = load_config(path)
    if not config.lidar:
        raise InputError(f"{path}: exploring needs the section [lidar]; an emulated robot gets one by --with lidar")
    folder = _model_folder(path, model, config.explore.model, default_explorer())
    return replace(config, explore=replace(config.explore, model=folder), wind=None, gas=None)


def _model_folder(path: Path, given: str | None, configured: str | None, default: str) -> str:
    folder = find_model(given) if given else find_model(default if configured is None else configured, path.parent)
    return str(folder.resolve())


def load_chassis(path: Path) -> Chassis:
    if not (config := load_config(path)).footprint.given:
        raise InputError(f"{path}: the robot's outline is missing: {OUTLINE}")
    return config.explorer_chassis


def _problems(config: Config, table: dict[str, Any]) -> Iterator[str]:
    yield from _mission(config)
    yield from _link(config)
    if not config.remote:  # the Pi's own file describes its hardware
        yield from _sensors(config)
        yield from _drive(config, table.get("drive", {}))
        yield from _shared(config)


def _mission(config: Config) -> Iterator[str]:
    (x0, x1, y0, y1), start, mission = config.area.box, config.start, config.mission
    if min(x1 - x0, y1 - y0) < mission.max_step:
        yield "'area.x' and 'area.y' must each be [low, high], at least 'mission.max_step' apart"
    if not (x0 <= start.x <= x1 and y0 <= start.y <= y1):
        yield f"'start' is at ({start.x}, {start.y}), outside the work rectangle in 'area'"
    if mission.speed > config.safety.max_speed:
        yield "'mission.speed' is above 'safety.max_speed'"
    if mission.turn_rate > config.safety.max_turn_rate:
        yield "'mission.turn_rate' is above 'safety.max_turn_rate'"


def _link(config: Config) -> Iterator[str]:
    if not config.link:
        return
    try:
        address = ipaddress.IPv4Address(config.link.address)
        single = not (address.is_unspecified or address.is_multicast or address.is_reserved)
    except ValueError:
        single = False
    if not single:
        yield f"'link.address' must be the robot's own IPv4 address (`hostname -I` there), not {config.link.address!r}"
    if config.remote and config.emulator.clock:
        yield "'link.remote' needs the real clock, so remove 'emulator.clock', and emulate with --real-time"


def _sensors(config: Config) -> Iterator[str]:
    yield from (f"the setting {name!r} is missing" for name, port in config.ports.items() if not port)
    if config.wind and not re.fullmatch("[A-Za-z]", config.wind.node):
        yield f"'wind.node' must be one letter, not {config.wind.node!r}"
    if config.gas and config.gas.full_scale not in FULL_SCALES:
        yield f"'gas.full_scale' must be one of {', '.join(map(str, FULL_SCALES))}"
    if config.lidar and not config.footprint.given:
        yield f"a lidar needs the robot's outline: {OUTLINE}"
    if bool(config.left.encoder) != bool(config.right.encoder) or len(config.left.encoder + config.right.encoder) > 4:
        yield "'left.encoder' and 'right.encoder' go together, each with one pin or two"
    for side, wheel in (("left", config.left), ("right", config.right)):
        if len(wheel.encoder) > 2 or (len(wheel.encoder) == 1 and config.drive.kind != "gpio"):
            yield f"'{side}.encoder' must be two pins; one is enough only for a motor on GPIO, whose direction is known"
    if config.left.encoder and not config.drive.pulses_per_turn:
        yield "the setting 'drive.pulses_per_turn' is missing, and encoders need it"


def _drive(config: Config, given: dict[str, Any]) -> Iterator[str]:
    drive, gpio, wheels = config.drive, config.gpio, {"left": config.left, "right": config.right}
    if drive.kind != "gpio":
        for side, wheel in wheels.items():
            if wheel.pwm or wheel.direction or wheel.reversed:
                yield f"[{side}] describes a motor on GPIO, but 'drive.kind' is \"{drive.kind}\""
        return
    # The defaults are a TurtleBot3's, and would be silently wrong here.
    yield from (f"the setting 'drive.{n}' is missing" for n in ("wheel_radius", "track", "top_speed") if n not in given)
    for side, wheel in wheels.items():
        if config.motor(wheel)[1] >= config.motor(wheel)[2]:
            yield f"the {side} motor's 'floor_speed' must be below its 'top_speed'"
        if not wheel.pwm:
            yield f"the setting '{side}.pwm' is missing"
        if len(wheel.direction) not in (1, 2):
            yield f"'{side}.direction' must be one pin, as on an LMD18200, or two, as on an L298N or TB6612"
        if gpio.library != "rpi-gpio" and wheel.pwm not in PWM_CHANNELS[2]:
            yield f"'{side}.pwm' must be 12, 13, 18 or 19 for hardware PWM; 'gpio.library' \"rpi-gpio\" takes any pin"
    if gpio.library == "rpi-gpio" and (gpio.frequency or 0) > SOFTWARE_LIMIT:
        yield f"'gpio.frequency' is above {SOFTWARE_LIMIT} Hz, the most that software PWM can do"
    # A Pi 5 has a channel for each pin, so the kernel's channels are checked once they are known.
    if gpio.library == "pigpio" and len({PWM_CHANNELS[2].get(wheel.pwm or 0) for wheel in wheels.values()}) == 1:
        yield "'left.pwm' and 'right.pwm' are on one PWM channel; take one of 12 and 18, and one of 13 and 19"


def _shared(config: Config) -> Iterator[str]:
    ports = config.ports
    pins = config.pins + [("the I2C bus", pin) for pin in (2, 3) if any(bus == 1 for bus, _ in config.chips.values())]
    pins += [(name, pin) for name in ports for pin in (14, 15) if re.search("/(serial0|ttyS0|ttyAMA0)$", ports[name])]
    yield from _twice(((name, Path(port).resolve()) for name, port in ports.items()), "port")
    yield from _twice(pins, "pin")
    yield from _twice(
        ((f"{name}.address", f"{at:#x} on bus {bus}") for name, (bus, at) in config.chips.items()), "chip"
    )


def _twice(users: Iterable[tuple[str, Hashable]], what: str) -> Iterator[str]:
    first: dict[Hashable, str] = {}
    for name, thing in users:
        if thing in first:
            yield f"{first[thing]!r} and {name!r} are the same {what}, {thing}"
        first[thing] = name
