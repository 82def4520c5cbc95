"""Checking each device against robot.toml, and naming the cure for what is wrong. It never turns a wheel."""

import contextlib
import math
import statistics
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plumepilot_core.catalogue import load_model
from plumepilot_core.errors import InputError
from plumepilot_core.folders.common import find_model
from plumepilot_device.config.calibration import read_calibration
from plumepilot_device.config.load import load_config, unused_calibration
from plumepilot_device.config.schema import Config
from plumepilot_device.control.robot import open_device, openers
from plumepilot_device.drivers import Device
from plumepilot_device.hardware.machine import Hardware, RealHardware
from plumepilot_device.outcome import RobotFault
from plumepilot_device.readings import CYCLE, STOP, Battery, Button, Gas, Reading, Scan, Spin, Wheels, Wind
from plumepilot_device.release import default_model
from plumepilot_device.setup.identify import identify
from plumepilot_device.setup.system import port_problem
from plumepilot_device.state.baseline_watch import FALLEN

LEAST, MOST = 3.0, 9.0  # seconds of listening; it goes on until each device has given a few readings
STALE_DAYS = 30  # for a baseline


class Finding(NamedTuple):
    part: str
    problem: str = ""  # with its cure
    rate: float | None = None  # readings a second
    value: str = ""


def _value(reading: Reading) -> str:
    match reading:
        case Wind(_, x, y):
            return f"{math.hypot(x, y):.2f} m/s" + (
                f" from {math.degrees(math.atan2(-y, -x)):.0f} degrees" if x or y else ""
            )
        case Gas():
            return f"count {reading.level:.0f}" + ", saturated" * reading.saturated
        case Scan(_, points):
            nearest = min(points, key=abs, default=0j)
            return f"{len(points)} points, nearest {abs(nearest):.2f} m at {np.angle(nearest, deg=True):.0f} degrees"
        case Wheels(_, left, right):
            return f"wheels {left:.3f} and {right:.3f} m"
        case Battery():
            return f"{reading.volts:.1f} V"
        case Spin():
            return f"{math.degrees(reading.rate):.1f} degrees/s"
    return ""


def _listen(devices: dict[str, Device], hardware: Hardware, problems: dict[str, str]) -> dict[str, list[Reading]]:
    heard: dict[str, list[Reading]] = {name: [] for name in devices}
    clock, began = hardware.clock, hardware.clock.now()
    while (now := clock.now() - began) < MOST:
        for name in devices.keys() - problems.keys():
            try:
                heard[name] += devices[name].poll(now)
                if command := getattr(devices[name], "command", None):
                    command(now, STOP)  # a drive answers only when it is told something
            except RobotFault as fault:
                problems[name] = str(fault)
        if now > LEAST and all(len(heard[name]) > 2 or name in problems for name in devices):
            break
        clock.wait_until(began + now + CYCLE)
    return heard


def _judge(config: Config, name: str, device: Device, readings: list[Reading]) -> Finding:
    times, newest = sorted({reading.time for reading in readings}), {type(reading): reading for reading in readings}
    period, problem = statistics.median(np.diff(times)) if len(times) > 1 else MOST, ""
    rate = (len(times) - 1) / (times[-1] - times[0]) if len(times) > 1 else 1 / MOST
    if period > device.quiet_after:
        cure = f"set '{name}.rate' to what it sends" if name in ("wind", "lidar") else device.trouble
        problem = f"it is too slow, so the gate would keep holding the motors; {cure}"
    for reading in newest.values():
        if isinstance(reading, Button) and reading.pressed:
            problem = "the stop button is pressed, or its wire is loose; it must connect its pin to ground"
        if (
            isinstance(reading, Battery)
            and reading.volts < config.safety.min_voltage
            and (name == "battery" or not config.battery)
        ):
            problem = (
                f"the battery is below 'safety.min_voltage', {config.safety.min_voltage:g}; charge it, or switch it on"
            )
    return Finding(name, problem, rate, ", ".join(filter(None, map(_value, newest.values()))) or "ready")


