"""The one seam between the robot's logic and the machine that it runs on. The emulator has its own, on virtual time."""

import sys
from pathlib import Path
from typing import Protocol

from plumepilot_device.config.schema import Config
from plumepilot_device.drivers import Port, i2c
from plumepilot_device.drivers.drives.gpio import GuardLink
from plumepilot_device.guard.wiring import Wiring
from plumepilot_device.hardware.clock import Clock, open_clock
from plumepilot_device.hardware.guard_process import GuardProcess
from plumepilot_device.hardware.port import SerialPort
from plumepilot_device.outcome import RobotFault


class Hardware(Protocol):
    @property
    def clock(self) -> Clock: ...
    def open_port(self, path: str, baud: int) -> Port: ...
    def open_bus(self, number: int) -> i2c.Bus: ...
    def open_guard(self, wiring: Wiring) -> GuardLink: ...


class RealHardware:
    def __init__(self, config: Config) -> None:
        self._libraries = ""
        if config.emulator.libraries and not config.remote:
            self._libraries = str(Path(config.emulator.libraries).resolve())
            # Without its stand-ins, the real libraries would load in their place.
            if not all(Path(self._libraries, name).exists() for name in ("smbus2.py", "RPi/GPIO.py")):
                raise RobotFault("the emulator is not running; start it with `plumepilot emulate`")
            sys.path.insert(0, self._libraries)
        self.clock = open_clock(config)

    def open_port(self, path: str, baud: int) -> Port:
        return SerialPort(path, baud)

    def open_bus(self, number: int) -> i2c.Bus:
        return i2c.open_bus(number)

    def open_guard(self, wiring: Wiring) -> GuardLink:
        return GuardProcess(wiring, self._libraries, self.clock)
