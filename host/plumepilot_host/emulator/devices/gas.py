"""What senses the gas, and an emulated PMS7003."""

import numpy as np

from plumepilot_host.emulator.robot.body import Body
from plumepilot_host.sim import sensors


def dust_frame(masses: list[int], counts: list[int]) -> bytes:
    """`masses` have the factory's calibration. In smoke, those for the atmosphere are two thirds of them."""
    atmospheric = [max(min(mass, 30), 2 * mass // 3) for mass in masses]
    words = [28, *masses, *atmospheric, *counts]
    data = b"\x42\x4d" + b"".join(word.to_bytes(2, "big") for word in words) + b"\x97\x00"
    return data + sum(data).to_bytes(2, "big")


class GasElement:
    """What senses the gas, behind either kind of sensor."""

    EXPOSURE = 0.25  # seconds between looks at the air

    def __init__(self, body: Body) -> None:
        self.body, self._exposed = body, 0.0
        self._element = sensors.settled(np, body.room.sensor, body.room.values, self._air(), body.random.normal())

    def _air(self) -> float:
        room, time = self.body.room, self.body.time
        return sensors.with_haze(np, room.values, room.air.gas(time, *self.body.pose[:2]), time)

    def count(self) -> int:
        body, dt = self.body, self.body.time - self._exposed
        if dt >= self.EXPOSURE - 1e-6:
            self._exposed, noise = body.time, body.random.normal()
            self._element = sensors.expose(
                np, body.room.sensor, body.room.values, self._element, self._air(), body.time, dt, noise
            )
        if "gas-frozen" in body.troubles:  # at a value that passes for odor, which is the worse case
            return round(3 * body.room.values["gas.background"])
        return 65535 if "gas-overflow" in body.troubles else int(self._element.count)


class Pms7003:
    """It sends a frame each second, and has a new value less often than that."""

    SIZES = (1, 0.29, 0.05, 0.004, 0.001, 0.0003)  # each size's count, as a share of the smallest's

    def __init__(self, body: Body) -> None:
        self.body, self.active, self.awake = body, True, True
        self._element, self._due, self._heard, self._fan_at = GasElement(body), 0.0, b"", 0.0

    def frame(self) -> bytes:
        count = self._element.count() if self.body.time >= self._fan_at else 0
        # In dense smoke the first count runs past 16 bits and wraps round.
        true = count + 3000 if count == 65535 else count
        return dust_frame(
            [true // 220, true // 150, true // 130], [round(true * share) % 65536 for share in self.SIZES]
        )

    def exchange(self, received: bytes) -> bytes:
        self._element.count()
        if "gas-restart" in self.body.new_troubles:
            self.active, self._fan_at = True, self.body.time + 4
        self._heard, out = self._heard + received, b""
        while len(self._heard) >= 7:
            packet = self._heard[:7]
            valid = packet[:2] == b"\x42\x4d" and sum(packet[:5]) == int.from_bytes(packet[5:], "big")
            out += self._obey(packet[2], packet[4]) if valid else b""
            self._heard = self._heard[7 if valid else 1 :]
        if self.body.time >= self._due:
            self._due += 1
            out += self.frame() if self.active and self.awake else b""
        return out

    def _obey(self, code: int, value: int) -> bytes:
        if code == 0xE4:
            self.awake, self.active = bool(value), True
        elif not self.awake:
            return b""
        elif code == 0xE1:
            self.active = bool(value)
        elif code == 0xE2:
            return b"" if self.active else self.frame()
        reply = bytes([0x42, 0x4D, 0, 4, code, 0])
        return b"" if value else reply + sum(reply).to_bytes(2, "big")
