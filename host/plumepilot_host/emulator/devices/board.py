"""The emulated Pi's pins, with H-bridges, encoders and a stop button wired to them."""

import math
from collections.abc import Callable

from plumepilot_host.emulator.robot.body import Body
from plumepilot_host.emulator.robot.builds import BUTTON_PIN, DIRECTION_PINS, ENCODER_PINS, PULSES_PER_TURN, PWM_PINS

QUADRATURE = ((0, 0), (1, 0), (1, 1), (0, 1))


class Board:
    """Outputs keep their state whatever becomes of the program that set them, as on a Pi."""

    def __init__(self, body: Body) -> None:
        self.body = body
        self.levels: dict[int, int] = {BUTTON_PIN: int("button" in body.troubles)}
        self.duties = dict.fromkeys(PWM_PINS, 0.0)
        self.frequencies = dict.fromkeys(PWM_PINS, 0)
        self.listeners: list[Callable[[int, int], None]] = []  # told of each input's change
        self.abuses: list[str] = []  # of the bridges
        self._edges = [0, 0]

    def write(self, pin: int, level: int) -> None:
        if pin in PWM_PINS:
            self.pwm(pin, level, 0)
            return
        for pwm, pins in zip(PWM_PINS, DIRECTION_PINS, strict=True):
            if pin in pins and self.duties[pwm] and level != self.levels.get(pin, 0):
                self.abuses.append(f"pin {pin} changed under power")
            if pin in pins and level and any(self.levels.get(other) for other in pins if other != pin):
                self.abuses.append(f"pins {pins} are both high")
        self.levels[pin] = level
        self._drive()

    def pwm(self, pin: int, duty: float, frequency: int) -> None:
        self.duties[pin] = duty
        self.frequencies[pin] = frequency or self.frequencies.get(pin, 0)
        self._drive()

    def _wheel_speed(self, side: int) -> float:
        build = self.body.build
        duty = self.duties[PWM_PINS[side]]
        if duty < build.truth.dead_bands[side]:
            return 0.0
        first, second = DIRECTION_PINS[side]
        high = self.levels.get(first, 0)
        way = high - self.levels.get(second, 0) if "two-pin" in build.parts else 2 * high - 1
        return way * build.truth.gains[side] * duty * build.top_speed

    def _drive(self) -> None:
        if self.body.build.drive == "gpio":
            self.body.speeds = self._wheel_speed(0), self._wheel_speed(1)

    def advance(self) -> None:
        self._change(BUTTON_PIN, int("button" in self.body.troubles))
        if "encoders" not in self.body.build.parts:
            return
        for side, pins in enumerate(ENCODER_PINS):
            edges = round(self.body.rolled[side] / (math.tau * self.body.build.wheel_radius) * PULSES_PER_TURN * 4)
            edges *= self.body.build.truth.encoder_ways[side]
            while self._edges[side] != edges:
                self._edges[side] += 1 if edges > self._edges[side] else -1
                for pin, level in zip(pins, QUADRATURE[self._edges[side] % 4], strict=True):
                    self._change(pin, level)

    def _change(self, pin: int, level: int) -> None:
        if self.levels.get(pin, 0) != level:
            self.levels[pin] = level
            for listener in self.listeners:
                listener(pin, level)
