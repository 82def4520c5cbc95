"""The TurtleBot3's OpenCR board, with its stock ROS 2 firmware.

The board stops the wheels when its heartbeat byte has not changed for 500 ms. Only `command` changes that byte, so a
loop that hangs or dies stops the robot.
"""

import math
import struct
from typing import NamedTuple

from plumepilot_device.drivers import Port
from plumepilot_device.drivers.sections import DriveSettings
from plumepilot_device.outcome import RobotFault
from plumepilot_device.protocols import dynamixel
from plumepilot_device.readings import CYCLE, STOP, Battery, Command, Reading, Wheels

BOARD, TICKS_PER_TURN = 200, 4096
MILLIS, DEBUG, STATUS, HEARTBEAT, BATTERY, POSITIONS, TORQUE, VELOCITY = 10, 14, 18, 19, 42, 136, 149, 150
_SPAN = VELOCITY - MILLIS
_ASK = dynamixel.encode(BOARD, dynamixel.READ, struct.pack("<HH", MILLIS, _SPAN))


class Model(NamedTuple):
    track: float  # as the firmware has it
    limit: float  # m/s; a servo rejects a higher goal, and silently keeps its old one
    top_speed: float  # which leaves room for rounding a command to hundredths


BURGER, WAFFLE = Model(0.16, 0.2104, 0.205), Model(0.287, 0.261, 0.255)
FASTEST, SLACK = 0.5, 0.1  # a wheel that moved by more than these m/s and metres did not roll there
POWER_DIP = "the wheels' servos lost power, so the robot's place is lost; check the battery and the servos' cables"


def _model(settings: DriveSettings) -> Model:
    return min(BURGER, WAFFLE, key=lambda model: abs(model.track - settings.track))


def top_speed(settings: DriveSettings) -> float:
    """Of a wheel: the setting, or what the servos can do if that is less."""
    return min(settings.top_speed, _model(settings).top_speed)


def write(address: int, data: bytes) -> bytes:
    return dynamixel.encode(BOARD, dynamixel.WRITE, struct.pack("<H", address) + data)


def _hundredths(command: Command) -> tuple[int, int]:
    return round(command.speed * 100), round(command.turn * 100)


def velocity(command: Command) -> bytes:
    return write(VELOCITY, struct.pack("<i16xi", *_hundredths(command)))


class OpenCR:
    name = "OpenCR"
    quiet_after, ready_within = 1.9 * CYCLE, 10.0  # its answer is read a cycle after it was asked for

    def __init__(self, port: Port, settings: DriveSettings) -> None:
        self.port, self._rest, self._beat = port, b"", 0
        self.trouble = f"check its power, its cable on {port.path}, and that it has the ROS 2 firmware"
        self._tick = math.tau * settings.wheel_radius / TICKS_PER_TURN
        self._last: tuple[int, int, int] | None = None  # the board's clock, and each wheel's position
        self._left = self._right = 0.0
        self._model = _model(settings)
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
        if self._last and not table[TORQUE]:
            raise RobotFault(POWER_DIP)  # and they have forgotten their whole turns
        if table[DEBUG] or not table[TORQUE]:
            # Debug mode switches the heartbeat's time-out off. Until that is mended, the gate gets no reading.
            self._repair = write(DEBUG, b"\x00") + write(TORQUE, b"\x01")
            self.trouble = "it stays in debug mode or with its torque off; reset it"
            return []
        millis, (left, right) = struct.unpack_from("<I", table, MILLIS)[0], struct.unpack_from("<ii", table, POSITIONS)
        before = self._last or (millis, left, right)
        if _difference(millis, before[0]) < 0:
            raise RobotFault("the OpenCR restarted, so the robot's place is lost; check the battery")
        rolled = _difference(left, before[1]) * self._tick, _difference(right, before[2]) * self._tick
        if max(map(abs, rolled)) > FASTEST * _difference(millis, before[0]) / 1000 + SLACK:
            raise RobotFault(POWER_DIP)
        self._last = millis, left, right
        self._left, self._right = self._left + rolled[0], self._right + rolled[1]
        return [Wheels(now, self._left, self._right), Battery(now, struct.unpack_from("<I", table, BATTERY)[0] / 100)]

    def command(self, now: float, command: Command) -> None:
        self._beat = self._beat % 255 + 1
        if self._repair:
            self.port.write(velocity(STOP))
            self.port.write(self._repair + _ASK)
            self._repair = b""
            return
        # These 63 bytes fit one USB packet. The firmware drops a request that is split between two.
        self.port.write(write(HEARTBEAT, bytes([self._beat])) + velocity(self._accepted(command)) + _ASK)

    def _accepted(self, command: Command) -> Command:
        """The gate goes by the calibrated track, and the firmware by its own, so a wheel may still be too fast."""
        while True:
            speed, turn = _hundredths(command)
            if abs(speed) + abs(turn) * self._model.track / 2 <= 100 * self._model.limit:
                return command
            command = Command(0.99 * command.speed, 0.99 * command.turn)

    def close(self) -> None:
        self.port.write(velocity(STOP))
        self.port.close()


def _difference(new: int, old: int) -> int:
    """Between two values of a 32-bit counter that may have wrapped."""
    return (new - old + 2**31) % 2**32 - 2**31
