"""Long work that is done a piece at a time."""

from collections.abc import Generator
from typing import TypeVar

T = TypeVar("T")
Pieces = Generator[None, None, T]  # work that pauses now and then, so that no cycle of the robot's loop takes long


def finish(work: Pieces[T]) -> tuple[T, int]:
    """Its result, and how often it paused."""
    pauses = 0
    while True:
        try:
            next(work)
        except StopIteration as end:
            return end.value, pauses
        pauses += 1
