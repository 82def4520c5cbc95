"""What a fit gives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Values = Sequence[float] | np.ndarray
Settings = dict[str, float | list[int]]  # of robot.toml, by dotted name


class Panel(NamedTuple):
    """A plot, as named series of x and y, for the host to draw."""

    x_label: str
    y_label: str
    dots: dict[str, tuple[Values, Values]]
    lines: dict[str, tuple[Values, Values]]


class Result(NamedTuple):
    settings: Settings
    quality: dict[str, float]
    words: str
    panels: list[Panel]
