"""What a search is told before it starts: its robot's calibration, and where it may go."""

from collections.abc import Sequence
from typing import NamedTuple

from plumepilot_core.errors import InputError
from plumepilot_core.maths.arrays import Array, finite
from plumepilot_core.maths.geometry import Box

FAR = 1e6  # steps
NO_AREA = (-FAR, FAR, -FAR, FAR)
STAND_OFF = 0.3  # metres that a robot keeps from a source, unless it is told otherwise
NOISE_WIDTHS = 3  # standard deviations by which a baseline lies above clean air
LEAST_NOISE = 0.5  # counts; they are whole numbers

# How the wind is known.
MEASURED = 1.0
STATED = 0.5  # the user gives one direction
NO_WIND = 0.0


class Known(NamedTuple):
    """Lengths are in steps. A flag is 0 or 1, so that the searches of one compiled batch may differ in it."""

    step: Array = 1.0  # in metres
    bounded: Array = 0.0  # whether it has a work area
    box: Box = NO_AREA
    stand_off: Array = 0.0
    counts: Array = 0.0  # whether readings come with the sensor's raw level
    clean: Array = 0.0  # that level in clean air
    noise: Array = 0.0  # its standard deviation there; 0 if the sensor was not calibrated
    rise: Array = 0.0  # seconds: the sensor's time constant as gas comes; 0 if it is not known
    recovery: Array = 0.0  # and as gas goes
    wind: Array = MEASURED
    lidar: Array = 0.0


def known_from(
    max_step: float,
    area: Sequence[float] | None = None,
    stand_off: float = 0.0,
    lag: float | Sequence[float] | None = None,
) -> Known:
    """From a caller's own terms, which are checked. `lag` is one time constant, or the rise's and the recovery's."""
    (step,) = finite(max_step, 0, "max_step must be a positive length")
    if step <= 0:
        raise InputError(f"max_step must be a positive length, not {max_step!r}")
    (stand_off,) = finite(stand_off, 0, "stand_off must be a length")
    if stand_off < 0:
        raise InputError(f"stand_off must be 0 or more, not {stand_off:g}")
    lags = lag if hasattr(lag, "__len__") else (lag or 0, lag or 0)
    rise, recovery = finite(lags, 2, "lag must be seconds, or (rise, recovery)")
    if min(rise, recovery) < 0:
        raise InputError(f"lag must be 0 or more, not {lag!r}")
    known = Known(step=step, stand_off=stand_off / step, rise=rise, recovery=recovery)
    if area is None:
        return known
    x0, x1, y0, y1 = finite(area, 4, "area must be (x0, x1, y0, y1)")
    if x0 >= x1 or y0 >= y1:
        raise InputError(f"area must be (x0, x1, y0, y1) with x0 < x1 and y0 < y1, not {tuple(area)}")
    return known._replace(bounded=1.0, box=(x0 / step, x1 / step, y0 / step, y1 / step))
