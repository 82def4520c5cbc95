"""The Lévy taxis step, and two hand-made ways to set its parameters.

Both are stand-ins: the formulas of Adaptive Lévy Taxis (Emery et al., 2017) and the rules of Fuzzy Lévy Taxis (Chen and
Huang, 2020) were not available to us. Beating them does not reproduce a published comparison.
"""

import math
from functools import partial

from plumepilot_core.maths.arrays import TINY, Array, Namespace, Params
from plumepilot_core.maths.geometry import wrap
from plumepilot_core.moves.kind import Action, Kind, no_memory
from plumepilot_core.rules.variables import Setting, Variable
from plumepilot_core.sensing.samples import Observation
from plumepilot_core.sensing.senses import Senses

SHORTEST = 0.5  # L_min, in steps
PARAMETERS = (
    Variable("mu", 1.02, 3, "", "step-length exponent: low gives long steps", "add {} to mu"),
    Variable("alpha", 0, 1, "", "how closely the bias is followed: 0 is a random heading", "add {} to alpha"),
    Variable("beta", 0, 1, "", "weight of upwind against the present heading", "add {} to beta"),
)


def upwind_of(xp: Namespace, now: Observation) -> Array:
    """The heading into the present wind, or the present heading in calm air."""
    calm = (now.wind_x == 0) & (now.wind_y == 0)
    return xp.where(calm, now.heading, xp.arctan2(-now.wind_y, -now.wind_x))


def taxis(xp: Namespace, now: Observation, settings: Array, noise: Array) -> Action:
    """One move. `settings` are mu, alpha and beta, each as a share of its range."""
    mu, alpha, beta = (
        parameter.low + (parameter.high - parameter.low) * xp.clip(settings[i], 0, 1)
        for i, parameter in enumerate(PARAMETERS)
    )
    # Blending the raw angles, as published, points the wrong way across the seam at pi.
    bias = now.heading + beta * wrap(xp, upwind_of(xp, now) - now.heading)
    turn = 2 * xp.arctan((1 - alpha) / (1 + alpha) * xp.tan(math.pi * (noise[0] - 0.5)))
    stretch = xp.log(xp.maximum(noise[1], TINY)) / (1 - mu)
    return Action(bias + turn, SHORTEST * xp.exp(xp.minimum(stretch, -math.log(SHORTEST))))


def _gradient(xp: Namespace, params: Params, senses: Senses) -> Array:
    """The change of odor, from -1 for a full fall to 1 for a full rise."""
    return xp.clip(senses.rise / (params["full_rise"] * senses.peak + TINY), -1, 1)


def _adaptive(
    xp: Namespace, params: Params, memory: tuple[()], senses: Senses, noise: Array
) -> tuple[tuple[()], Action]:
    rise = _gradient(xp, params, senses)
    settings = [params[parameter.name] + params[f"{parameter.name}_per_rise"] * rise for parameter in PARAMETERS]
    return memory, taxis(xp, senses.now, settings, noise)


# Starting conclusions (mu, alpha, beta) for each odor level and trend; 0, 0.5 and 1 are low, middle and high.
_TABLE: dict[str, dict[str, tuple[float, ...]]] = {
    "low": {"falling": (1, 0, 0), "flat": (0.5, 0, 0.5), "rising": (0, 1, 1)},
    "middle": {"falling": (1, 0.5, 0.5), "flat": (0.5, 1, 1), "rising": (0, 1, 1)},
    "high": {"falling": (1, 0.5, 1), "flat": (1, 1, 1), "rising": (0.5, 1, 1)},
}
_POINTS = 21  # samples of the output sets, which reach half a range past each end so that the centroid can too


def _mamdani(
    xp: Namespace, params: Params, memory: tuple[()], senses: Senses, noise: Array
) -> tuple[tuple[()], Action]:
    """Each rule cuts its output set off at its firing. A parameter is the centroid of all the cut sets together."""

    def triangle(value: Array, peak: Array) -> Array:
        return xp.maximum(1 - 2 * xp.abs(value - peak), 0)

    trend = (_gradient(xp, params, senses) + 1) / 2
    points = xp.linspace(-0.5, 1.5, _POINTS).reshape(-1, *[1] * xp.ndim(trend))
    settings = []
    for parameter in PARAMETERS:
        shape = 0
        for i, (level, row) in enumerate(_TABLE.items()):
            for j, change in enumerate(row):
                firing = xp.minimum(triangle(senses.odor, i / 2), triangle(trend, j / 2))
                conclusion = triangle(points, params[f"{level}_{change}_{parameter.name}"])
                shape = xp.maximum(shape, xp.minimum(firing, conclusion))
        settings.append(xp.sum(shape * points, axis=0) / xp.sum(shape, axis=0))
    return memory, taxis(xp, senses.now, settings, noise)


_stand_in = partial(Kind, stand_in=True)
_FULL_RISE = Setting("full_rise", 0.5, 0.02, 1, "of the peak", "change of odor that counts as a full rise or fall")
ADAPTIVE = _stand_in(
    "levy-adaptive",
    "stand-in for Adaptive Lévy Taxis: parameters linear in the change of odor",
    no_memory,
    _adaptive,
    (
        _FULL_RISE,
        *(
            Setting(parameter.name, 0.5, 0, 1, "of its range", f"{parameter.name} in steady odor")
            for parameter in PARAMETERS
        ),
        *(
            Setting(
                f"{parameter.name}_per_rise", slope, -1, 1, "of its range", f"change of {parameter.name} at a full rise"
            )
            for parameter, slope in zip(PARAMETERS, (-0.5, 0.5, 0.5), strict=True)
        ),
    ),
)
MAMDANI = _stand_in(
    "levy-mamdani",
    "stand-in for Fuzzy Lévy Taxis: nine Mamdani rules on odor and its change",
    no_memory,
    _mamdani,
    (
        _FULL_RISE,
        *(
            Setting(
                f"{level}_{change}_{parameter.name}",
                peak,
                0,
                1,
                "of its range",
                f"{parameter.name} if odor is {level}, {change}",
            )
            for level, row in _TABLE.items()
            for change, peaks in row.items()
            for parameter, peak in zip(PARAMETERS, peaks, strict=True)
        ),
    ),
)
