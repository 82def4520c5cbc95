"""Starting the GPIO guard, and talking to it without waiting."""

import contextlib
import hashlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence

from plumepilot_device.guard.wiring import Report, Wiring
from plumepilot_device.hardware.clock import Clock
from plumepilot_device.outcome import RobotFault

# If the guard is killed, its shell starts another with no input, which switches the motors off and ends. The command
# is kept out of the shell's own arguments, so that killing Python or PlumePilot by name spares it.
SHELL = """trap "" INT TERM HUP QUIT
guard() { "$GUARD" -m "$MODULE" "$WIRING" "$CLAIM"; }
guard || guard </dev/null"""
CLOSE_SECONDS = 0.25


class GuardProcess:
    def __init__(self, wiring: Wiring, libraries: str, clock: Clock) -> None:
        self._clock = clock
        self._rest = b""
        self._pid = 0  # the guard's, while it is known to run
        self._sent = 0  # the number of the last command
        self._answered = 0  # and of the last that was carried out
        self._report: Report | None = None
        self._socket, theirs = socket.socketpair()
        paths = [libraries, *map(os.path.abspath, sys.path)]
        # A machine has one set of real pins, whichever library drives them. Each emulator has its own.
        claim = hashlib.sha256(libraries.encode()).hexdigest()[:16]
        names = {
            "GUARD": sys.executable,
            "MODULE": "plumepilot_device.guard",
            "WIRING": json.dumps(wiring),
            "CLAIM": claim,
        }
        with theirs:
            self._shell = subprocess.Popen(
                ["sh", "-c", SHELL],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/tmp",  # lgpio makes a pipe in the working folder
                env=os.environ | names | {"PYTHONPATH": os.pathsep.join(filter(None, paths)), "PYTHONSAFEPATH": "1"},
                start_new_session=True,  # out of reach of Ctrl-C and Ctrl-Z
            )
        self._socket.setblocking(False)

    def send(self, duties: Sequence[float]) -> None:
        self._sent += 1
        with contextlib.suppress(OSError):  # `newest` finds out why
            self._socket.send(json.dumps([self._sent, time.monotonic(), *duties]).encode() + b"\n")
        self._clock.catch_up(self._socket, lambda: self._read() >= self._sent)

    def newest(self) -> Report | None:
        """The last report since the last call, if one came."""
        self._read()
        report = self._report
        self._report = None
        return report

    def _read(self) -> int:
        """Gives the number of the last command that was carried out."""
        while True:
            try:
                data = self._socket.recv(65536)
            except BlockingIOError:
                return self._answered
            except ConnectionError:
                data = b""
            if not data:
                self._pid = 0
                raise RobotFault("the GPIO guard has ended")
            *lines, self._rest = (self._rest + data).split(b"\n")
            for message in map(json.loads, lines):
                if "error" in message:
                    self._pid = 0
                    raise RobotFault(message["error"])
                self._pid = message.get("pid", self._pid)
                if "report" in message:
                    edges, pressed = message["report"]
                    self._report = Report(edges, pressed)
                    self._answered = message["number"]

    def kill(self) -> None:
        """For a guard that has stopped answering. Its shell then switches the motors off."""
        with contextlib.suppress(ProcessLookupError):
            if self._pid and os.getpgid(self._pid) == self._shell.pid:
                os.kill(self._pid, signal.SIGKILL)

    def close(self) -> None:
        self._socket.close()
        try:
            self._shell.wait(CLOSE_SECONDS)
        except subprocess.TimeoutExpired:
            self.kill()
