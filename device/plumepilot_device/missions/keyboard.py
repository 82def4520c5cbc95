"""Driving by hand, through the same gate as any mission."""

import contextlib
import os
import re
import select
import sys
import termios
import tty
from collections.abc import Callable, Iterator

from plumepilot_core.errors import InputError
from plumepilot_device.config.schema import Config
from plumepilot_device.control.log_writer import RunLog
from plumepilot_device.control.motion import Steps
from plumepilot_device.control.session import Setup, run_session
from plumepilot_device.outcome import Outcome, Status
from plumepilot_device.readings import STOP, Command
from plumepilot_device.state.current import State

HELP = "Hold W, A, S, D or an arrow key to drive. Any other key stops the wheels, and Q ends."
WAYS = {  # ahead, and to the left
    b"w": (1, 0),
    b"s": (-1, 0),
    b"a": (0, 1),
    b"d": (0, -1),
    b"\x1b[a": (1, 0),
    b"\x1b[b": (-1, 0),
    b"\x1b[d": (0, 1),
    b"\x1b[c": (0, -1),
}
PRESS = 0.25  # seconds that a key drives for: a terminal tells of repeats, but not of a key's release


@contextlib.contextmanager
def terminal_keys() -> Iterator[Callable[[], bytes]]:
    """Gives a function that returns what has been typed since its last call."""
    if not sys.stdin.isatty():
        raise InputError("keyboard driving needs a terminal; use `ssh -t`")

    def typed() -> bytes:
        try:
            readable, _, _ = select.select([0], [], [], 0)
            if not readable:
                return b""
            return os.read(0, 4096) or b"q"  # the end of the input
        except OSError:  # the terminal has gone
            return b"q"

    before = termios.tcgetattr(0)
    tty.setcbreak(0)
    try:
        yield typed
    finally:
        with contextlib.suppress(termios.error):
            termios.tcsetattr(0, termios.TCSAFLUSH, before)


def _keys_in(typed: bytes) -> list[bytes]:
    """In lower case. An arrow is an escape sequence, which terminals begin in either of two ways."""
    uniform = typed.replace(b"\x1bO", b"\x1b[").lower()
    return re.findall(rb"\x1b\[[0-9;]*.|.", uniform, re.DOTALL)


def run_keyboard(config: Config, setup: Setup, typed: Callable[[], bytes]) -> tuple[Outcome, RunLog]:
    wanted = STOP
    pressed_at = 0.0

    def read_keys(state: State, hold: str, seconds: float) -> Outcome | None:
        """In every cycle, so that a key pressed while the motors are held cannot move them later."""
        nonlocal wanted, pressed_at
        keys = _keys_in(typed())
        if keys:
            ahead, left = WAYS.get(keys[-1], (0, 0))
            wanted = Command(ahead * config.mission.speed, left * config.mission.turn_rate / 2)
            pressed_at = state.time
        if hold or state.time - pressed_at > PRESS:
            wanted = STOP
        return Outcome(Status.STOPPED, "Stopped by the Q key") if b"q" in keys else None

    def steer(log: RunLog) -> Steps[Outcome]:
        while True:
            yield wanted

    return run_session(config, setup, {"mission": "keyboard"}, steer, read_keys)
