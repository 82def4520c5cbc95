"""Faults that can be injected into an emulated robot. docs/emulator.md describes each."""

import math
import re
from typing import NamedTuple

from plumepilot_core.errors import InputError, suggest

SERIAL = ("wind", "gas", "lidar", "drive")
FAULTS = (
    *(f"{name}-{what}" for what in ("silent", "noisy", "unplugged", "restart") for name in SERIAL),
    *("gyro-silent", "gyro-restart", "battery-silent", "battery-low", "wind-blocked", "gas-overflow", "lidar-error"),
    *("lidar-covered", "left-stalled", "right-stalled", "button", "obstacle", "pigpio-gone", "link-poor", "link-lost"),
    *("gas-frozen", "servo-dip", "lidar-slow"),
)


class Fault(NamedTuple):
    name: str
    start: float = 0.0  # seconds from the start of a run
    seconds: float = math.inf


def parse_fault(text: str) -> Fault:
    """NAME, NAME@START or NAME@START+SECONDS."""
    match = re.fullmatch(r"([^@]*)(?:@(\d+\.?\d*)(?:\+(\d+\.?\d*))?)?", text.replace(" ", "").lower())
    if not match:
        raise InputError(f"a fault is NAME, NAME@START or NAME@START+SECONDS, such as wind-silent@20+5, not {text!r}")
    name, start, seconds = match.groups()
    if name not in FAULTS:
        raise InputError(f"unknown fault {name!r}; {suggest(name, FAULTS)}")
    return Fault(name, float(start or 0), float(seconds or math.inf))
