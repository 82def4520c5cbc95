"""The gas sensors and drives that robot.toml can name. A new one takes a file here, and a line below."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

from plumepilot_device.drivers import Device, Port

if TYPE_CHECKING:  # both import this file
    from plumepilot_device.drivers.i2c import Bus
    from plumepilot_device.drivers.sections import DriveSettings, GasSettings


class Lines(Protocol):
    """What a driver needs of the hardware."""

    def open_port(self, path: str, baud: int) -> Port: ...
    def open_bus(self, number: int) -> "Bus": ...


class Driver(NamedTuple):
    """Its class is called with its serial port, or its I2C bus if it has no baud rate, and its section's settings."""

    module: str
    name: str
    baud: int = 0

    def open(self, hardware: Lines, settings: "GasSettings | DriveSettings") -> Device:
        line: Port | Bus
        if self.baud:
            line = hardware.open_port(settings.port, self.baud)
        else:
            line = hardware.open_bus(cast("GasSettings", settings).bus)  # no drive is on I2C
        module = import_module(f"{__package__}.{self.module}")
        driver_class = getattr(module, self.name)
        return driver_class(line, settings)


GAS_SENSORS = {
    "pms7003": Driver("gas.pms7003", "Pms7003", 9600),
    "ads1115": Driver("gas.ads1115", "Ads1115"),
}
SERIAL_DRIVES = {  # each reports its wheels. The kind `gpio` is the guard's
    "opencr": Driver("drives.opencr", "OpenCR", 1_000_000),
}
