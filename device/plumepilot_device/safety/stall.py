"""Noticing a wheel that does not do as it is told."""

import math

from plumepilot_core.maths.arrays import ease

SECONDS = 1.0  # a wheel is judged once it has been driven for this long
DISTANCE = 0.04  # and for these metres
SHARE = 0.25  # of that distance, which it must have rolled
LAG = 0.12  # seconds that a motor and its encoder take to follow a command


class WheelWatch:
    def __init__(self, side: str) -> None:
        self._side = side
        self._speed = 0.0  # m/s that the wheel should have by now
        self._seconds = self._expected = self._rolled = 0.0

    def judge(self, speed: float, seconds: float, rolled: float) -> str:
        """Gives the fault, if there is one, after a wheel told to run at `speed` for `seconds` has `rolled` so far."""
        self._speed = ease(self._speed, speed, 1 - math.exp(-seconds / LAG))
        if speed:
            self._seconds += seconds
        self._expected += abs(self._speed) * seconds
        self._rolled += rolled * math.copysign(1, self._speed)
        if self._seconds < SECONDS or self._expected < DISTANCE:
            return ""
        share = self._rolled / self._expected
        self._seconds = self._expected = self._rolled = 0.0
        if share < -2 * SHARE:
            return f"the {self._side} wheel counts backwards; check '{self._side}.reversed' and '{self._side}.encoder'"
        if share < SHARE:
            return f"the {self._side} wheel is stalled; free the wheels, and check the motors' power and the encoder"
        return ""