def _devices(config: Config, hardware: Hardware) -> tuple[list[Finding], list[Reading]]:
    ports = {name.removesuffix(".port"): path for name, path in config.ports.items()}
    problems = {name: problem for name, path in ports.items() if (problem := port_problem(path))}
    devices: dict[str, Device] = {}
    with contextlib.ExitStack() as stack:
        for name, opener in openers(config, hardware):
            try:
                if name not in problems:
                    devices[name] = open_device(opener)
                    stack.callback(devices[name].close)
            except RobotFault as fault:
                problems[name] = str(fault)
        heard = _listen(devices, hardware, problems)
    silent = [name for name in devices if not heard[name] and name not in problems]
    # The bytes of a silent port may make sense as another device's, or at another baud rate.
    there = identify([ports[name] for name in silent if name in ports], hardware.open_port, hardware.clock)
    for name in silent:
        found, settings = there.get(ports.get(name, "")), getattr(config, name)
        problems[name] = f"no reading: {devices[name].trouble}"
        if found and found.section not in ("", name):
            problems[name] = f"{ports[name]} has {found.words}; that port belongs in [{found.section}]"
        elif found and (wrong := [k for k, v in found.settings.items() if k != "rate" and getattr(settings, k) != v]):
            cause = "wrong baud rate" if wrong[0] in ("baud", "model") else "wrong mode"
            problems[name] = (
                f"{cause}: it is {found.words}; set '{name}.{wrong[0]}' to {str(found.settings[wrong[0]]).lower()}"
            )
    findings = [
        Finding(name, problems[name]) if name in problems else _judge(config, name, devices[name], heard[name])
        for name, _ in openers(config, hardware)
    ]
    return findings, heard.get("gas", [])


def _days_since(date: str) -> float:
    try:
        return (datetime.now(UTC) - datetime.fromisoformat(date).astimezone()).total_seconds() / 86_400
    except ValueError:
        return math.inf


def _calibration(path: Path, config: Config, counts: list[float]) -> Iterator[Finding]:
    stored = read_calibration(Path(config.calibration))
    for note in unused_calibration(path, config):
        yield Finding("calibration", f"stale: {note}; calibrate again")
    if config.gas:
        baseline, again, problem = config.gas.baseline, "run `calibrate baseline` in clean air", ""
        if baseline is None:
            problem = f"there is none, so run_plume.py will not arm; {again}"
        elif "baseline" in stored and (days := _days_since(stored["baseline"]["date"])) > STALE_DAYS:
            problem = f"stale: it is {days:.0f} days old; {again}"
        elif counts and min(counts) > baseline:
            problem = f"stale, or the air is not clean: the count is above it; air the room, or {again}"
        elif counts and max(counts) < FALLEN * (config.gas.clean or 0.7 * baseline):
            problem = f"stale: the count has fallen far below it; {again}"
        yield Finding("baseline", problem, value="" if baseline is None else f"{baseline:.0f}")
    dates = (
        f"{part} {stored[part]['date'][:10] if part in stored else 'never'}" for part in ("baseline", "wind", "wheels")
    )
    yield Finding("calibrated", value=", ".join(dates))


def examine(path: Path, config: Config, hardware: Hardware) -> list[Finding]:
    findings, gas = _devices(config, hardware)
    try:
        folder = find_model(default_model() if config.mission.model is None else config.mission.model, path.parent)
        findings.append(Finding("model", value=f"{folder.name}, of the kind {load_model(folder).kind.name}"))
    except InputError as error:
        findings.append(Finding("model", str(error)))
    return [*findings, *_calibration(path, config, [reading.level for reading in gas if isinstance(reading, Gas)])]


def doctor(path: Path) -> list[Finding]:
    try:
        config = load_config(path)
    except InputError as error:
        return [Finding("settings", str(error))]
    if config.remote:
        raise InputError(f"{path} is a PC's, with 'link.remote'; run doctor on the robot, with the bridge idle")
    return examine(path, config, RealHardware(config))


def findings_text(findings: list[Finding]) -> str:
    lines = []
    for part, problem, rate, value in findings:
        shown = f"{f'{rate:.1f} Hz' if rate else '':>8}  {value}"
        lines.append(
            f"{'FAULT' if problem else 'ok':6}{part:12}{shown}".rstrip() + (f"\n        {problem}" if problem else "")
        )
    count = sum(bool(finding.problem) for finding in findings)
    return "\n".join([*lines, f"{count} to mend." if count else "All is well."])
