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
        self._shown, self._typed = -1, b""

    def tell(self, text: str) -> None:
        print("\r\x1b[K" * sys.stderr.isatty() + text, file=sys.stderr, flush=True)

    def progress(self, share: float) -> None:
        live = sys.stderr.isatty()
        if (step := int(share * (40 if live else 5))) != self._shown:
            self._shown, bar = step, f"[{'#' * int(40 * share):40}] {share:4.0%}"
            print(f"\r{bar}" if live else bar, end="" if live else "\n", file=sys.stderr, flush=True)

    def answer(self, seconds: float | None) -> str | None:
        while b"\n" not in self._typed:
            if not select.select([0], [], [], seconds)[0]:
                return None
            if not (more := os.read(0, 1024)):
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
            if (line := person.answer(0)) is not None:
                return state, line
        except InputError as error:
            raise RobotFault("with no lidar, someone must answer the questions; run this in a terminal") from error


def ask_number(person: Person, question: str, low: float, high: float) -> Steps[tuple[State, float]]:
    while True:
        state, line = yield from ask_line(person, question)
        found = re.fullmatch(r"([+-]?\d+(?:[.,]\d+)?)\s*(cm|°|deg\w*)?", line.lower())
        if found and low <= (number := float(found[1].replace(",", "."))) <= high:
            return state, number
        question = f"Type a number from {low:g} to {high:g}."
