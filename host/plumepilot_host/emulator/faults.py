"""Faults that can be injected into an emulated robot."""

import math
import re
from typing import NamedTuple

from plumepilot_core.errors import InputError, suggest

SERIAL = ("wind", "gas", "lidar", "drive")
FAULTS = {
    **{f"{name}-silent": "it sends nothing" for name in (*SERIAL, "gyro", "battery")},
    **{f"{name}-noisy": "bytes are lost, doubled and flipped" for name in SERIAL},
    **{f"{name}-unplugged": "its port vanishes" for name in SERIAL},
    **{f"{name}-restart": "it loses power for a moment" for name in (*SERIAL, "gyro")},
    "wind-blocked": "the WindSonic reports that both axes failed",
    "gas-overflow": "smoke so dense that the count overflows",
    "lidar-error": "it stops, and reports an error until it is reset",
    "lidar-covered": "it spins, and no beam returns",
    "left-stalled": "the wheel does not turn",
    "right-stalled": "the wheel does not turn",
    "battery-low": "10.6 V",
    "button": "the stop button is pressed",
    "obstacle": "a box is put in the robot's way",
    "pigpio-gone": "the daemon dies, and its PWM runs on",
    "link-poor": "20 % of packets are lost, and the rest take 50-150 ms, in any order",
    "link-lost": "no packet arrives",
}


class Fault(NamedTuple):
    name: str
    start: float = 0.0  # seconds from the start of a run
    seconds: float = math.inf


def parse_fault(text: str) -> Fault:
    """NAME, NAME@START or NAME@START+SECONDS."""
    match = re.fullmatch(r"([^@]*)(?:@(\d+\.?\d*)(?:\+(\d+\.?\d*))?)?", text.replace(" ", "").lower())
    if not match:
        raise InputError(f"a fault is NAME, NAME@START or NAME@START+SECONDS, such as wind-silent@20+5, not {text!r}")
    if match[1] not in FAULTS:
        raise InputError(f"unknown fault {match[1]!r}; {suggest(match[1], FAULTS)}")
    return Fault(match[1], float(match[2] or 0), float(match[3] or math.inf))
