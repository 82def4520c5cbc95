"""What a fit gives."""

from typing import Any, NamedTuple


class Panel(NamedTuple):
    """A plot, as named series of x and y, for the host to draw."""

    x_label: str
    y_label: str
    dots: dict[str, tuple[Any, ...]]
    lines: dict[str, tuple[Any, ...]]


class Result(NamedTuple):
    settings: dict[str, Any]  # of robot.toml, by dotted name
    quality: dict[str, float]
    words: str
    panels: list[Panel]
