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
from plumepilot_device.drivers.kinds import LIDARS
from plumepilot_device.drivers.sections import LidarSettings
from plumepilot_device.protocols.rplidar import EXPRESS, HEALTH, NORMAL, decode, decode_express
from plumepilot_device.readings import Reading, Scan

SPIN_UP = 4.0  # seconds that nodes may take to begin, as they flow only once the rotation is steady
SILENCE = 0.5  # seconds, after which a scan that was running is started anew
WIDEST_GAP = math.radians(46)  # a turn that lacks more than this is not whole
MOST_BEAMS = 10_000  # in a turn
QUIET_TURNS = 1.95  # not more: at ten turns a second the loop's own cycles make up the third
MEASURED_OVER = 2.0  # seconds; a turn is timed only to the nearest cycle
SLOWEST = 4.0  # turns a second; a slower lidar gets no more patience, as the robot drives blind between its scans
START_NORMAL = b"\x20"
START_EXPRESS = b"\x82"
UNHEALTHY = 2  # the first byte of a health reply, which an error's code then follows


class _Requests(rplidar.RPLidar):
    def connect(self) -> None:
        self._serial = SimpleNamespace(write=self.port.write, setDTR=self.port.set_dtr)

    def send(self, code: bytes, payload: bytes = b"") -> None:
        if payload:
            self._send_payload_cmd(code, payload)
        else:
            self._send_cmd(code)


class Rplidar:
    name = "lidar"
    ready_within = 15.0

    def __init__(self, port: Port, settings: LidarSettings) -> None:
        self.port = port
        self.settings = settings
        self._requests = _Requests(port)
        self._usual_rate = settings.rate or LIDARS[settings.model].rate  # turns a second
        self._rate = self._usual_rate  # until it is measured
        self.quiet_after = QUIET_TURNS / self._usual_rate
        self._turns = deque[float]()  # when the last few began
        self._silence = f"check its power, its cable on {port.path}, and 'lidar.model', which sets the baud rate"
        self.trouble = self._silence
        self._now = 0.0
        self._data = b""
        self._work = self._run()

    def poll(self, now: float) -> list[Reading]:
        self._now = now
        self._data += self.port.read(now)
        scan = next(self._work)
        return [scan] if scan else []

    def _run(self) -> Generator[Scan | None, None, None]:
        """The whole talk with the lidar, which begins anew after any trouble. Each poll takes it to the next yield."""
        while True:
            self._requests.send(rplidar.STOP_BYTE)  # an earlier program may have died in mid-scan
            yield from self._wait(0.1)
            self._requests.start_motor()
            yield from self._wait(0.01)
            self._requests.send(rplidar.GET_HEALTH_BYTE)
            answered = yield from self._reply(HEALTH, 3)
            if not answered:
                self.trouble = self._silence
            elif self._data[0] == UNHEALTHY:
                code = int.from_bytes(self._data[1:3], "little")
                self.trouble = f"it reports error {code:#06x}; check that it spins freely, and has enough current"
                self._requests.send(rplidar.RESET_BYTE)
                yield from self._wait(2.0)
            else:
                yield from self._start_scanning()

    def _start_scanning(self) -> Generator[Scan | None, None, None]:
        if self.settings.express:
            self._requests.send(START_EXPRESS, bytes(5))
        else:
            self._requests.send(START_NORMAL)
        self.trouble = "it answers but sends no whole turn; check that it spins, and 'lidar.rate'"
        answered = yield from self._reply(EXPRESS if self.settings.express else NORMAL, 0)
        if answered:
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
        """Gives the newest turn that each poll completes, until the lidar falls silent."""
        decoder = decode_express if self.settings.express else decode
        until = self._now + SPIN_UP
        angles = np.empty(0)  # of the turn that is under way
        ranges = np.empty(0)
        self._turns.clear()
        while self._now < until:
            beams, self._data = decoder(self._data)
            if len(beams.angle):
                until = self._now + SILENCE
            turn_starts = (len(angles) + beams.first.nonzero()[0]).tolist()
            angles = np.concatenate([angles, beams.angle])
            ranges = np.concatenate([ranges, beams.range])
            self._time_turns(len(turn_starts))
            begin = turn_starts[-2] if len(turn_starts) > 1 else 0
            end = turn_starts[-1] if turn_starts else 0
            scan = self._scan(angles[begin:end], ranges[begin:end], len(angles) - end) if end else None
            angles = angles[end:][-MOST_BEAMS:]
            ranges = ranges[end:][-MOST_BEAMS:]
            yield scan

    def _time_turns(self, begun: int) -> None:
        """The motor has no speed control, so the rate goes with the supply, the belt and the model."""
        if not begun:
            return
        self._turns.extend([self._now] * begun)
        while self._now - self._turns[0] > MEASURED_OVER:
            self._turns.popleft()
        oldest = self._turns[0]
        seconds = self._now - oldest
        if seconds < MEASURED_OVER / 2:
            return
        self._rate = (len(self._turns) - self._turns.count(oldest)) / seconds
        slow = not self.settings.rate and self._rate < 0.9 * self._usual_rate
        self.quiet_after = QUIET_TURNS / (max(self._rate, SLOWEST) if slow else self._usual_rate)

    def _scan(self, angles: np.ndarray, ranges: np.ndarray, since: int) -> Scan | None:
        """One turn in the robot's frame, if it is whole. `since` beams have come after these."""
        order = np.sort(angles)
        gap_across_zero = order[0] + math.tau - order[-1]
        if (order[1:] - order[:-1]).max(initial=gap_across_zero) > WIDEST_GAP:
            return None
        seen = ranges > 0
        if not seen.any():
            self.trouble = "it spins but sees nothing at all; uncover it"
            return None
        if self.settings.mirrored:
            angles = -angles
        points = ranges[seen] * np.exp(1j * (angles[seen] + math.radians(self.settings.angle)))
        later_beams = since + len(angles) - 1 - seen.nonzero()[0]
        ages = later_beams / len(angles) / self._rate
        return Scan(self._now, complex(self.settings.x, self.settings.y) + points, ages)

    def close(self) -> None:
        self._requests.stop_motor()
        self._requests.send(rplidar.STOP_BYTE)
        self.port.close()
