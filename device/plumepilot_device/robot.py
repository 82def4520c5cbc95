"""The robot's body: its devices behind the gate."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import TypeVar

from plumepilot_device.config import Config
from plumepilot_device.drivers import Device, Port, opencr
from plumepilot_device.drivers.pms7003 import Pms7003
from plumepilot_device.drivers.windsonic import WindSonic
from plumepilot_device.gate import Gate
from plumepilot_device.readings import Command
from plumepilot_device.state import State, first_state, take_in

D = TypeVar("D", bound=Device)


class Robot:
    """Closing it stops the motors."""

    def __init__(self, config: Config, open_port: Callable[[str, int], Port]) -> None:
        self.config, self.state = config, first_state(config)
        with ExitStack() as opened:

            def keep(device: D) -> D:
                opened.callback(device.close)
                return device

            wind = keep(WindSonic(open_port(config.wind.port, config.wind.baud), config.wind))
            gas = keep(Pms7003(open_port(config.gas.port, 9600)))
            # Opened last, so that it is the first to be closed.
            drive = keep(opencr.OpenCR(open_port(config.drive.port, opencr.BAUD), config.drive))
            self.close = opened.pop_all().close
        self._devices: list[Device] = [drive, wind, gas]
        self.gate = Gate(config.safety, drive, self._devices)

    def sense(self, now: float) -> State:
        self.state = self.state._replace(time=now)
        for device in self._devices:
            for reading in device.poll(now):
                self.gate.hear(reading)
                self.state = take_in(self.config, self.state, reading)
        self.gate.check(now)
        return self.state

    def drive(self, now: float, command: Command) -> Command:
        return self.gate.send(now, command)
