"""What every way of locating a source offers."""

from typing import NamedTuple, Protocol

from plumepilot_core.sensing.samples import Sample


class Estimate(NamedTuple):
    place: tuple[float, float]
    uncertainty: float  # metres round the place


class Estimator(Protocol):
    def observe(self, sample: Sample) -> None:
        """Takes in the readings of one stop."""

    def estimate(self) -> Estimate | None:
        """Where the source is, once that is sure enough to declare."""
