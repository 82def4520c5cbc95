"""An emulated OpenCR."""

import math
import struct

from plumepilot_host.emulator.robot.body import Body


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
    """A TurtleBot3 Burger's board: its control table, its heartbeat time-out, and its servos."""

    WHEEL_RADIUS, TOP_SPEED, TOP_TURN, TOP_WHEEL, TIME_OUT = 0.033, 0.2108, 2.635, 0.267, 0.5
    UNITS, MOST_UNITS = 1263.632956882, 265  # a servo's, in a metre a second; and the highest goal that it accepts
    WRITABLE = ((14, 1), (19, 1), (50, 1), (59, 1), (149, 1), *((address, 4) for address in range(150, 182, 4)))

    def __init__(self, body: Body) -> None:
        self.body, self.table, self._heard = body, bytearray(182), b""
        self._beat_at, self.goal = -math.inf, (0.0, 0.0)
        self.booted_at, self.rejected = -60.0, 0  # the latter counts goals that a servo refused
        self._servos = [0.0, 0.0]  # the speed that each holds
        # Ticks at the start, placed so that a run meets wrapping and stuffing.
        self.origin: tuple[int, ...] = (2**31 - 9000, -1)
        struct.pack_into("<HI", self.table, 0, 0x5000, 1)
        self.table[148] = self.table[149] = 1

    def exchange(self, received: bytes) -> bytes:
        self._heard, out = self._heard + received, b""
        if "drive-restart" in self.body.new_troubles:
            self.booted_at, self.goal = self.body.time, (0.0, 0.0)
        if "servo-dip" in self.body.new_troubles:
            # Each starts again with its torque off, and knows only its angle within one turn.
            self.origin = tuple(o - at // 4096 * 4096 for o, at in zip(self.origin, self._ticks(), strict=True))
            self.table[149] = 0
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
        for number, side in enumerate((-1, 1)):
            goal = _within(speed + side * turn * self.body.build.track / 2, self.TOP_WHEEL)
            if int(abs(goal) * self.UNITS) <= self.MOST_UNITS:
                self._servos[number] = goal
            else:
                self.rejected += 1  # and it keeps its old goal, of which the board learns nothing
        self.body.speeds = (self._servos[0], self._servos[1]) if self.table[149] else (0.0, 0.0)

    def _ticks(self) -> list[int]:
        turns = (rolled / self.WHEEL_RADIUS / math.tau for rolled in self.body.rolled)
        return [origin + round(4096 * turn) for origin, turn in zip(self.origin, turns, strict=True)]

    def _obey(self, instruction: int, data: bytes) -> bytes:
        address = int.from_bytes(data[:2], "little")
        if instruction == 1:
            return self.reply(b"\x00\x50\x05")
        if instruction == 2 and len(data) == 4:
            struct.pack_into("<II", self.table, 136, *(value % 2**32 for value in self._ticks()))
            struct.pack_into("<I", self.table, 10, round((self.body.time - self.booted_at) * 1000) % 2**32)
            struct.pack_into("<I", self.table, 42, round(self.body.volts * 100))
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
