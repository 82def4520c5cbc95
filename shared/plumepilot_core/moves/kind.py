"""What a kind of tracker is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from plumepilot_core.maths.arrays import Array
from plumepilot_core.rules.variables import RuleLayout, Setting

NOISES = 3  # uniform draws that a step takes: two for the tracker, one for getting out of a corner


class Action(NamedTuple):
    heading: Array
    length: Array  # in steps, at most 1
    shares: Array = None  # each rule's say in this decision, if there are rules
    inputs: Array = None  # what the rules were given
    worth: Array = None  # of each of the outlook's headings, from a tracker that has weighed them all


@dataclass(frozen=True)
class Kind:
    """A tracker as two pure functions.

    start(xp, params, senses, noise) -> memory
    step(xp, params, memory, senses, noise) -> (memory, Action)
    """

    name: str
    summary: str
    start: Callable[..., Any]
    step: Callable[..., tuple[Any, Action]]
    settings: tuple[Setting, ...] = ()
    rules: RuleLayout | None = None
    escapes: bool = True  # whether it gets the shared reflex for corners, which heeds odor
    odor_blind: bool = False  # such a one is a reference, and odor never decides what its mission does
    heeds_belief: bool = False  # its step takes an `Outlook` as a sixth argument, or None where no belief is kept
    stand_in: bool = False  # for a published method whose formulas we could not obtain


def no_memory(*_: Any) -> tuple[()]:
    return ()
