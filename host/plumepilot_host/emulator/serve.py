"""The emulated robot on pseudo-terminals, for the unmodified launchers."""

import contextlib
import json
import math
import os
import select
import socket
import time
import tty
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from plumepilot_core.errors import InputError
from plumepilot_core.files import read_text, write_atomically
from plumepilot_device.clock import SECONDS
from plumepilot_host.emulator.body import Room
from plumepilot_host.emulator.rig import Rig
from plumepilot_host.emulator.robot_file import MARK, robot_file, robot_settings

REAL_TICK = 0.01
RUN_OVER = 2.0  # real seconds without a word to the drive, after which a real-time run has ended


class Terminal:
    """A pseudo-terminal, and a link to it that lasts as long as the emulator."""

    def __init__(self, link: Path) -> None:
        self.master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self.master, False)
        self.link = link
        link.unlink(missing_ok=True)
        link.symlink_to(os.ttyname(self._slave))

    def read(self) -> bytes:
        data = b""
        with contextlib.suppress(BlockingIOError):
            while piece := os.read(self.master, 4096):
                data += piece
        return data

    def write(self, data: bytes) -> None:
        with contextlib.suppress(BlockingIOError):  # nobody is reading, and a real line would lose the bytes too
            os.write(self.master, data)

    def close(self) -> None:
        self.link.unlink(missing_ok=True)
        os.close(self.master)
        os.close(self._slave)


class Emulator:
    """After each run the robot is put back at its start, so one robot.toml serves any number of runs."""

    def __init__(self, room: Room, out: Path, seed: int = 0, real_time: bool = False, **mission: Any) -> None:
        self.room, self.out, self.seed, self.real_time = room, out.resolve(), seed, real_time
        self.config = self.out / "robot.toml"
        if self.config.exists() and not read_text(self.config).startswith(MARK):
            raise InputError(f"{self.config} is not an emulator's, and would be overwritten; choose another --out")
        (self.out / "ports").mkdir(parents=True, exist_ok=True)
        self.rig = Rig(room, seed)
        self._terminals = {name: Terminal(self.out / "ports" / name) for name in self.rig.devices}
        self._listener = socket.create_server(("127.0.0.1", 0))
        settings = robot_settings(room, {name: str(t.link) for name, t in self._terminals.items()}, **mission)
        if not real_time:
            settings["emulator"] = {"clock": f"127.0.0.1:{self._listener.getsockname()[1]}"}
        write_atomically(self.config, robot_file(settings))

    def close(self) -> None:
        self._listener.close()
        for terminal in self._terminals.values():
            terminal.close()

    def _run_until(self, moment: float) -> bool:
        """True if the robot spoke to its drive."""
        received = {name: terminal.read() for name, terminal in self._terminals.items()}
        for name, data in self.rig.run_until(moment, received).items():
            if data:
                self._terminals[name].write(data)
        return bool(received["drive"])

    def runs(self, stop: Callable[[], bool]) -> Iterator[Rig]:
        """Serve until `stop`, and yield the rig at the end of each run."""
        while not stop():
            if self._serve_in_real_time(stop) if self.real_time else self._serve_in_step(stop):
                write_atomically(self.out / "truth.json", json.dumps(truth(self.rig), indent=2) + "\n")
                ended, self.rig = self.rig, Rig(self.room, self.seed)
                yield ended

    def _serve_in_step(self, stop: Callable[[], bool]) -> bool:
        if not select.select([self._listener], [], [], 0.1)[0]:
            return False
        with self._listener.accept()[0] as link, contextlib.suppress(ConnectionError):
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while not stop():
                ready = select.select([link, self._listener], [], [], 0.1)[0]
                if link in ready:
                    request = link.recv(SECONDS.size, socket.MSG_WAITALL)
                    if len(request) < SECONDS.size:
                        break
                    self._run_until(min(SECONDS.unpack(request)[0], self.rig.body.time + 1))
                    link.sendall(SECONDS.pack(self.rig.body.time))
                elif ready:
                    self._listener.accept()[0].close()  # one run at a time
        self._run_until(self.rig.body.time + RUN_OVER)
        return True

    def _serve_in_real_time(self, stop: Callable[[], bool]) -> bool:
        began, heard_at = time.monotonic(), math.inf
        while not stop() and time.monotonic() - heard_at < RUN_OVER:
            select.select([self._terminals["drive"].master], [], [], REAL_TICK)
            if self._run_until(time.monotonic() - began):
                heard_at = time.monotonic()
        return heard_at < math.inf


def truth(rig: Rig) -> dict[str, Any]:
    """What really happened in a run."""
    body = rig.body
    return {
        "source": body.room.source,
        "end": body.pose,
        "closest": body.closest if body.closest < math.inf else None,
        "touched_wall": body.touched_wall,
        "moving": any(body.speeds),
        "seconds": body.time,
    }
