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

BOARD = 200  # its DYNAMIXEL id
TICKS_PER_TURN = 4096

# Addresses in the board's table.
MILLIS = 10
DEBUG = 14
STATUS = 18
HEARTBEAT = 19
BATTERY = 42
POSITIONS = 136
TORQUE = 149
VELOCITY = 150

_SPAN = VELOCITY - MILLIS  # bytes that are read in each cycle
_ASK = dynamixel.encode(BOARD, dynamixel.READ, struct.pack("<HH", MILLIS, _SPAN))


class Model(NamedTuple):
    track: float  # as the firmware has it
    limit: float  # m/s; a servo rejects a higher goal, and silently keeps its old one
    top_speed: float  # which leaves room for rounding a command to hundredths


class Counters(NamedTuple):
    """Each has 32 bits, and wraps."""

    millis: int  # the board's clock
    left: int  # ticks
    right: int


BURGER = Model(track=0.16, limit=0.2104, top_speed=0.205)
WAFFLE = Model(track=0.287, limit=0.261, top_speed=0.255)
FASTEST = 0.5  # m/s; a wheel that moved faster did not roll there
SLACK = 0.1  # metres that it may move beyond that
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
    quiet_after = 1.9 * CYCLE  # its answer is read a cycle after it was asked for
    ready_within = 10.0

    def __init__(self, port: Port, settings: DriveSettings) -> None:
        self.port = port
        self._rest = b""
        self._beat = 0
        self.trouble = f"check its power, its cable on {port.path}, and that it has the ROS 2 firmware"
        self._tick = math.tau * settings.wheel_radius / TICKS_PER_TURN  # metres
        self._last: Counters | None = None
        self._left = self._right = 0.0  # metres rolled
        self._model = _model(settings)
        self._repair = b""

    def poll(self, now: float) -> list[Reading]:
        packets, self._rest = dynamixel.decode(self._rest + self.port.read(now))
        replies = [p.data for p in packets if p.device == BOARD and p.instruction == dynamixel.STATUS and p.data]
        errors = [reply[0] for reply in replies if reply[0]]
        if errors:
            raise RobotFault(f"the OpenCR refused a command with error {errors[0]}; check its firmware")
        # Padded, so that an index is an address.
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
        (millis,) = struct.unpack_from("<I", table, MILLIS)
        left, right = struct.unpack_from("<ii", table, POSITIONS)
        (centivolts,) = struct.unpack_from("<I", table, BATTERY)
        self._roll(Counters(millis, left, right))
        return [Wheels(now, self._left, self._right), Battery(now, centivolts / 100)]

    def _roll(self, counters: Counters) -> None:
        """Adds what each wheel has rolled since the last reply."""
        before = self._last or counters
        millis = _difference(counters.millis, before.millis)
        if millis < 0:
            raise RobotFault("the OpenCR restarted, so the robot's place is lost; check the battery")
        left = _difference(counters.left, before.left) * self._tick
        right = _difference(counters.right, before.right) * self._tick
        if max(abs(left), abs(right)) > FASTEST * millis / 1000 + SLACK:
            raise RobotFault(POWER_DIP)
        self._last = counters
        self._left += left
        self._right += right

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
