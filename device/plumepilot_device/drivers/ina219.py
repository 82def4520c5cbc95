"""The INA219 battery monitor."""

from plumepilot_device.drivers.i2c import Bus, Chip
from plumepilot_device.drivers.sections import BatterySettings
from plumepilot_device.readings import Battery, Reading


class Ina219(Chip):
    name = "battery monitor"
    period = 0.5  # seconds
    # Registers.
    CONFIG = 0
    SHUNT = 1
    VOLTAGE = 2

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
        volts = (self.get(self.VOLTAGE) >> 3) * 0.004
        return [Battery(now, volts, amps)]
