"""Stands in for RPi.GPIO, and reaches the emulator's pins through its pigpio daemon.

Software PWM runs on here when its program dies. On a Pi the pin freezes, which is as bad if it was high.
"""

import struct
import threading
from collections.abc import Callable
from pathlib import Path

import pigpio

BCM = 11
OUT = 0
IN = 1
PUD_UP = 22
BOTH = 33
SOFTWARE_PWM = 1000  # a request that only the emulator's daemon knows

_pi = pigpio.pi("127.0.0.1", int((Path(__file__).parent.parent / "port").read_text()), show_errors=False)
if not _pi.connected:
    raise RuntimeError("the emulator is not running")
_modes: dict[int, int] = {}
_edge = threading.local()  # in a callback, the level that it is about


def setwarnings(on: bool) -> None:
    """There are none."""


def setmode(mode: int) -> None:
    if mode != BCM:
        raise ValueError("only BCM numbers are emulated")


def setup(pin: int, mode: int, pull_up_down: int = 0, initial: int = 0) -> None:
    _modes[pin] = mode
    if mode == OUT:
        _pi.write(pin, initial)


def output(pin: int, level: int) -> None:
    if _modes.get(pin) != OUT:
        raise RuntimeError("The GPIO channel has not been set up as an OUTPUT")
    _pi.write(pin, level)


def input(pin: int) -> int:
    if pin not in _modes:
        raise RuntimeError("You must setup() the GPIO channel first")
    return _edge.level if getattr(_edge, "pin", None) == pin else _pi.read(pin)


def add_event_detect(pin: int, edge: int, callback: Callable[[int], None]) -> None:
    def changed(pin: int, level: int, tick: int) -> None:
        _edge.pin = pin
        _edge.level = level
        callback(pin)

    _pi.callback(pin, pigpio.EITHER_EDGE, changed)


class PWM:
    def __init__(self, pin: int, frequency: int) -> None:
        output(pin, 0)
        self._pin = pin
        self._frequency = frequency

    def ChangeDutyCycle(self, percent: float) -> None:
        if not 0 <= percent <= 100:
            raise ValueError("dutycycle must have a value from 0.0 to 100.0")
        duty = struct.pack("<I", round(percent * 1e4))
        pigpio._pigpio_command_ext(_pi.sl, SOFTWARE_PWM, self._pin, self._frequency, 4, [duty])

    start = ChangeDutyCycle
