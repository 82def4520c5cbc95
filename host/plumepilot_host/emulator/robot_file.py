"""The robot.toml of an emulated robot, already calibrated."""

import math
from collections.abc import Mapping
from typing import Any

from plumepilot_core.sensing.known import STAND_OFF
from plumepilot_device.config.schema import FORMAT
from plumepilot_host.emulator.devices.windsonic import WindSonic
from plumepilot_host.emulator.robot import builds
from plumepilot_host.emulator.robot.body import Room
from plumepilot_host.emulator.robot.builds import Build
from plumepilot_host.sim.sensors import clean_baseline
from plumepilot_host.support.toml_text import format_toml

HEADING = "# Written by `plumepilot emulate`, and right only while that runs. To keep your changes, edit a copy."
Settings = dict[str, dict[str, Any]]


def robot_settings(room: Room, build: Build, ports: Mapping[str, str], **mission: Any) -> Settings:
    """What an operator could know: the room's size, where the robot was put, its wiring, and the clean-air baseline."""
    v, (x0, x1, y0, y1), (x, y, heading) = room.values, room.walls, room.start
    gap, parts = v["robot.clearance"], build.parts
    moves = {name: v[f"robot.{name}"] for name in ("max_step", "dwell")}
    moves |= {"speed": min(v["robot.speed"], 0.2), "turn_rate": min(v["robot.turn_rate"], 2.0)}
    if "robot.stride" in v:  # a large room
        moves |= {"stride": v["robot.stride"], "distance_limit": math.ceil(moves["speed"] * v["goal.seconds"])}
    gas = (
        {"sensor": "ads1115", "warm_up": 0}
        if "ads1115" in parts
        else {"port": ports["gas"], "passive": "passive" in parts}
    )
    settings: Settings = {
        "mission": {"model": "plume", **moves, "stand_off": STAND_OFF, "time_limit": v["goal.seconds"], **mission},
        "area": {"x": [x0 + gap, x1 - gap], "y": [y0 + gap, y1 - gap]},
        "start": {"x": x, "y": y, "heading": math.degrees(heading)},
        "wind": {"port": ports["wind"], "rate": WindSonic.RATE, "polled": "polled" in parts},
        "gas": {**gas, "baseline": math.ceil(clean_baseline(v)), "clean": v["gas.clean"], **room.lags},
        **_drive(build, ports),
        **{name: {} for name in ("battery", "gyro") if name in parts},
        "gpio": {"library": build.library} | ({"button": builds.BUTTON_PIN} if "button" in parts else {}),
    }
    if not room.has_anemometer:
        del settings["wind"]
    if "lidar" in parts:
        place = {"x": builds.LIDAR_X, "angle": builds.LIDAR_ANGLE}
        settings["lidar"] = {
            "port": ports["lidar"],
            "model": "a1" if "a1" in parts else "a2",
            "express": "express" in parts,
            **place,
        }
        settings["footprint"] = {"length": build.length, "width": build.width, "radius": build.radius}
    return settings


def _drive(build: Build, ports: Mapping[str, str]) -> Settings:
    settings: Settings = {"drive": {"kind": build.drive}, "left": {}, "right": {}}
    settings["drive"] |= {"wheel_radius": build.wheel_radius, "track": build.track, "top_speed": build.top_speed}
    if build.drive == "opencr":
        settings["drive"]["port"] = ports["drive"]
    for n, side in enumerate(("left", "right")):
        if build.drive == "gpio":
            direction = list(builds.DIRECTION_PINS[n][: 1 + ("two-pin" in build.parts)])
            settings[side] |= {"pwm": builds.PWM_PINS[n], "direction": direction, "reversed": side == "right"}
        if "encoders" in build.parts:
            settings[side]["encoder"] = list(builds.ENCODER_PINS[n])
            settings["drive"]["pulses_per_turn"] = builds.PULSES_PER_TURN
    return {name: section for name, section in settings.items() if section}


def robot_file(settings: Mapping[str, Any]) -> str:
    return f"{HEADING}\n{format_toml({'format': FORMAT, **settings})}"
