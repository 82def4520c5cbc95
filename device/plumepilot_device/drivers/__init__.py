"""Drivers: each turns one device's bytes into readings, and never waits for it."""

from typing import Protocol

from plumepilot_device.readings import Command, Reading


class Port(Protocol):
    path: str

    def read(self, now: float) -> bytes: ...
    def write(self, data: bytes) -> None: ...
    def close(self) -> None: ...


class Device(Protocol):
    name: str
    quiet_after: float  # seconds without one, after which the motors stop
    ready_within: float  # seconds that it may need for the first
    trouble: str  # the likely cause, and its cure, if it gives none

    @property
    def gives(self) -> type:
        """The reading that it must keep giving."""

    def poll(self, now: float) -> list[Reading]: ...
    def close(self) -> None: ...


class Drive(Device, Protocol):
    def command(self, now: float, command: Command) -> None:
        """Called in every cycle, by the gate alone. The motors stop by themselves when the calls cease."""
