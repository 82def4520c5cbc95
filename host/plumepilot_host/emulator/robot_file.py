"""The robot.toml of an emulated robot, already calibrated."""

import math
from collections.abc import Mapping
from typing import Any

from plumepilot_device.config import FORMAT
from plumepilot_host.emulator.body import Room
from plumepilot_host.emulator.devices import WindSonic
from plumepilot_host.sim.sensors import clean_baseline
from plumepilot_host.toml_text import format_toml

MARK = "# Written by `plumepilot emulate`, which writes it anew each time it starts."


def robot_settings(room: Room, ports: Mapping[str, str], **mission: Any) -> dict[str, dict[str, Any]]:
    """What an operator could know: the room's size, where the robot was put, and the clean-air baseline."""
    v, (x0, x1, y0, y1), (x, y, heading) = room.values, room.walls, room.start
    gap = v["robot.clearance"]
    moves = {name: v[f"robot.{name}"] for name in ("max_step", "dwell")}
    moves |= {"speed": min(v["robot.speed"], 0.2), "turn_rate": min(v["robot.turn_rate"], 2.0)}
    return {
        "mission": {"model": "plume", **moves, "stand_off": 0, "time_limit": v["goal.seconds"], **mission},
        "area": {"x": [x0 + gap, x1 - gap], "y": [y0 + gap, y1 - gap]},
        "start": {"x": x, "y": y, "heading": math.degrees(heading)},
        "wind": {"port": ports["wind"], "rate": WindSonic.RATE},
        "gas": {"port": ports["gas"], "baseline": math.ceil(clean_baseline(v))},
        "drive": {"port": ports["drive"]},
    }


def robot_file(settings: Mapping[str, Any]) -> str:
    return f"{MARK}\n{format_toml({'format': FORMAT, **settings})}"
