"""Reading robot.toml with its calibration."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.errors import InputError
from plumepilot_core.files.toml_settings import build, read_toml
from plumepilot_core.folders.common import find_model
from plumepilot_device.config.calibration import calibrated, calibration_path, read_calibration
from plumepilot_device.config.checks import OUTLINE, problems
from plumepilot_device.config.schema import FORMAT, Config, LinkSettings, LogSettings
from plumepilot_device.drivers.drives import opencr
from plumepilot_device.release import default_explorer, default_model, lasting_path

NO_CONFIG = """{path} does not exist. To get one:
  for a real robot, run `python3 {setup} init` on it, or copy a file of device/robots/;
  with no hardware, run `plumepilot emulate --out DIR`, and pass --config DIR/robot.toml here."""


class NoBaseline(InputError):
    pass


def load_config(path: Path) -> Config:
    """Paths in the file are relative to its folder."""
    table = _read(path)
    build(Config, table, path)  # so that a slip here is not blamed on the calibration
    stored = calibration_path(path, table)
    config = build(Config, calibrated(table, read_calibration(stored))[0] | {"calibration": str(stored)}, stored)
    for problem in problems(config, table):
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
