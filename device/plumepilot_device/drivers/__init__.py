"""Drivers: each turns one device's bytes into readings, and never waits for it."""

from typing import Protocol

from plumepilot_device.readings import Command, Reading

# The motors stop after this many of a device's periods without a reading. Polling adds up to a cycle on either side,
# and the whole must stay within three periods.
QUIET_PERIODS = 2.5


class Port(Protocol):
    path: str

    def read(self, now: float) -> bytes: ...
    def write(self, data: bytes) -> None: ...
    def set_dtr(self, level: bool) -> None: ...
    def close(self) -> None: ...


class Device(Protocol):
    name: str
    quiet_after: float  # seconds without a reading, after which the motors stop
    ready_within: float  # seconds that it may need for the first
    trouble: str  # the likely cause, and its cure, if it gives none

    def poll(self, now: float) -> list[Reading]: ...
    def close(self) -> None: ...


class Drive(Device, Protocol):
    def command(self, now: float, command: Command) -> None:
        """Called in every cycle, by the gate alone. The motors stop by themselves when the calls cease."""
