"""Pins through the pigpio daemon, with hardware PWM."""

from collections.abc import Callable

import pigpio

from plumepilot_device.guard.wiring import Wiring
from plumepilot_device.outcome import RobotFault


class PigpioPins:
    def __init__(self, wiring: Wiring) -> None:
        # The host is named, because PIGPIO_ADDR could otherwise send these commands to another robot.
        self._pi = pigpio.pi("localhost", wiring.pigpio_port, show_errors=False)
        self._frequency = wiring.frequency
        self._inputs: set[int] = set()
        if not self._pi.connected:
            raise RobotFault(
                f"there is no pigpio daemon on port {wiring.pigpio_port}; start it with `sudo pigpiod -l`. "
                "A Pi 5 and Trixie have none, so set 'gpio.library' to \"kernel\" there"
            )

    def write(self, pin: int, level: int) -> None:
        self._pi.write(pin, level)

    def pwm(self, pin: int, duty: float) -> None:
        if duty:
            self._pi.hardware_PWM(pin, self._frequency, round(duty * 1_000_000))
        else:
            self._pi.write(pin, 0)

    def read(self, pin: int) -> int:
        if pin not in self._inputs:
            self._pi.set_mode(pin, pigpio.INPUT)
            self._pi.set_pull_up_down(pin, pigpio.PUD_UP)
            self._inputs.add(pin)
        return self._pi.read(pin)

    def watch(self, pin: int, changed: Callable[[int, int], None]) -> None:
        self._pi.callback(pin, pigpio.EITHER_EDGE, lambda pin, level, tick: changed(pin, level))

    def check(self) -> None:
        try:
            self._pi.get_current_tick()  # `connected` stays true when the daemon has gone
        except Exception as error:
            raise RobotFault(
                "the pigpio daemon has gone, and its PWM may still run: CUT THE MOTORS' POWER, then start it again"
            ) from error
