"""Slamtec's RPLIDAR A1, A2 and A3.

rplidar-roboticia builds the requests and runs the motor. Its calls that read are not used: they can block for ever,
they never search for a descriptor, and they give false points after a lost byte.
"""

import math
from collections import deque
from collections.abc import Generator
from types import SimpleNamespace

import numpy as np
import rplidar

from plumepilot_device.drivers import Port
from plumepilot_device.drivers.sections import LIDARS, LidarSettings
from plumepilot_device.protocols.rplidar import EXPRESS, HEALTH, NORMAL, decode, decode_express
from plumepilot_device.readings import Reading, Scan

SPIN_UP = 4.0  # seconds that nodes may take to begin, as they flow only once the rotation is steady
SILENCE = 0.5  # after which a scan that was running is started anew
WIDEST_GAP = math.radians(46)  # a turn that lacks more than this is not whole
MOST_BEAMS = 10_000  # in a turn
QUIET_TURNS = 1.95  # not more: at ten turns a second the loop's own cycles make up the third
MEASURED_OVER = 2.0  # seconds; a turn is timed only to the nearest cycle
SLOWEST = 4.0  # turns a second; a slower lidar gets no more patience, as the robot drives blind between its scans


class _Requests(rplidar.RPLidar):
    def connect(self) -> None:
        self._serial = SimpleNamespace(write=self.port.write, setDTR=self.port.set_dtr)

    def send(self, code: bytes, payload: bytes = b"") -> None:
        if payload:
            self._send_payload_cmd(code, payload)
        else:
            self._send_cmd(code)


class Rplidar:
    name, ready_within = "lidar", 15.0

    def __init__(self, port: Port, settings: LidarSettings) -> None:
        self.port, self.settings, self._requests = port, settings, _Requests(port)
        self._usual = settings.rate or LIDARS[settings.model][1]
        self._rate, self.quiet_after = self._usual, QUIET_TURNS / self._usual  # until the rate is measured
        self._turns = deque[float]()  # when the last few began
        self._silence = f"check its power, its cable on {port.path}, and 'lidar.model', which sets the baud rate"
        self.trouble = self._silence
        self._now, self._data = 0.0, b""
        self._work = self._run()

    def poll(self, now: float) -> list[Reading]:
        self._now, self._data = now, self._data + self.port.read(now)
        scan = next(self._work)
        return [scan] if scan else []

    def _run(self) -> Generator[Scan | None, None, None]:
        while True:
            self._requests.send(rplidar.STOP_BYTE)  # an earlier program may have died in mid-scan
            yield from self._wait(0.1)
            self._requests.start_motor()
            yield from self._wait(0.01)
            self._requests.send(rplidar.GET_HEALTH_BYTE)
            if not (yield from self._reply(HEALTH, 3)):
                self.trouble = self._silence
            elif self._data[0] == 2:
                code = int.from_bytes(self._data[1:3], "little")
                self.trouble = f"it reports error {code:#06x}; check that it spins freely, and has enough current"
                self._requests.send(rplidar.RESET_BYTE)
                yield from self._wait(2.0)
            else:
                self._requests.send(*((b"\x82", bytes(5)) if self.settings.express else (b"\x20",)))
                self.trouble = "it answers but sends no whole turn; check that it spins, and 'lidar.rate'"
                if (yield from self._reply(EXPRESS if self.settings.express else NORMAL, 0)):
                    yield from self._stream()

    def _wait(self, seconds: float) -> Generator[None, None, None]:
        until = self._now + seconds
        while self._now < until:
            yield None
            self._data = b""

    def _reply(self, descriptor: bytes, size: int) -> Generator[None, None, bool]:
        """Skip to what follows the descriptor, once `size` bytes of that have come."""
        until = self._now + SILENCE
        while self._now < until:
            yield None
            _, found, after = self._data.partition(descriptor)
            if found and len(after) >= size:
                self._data = after
                return True
        return False

    def _stream(self) -> Generator[Scan | None, None, None]:
        until, angles, ranges = self._now + SPIN_UP, np.empty(0), np.empty(0)
        self._turns.clear()
        while self._now < until:
            beams, self._data = (decode_express if self.settings.express else decode)(self._data)
            until = self._now + SILENCE if len(beams.angle) else until
            firsts = (len(angles) + beams.first.nonzero()[0]).tolist()
            angles, ranges = np.concatenate([angles, beams.angle]), np.concatenate([ranges, beams.range])
            self._time_turns(len(firsts))
            scan, (begin, end) = None, [0, 0, *firsts][-2:]
            if end:
                scan = self._scan(angles[begin:end], ranges[begin:end], len(angles) - end)
            angles, ranges = angles[end:][-MOST_BEAMS:], ranges[end:][-MOST_BEAMS:]
            yield scan

    def _time_turns(self, begun: int) -> None:
        """The motor has no speed control, so the rate goes with the supply, the belt and the model."""
        self._turns.extend([self._now] * begun)
        while begun and self._now - self._turns[0] > MEASURED_OVER:
            self._turns.popleft()
        if not begun or (seconds := self._now - self._turns[0]) < MEASURED_OVER / 2:
            return
        self._rate = (len(self._turns) - self._turns.count(self._turns[0])) / seconds
        slow = not self.settings.rate and self._rate < 0.9 * self._usual
        self.quiet_after = QUIET_TURNS / (max(self._rate, SLOWEST) if slow else self._usual)

    def _scan(self, angles: np.ndarray, ranges: np.ndarray, since: int) -> Scan | None:
        """`since` beams have come after these."""
        order, seen = np.sort(angles), ranges > 0
        if (order[1:] - order[:-1]).max(initial=order[0] + math.tau - order[-1]) > WIDEST_GAP:
            return None
        if not seen.any():
            self.trouble = "it spins but sees nothing at all; uncover it"
            return None
        angles = -angles if self.settings.mirrored else angles
        points = ranges[seen] * np.exp(1j * (angles[seen] + math.radians(self.settings.angle)))
        ages = (since + len(angles) - 1 - seen.nonzero()[0]) / len(angles) / self._rate
        return Scan(self._now, complex(self.settings.x, self.settings.y) + points, ages)

    def close(self) -> None:
        self._requests.stop_motor()
        self._requests.send(rplidar.STOP_BYTE)
        self.port.close()
