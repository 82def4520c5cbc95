"""The state as plain values, for the log and the link."""

from typing import Any

import numpy as np

from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.scans import points_of, ranges_of
from plumepilot_device.readings import Scan
from plumepilot_device.state.current import State


def state_record(state: State) -> dict[str, Any]:
    pose, wind = [round(v, 4) for v in state.pose], [round(v, 3) for v in state.wind[1:]]
    battery = {"volts": round(state.battery.volts, 2)} if state.battery.volts else {}
    battery |= {} if state.battery.amps is None else {"amps": round(state.battery.amps, 3)}
    return {"time": round(state.time, 3), "pose": pose, "wind": wind, "level": state.gas.level, **battery}


def scan_record(state: State) -> dict[str, Any]:
    """The nearest return in each degree from straight ahead, in millimetres from the axle's middle; 0 for none."""
    ranges = np.rint(1000 * ranges_of(state.seen)).astype(int)
    return {"time": round(state.time, 3), "pose": [round(v, 4) for v in state.pose], "ranges": ranges.tolist()}


def scan_from(record: dict[str, Any], time: float) -> Scan:
    """In the frame of the work rectangle."""
    x, y, heading = record["pose"]
    return Scan(time, Pose(complex(x, y), heading).carry(points_of(np.array(record["ranges"]) / 1000)))
