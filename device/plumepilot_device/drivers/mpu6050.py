"""The MPU-6050 gyro."""

import math
import statistics

from plumepilot_device.drivers.i2c import Bus, Chip
from plumepilot_device.drivers.sections import GyroSettings
from plumepilot_device.readings import CYCLE, Reading, Spin


class Mpu6050(Chip):
    name = "gyro"
    period = CYCLE
    # Registers.
    FILTER = 0x1A
    RANGE = 0x1B
    RATE_Z = 0x47
    POWER = 0x6B
    IDENTITY = 0x75

    IDENTITIES = (0x68, 0x70, 0x72, 0x98)  # its own, and those of the look-alikes that are sold under its name
    AWAKE = 0x01  # and clocked by the gyro
    SETTLING = 0.1  # seconds after waking
    STILL_SAMPLES = 20  # the readings for its zero
    STILL = 0.02  # rad/s: their widest spread

    def __init__(self, bus: Bus, settings: GyroSettings) -> None:
        super().__init__(bus, settings)
        self._scale = math.radians(1 / 65.5) * (-1 if settings.upside_down else 1)
        self._settled_at = math.inf
        self._first: list[float] = []  # the rates for its zero
        self._zero = math.nan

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
        identity = self.get(self.IDENTITY, 1)
        if identity not in self.IDENTITIES:
            self.trouble = f"it calls itself {identity:#x}, which no MPU-6050 does; check 'gyro.address'"
            return
        self.put(self.POWER, self.AWAKE, 1)
        self.put(self.FILTER, 5, 1)  # 10 Hz, which is half of the rate at which it is read
        self.put(self.RANGE, 1 << 3, 1)  # 500 degrees a second
        self._settled_at = now + self.SETTLING
