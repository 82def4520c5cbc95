"""An emulated WindSonic."""

import math

import numpy as np

from plumepilot_core.maths.geometry import rotate
from plumepilot_host.emulator.robot.body import Body
from plumepilot_host.sim import sensors


def gill_line(body: str) -> bytes:
    check = 0
    for letter in body:
        check ^= ord(letter)
    return f"\x02{body}\x03{check:02X}\r\n".encode()


class WindSonic:
    RATE = 4.0  # lines a second

    def __init__(self, body: Body) -> None:
        self.body = body
        self._due = 0.0  # the time of the next measurement
        self._polled = "polled" in body.build.parts  # it sends only when it is asked
        self._enabled = False  # it answers such questions
        self._newest = b""

    def exchange(self, received: bytes) -> bytes:
        out = b""
        if "wind-restart" in self.body.new_troubles and self._due < self.body.time + 1:
            self._due = self.body.time + 5
            self._enabled = False
            self._newest = b""
            out = b"WINDSONIC (Gill Instruments Ltd)\r\nCHECKSUM ROM:E15D E15D *PASS*\r\n"
        if self.body.time >= self._due:
            self._due += 1 / self.RATE
            self._newest = gill_line("Q,,,M,04,") if "wind-blocked" in self.body.troubles else self._measure()
            if not self._polled:
                out += self._newest
        if self._polled:
            for letter in received:
                out += self._obey(chr(letter))
        return out

    def _obey(self, letter: str) -> bytes:
        """Its own name is Q."""
        if letter == "?":
            self._enabled = True
        elif letter == "!":
            self._enabled = False
        elif self._enabled and letter == "&":
            return b"Q"
        elif self._enabled and letter == "Q":
            return self._newest
        return b""

    def _measure(self) -> bytes:
        body = self.body
        x, y, heading = body.pose
        wind_x, wind_y = np.subtract(body.room.air.wind(body.time, x, y), body.velocity)
        forward, left = rotate(np, wind_x, wind_y, -heading - math.radians(body.build.truth.wind_angle))
        left = -left if body.build.truth.wind_mirrored else left
        forward, left = sensors.anemometer(np, body.room.values, forward, left, body.random.normal(size=2))
        return self.line(forward, left)

    @staticmethod
    def line(forward: float, left: float) -> bytes:
        speed = math.hypot(forward, left)
        comes_from = round(math.degrees(math.atan2(left, -forward))) % 360
        direction = f"{comes_from:03}" if speed >= 0.05 else ""
        return gill_line(f"Q,{direction},{speed:06.2f},M,00,")
