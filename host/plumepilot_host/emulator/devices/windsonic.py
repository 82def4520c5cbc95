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
    RATE = 4.0

    def __init__(self, body: Body) -> None:
        self.body, self._due = body, 0.0
        self._polled, self._enabled, self._newest = "polled" in body.build.parts, False, b""

    def exchange(self, received: bytes) -> bytes:
        out = b""
        if "wind-restart" in self.body.new_troubles and self._due < self.body.time + 1:
            self._due, self._enabled, self._newest = self.body.time + 5, False, b""
            out = b"WINDSONIC (Gill Instruments Ltd)\r\nCHECKSUM ROM:E15D E15D *PASS*\r\n"
        if self.body.time >= self._due:
            self._due += 1 / self.RATE
            self._newest = gill_line("Q,,,M,04,") if "wind-blocked" in self.body.troubles else self._measure()
            out += b"" if self._polled else self._newest
        for letter in received if self._polled else b"":
            out += b"Q" if self._enabled and letter == ord("&") else b""
            self._enabled = letter == ord("?") or (self._enabled and letter != ord("!"))
            out += self._newest if self._enabled and letter == ord("Q") else b""
        return out

    def _measure(self) -> bytes:
        body, (x, y, heading) = self.body, self.body.pose
        wind_x, wind_y = np.subtract(body.room.air.wind(body.time, x, y), body.velocity)
        forward, left = rotate(np, wind_x, wind_y, -heading - math.radians(body.build.truth.wind_angle))
        left = -left if body.build.truth.wind_mirrored else left
        forward, left = sensors.anemometer(np, body.room.values, forward, left, body.random.normal(size=2))
        return self.line(forward, left)

    @staticmethod
    def line(forward: float, left: float) -> bytes:
        speed, comes_from = math.hypot(forward, left), round(math.degrees(math.atan2(left, -forward))) % 360
        return gill_line(f"Q,{f'{comes_from:03}' if speed >= 0.05 else ''},{speed:06.2f},M,00,")
