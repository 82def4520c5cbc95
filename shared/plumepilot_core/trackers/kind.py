"""What a kind of tracker is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from plumepilot_core.maths.arrays import Array, Namespace, Params

NOISES = 3  # uniform draws that a step takes: two for the tracker, one for getting out of a corner


class Observation(NamedTuple):
    """One reading. Wind and pose share a frame, and x and y are in steps."""

    concentration: Array
    wind_x: Array
    wind_y: Array
    x: Array
    y: Array
    heading: Array


class Action(NamedTuple):
    heading: Array
    length: Array  # in steps, at most 1
    shares: Array = None  # each rule's say in this decision, if there are rules
    inputs: Array = None  # what the rules were given


class Setting(NamedTuple):
    """A number in a model's settings.csv. Training starts at `start` and stays between `low` and `high`."""

    name: str
    start: float
    low: float
    high: float
    unit: str
    meaning: str


class Variable(NamedTuple):
    """An input or output of a rule table.

    An input's `words` are a subject and terms for evenly spaced values from low to high, as in "odor is weak|strong".
    An output's are a phrase with {} for its value.
    """

    name: str
    low: float
    high: float
    unit: str
    meaning: str
    words: str

    @property
    def listed(self) -> dict[str, Any]:
        """As model.json has it."""
        return {"name": self.name, "unit": self.unit, "low": self.low, "high": self.high, "meaning": self.meaning}


@dataclass(frozen=True)
class RuleLayout:
    inputs: tuple[Variable, ...]
    outputs: tuple[Variable, ...]
    columns: tuple[Setting, ...]  # further numbers that each rule has
    most_rules: int
    table: Callable[..., tuple[Any, Any]]  # (xp, params, inputs) -> (outputs before their limits, the rules' shares)

    def infer(self, xp: Namespace, params: Params, inputs: Any) -> tuple[Any, Any]:
        """By the model's network, if it has one in place of its table."""
        return (params["network"](inputs), None) if "network" in params else self.table(xp, params, inputs)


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

    @property
    def blind(self) -> bool:
        return self.summary.startswith("odor-blind")


def no_memory(*_: Any) -> tuple[()]:
    return ()
