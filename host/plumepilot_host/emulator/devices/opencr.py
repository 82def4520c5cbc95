"""An emulated OpenCR."""

import math
import struct

from plumepilot_host.emulator.robot.body import Body

HEADER = b"\xff\xff\xfd\x00"
MARK = b"\xff\xff\xfd"  # within a packet this could pass for a header, so it is sent as STUFFED
STUFFED = b"\xff\xff\xfd\xfd"
BOARD_ID = 200

# Instructions.
PING = 1
READ = 2
WRITE = 3

# Addresses in the control table.
MILLIS = 10
DEBUG_MODE = 14  # in which it needs no heartbeat
CONNECTED = 15
HEARTBEAT = 19
VOLTS = 42
POSITIONS = 136
SERVOS_FOUND = 148
TORQUE = 149
GOAL_SPEED = 150
GOAL_TURN = 170


def _remainder(byte: int) -> int:
    """Polynomial division by x^16 + x^15 + x^2 + 1."""
    value = byte << 16
    for bit in range(23, 15, -1):
        if value >> bit & 1:
            value ^= 0x18005 << (bit - 16)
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

    WHEEL_RADIUS = 0.033  # metres
    TOP_SPEED = 0.2108  # m/s
    TOP_TURN = 2.635  # rad/s
    TOP_WHEEL = 0.267  # m/s
    TIME_OUT = 0.5  # seconds
    UNITS = 1263.632956882  # a servo's, in a metre a second
    MOST_UNITS = 265  # the highest goal that it accepts
    WRITABLE = (  # each item's address and size
        *((address, 1) for address in (DEBUG_MODE, HEARTBEAT, 50, 59, TORQUE)),
        *((address, 4) for address in range(GOAL_SPEED, 182, 4)),
    )

    def __init__(self, body: Body) -> None:
        self.body = body
        self.table = bytearray(182)
        self.goal = (0.0, 0.0)  # the speed and the turn rate
        self.booted_at = -60.0
        self.rejected = 0  # goals that a servo refused
        self._heard = b""
        self._beat_at = -math.inf
        self._servos = [0.0, 0.0]  # the speed that each holds
        # Ticks at the start, placed so that a run meets wrapping and stuffing.
        self.origin: tuple[int, ...] = (2**31 - 9000, -1)
        struct.pack_into("<HI", self.table, 0, 0x5000, 1)
        self.table[SERVOS_FOUND] = 1
        self.table[TORQUE] = 1

    def exchange(self, received: bytes) -> bytes:
        if "drive-restart" in self.body.new_troubles:
            self.booted_at = self.body.time
            self.goal = (0.0, 0.0)
        if "servo-dip" in self.body.new_troubles:
            # Each starts again with its torque off, and knows only its angle within one turn.
            wheels = zip(self.origin, self._ticks(), strict=True)
            self.origin = tuple(origin - ticks // 4096 * 4096 for origin, ticks in wheels)
            self.table[TORQUE] = 0
        self._heard += received
        out = self._answer_packets()
        self._drive()
        return out

    def _answer_packets(self) -> bytes:
        out = b""
        while True:
            start = self._heard.find(HEADER)
            if start < 0 or len(self._heard) < start + 7:
                return out
            length = int.from_bytes(self._heard[start + 5 : start + 7], "little")
            end = start + 7 + min(length, 256)
            if len(self._heard) < end:
                return out
            packet = self._heard[start:end]
            if len(packet) >= 10 and packet[4] == BOARD_ID and _crc(packet[:-2]) == packet[-2:]:
                out += self._obey(packet[7], packet[8:-2].replace(STUFFED, MARK))
                self._heard = self._heard[end:]
            else:
                self._heard = self._heard[start + 1 :]

    def _drive(self) -> None:
        self.table[CONNECTED] = self.body.time - self._beat_at < self.TIME_OUT or self.table[DEBUG_MODE] == 1
        if not self.table[CONNECTED]:
            self.goal = 0.0, 0.0
        speed = _within(self.goal[0], self.TOP_SPEED)
        turn = _within(self.goal[1], self.TOP_TURN)
        for number, side in enumerate((-1, 1)):
            goal = _within(speed + side * turn * self.body.build.track / 2, self.TOP_WHEEL)
            if int(abs(goal) * self.UNITS) <= self.MOST_UNITS:
                self._servos[number] = goal
            else:
                self.rejected += 1  # and it keeps its old goal, of which the board learns nothing
        self.body.speeds = (self._servos[0], self._servos[1]) if self.table[TORQUE] else (0.0, 0.0)

    def _ticks(self) -> list[int]:
        turns = (rolled / self.WHEEL_RADIUS / math.tau for rolled in self.body.rolled)
        return [origin + round(4096 * turn) for origin, turn in zip(self.origin, turns, strict=True)]

    def _obey(self, instruction: int, data: bytes) -> bytes:
        address = int.from_bytes(data[:2], "little")
        if instruction == PING:
            return self.reply(b"\x00\x50\x05")
        if instruction == READ and len(data) == 4:
            struct.pack_into("<II", self.table, POSITIONS, *(value % 2**32 for value in self._ticks()))
            struct.pack_into("<I", self.table, MILLIS, round((self.body.time - self.booted_at) * 1000) % 2**32)
            struct.pack_into("<I", self.table, VOLTS, round(self.body.volts * 100))
            length = int.from_bytes(data[2:], "little")
            return self.reply(bytes(self.table[address : address + length]).ljust(length, b"\x00"))
        if instruction == WRITE:
            self._write(address, data[2:])
            return self.reply(b"")
        return b""

    def _write(self, address: int, data: bytes) -> None:
        beat = self.table[HEARTBEAT]
        for item, size in self.WRITABLE:
            if address <= item and item + size <= address + len(data):  # an item partly covered is not written
                self.table[item : item + size] = data[item - address : item - address + size]
                if item in (GOAL_SPEED, GOAL_TURN):
                    value = int.from_bytes(self.table[item : item + 4], "little", signed=True) / 100
                    speed, turn = self.goal
                    self.goal = (value, turn) if item == GOAL_SPEED else (speed, value)
        if self.table[HEARTBEAT] != beat:
            self._beat_at = self.body.time

    @staticmethod
    def reply(data: bytes) -> bytes:
        body = (b"\x55\x00" + data).replace(MARK, STUFFED)
        packet = HEADER + bytes([BOARD_ID]) + (len(body) + 2).to_bytes(2, "little") + body
        return packet + _crc(packet)


def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
