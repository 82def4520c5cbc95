"""A body with its devices, and that rig on virtual time, with no ports or processes."""

import math
from collections.abc import Callable

import numpy as np

from plumepilot_host.emulator import devices
from plumepilot_host.emulator.body import Body, Room

TICK = 0.05  # the longest step of the emulated world, in seconds
PATH_SECONDS = 0.5


class Rig:
    def __init__(self, room: Room, seed: int = 0) -> None:
        self.body = Body(room, np.random.default_rng(seed))
        self.devices: dict[str, devices.SerialDevice] = {
            "wind": devices.WindSonic(self.body),
            "gas": devices.Pms7003(self.body),
            "drive": devices.OpenCR(self.body),
        }
        self.path = [(0.0, *self.body.pose)]

    def run_until(self, moment: float, received: dict[str, bytes]) -> dict[str, bytes]:
        """Hand the devices what the robot has sent, let time pass, and give what they send back."""
        out = dict.fromkeys(self.devices, b"")
        for name, data in received.items():
            out[name] += self.devices[name].exchange(data) if data else b""
        steps = math.ceil((moment - self.body.time) / TICK - 1e-6)
        for left in range(steps, 0, -1):
            self.body.advance((moment - self.body.time) / left)
            for name, device in self.devices.items():
                out[name] += device.exchange(b"")
            if self.body.time - self.path[-1][0] >= PATH_SECONDS - 1e-6:
                self.path.append((self.body.time, *self.body.pose))
        return out


class VirtualPort:
    def __init__(self, path: str) -> None:
        self.path, self.to_robot, self.from_robot = path, b"", b""

    def read(self, now: float) -> bytes:
        data, self.to_robot = self.to_robot, b""
        return data

    def write(self, data: bytes) -> None:
        self.from_robot += data

    def close(self) -> None:
        pass


class VirtualRig:
    """Serves as the loop's clock, and `open_port` as its ports, which are named wind, gas and drive."""

    def __init__(self, rig: Rig, each_cycle: Callable[["VirtualRig"], None] = lambda rig: None) -> None:
        self.rig, self.each_cycle = rig, each_cycle
        self.ports = {name: VirtualPort(name) for name in rig.devices}

    def open_port(self, path: str, baud: int) -> VirtualPort:
        return self.ports[path]

    def now(self) -> float:
        return self.rig.body.time

    def wait_until(self, moment: float) -> None:
        received = {name: port.from_robot for name, port in self.ports.items()}
        for name, data in self.rig.run_until(moment, received).items():
            self.ports[name].from_robot = b""
            self.ports[name].to_robot += data
        self.each_cycle(self)
