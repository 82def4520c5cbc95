"""The gas sensors and drives that robot.toml can name. A new one takes a file here, and a line below."""

from importlib import import_module
from typing import Any, NamedTuple


class Driver(NamedTuple):
    """Its class is called with its serial port, or its I2C bus if it has no baud rate, and its section's settings."""

    module: str
    name: str
    baud: int = 0

    def open(self, hardware: Any, settings: Any) -> Any:
        line = hardware.open_port(settings.port, self.baud) if self.baud else hardware.open_bus(settings.bus)
        return getattr(import_module(f"{__package__}.{self.module}"), self.name)(line, settings)


GAS_SENSORS = {
    "pms7003": Driver("gas.pms7003", "Pms7003", 9600),
    "ads1115": Driver("gas.ads1115", "Ads1115"),
}
SERIAL_DRIVES = {  # each reports its wheels. The kind `gpio` is the guard's
    "opencr": Driver("drives.opencr", "OpenCR", 1_000_000),
}
