"""What the drivers of chips on I2C share.

The chips send the high byte first, and smbus2's word calls put it last, so only its block calls are used. A chip that
has lost power answers again with its default settings, so each driver reads its settings back.
"""

import math
from typing import Protocol

from plumepilot_device.drivers import QUIET_PERIODS
from plumepilot_device.drivers.sections import BatterySettings, GasSettings, GyroSettings
from plumepilot_device.outcome import RobotFault
from plumepilot_device.readings import CYCLE, Reading


class Bus(Protocol):
    def read_i2c_block_data(self, i2c_addr: int, register: int, length: int) -> list[int]: ...
    def write_i2c_block_data(self, i2c_addr: int, register: int, data: list[int]) -> None: ...
    def close(self) -> None: ...


def open_bus(number: int) -> Bus:
    from smbus2 import SMBus

    try:
        return SMBus(number)
    except FileNotFoundError as error:
        raise RobotFault(f"there is no I2C bus {number}; switch I2C on in raspi-config") from error
    except PermissionError as error:
        raise RobotFault(f"cannot open I2C bus {number}; add yourself to the i2c group and log in again") from error


class Chip:
    """Read once in each period. A chip that does not answer is silent, which the gate notices."""

    name: str
    period: float  # seconds

    def __init__(self, bus: Bus, settings: GasSettings | BatterySettings | GyroSettings) -> None:
        self._bus = bus
        self._address = settings.address
        self._read_at = -math.inf
        self.quiet_after = QUIET_PERIODS * self.period
        self.ready_within = 5.0
        self._silence = f"check its wires, and that `i2cdetect -y {settings.bus}` shows {settings.address:x}"
        self.trouble = self._silence

    def get(self, register: int, size: int = 2, signed: bool = False) -> int:
        data = self._bus.read_i2c_block_data(self._address, register, size)
        return int.from_bytes(data, "big", signed=signed)

    def put(self, register: int, value: int, size: int = 2) -> None:
        self._bus.write_i2c_block_data(self._address, register, list(value.to_bytes(size, "big")))

    def poll(self, now: float) -> list[Reading]:
        if now - self._read_at < self.period - CYCLE / 2:
            return []
        self._read_at = now
        try:
            return self.measure(now)
        except OSError:
            self.trouble = self._silence
            return []

    def measure(self, now: float) -> list[Reading]:
        raise NotImplementedError

    def close(self) -> None:
        self._bus.close()
