"""Serial ports that never block, and that come back after being unplugged."""

import contextlib
import errno
import os

import serial

from plumepilot_device.outcome import RobotFault

RETRY_SECONDS = 0.5
MOST_BYTES = 65536  # read in one cycle, so that a flood cannot hold the loop up
CURES = {
    errno.ENOENT: "there is no such port; check the cable, and see /dev/serial/by-path for the right name",
    errno.EACCES: "permission denied; add yourself to the dialout group and log in again",
    errno.EAGAIN: "another program is using it",
    errno.EBUSY: "another program is using it",
}


class SerialPort:
    def __init__(self, path: str, baud: int) -> None:
        self.path = path
        self._retry_at = 0.0
        self._serial = serial.Serial(baudrate=baud, timeout=0, exclusive=True)
        self._serial.port = path
        try:
            self._serial.open()
        except OSError as error:
            raise RobotFault(f"cannot open {path}: {CURES.get(error.errno or 0, error)}") from error

    def read(self, now: float) -> bytes:
        """All that has arrived. A port that has gone reads as silence, which the gate notices."""
        data = b""
        try:
            if not self._serial.is_open and now >= self._retry_at:
                self._retry_at = now + RETRY_SECONDS
                self._serial.open()
            while self._serial.is_open and len(data) < MOST_BYTES:
                piece = self._serial.read(4096)
                if not piece:
                    break
                data += piece
        except OSError:
            self.close()
        return data

    def write(self, data: bytes) -> None:
        # pyserial's own write spins for as long as the port's buffer is full.
        with contextlib.suppress(OSError):
            if self._serial.is_open:
                os.write(self._serial.fileno(), data)

    def set_dtr(self, level: bool) -> None:
        # A pseudo-terminal has no such line. pyserial remembers the level, and sets it again on reopening.
        with contextlib.suppress(OSError):
            self._serial.dtr = level

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._serial.close()
