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
    gpio = config.gpio
    wheels = (config.left, config.right)
    usual_frequency = SOFTWARE_FREQUENCY if gpio.library == "rpi-gpio" else HARDWARE_FREQUENCY
    return Wiring(
        library=gpio.library,
        frequency=gpio.frequency or usual_frequency,
        motors=[(wheel.pwm, *wheel.direction) for wheel in wheels if wheel.pwm],
        encoders=[wheel.encoder for wheel in wheels if wheel.encoder],
        button=gpio.button,
        pigpio_port=gpio.pigpio_port,
        pwm_chip=gpio.pwm_chip,
    )


class Gpio:
    name = "GPIO guard"
    trouble = "check that the pigpio daemon, if one is used, answers `pigs t`"
    quiet_after = QUIET_PERIODS * CYCLE
    ready_within = 10.0

    def __init__(self, guard: GuardLink, config: GpioSections) -> None:
        self._guard = guard
        self._drive = config.drive
        self._wheels = (config.left, config.right)  # every pair below is in this order
        motors = [motor_of(config.drive, wheel) for wheel in self._wheels]
        self._floors = np.array([motor.floor for motor in motors])
        self._floor_speeds = np.array([motor.floor_speed for motor in motors])
        self._top_speeds = np.array([motor.top_speed for motor in motors])
        self._ways = np.array([-1.0 if wheel.reversed else 1.0 for wheel in self._wheels])
        self._speeds = [0.0, 0.0]  # m/s, as last commanded
        self._owed = np.zeros(2)
        self._rolled = [0.0, 0.0]  # metres
        self._commanded_at = 0.0
        self._reckoned_at = 0.0
        self._heard_at = math.inf
        self._moved_at = -math.inf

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
        driven_until = min(now, self._commanded_at + TIME_OUT)
        seconds = max(driven_until - self._reckoned_at, 0)
        self._reckoned_at = now
        self._rolled = [rolled + speed * seconds for rolled, speed in zip(self._rolled, self._speeds, strict=True)]

    def command(self, now: float, command: Command) -> None:
        self._reckon(now)
        self._commanded_at = now
        if any(command):
            self._moved_at = now
        wanted = np.array(wheel_speeds(command.speed, command.turn, self._drive.track))
        speeds, self._owed = pwm.pulse(np, wanted, self._floor_speeds, self._owed)
        self._speeds = speeds.tolist()
        commands = pwm.command_for(np, self._ways * speeds, self._floor_speeds, self._top_speeds)
        duties = pwm.duty(np, commands, self._floors)
        self._guard.send(duties.tolist())

    def close(self) -> None:
        self._guard.close()
