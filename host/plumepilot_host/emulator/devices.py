"""Emulated serial devices. They share no code with the robot's drivers, so that a mistake cannot cancel out."""

import math
import struct
from typing import Protocol

import numpy as np

from plumepilot_core.geometry import rotate
from plumepilot_host.emulator.body import Body
from plumepilot_host.sim import sensors


class SerialDevice(Protocol):
    def exchange(self, received: bytes) -> bytes:
        """Take the bytes that came since the last call, catch up with the body's time, and give the bytes to send."""


def gill_line(body: str) -> bytes:
    check = 0
    for letter in body:
        check ^= ord(letter)
    return f"\x02{body}\x03{check:02X}\r\n".encode()


class WindSonic:
    RATE = 4.0

    def __init__(self, body: Body) -> None:
        self.body, self._due = body, 0.0

    def exchange(self, received: bytes) -> bytes:
        if self.body.time < self._due:
            return b""
        self._due += 1 / self.RATE
        body, (x, y, heading) = self.body, self.body.pose
        wind_x, wind_y = np.subtract(body.room.air.wind(body.time, x, y), body.velocity)
        forward, left = rotate(np, wind_x, wind_y, -heading)
        forward, left = sensors.anemometer(np, body.room.values, forward, left, body.random.normal(size=2))
        return self.line(forward, left)

    @staticmethod
    def line(forward: float, left: float) -> bytes:
        speed, comes_from = math.hypot(forward, left), round(math.degrees(math.atan2(left, -forward))) % 360
        return gill_line(f"Q,{f'{comes_from:03}' if speed >= 0.05 else ''},{speed:06.2f},M,00,")


def dust_frame(masses: list[int], counts: list[int]) -> bytes:
    data = b"\x42\x4d" + b"".join(word.to_bytes(2, "big") for word in [28, *masses, *masses, *counts]) + b"\x97\x00"
    return data + sum(data).to_bytes(2, "big")


class Pms7003:
    """It sends a frame each second, and has a new value less often than that."""

    EXPOSURE = 0.25  # seconds between looks at the air
    SIZES = (1, 0.29, 0.05, 0.004, 0.001, 0.0003)  # each size's count, as a share of the smallest's

    def __init__(self, body: Body) -> None:
        self.body, self.active, self.awake = body, True, True
        self._exposed, self._due, self._heard = 0.0, 0.0, b""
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
        return int(self._element.count)

    def frame(self) -> bytes:
        count = self.count()
        # In dense smoke the first count runs past 16 bits and wraps round.
        true = count + 3000 if count == 65535 else count
        return dust_frame(
            [true // 220, true // 150, true // 130], [round(true * share) % 65536 for share in self.SIZES]
        )

    def exchange(self, received: bytes) -> bytes:
        self.count()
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


def _remainder(byte: int) -> int:
    """Polynomial division by x^16 + x^15 + x^2 + 1."""
    value = byte << 16
    for bit in range(23, 15, -1):
        value ^= 0x18005 << (bit - 16) if value >> bit & 1 else 0
    return value


_REMAINDERS = [_remainder(byte) for byte in range(256)]


def _crc(data: bytes) -> bytes:
    high = low = 0
    for byte in data:
        carry, next_low = divmod(_REMAINDERS[high ^ byte], 256)
        high, low = low ^ carry, next_low
    return bytes([low, high])


class OpenCR:
    """A TurtleBot3 Burger's board: its control table, its heartbeat time-out and its speed limits."""

    WHEEL_RADIUS, TOP_SPEED, TOP_TURN, TOP_WHEEL, TIME_OUT = 0.033, 0.2108, 2.635, 0.267, 0.5
    WRITABLE = ((14, 1), (19, 1), (50, 1), (59, 1), (149, 1), *((address, 4) for address in range(150, 182, 4)))

    def __init__(self, body: Body) -> None:
        self.body, self.table, self._heard = body, bytearray(182), b""
        self._beat_at, self.goal = -math.inf, (0.0, 0.0)
        self.booted_at = -60.0
        self.origin = (2**31 - 9000, -1)  # ticks at the start, placed so that a run meets wrapping and stuffing
        struct.pack_into("<HI", self.table, 0, 0x5000, 1)
        struct.pack_into("<II", self.table, 42, 1210, 8800)
        self.table[148] = self.table[149] = 1

    def exchange(self, received: bytes) -> bytes:
        self._heard, out = self._heard + received, b""
        while (start := self._heard.find(b"\xff\xff\xfd\x00")) >= 0 and len(self._heard) >= start + 7:
            end = start + 7 + min(int.from_bytes(self._heard[start + 5 : start + 7], "little"), 256)
            if len(self._heard) < end:
                break
            packet = self._heard[start:end]
            valid = len(packet) >= 10 and packet[4] == 200 and _crc(packet[:-2]) == packet[-2:]
            out += self._obey(packet[7], packet[8:-2].replace(b"\xff\xff\xfd\xfd", b"\xff\xff\xfd")) if valid else b""
            self._heard = self._heard[end if valid else start + 1 :]
        self._drive()
        return out

    def _drive(self) -> None:
        self.table[15] = self.body.time - self._beat_at < self.TIME_OUT or self.table[14] == 1
        if not self.table[15]:
            self.goal = 0.0, 0.0
        speed, turn = _within(self.goal[0], self.TOP_SPEED), _within(self.goal[1], self.TOP_TURN)
        left, right = (_within(speed + side * turn * self.body.track / 2, self.TOP_WHEEL) for side in (-1, 1))
        self.body.speeds = (left, right) if self.table[149] else (0.0, 0.0)

    def _obey(self, instruction: int, data: bytes) -> bytes:
        address = int.from_bytes(data[:2], "little")
        if instruction == 1:
            return self.reply(b"\x00\x50\x05")
        if instruction == 2 and len(data) == 4:
            ticks = (
                o + round(r / self.WHEEL_RADIUS / math.tau * 4096)
                for o, r in zip(self.origin, self.body.rolled, strict=True)
            )
            struct.pack_into("<II", self.table, 136, *(value % 2**32 for value in ticks))
            struct.pack_into("<I", self.table, 10, round((self.body.time - self.booted_at) * 1000) % 2**32)
            length = int.from_bytes(data[2:], "little")
            return self.reply(bytes(self.table[address : address + length]).ljust(length, b"\x00"))
        if instruction == 3:
            self._write(address, data[2:])
            return self.reply(b"")
        return b""

    def _write(self, address: int, data: bytes) -> None:
        beat = self.table[19]
        for item, size in self.WRITABLE:
            if address <= item and item + size <= address + len(data):  # an item partly covered is not written
                self.table[item : item + size] = data[item - address : item - address + size]
                if item in (150, 170):
                    value = int.from_bytes(self.table[item : item + 4], "little", signed=True) / 100
                    self.goal = (value, self.goal[1]) if item == 150 else (self.goal[0], value)
        if self.table[19] != beat:
            self._beat_at = self.body.time

    @staticmethod
    def reply(data: bytes) -> bytes:
        body = (b"\x55\x00" + data).replace(b"\xff\xff\xfd", b"\xff\xff\xfd\xfd")
        packet = b"\xff\xff\xfd\x00\xc8" + (len(body) + 2).to_bytes(2, "little") + body
        return packet + _crc(packet)


def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
