"""Chips on I2C: an ADS1115 with an analogue gas sensor, an INA219 battery monitor and an MPU-6050 gyro.

All three send the high byte first, and smbus2's word calls put it last, so only its block calls are used. A chip that
has lost power answers again with its default settings, so each driver reads its settings back.
"""

import math
import statistics
from typing import Protocol

from plumepilot_core.sensing.concentration import FULL_SCALE
from plumepilot_device.config.schema import BatterySettings, GasSettings, GyroSettings
from plumepilot_device.drivers import QUIET_PERIODS
from plumepilot_device.outcome import RobotFault
from plumepilot_device.readings import CYCLE, Battery, Gas, Reading, Spin

FULL_SCALES = (6.144, 4.096, 2.048, 1.024, 0.512, 0.256)  # the ADS1115's, in volts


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
    period: float

    def __init__(self, bus: Bus, settings: GasSettings | BatterySettings | GyroSettings) -> None:
        self._bus, self._address, self._read_at = bus, settings.address, -math.inf
        self.quiet_after, self.ready_within = QUIET_PERIODS * self.period, 5.0
        self._silence = f"check its wires, and that `i2cdetect -y {settings.bus}` shows {settings.address:x}"
        self.trouble = self._silence

    def get(self, register: int, size: int = 2, signed: bool = False) -> int:
        return int.from_bytes(self._bus.read_i2c_block_data(self._address, register, size), "big", signed=signed)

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


class Ads1115(Chip):
    """Counts run from 0 to 65535 over the full scale, like the PMS7003's."""

    name, period = "gas sensor", 0.25
    RESULT, CONFIG = 0, 1
    RAIL = 0.95  # of the supply: no input gets much higher, and a supply may be a few per cent low

    def __init__(self, bus: Bus, settings: GasSettings) -> None:
        super().__init__(bus, settings)
        # Start one conversion against ground, at 128 samples a second, with the comparator off.
        self._config = 0xC183 | settings.channel << 12 | FULL_SCALES.index(settings.full_scale) << 9
        self._warm_up, self._warm_at, self._started = settings.warm_up, math.inf, False
        self.ready_within += settings.warm_up
        self._highest = min(0x7FFF, self.RAIL * settings.supply / settings.full_scale * 0x8000)

    def measure(self, now: float) -> list[Reading]:
        # The top bit starts a conversion, and reads 1 again once that is done.
        done, self._started = self._started and self.get(self.CONFIG) == self._config, False
        result = self.get(self.RESULT, signed=True)
        self.put(self.CONFIG, self._config)
        self._started, self._warm_at = True, min(self._warm_at, now + self._warm_up)
        if not done or now < self._warm_at:
            return []
        saturated = result >= self._highest
        return [Gas(now, FULL_SCALE if saturated else 2 * max(result, 0), saturated)]


class Ina219(Chip):
    name, period = "battery monitor", 0.5
    CONFIG, SHUNT, VOLTAGE = 0, 1, 2
    WIDEST = 0x399F  # 32 V, 320 mV across the shunt, 12 bits, continuous

    def __init__(self, bus: Bus, settings: BatterySettings) -> None:
        super().__init__(bus, settings)
        self._shunt = settings.shunt

    def measure(self, now: float) -> list[Reading]:
        if self.get(self.CONFIG) != self.WIDEST:
            self.put(self.CONFIG, self.WIDEST)
            return []
        # The current comes from the shunt's voltage, which needs no calibration register and cannot overflow one.
        amps = self.get(self.SHUNT, signed=True) * 10e-6 / self._shunt
        return [Battery(now, (self.get(self.VOLTAGE) >> 3) * 0.004, amps)]


class Mpu6050(Chip):
    name, period = "gyro", CYCLE
    FILTER, RANGE, RATE_Z, POWER, IDENTITY = 0x1A, 0x1B, 0x47, 0x6B, 0x75
    IDENTITIES = (0x68, 0x70, 0x72, 0x98)  # its own, and those of the look-alikes that are sold under its name
    AWAKE = 0x01  # and clocked by the gyro
    SETTLING, STILL_SAMPLES, STILL = 0.1, 20, 0.02  # seconds; the readings for its zero, and their spread in rad/s

    def __init__(self, bus: Bus, settings: GyroSettings) -> None:
        super().__init__(bus, settings)
        self._scale = math.radians(1 / 65.5) * (-1 if settings.upside_down else 1)
        self._settled_at, self._first, self._zero = math.inf, list[float](), math.nan

    def measure(self, now: float) -> list[Reading]:
        rate = self.get(self.RATE_Z, signed=True) * self._scale
        # After a power dip it sleeps, and reads zero as if the robot went straight.
        if self._settled_at == math.inf or (rate == 0 and self.get(self.POWER, 1) != self.AWAKE):
            self._wake(now)
        if now < self._settled_at:
            return []
        if math.isnan(self._zero):
            self._first = [*self._first, rate][-self.STILL_SAMPLES :]
            self.trouble = "keep the robot still while it starts"
            if len(self._first) < self.STILL_SAMPLES or max(self._first) - min(self._first) > self.STILL:
                return []
            self._zero = statistics.fmean(self._first)
        return [Spin(now, rate - self._zero)]

    def _wake(self, now: float) -> None:
        self._settled_at = math.inf
        if (identity := self.get(self.IDENTITY, 1)) not in self.IDENTITIES:
            self.trouble = f"it calls itself {identity:#x}, which no MPU-6050 does; check 'gyro.address'"
            return
        self.put(self.POWER, self.AWAKE, 1)
        self.put(self.FILTER, 5, 1)  # 10 Hz, which is half of the rate at which it is read
        self.put(self.RANGE, 1 << 3, 1)  # 500 degrees a second
        self._settled_at = now + self.SETTLING
