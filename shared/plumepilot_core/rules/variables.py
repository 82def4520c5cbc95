"""The numbers that a model is made of: its settings, and a rule table's inputs and outputs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from plumepilot_core.maths.arrays import Namespace, Params


class Setting(NamedTuple):
    """A number in a model's settings.csv. Training starts at `start` and stays between `low` and `high`."""

    name: str
    start: float
    low: float
    high: float
    unit: str
    meaning: str


class Term(NamedTuple):
    """A Gaussian set that means the same in every rule."""

    name: str
    centre: float
    width: float


class Variable(NamedTuple):
    """An input or output of a rule table.

    An input's `words` are a subject and terms for evenly spaced values from low to high, as in "odor is weak|strong".
    If it has fixed `terms`, they are a phrase with {} for the term. An output's are a phrase with {} for its value.
    """

    name: str
    low: float
    high: float
    unit: str
    meaning: str
    words: str
    terms: tuple[Term, ...] = ()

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

    @property
    def worded(self) -> bool:
        """Whether a rule names its inputs' fixed terms, and concludes plain numbers that lie within their ranges."""
        return bool(self.inputs[0].terms)

    def infer(self, xp: Namespace, params: Params, inputs: Any) -> tuple[Any, Any]:
        """By the model's network, if it has one in place of its table."""
        return (params["network"](inputs), None) if "network" in params else self.table(xp, params, inputs)
