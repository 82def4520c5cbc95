"""The person beside the robot."""

import os
import re
import select
import sys
from typing import Protocol

from plumepilot_core.errors import InputError
from plumepilot_device.control.motion import Steps
from plumepilot_device.outcome import RobotFault
from plumepilot_device.readings import STOP
from plumepilot_device.state.current import State


class Person(Protocol):
    def tell(self, text: str) -> None: ...
    def progress(self, share: float) -> None: ...
    def answer(self, seconds: float | None) -> str | None:
        """The next line typed, if it comes within this time."""


class Terminal:
    def __init__(self) -> None:
        self._shown = -1  # the step of progress that was last printed
        self._typed = b""

    def tell(self, text: str) -> None:
        wipe_bar = "\r\x1b[K" if sys.stderr.isatty() else ""
        print(wipe_bar + text, file=sys.stderr, flush=True)

    def progress(self, share: float) -> None:
        """A terminal gets one bar that grows, and a file a few lines."""
        live = sys.stderr.isatty()
        step = int(share * (40 if live else 5))
        if step == self._shown:
            return
        self._shown = step
        filled = "#" * int(40 * share)
        bar = f"[{filled:40}] {share:4.0%}"
        print(f"\r{bar}" if live else f"{bar}\n", end="", file=sys.stderr, flush=True)

    def answer(self, seconds: float | None) -> str | None:
        while b"\n" not in self._typed:
            readable, _, _ = select.select([0], [], [], seconds)
            if not readable:
                return None
            more = os.read(0, 1024)
            if not more:
                if os.isatty(0):
                    raise KeyboardInterrupt  # Ctrl-D
                raise InputError("a question was not answered; run this in a terminal, or see --yes")
            self._typed += more
        line, _, self._typed = self._typed.partition(b"\n")
        return line.decode(errors="replace").strip()


def agrees(person: Person, question: str) -> bool:
    person.tell(f"{question} [y/N]")
    return (person.answer(None) or "").lower() in ("y", "yes")


def ask_line(person: Person, question: str) -> Steps[tuple[State, str]]:
    """The robot stands while the loop runs on, so that the gate stays alive."""
    person.tell(question)
    while True:
        state = yield STOP
        try:
            line = person.answer(0)
        except InputError as error:
            raise RobotFault("with no lidar, someone must answer the questions; run this in a terminal") from error
        if line is not None:
            return state, line


def ask_number(person: Person, question: str, low: float, high: float) -> Steps[tuple[State, float]]:
    while True:
        state, line = yield from ask_line(person, question)
        found = re.fullmatch(r"([+-]?\d+(?:[.,]\d+)?)\s*(cm|°|deg\w*)?", line.lower())
        if found:
            number = float(found[1].replace(",", "."))
            if low <= number <= high:
                return state, number
        question = f"Type a number from {low:g} to {high:g}."
