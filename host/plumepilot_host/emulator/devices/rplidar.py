"""An emulated RPLIDAR."""

import math
from functools import reduce
from operator import xor

import numpy as np

from plumepilot_host.emulator.robot.body import Body
from plumepilot_host.emulator.robot.builds import LIDAR_X
from plumepilot_host.rooms.rays import cast

NEAREST = 0.2  # metres
FARTHEST = 12.0
SPIN_UP = 0.6  # seconds until the rotation is steady
INFO = bytes.fromhex("181d010792d8ed93c0ea98c9a5e698f207064669")
SAMPLE_RATES = {"normal": 2000, "express": 4000}  # a second

# Requests. Those from 0x80 up carry a size, a payload and a checksum.
START = 0xA5
SCAN = 0x20
FORCE_SCAN = 0x21
RESET = 0x40
GET_INFO = 0x50
GET_HEALTH = 0x52
EXPRESS_SCAN = 0x82
SET_MOTOR = 0xF0


def descriptor(size: int, stream: bool, kind: int) -> bytes:
    return b"\xa5\x5a" + (size | stream << 30).to_bytes(4, "little") + bytes([kind])


def nodes(degrees: np.ndarray, metres: np.ndarray, first: np.ndarray, quality: int = 15) -> bytes:
    """Angles are clockwise."""
    rows = np.empty(len(degrees), [("flags", "u1"), ("angle", "<u2"), ("range", "<u2")])
    rows["flags"] = quality << 2 | (2 - first)
    rows["angle"] = np.rint(degrees * 64) * 2 + 1
    rows["range"] = np.rint(metres * 4000)
    return rows.tobytes()


def express_packet(degrees: float, metres: np.ndarray, eighths: np.ndarray) -> bytes:
    """32 samples, each lying `eighths` of a degree short of its even place."""
    words = (np.rint(metres * 1000).astype(int) << 2 | eighths >> 4).reshape(16, 2)
    cabins = np.empty(16, [("first", "<u2"), ("second", "<u2"), ("offsets", "u1")])
    cabins["first"], cabins["second"] = words.T
    cabins["offsets"] = eighths[0::2] & 15 | (eighths[1::2] & 15) << 4
    body = (round(degrees * 64) % 23040).to_bytes(2, "little") + cabins.tobytes()
    check = reduce(xor, body)
    return bytes([0xA0 | check & 15, 0x50 | check >> 4]) + body


class Rplidar:
    """An A2, whose motor obeys a command; or an A1, whose motor is taken to run, as a pty has no DTR line."""

    def __init__(self, body: Body) -> None:
        self.body = body
        self._heard = b""
        self._a1 = "a1" in body.build.parts
        self.turns_a_second = 5.5 if self._a1 else 10.1
        self.spinning_since = -math.inf if self._a1 else math.inf
        self.mode = ""  # normal or express, while it scans
        self._failed = False
        self._sent = 0  # the number of the next sample

    def exchange(self, received: bytes) -> bytes:
        self._heard += received
        out = b""
        self._failed |= "lidar-error" in self.body.troubles
        if self._failed or "lidar-restart" in self.body.new_troubles:
            self.mode = ""
        while len(self._heard) >= 2:
            code = self._heard[1]
            size = self._request_size()
            if self._heard[0] != START:
                size = 1
            elif len(self._heard) < size:
                break
            elif code < 0x80 or not reduce(xor, self._heard[:size]):
                out += self._obey(code, self._heard[3 : size - 1])
            self._heard = self._heard[size:]
        return out + self._samples() if self.mode else out

    def _request_size(self) -> int:
        """As far as the bytes so far tell."""
        if self._heard[1] < 0x80:
            return 2
        return 4 + self._heard[2] if len(self._heard) > 2 else 3

    def _obey(self, code: int, payload: bytes) -> bytes:
        if code == SET_MOTOR:  # for the adapter, so the scan goes on
            if not self._a1:
                self.spinning_since = min(self.spinning_since, self.body.time) if any(payload) else math.inf
            return b""
        self.mode = ""
        if code == RESET:
            self._failed = False
            return b"RP LIDAR System.\r\nFirmware Ver 1.29 - rc9, HW Ver 7\r\nModel: 18\r\n"
        if code == GET_INFO:
            return descriptor(20, False, 4) + (INFO if self._a1 else b"\x28" + INFO[1:])
        if code == GET_HEALTH:
            return descriptor(3, False, 6) + (b"\x02\x01\x80" if self._failed else bytes(3))
        if code in (SCAN, FORCE_SCAN, EXPRESS_SCAN) and not self._failed:
            self.mode = "express" if code == EXPRESS_SCAN else "normal"
            self._sent = self._due()
            return descriptor(84, True, 0x82) if code == EXPRESS_SCAN else descriptor(5, True, 0x81)
        return b""

    def _due(self) -> int:
        """The samples taken so far, in whole packets."""
        in_packet = 32 if self.mode == "express" else 1
        return int(self.body.time * (SAMPLE_RATES[self.mode] // in_packet)) * in_packet

    def _samples(self) -> bytes:
        numbers = np.arange(self._sent, self._due())
        self._sent = self._due()
        if not len(numbers) or self.body.time < self.spinning_since + SPIN_UP:
            return b""
        rate = 0.4 * self.turns_a_second if "lidar-slow" in self.body.troubles else self.turns_a_second
        step = 360 * rate / SAMPLE_RATES[self.mode]
        axis = numbers * step % 360
        if self.mode == "normal":
            degrees = (axis + self.body.random.uniform(-1.2, 1.2, len(axis))) % 360  # so not always in order
            return nodes(degrees, self._ranges(degrees), axis < (numbers - 1) * step % 360)
        eighths = self.body.random.integers(0, 64, len(axis))
        metres = self._ranges(axis - eighths / 8)
        return b"".join(
            express_packet(axis[at], metres[at : at + 32], eighths[at : at + 32]) for at in range(0, len(axis), 32)
        )

    def _ranges(self, degrees: np.ndarray) -> np.ndarray:
        body = self.body
        x, y, heading = body.pose
        # The body has turned since each beam left. It has moved too, but so little that one place serves.
        ages = np.arange(len(degrees))[::-1] / SAMPLE_RATES[self.mode]
        around = degrees if body.build.truth.lidar_mirrored else -degrees
        angle = heading - body.turn_rate * ages + np.radians(body.build.truth.lidar_angle + around)
        place = complex(x, y) + LIDAR_X * np.exp(1j * heading) - complex(*body.velocity) * ages[0] / 2
        metres = cast(body.walls, place, angle)
        metres *= body.random.normal(1, body.room.lidar.noise, len(angle))
        seen = (metres > NEAREST) & (metres < min(FARTHEST, body.room.lidar.farthest))
        seen &= body.random.random(len(angle)) > body.room.lidar.dropped
        return np.where(seen & ("lidar-covered" not in body.troubles), metres, 0)
