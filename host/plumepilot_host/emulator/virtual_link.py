"""A PC and a bridge on virtual time. Both are loops, so the bridge has a thread, and the two take turns."""

import queue
import socket
import threading
from collections import deque
from collections.abc import Callable

from plumepilot_device.config.schema import Config
from plumepilot_device.control.log_writer import RunLog
from plumepilot_device.control.session import Setup
from plumepilot_device.link.bridge import Bridge
from plumepilot_device.link.channel import Address, Channel
from plumepilot_device.link.remote import RemoteRobot
from plumepilot_device.outcome import Outcome
from plumepilot_host.emulator.system.network import Network
from plumepilot_host.emulator.virtual import VirtualRig

KEY = bytes(32)


class VirtualSocket:
    def __init__(self, link: "VirtualLink") -> None:
        self._link = link
        self.inbox: deque[tuple[bytes, Address]] = deque()

    def sendto(self, data: bytes, address: Address) -> int:
        """An address is a socket itself; anything else means the bridge."""
        link = self._link
        to = address[1] if isinstance(address[1], VirtualSocket) else link.bridge_socket
        link.network.carry(
            link.now(), link.virtual.rig.body.troubles, lambda: to.inbox.append((data, ("virtual", self)))
        )
        return len(data)

    def recvfrom(self, size: int) -> tuple[bytes, Address]:
        self._link.network.land(self._link.now())
        if not self.inbox:
            raise BlockingIOError
        return self.inbox.popleft()

    def close(self) -> None:
        """Packets that are on their way still arrive."""


class VirtualLink:
    """The PC's clock. The bridge runs while the PC waits."""

    def __init__(self, virtual: VirtualRig, config: Config, seed: int = 0) -> None:
        self.virtual = virtual
        self.network = Network(seed)
        self.bridge_socket = VirtualSocket(self)
        self.ended: list[tuple[Outcome, RunLog]] = []  # the bridge's runs
        self._go: queue.SimpleQueue[None] = queue.SimpleQueue()  # gives the bridge its turn
        self._waiting: queue.SimpleQueue[float | None] = queue.SimpleQueue()  # when it wants the next; None at its end
        self._closing = ""
        self._pass_time = virtual.wait_until
        virtual.wait_until = self._bridge_waits  # type: ignore[method-assign]
        self._bridge = Bridge(config, virtual, Channel(self.bridge_socket, KEY))
        threading.Thread(target=self._serve, daemon=True).start()
        self._due = self._waiting.get()

    def _serve(self) -> None:
        try:
            for end in self._bridge.serve(lambda: self._closing, lambda record: None):
                self.ended.append(end)
        finally:
            self._waiting.put(None)

    def _bridge_waits(self, moment: float) -> None:
        self._waiting.put(moment)
        self._go.get()

    def channel(self, key: bytes = KEY) -> Channel:
        return Channel(VirtualSocket(self), key)

    def setup(self, config: Config, by_hand: bool = False) -> Setup:
        return Setup(self, lambda: RemoteRobot(config, self.channel(), by_hand))

    def now(self) -> float:
        return self.virtual.now()

    def wait_until(self, moment: float) -> None:
        while self._due is not None and self._due <= moment + 1e-9:
            self._pass_time(self._due)
            self._go.put(None)
            self._due = self._waiting.get()
        self._pass_time(moment)

    def catch_up(self, channel: socket.socket, done: Callable[[], bool]) -> None:
        """There is no other process."""

    def close(self) -> None:
        self._closing = "the end of the emulation"
        self.wait_until(self.now() + 0.2)
