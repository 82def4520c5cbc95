"""A serial port for the unmodified launchers to open."""

import contextlib
import os
import termios
import tty
from pathlib import Path


class Terminal:
    """A pseudo-terminal, and a link to it that exists while it is plugged in."""

    def __init__(self, link: Path, baud: int | None = None) -> None:
        """A device with a baud rate is understood only at that rate."""
        self.link = link
        self._speed = getattr(termios, f"B{baud}") if baud else None
        self.ends: tuple[int, ...] = ()  # ours, and the robot's
        self.plug(True)

    def plug(self, plugged: bool) -> None:
        if plugged == bool(self.ends):
            return
        self.link.unlink(missing_ok=True)
        for end in self.ends:
            os.close(end)
        self.ends = ()
        if plugged:
            self.ends = os.openpty()
            ours, theirs = self.ends
            tty.setraw(theirs)
            if self._speed:
                settings = termios.tcgetattr(theirs)
                settings[tty.ISPEED] = self._speed
                settings[tty.OSPEED] = self._speed
                termios.tcsetattr(theirs, termios.TCSANOW, settings)
            os.set_blocking(ours, False)
            self.link.symlink_to(os.ttyname(theirs))

    def read(self) -> bytes:
        data = b""
        with contextlib.suppress(BlockingIOError):
            while self.ends:
                piece = os.read(self.ends[0], 4096)
                if not piece:
                    break
                data += piece
        return self._line(data)

    def write(self, data: bytes) -> None:
        with contextlib.suppress(BlockingIOError):  # nobody is reading, and a real line would lose the bytes too
            if self.ends and data:
                os.write(self.ends[0], self._line(data))

    def _line(self, data: bytes) -> bytes:
        """The bytes as they arrive: garbled, if the robot has set another baud rate."""
        if data and self._speed and termios.tcgetattr(self.ends[1])[tty.ISPEED] != self._speed:
            return bytes(byte | 0xE0 for byte in data)
        return data
