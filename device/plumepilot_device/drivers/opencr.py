"""The TurtleBot3's OpenCR board, with its stock ROS 2 firmware.

The board stops the wheels when its heartbeat byte has not changed for 500 ms. Only `command` changes that byte, so a
loop that hangs or dies stops the robot.
"""

import math
import struct

from plumepilot_device.config import DriveSettings
from plumepilot_device.drivers import Port
from plumepilot_device.faults import RobotFault
from plumepilot_device.protocols import dynamixel
from plumepilot_device.readings import CYCLE, STOP, Battery, Command, Reading, Wheels

BOARD, TICKS_PER_TURN = 200, 4096
MILLIS, DEBUG, STATUS, HEARTBEAT, BATTERY, POSITIONS, TORQUE, VELOCITY = 10, 14, 18, 19, 42, 136, 149, 150
_SPAN = VELOCITY - MILLIS
_ASK = dynamixel.encode(BOARD, dynamixel.READ, struct.pack("<HH", MILLIS, _SPAN))


def write(address: int, data: bytes) -> bytes:
    return dynamixel.encode(BOARD, dynamixel.WRITE, struct.pack("<H", address) + data)


def velocity(command: Command) -> bytes:
    return write(VELOCITY, struct.pack("<i16xi", round(command.speed * 100), round(command.turn * 100)))


class OpenCR:
    name = "OpenCR"
    quiet_after, ready_within = 1.9 * CYCLE, 10.0  # its answer is read a cycle after it was asked for

    def __init__(self, port: Port, settings: DriveSettings) -> None:
        self.port, self._rest, self._beat = port, b"", 0
        self.trouble = f"check its power, its cable on {port.path}, and that it has the ROS 2 firmware"
        self._tick = math.tau * settings.wheel_radius / TICKS_PER_TURN
        self._last: tuple[int, int, int] | None = None  # the board's clock, and each wheel's position
        self._left = self._right = 0.0
        self._repair = b""

    def poll(self, now: float) -> list[Reading]:
        packets, self._rest = dynamixel.decode(self._rest + self.port.read(now))
        replies = [p.data for p in packets if p.device == BOARD and p.instruction == dynamixel.STATUS and p.data]
        if errors := [reply[0] for reply in replies if reply[0]]:
            raise RobotFault(f"the OpenCR refused a command with error {errors[0]}; check its firmware")
        tables = [bytes(MILLIS) + reply[1:] for reply in replies if len(reply) == _SPAN + 1]
        return self._read(now, tables[-1]) if tables else []

    def _read(self, now: float, table: bytes) -> list[Reading]:
        if table[STATUS]:
            raise RobotFault(
                "the OpenCR found no motors when it started; check their cables and the battery, and reset it"
            )
        if table[DEBUG] or not table[TORQUE]:
            # Debug mode switches the heartbeat's time-out off. Until that is mended, the gate gets no reading.
            self._repair = write(DEBUG, b"\x00") + write(TORQUE, b"\x01")
            self.trouble = "it stays in debug mode or with its torque off; reset it"
            return []
        millis, (left, right) = struct.unpack_from("<I", table, MILLIS)[0], struct.unpack_from("<ii", table, POSITIONS)
        before = self._last or (millis, left, right)
        if _difference(millis, before[0]) < 0:
            raise RobotFault("the OpenCR restarted, so the robot's place is lost; check the battery")
        self._last = millis, left, right
        self._left += _difference(left, before[1]) * self._tick
        self._right += _difference(right, before[2]) * self._tick
        return [Wheels(now, self._left, self._right), Battery(now, struct.unpack_from("<I", table, BATTERY)[0] / 100)]

    def command(self, now: float, command: Command) -> None:
        self._beat = self._beat % 255 + 1
        if self._repair:
            self.port.write(velocity(STOP))
            self.port.write(self._repair + _ASK)
            self._repair = b""
            return
        # These 63 bytes fit one USB packet. The firmware drops a request that is split between two.
        self.port.write(write(HEARTBEAT, bytes([self._beat])) + velocity(command) + _ASK)

    def close(self) -> None:
        self.port.write(velocity(STOP))
        self.port.close()


def _difference(new: int, old: int) -> int:
    """Between two values of a 32-bit counter that may have wrapped."""
    return (new - old + 2**31) % 2**32 - 2**31
