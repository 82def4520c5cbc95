"""Writing a first robot.toml, from a reference robot's file and the devices that are plugged in."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from plumepilot_core.errors import InputError, suggest
from plumepilot_core.files.access import read_text
from plumepilot_core.files.outputs import Outputs
from plumepilot_device.hardware.clock import RealClock
from plumepilot_device.hardware.port import SerialPort
from plumepilot_device.release import beside_package
from plumepilot_device.setup.identify import Found, identify, lasting_name, serial_ports

NEEDS = {"turtlebot3": ("drive", "wind", "gas"), "emir": ("lidar", "wind", "gas")}
UNKNOWN = "/dev/not-found"
LIDAR = """
[lidar]
port = ""
model = "a2"
angle = 0

[footprint]
radius = 0.105
"""


def set_value(text: str, section: str, name: str, value: object) -> str:
    """Changes one setting, and keeps the comments."""
    head = re.search(rf"(?m)^\[{section}\].*\n", text)
    assert head
    line = re.compile(rf"(?:(?!\[).*\n)*?{name} = ([^#\n]*[^#\s])").match(text, head.end())
    written = json.dumps(value, ensure_ascii=False)
    if line:
        return text[: line.start(1)] + written + text[line.end(1) :]
    return f"{text[: head.end()]}{name} = {written}\n{text[head.end() :]}"


def fill_in(robot: str, found: dict[str, Found]) -> tuple[str, list[str]]:
    """The file's text, and the sections whose device was not found."""
    text = read_text(beside_package(f"device/robots/{robot}.toml"))
    missing = []
    for section in dict.fromkeys([*NEEDS[robot], "lidar"]):
        paths = [path for path, device in found.items() if device.section == section]
        if len(paths) > 1:
            raise InputError(f"{paths[0]} and {paths[1]} both have {found[paths[0]].words}; name the ports with --port")
        if section not in NEEDS[robot]:
            if not paths:
                continue
            text += LIDAR
        settings: dict[str, object]
        if paths:
            settings = {"port": lasting_name(paths[0]), **found[paths[0]].settings}
        else:
            settings = {"port": f"{UNKNOWN}-{section}"}
            missing.append(section)
        for name, value in settings.items():
            text = set_value(text, section, name, value)
    return text, missing


def _likely_robot(found: dict[str, Found]) -> str:
    sections = {device.section for device in found.values()}
    return "emir" if "lidar" in sections and "drive" not in sections else "turtlebot3"


def init(
    config: Path,
    robot: str | None = None,
    ports: Sequence[str] = (),
    force: bool = False,
    say: Callable[[str], None] = print,
) -> dict[str, object]:
    """Writes the file, and gives what was found, as --json shows it."""
    if config.exists() and not force:  # not even its own: with a device unplugged, a second try would be worse
        raise InputError(f"{config} exists; choose another --config, or replace it with --force")
    outputs = Outputs("init", force)
    outputs.claim(config)
    if robot and robot.lower() not in NEEDS:
        raise InputError(f"unknown robot {robot!r}; {suggest(robot, NEEDS)}")
    by_device = {Path(port).resolve(): port for port in ports or serial_ports()}  # one may have several names
    ports = list(by_device.values())
    say(f"Listening to {len(ports)} serial ports, for up to 15 s. No wheel will turn.")
    found = identify(ports, SerialPort, RealClock())
    for path, device in found.items():
        say(f"  {path}: {device.words}")
    robot = robot.lower() if robot else _likely_robot(found)
    text, missing = fill_in(robot, found)
    outputs.write({config: text})
    say(f"Wrote {config}, for {'an eMIR' if robot == 'emir' else 'a TurtleBot3'}.")
    for section in missing:
        say(f"No device was found for [{section}]. Fill in its port, or connect it and run this again with --force.")
    pins = " and check the pins" if robot == "emir" else ""
    say(f"Next: set [area] and [start]{pins} in it, and run doctor.")
    devices = {device.section: lasting_name(path) for path, device in found.items() if device.section}
    return {"config": str(config), "robot": robot, "devices": devices, "missing": missing}
