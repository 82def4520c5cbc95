"""What the guard is told about the robot, and what it needs of a GPIO library."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

# Each pin's channel, by how many channels the chip has.
PWM_CHANNELS = {
    2: {12: 0, 18: 0, 13: 1, 19: 1},  # up to Pi 4
    4: {12: 0, 13: 1, 18: 2, 19: 3},  # Pi 5
}
HARDWARE_FREQUENCY = 20_000  # Hz
SOFTWARE_FREQUENCY = 1000  # Hz
SOFTWARE_LIMIT = 10_000  # Hz


class Wiring(NamedTuple):
    """Pins by their BCM numbers, the left wheel's first."""

    library: str
    frequency: int
    motors: Sequence[Sequence[int]]  # the PWM pin, then the direction pins
    encoders: Sequence[Sequence[int]]
    button: int | None
    pigpio_port: int
    pwm_chip: str


class Report(NamedTuple):
    edges: Sequence[int]  # counted on each encoder, forwards less backwards
    pressed: bool


class Pins(Protocol):
    def write(self, pin: int, level: int) -> None:
        """Makes it an output, if need be."""

    def pwm(self, pin: int, duty: float) -> None:
        """From 0, which is steadily low, to 1."""

    def read(self, pin: int) -> int:
        """Makes it an input with a pull-up, if need be."""

    def watch(self, pin: int, changed: Callable[[int, int], None]) -> None:
        """Calls `changed` with the pin and its new level, from another thread."""

    def check(self) -> None:
        """Raises an error if the pins can no longer be reached."""
