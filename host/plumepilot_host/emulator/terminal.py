"""A serial port for the unmodified launchers to open."""

import contextlib
import os
import tty
from pathlib import Path


class Terminal:
    """A pseudo-terminal, and a link to it that exists while it is plugged in."""

    def __init__(self, link: Path) -> None:
        self.link = link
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
            ours, theirs = self.ends = os.openpty()
            tty.setraw(theirs)
            os.set_blocking(ours, False)
            self.link.symlink_to(os.ttyname(theirs))

    def read(self) -> bytes:
        data = b""
        with contextlib.suppress(BlockingIOError):
            while self.ends and (piece := os.read(self.ends[0], 4096)):
                data += piece
        return data

    def write(self, data: bytes) -> None:
        with contextlib.suppress(BlockingIOError):  # nobody is reading, and a real line would lose the bytes too
            if self.ends and data:
                os.write(self.ends[0], data)
