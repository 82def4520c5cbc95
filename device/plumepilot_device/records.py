"""The state as plain values, for the log and the link."""

import math
from typing import Any

import numpy as np

from plumepilot_device.readings import Scan
from plumepilot_device.state import State

DEGREES = np.radians(np.arange(360))


def state_record(state: State) -> dict[str, Any]:
    pose, wind = [round(v, 4) for v in state.pose], [round(v, 3) for v in state.wind[1:]]
    battery = {"volts": round(state.battery.volts, 2)} if state.battery.volts else {}
    battery |= {} if state.battery.amps is None else {"amps": round(state.battery.amps, 3)}
    return {"time": round(state.time, 3), "pose": pose, "wind": wind, "level": state.gas.level, **battery}


def scan_record(state: State) -> dict[str, Any]:
    """The nearest return in each degree from straight ahead, in millimetres from the axle's middle; 0 for none."""
    x, y = state.scan.x - state.pose[0], state.scan.y - state.pose[1]
    ranges = np.full(360, math.inf)
    np.minimum.at(ranges, np.rint(np.degrees(np.arctan2(y, x) - state.pose[2])).astype(int) % 360, np.hypot(x, y))
    ranges = np.rint(1000 * np.where(ranges < math.inf, ranges, 0)).astype(int)
    return {"time": round(state.time, 3), "pose": [round(v, 4) for v in state.pose], "ranges": ranges.tolist()}


def scan_from(record: dict[str, Any], time: float) -> Scan:
    """In the frame of the work rectangle."""
    (x, y, heading), ranges = record["pose"], np.array(record["ranges"]) / 1000
    angles, ranges = DEGREES[ranges > 0] + heading, ranges[ranges > 0]
    return Scan(time, x + ranges * np.cos(angles), y + ranges * np.sin(angles))
