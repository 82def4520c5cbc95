"""What a search is told at each stop."""

from typing import NamedTuple

from plumepilot_core.maths.arrays import Array
from plumepilot_core.maths.geometry import Pose


class Observation(NamedTuple):
    """One reading. Wind and pose share a frame, and x and y are in steps."""

    concentration: Array
    wind_x: Array
    wind_y: Array
    x: Array
    y: Array
    heading: Array


class Sample(NamedTuple):
    """All that a decision depends on, besides the samples before it."""

    time: float
    level: float  # the gas sensor's count, or NaN from a simulated one that gives none
    wind: tuple[float, float]
    pose: tuple[float, ...]  # x, y and heading

    @property
    def frame(self) -> Pose:
        x, y, heading = self.pose
        return Pose(complex(x, y), heading)
