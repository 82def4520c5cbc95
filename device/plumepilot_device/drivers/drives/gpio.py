"""H-bridges, wheel encoders and the stop button on GPIO. The pins themselves belong to the guard."""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from plumepilot_core.body import pwm
from plumepilot_core.maths.geometry import wheel_speeds
from plumepilot_device.drivers import QUIET_PERIODS
from plumepilot_device.drivers.sections import GpioSections, motor_of
from plumepilot_device.guard.logic import TIME_OUT
from plumepilot_device.guard.wiring import HARDWARE_FREQUENCY, SOFTWARE_FREQUENCY, Report, Wiring
from plumepilot_device.outcome import RobotFault
from plumepilot_device.readings import CYCLE, Button, Command, Reading, Wheels


class GuardLink(Protocol):
    def send(self, duties: Sequence[float]) -> None: ...
    def newest(self) -> Report | None: ...
    def kill(self) -> None: ...
    def close(self) -> None: ...


def wiring_of(config: GpioSections) -> Wiring:
    gpio, wheels = config.gpio, (config.left, config.right)
    frequency = gpio.frequency or (SOFTWARE_FREQUENCY if gpio.library == "rpi-gpio" else HARDWARE_FREQUENCY)
    motors = [(wheel.pwm, *wheel.direction) for wheel in wheels if wheel.pwm]
    encoders = [wheel.encoder for wheel in wheels if wheel.encoder]
    return Wiring(gpio.library, frequency, motors, encoders, gpio.button, gpio.pigpio_port, gpio.pwm_chip)


class Gpio:
    name, trouble = "GPIO guard", "check that the pigpio daemon, if one is used, answers `pigs t`"
    quiet_after, ready_within = QUIET_PERIODS * CYCLE, 10.0

    def __init__(self, guard: GuardLink, config: GpioSections) -> None:
        self._guard, self._drive, self._wheels = guard, config.drive, (config.left, config.right)
        self._floors, self._floor_speeds, self._top_speeds = np.transpose(
            [motor_of(config.drive, wheel) for wheel in self._wheels]
        )
        self._speeds, self._owed, self._rolled = [0.0, 0.0], np.zeros(2), [0.0, 0.0]
        self._commanded_at = self._reckoned_at = 0.0
        self._heard_at, self._moved_at = math.inf, -math.inf

    def poll(self, now: float) -> list[Reading]:
        if self._drive.kind != "gpio":
            self._guard.send([])
        self._reckon(now)
        report = self._guard.newest()
        if not report:
            if now - self._heard_at > TIME_OUT and self._moved_at > self._heard_at - TIME_OUT:
                self._guard.kill()
                raise RobotFault(f"the GPIO guard stopped answering while the motors ran; {self.trouble}")
            return []
        self._heard_at = now
        readings: list[Reading] = [Button(now, report.pressed)]
        if report.edges and self._drive.pulses_per_turn:
            pulse = math.tau * self._drive.wheel_radius / self._drive.pulses_per_turn
            for side, (edges, wheel) in enumerate(zip(report.edges, self._wheels, strict=True)):
                way = -1 if wheel.reversed and len(wheel.encoder) == 1 else 1
                self._rolled[side] = way * edges * pulse / (2 * len(wheel.encoder))
        if report.edges or self._drive.kind == "gpio":
            readings.append(Wheels(now, *self._rolled))
        return readings

    def _reckon(self, now: float) -> None:
        """With no encoders, the wheels are taken to have done as they were told, for as long as the guard let them."""
        seconds, self._reckoned_at = max(min(now, self._commanded_at + TIME_OUT) - self._reckoned_at, 0), now
        self._rolled = [rolled + speed * seconds for rolled, speed in zip(self._rolled, self._speeds, strict=True)]

    def command(self, now: float, command: Command) -> None:
        self._reckon(now)
        self._commanded_at, drive = now, self._drive
        wanted = np.array(wheel_speeds(*command, drive.track))
        speeds, self._owed = pwm.pulse(np, wanted, self._floor_speeds, self._owed)
        self._speeds = speeds.tolist()
        self._moved_at = now if any(command) else self._moved_at
        speeds = np.array([-s if wheel.reversed else s for s, wheel in zip(self._speeds, self._wheels, strict=True)])
        commands = pwm.command_for(np, speeds, self._floor_speeds, self._top_speeds)
        self._guard.send(pwm.duty(np, commands, self._floors).tolist())

    def close(self) -> None:
        self._guard.close()
