"""The robot's body: its devices behind the gate."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import Protocol, cast

from plumepilot_core.locator import Locator
from plumepilot_device.config.schema import Config
from plumepilot_device.drivers import Device, Drive
from plumepilot_device.drivers.drives.gpio import Gpio, wiring_of
from plumepilot_device.drivers.ina219 import Ina219
from plumepilot_device.drivers.kinds import ANEMOMETERS, GAS_SENSORS, LIDARS, SERIAL_DRIVES, Driver
from plumepilot_device.drivers.mpu6050 import Mpu6050
from plumepilot_device.drivers.sections import DriveSettings, GasSettings, LidarSettings, WindSettings
from plumepilot_device.hardware.machine import Hardware
from plumepilot_device.outcome import Outcome, RobotFault
from plumepilot_device.readings import Battery, Command, Gas, Reading, Scan, Wheels, Wind
from plumepilot_device.safety.disagreement import Disagreement
from plumepilot_device.safety.gate import Gate
from plumepilot_device.state.current import State, first_state, take_in

PAUSE = 0.4  # seconds without a poll, after which what waits in the ports is of unknown age


class Robot(Protocol):
    """What the loop drives: the devices of this machine, or a bridge's over the link. Closing it stops the motors."""

    @property
    def hold(self) -> str: ...
    @property
    def stop(self) -> Outcome | None: ...
    def sense(self, now: float) -> State: ...
    def drive(self, now: float, command: Command) -> Command: ...
    def tell(self, outcome: Outcome) -> None: ...
    def close(self) -> None: ...


def _open(
    driver: Driver, settings: WindSettings | GasSettings | LidarSettings | DriveSettings, hardware: Hardware
) -> Device:
    module = import_module(f"plumepilot_device.drivers.{driver.module}")
    driver_class = getattr(module, driver.name)
    if isinstance(settings, GasSettings) and not driver.baud:  # the others are never on I2C
        return driver_class(hardware.open_bus(settings.bus), settings)
    baud = settings.baud_in_use if isinstance(settings, WindSettings) else driver.baud
    return driver_class(hardware.open_port(settings.port, baud), settings)


def openers(config: Config, hardware: Hardware) -> Iterator[tuple[str, Callable[[], Device]]]:
    """Each device's section, and how to open it. The drive comes last."""
    wind = config.wind
    if wind:
        yield "wind", lambda: _open(ANEMOMETERS[wind.sensor], wind, hardware)
    gas = config.gas
    if gas:
        yield "gas", lambda: _open(GAS_SENSORS[gas.sensor], gas, hardware)
    lidar = config.lidar
    if lidar:
        yield "lidar", lambda: _open(LIDARS[lidar.model], lidar, hardware)
    battery = config.battery
    if battery:
        yield "battery", lambda: Ina219(hardware.open_bus(battery.bus), battery)
    gyro = config.gyro
    if gyro:
        yield "gyro", lambda: Mpu6050(hardware.open_bus(gyro.bus), gyro)
    if config.pins:
        yield "gpio", lambda: Gpio(hardware.open_guard(wiring_of(config)), config)
    if config.drive.kind in SERIAL_DRIVES:
        yield "drive", lambda: _open(SERIAL_DRIVES[config.drive.kind], config.drive, hardware)


def open_device(opener: Callable[[], Device]) -> Device:
    try:
        return opener()
    except ModuleNotFoundError as error:
        raise RobotFault(f"{error}; install the libraries of device/requirements.txt") from error


class LocalRobot:
    def __init__(
        self, config: Config, hardware: Hardware, more: Sequence[Device] = (), watch_wheels: bool = True
    ) -> None:
        self.config = config
        self.state = first_state(config)
        by_section: dict[str, Device] = {}
        with ExitStack() as opened:
            for section, opener in openers(config, hardware):
                by_section[section] = open_device(opener)
                opened.callback(by_section[section].close)
            self.close = opened.pop_all().close
        # The drive was opened last, so it is closed first. It is polled first too: other readings need the pose.
        self._devices = [*reversed(by_section.values()), *more]
        self._serial_drive = by_section.get("drive")
        drive = cast(Drive, self._serial_drive or by_section["gpio"])
        self.gate = Gate(config, drive, self._devices, watch_wheels)
        encoders = bool(config.left.encoder) or config.drive.kind in SERIAL_DRIVES
        self._locator = Locator(encoders) if config.lidar and config.lidar.locate else None
        self._doubt = Disagreement(encoders, config.drive.track)
        # A sensor that was added is trusted over the drive's own.
        self._replaced: tuple[type[Reading], ...] = ()
        if config.left.encoder:
            self._replaced += (Wheels,)
        if config.battery:
            self._replaced += (Battery,)

    @property
    def hold(self) -> str:
        return self.gate.hold

    @property
    def stop(self) -> Outcome | None:
        return self.gate.stop

    def sense(self, now: float) -> State:
        stale = (Wind, Gas, Scan) if now - self.state.time > PAUSE else ()
        self.state = self.state._replace(time=now, sent=self.gate.sent, blocked=self.gate.blocked)
        for device in self._devices:
            for reading in device.poll(now):
                if device is self._serial_drive and isinstance(reading, self._replaced):
                    self.gate.heard[device] = now
                elif not isinstance(reading, stale):
                    self._take(device, reading)
        self.gate.check(now)
        return self.state

    def _take(self, device: Device, reading: Reading) -> None:
        self.gate.hear(device, reading)
        if isinstance(reading, Scan):
            reading = self.gate.outside(reading)
        before = self.state
        self.state = take_in(self.config, before, reading, self._locator)
        if isinstance(reading, Wheels):
            self._doubt.forgive(reading.left - before.wheels.left, reading.right - before.wheels.right)
        elif isinstance(reading, Scan):
            correction = before.frame.to(self.state.frame)
            fault = self._doubt.judge(correction.place.real)
            if fault:
                self.gate.latch(fault)

    def tell(self, outcome: Outcome) -> None:
        """How the run ended, which only a bridge has any use for."""

    def drive(self, now: float, command: Command) -> Command:
        return self.gate.send(now, self.state, command)
