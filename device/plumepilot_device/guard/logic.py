"""The guard's logic. PWM runs on when its program dies, so motors get only commands that are fresh."""

import contextlib
from collections.abc import Sequence

from plumepilot_device.guard.wiring import Pins, Report, Wiring

TIME_OUT = 0.2  # seconds from the loop's last command until the motors are off


class Motor:
    def __init__(self, pins: Pins, numbers: Sequence[int]) -> None:
        self._pins = pins
        self._pwm, *self._direction = numbers
        self._duty = 0.0
        self._way = 0  # 1 forwards, -1 backwards, 0 off
        self.last_way = 1  # never 0: a wheel that coasts goes on the same way
        pins.pwm(self._pwm, 0)  # whatever an earlier program left running

    def run(self, duty: float) -> None:
        """From -1 to 1. NaN is off."""
        way = (duty > 0) - (duty < 0)
        if way != self._way:
            self._set(0)  # a bridge must not be reversed under power
            self._point(way)
        self._set(min(abs(duty), 1) if way else 0)

    def _point(self, way: int) -> None:
        """One pin is high for forwards. Of two, the one that goes low is set first, and both are low when off."""
        levels = (way > 0, way < 0)
        for level, pin in sorted(zip(levels, self._direction, strict=False)):
            self._pins.write(pin, int(level))
        self._way = way
        if way:
            self.last_way = way

    def _set(self, duty: float) -> None:
        if duty != self._duty:
            self._pins.pwm(self._pwm, duty)
            self._duty = duty


class Encoder:
    """Counts every edge: forwards when the first pin leads, or with one pin, the way that the motor was driven."""

    def __init__(self, pins: Pins, numbers: Sequence[int], motor: Motor | None) -> None:
        self.edges = 0
        self._numbers = numbers
        self._motor = motor
        self._levels = {pin: pins.read(pin) for pin in numbers}
        for pin in numbers:
            pins.watch(pin, self._changed)

    def _changed(self, pin: int, level: int) -> None:
        if len(self._numbers) == 1:
            self.edges += self._motor.last_way if self._motor else 0
        elif level != self._levels[pin]:  # or it was a glitch that was over before it was read
            self._levels[pin] = level
            first, second = self._numbers
            # Going forwards, the first pin's edge makes the levels differ, and the second's makes them the same.
            differ = self._levels[first] != self._levels[second]
            forwards = differ if pin == first else not differ
            self.edges += 1 if forwards else -1


class Guard:
    def __init__(self, wiring: Wiring, pins: Pins) -> None:
        self._pins = pins
        self._button = wiring.button
        self._motors = [Motor(pins, numbers) for numbers in wiring.motors]
        motors: Sequence[Motor | None] = self._motors or [None, None]
        self._encoders = [
            Encoder(pins, numbers, motor) for numbers, motor in zip(wiring.encoders, motors, strict=False)
        ]
        self._pressed = False

    def serve(self, duties: Sequence[float], age: float) -> Report:
        """Apply the loop's newest command, which is `age` seconds old."""
        self._pins.check()
        # The button opens a circuit to ground, so a broken wire stops the robot too.
        if self._button is not None and self._pins.read(self._button):
            self._pressed = True
        allowed = age < TIME_OUT and not self._pressed
        for motor, duty in zip(self._motors, duties, strict=False):
            motor.run(duty if allowed else 0)
        return Report([encoder.edges for encoder in self._encoders], self._pressed)

    def stop(self) -> None:
        with contextlib.ExitStack() as each:  # so that an error with one motor does not leave the other running
            for motor in self._motors:
                each.callback(motor.run, 0)
