"""The robot's body: its devices behind the gate."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Protocol, cast

from plumepilot_device.config import LIDARS, Config
from plumepilot_device.drivers import Device, Drive, i2c, opencr
from plumepilot_device.drivers.gpio import Gpio, wiring_of
from plumepilot_device.drivers.pms7003 import Pms7003
from plumepilot_device.drivers.windsonic import WindSonic
from plumepilot_device.faults import Outcome, RobotFault
from plumepilot_device.gate import Gate
from plumepilot_device.hardware import Hardware
from plumepilot_device.readings import Battery, Command, Gas, Reading, Scan, Wheels, Wind
from plumepilot_device.state import State, first_state, take_in

PAUSE = 0.4  # seconds without a poll, after which what waits in the ports is of unknown age


class Robot(Protocol):
    """What the loop drives: the devices of this machine, or a bridge's over the link. Closing it stops the motors."""

    @property
    def hold(self) -> str: ...
    @property
    def stop(self) -> Outcome | None: ...
    def sense(self, now: float) -> State: ...
    def drive(self, now: float, command: Command) -> Command: ...
    def close(self) -> None: ...


def _open_devices(config: Config, hardware: Hardware) -> Iterator[Device]:
    """The drive comes last."""
    if config.wind:
        yield WindSonic(hardware.open_port(config.wind.port, config.wind.baud), config.wind)
    if config.gas and config.gas.sensor == "pms7003":
        yield Pms7003(hardware.open_port(config.gas.port, 9600), config.gas.passive)
    elif config.gas:
        yield i2c.Ads1115(hardware.open_bus(config.gas.bus), config.gas)
    if config.lidar:
        from plumepilot_device.drivers.rplidar import Rplidar

        yield Rplidar(hardware.open_port(config.lidar.port, LIDARS[config.lidar.model][0]), config.lidar)
    if config.battery:
        yield i2c.Ina219(hardware.open_bus(config.battery.bus), config.battery)
    if config.gyro:
        yield i2c.Mpu6050(hardware.open_bus(config.gyro.bus), config.gyro)
    if config.pins:
        yield Gpio(hardware.open_guard(wiring_of(config)), config)
    if config.drive.kind == "opencr":
        yield opencr.OpenCR(hardware.open_port(config.drive.port, opencr.BAUD), config.drive)


class LocalRobot:
    def __init__(self, config: Config, hardware: Hardware, more: Sequence[Device] = ()) -> None:
        self.config, self.state, self._devices = config, first_state(config), list(more)
        with ExitStack() as opened:
            try:
                # So the drive is the first to be closed, and the first to be polled: other readings need the pose.
                for device in _open_devices(config, hardware):
                    opened.callback(device.close)
                    self._devices.insert(0, device)
            except ModuleNotFoundError as error:
                raise RobotFault(f"{error}; install the libraries of device/requirements.txt") from error
            self.close = opened.pop_all().close
        self.gate = Gate(config, cast(Drive, self._devices[0]), self._devices)
        # A sensor that was added is trusted over the OpenCR's own.
        self._replaced = (Wheels,) * bool(config.left.encoder) + (Battery,) * bool(config.battery)

    @property
    def hold(self) -> str:
        return self.gate.hold

    @property
    def stop(self) -> Outcome | None:
        return self.gate.stop

    def sense(self, now: float) -> State:
        stale = (Wind, Gas, Scan) if now - self.state.time > PAUSE else ()
        self.state = self.state._replace(time=now, blocked=self.gate.blocked)
        for device in self._devices:
            for reading in device.poll(now):
                if isinstance(device, opencr.OpenCR) and isinstance(reading, self._replaced):
                    self.gate.heard[device] = now
                elif not isinstance(reading, stale):
                    self._take(device, reading)
        self.gate.check(now)
        return self.state

    def _take(self, device: Device, reading: Reading) -> None:
        self.gate.hear(device, reading)
        reading = self.gate.obstacles.outside(reading) if isinstance(reading, Scan) else reading
        self.state = take_in(self.config, self.state, reading)

    def drive(self, now: float, command: Command) -> Command:
        return self.gate.send(now, self.state, command)
