"""What every tracker makes of its readings first: odor without the sensor's gain, and wind without its speed."""

from typing import NamedTuple

from plumepilot_core.maths.arrays import TINY, Array, Namespace, Params, ease
from plumepilot_core.maths.geometry import norm, unit
from plumepilot_core.rules.variables import Setting
from plumepilot_core.sensing.samples import Observation

CLEAN = 1e-3  # concentrations below this are rounding dust
SETTINGS = (
    Setting("peak_fade", 0.02, 0, 0.08, "per step", "how fast the strongest odor so far is forgotten"),
    Setting("sharpen", 2.5, 0, 4, "", "how much small differences are stretched when all readings lie near the peak"),
    Setting("wind_rate", 0.12, 0.01, 0.5, "per step", "how fast the mean wind follows the present wind"),
    Setting("wind_haste", 0.2, 0, 1, "per step", "how much faster when readings are smooth, as they are indoors"),
)
USUAL_CONTRAST = 0.35  # as a share of the peak, among thin puffs
CONTRAST_RATE = 0.12  # per step: how fast the contrast follows the readings
SWING_RATE = 0.1  # per step
SHORT_MOVE = 0.6  # a move that gets less than this share of its way was blocked
SLOPE_RATE = 0.15  # how fast the odor gradient, which stands in for the wind in calm air, is renewed
CALM = 0.5  # unit wind vectors whose mean is shorter than this show no steady direction


class Senses(NamedTuple):
    """Lengths are in steps, here and in every tracker."""

    now: Observation
    steps: Array  # readings so far
    peak: Array  # the strongest concentration, slowly fading
    contrast: Array  # how far below the peak a reading usually is, when it is not 0
    odor: Array  # concentration / peak, stretched to the usual contrast
    dimming: Array  # what earlier odors are worth now; below 1 only at a new peak
    rise: Array  # change of concentration since the last reading
    wind_x: Array  # mean of the wind's unit vectors
    wind_y: Array
    swing: Array  # mean of 1 - cos(angle between present and mean wind)
    slope_x: Array  # where odor has been rising
    slope_y: Array
    up_x: Array  # unit vector up the mean wind
    up_y: Array
    gust: Array  # sine of the angle from the mean wind to the present wind
    blocked: Array  # moves in a row that fell short

    @property
    def smooth(self) -> Array:
        """From 0 for the ragged readings of thin puffs, towards 1 for a slow sensor in a smoky room."""
        return (self.contrast < USUAL_CONTRAST) * (1 - (self.contrast / USUAL_CONTRAST) ** 2)

    def offset(self, x: Array, y: Array) -> tuple[Array, Array]:
        """How far the robot is upwind of a point, and how far to its left when facing upwind."""
        dx, dy = self.now.x - x, self.now.y - y
        return dx * self.up_x + dy * self.up_y, dy * self.up_x - dx * self.up_y

    def heading(self, xp: Namespace, upwind: Array, left: Array) -> Array:
        """The heading of a move given in the wind's frame."""
        return xp.arctan2(upwind * self.up_y + left * self.up_x, upwind * self.up_x - left * self.up_y)


def start(xp: Namespace, now: Observation) -> Senses:
    zero = xp.zeros_like(now.x)
    blank = Senses._make([now, *[zero] * (len(Senses._fields) - 1)])
    return blank._replace(contrast=zero + USUAL_CONTRAST, up_x=xp.cos(now.heading), up_y=xp.sin(now.heading))


def _power(xp: Namespace, share: Array, exponent: Array) -> Array:
    """For shares up to 1. XLA vectorises exp and log, but not the power function."""
    return xp.exp(xp.maximum(exponent * xp.log(xp.clip(share, TINY, 1)), -20))


def update(xp: Namespace, params: Params, old: Senses, now: Observation, asked: Array) -> Senses:
    """Take in one reading. `asked` is the length of the move that led to it."""
    steps = old.steps + 1
    level = xp.where(now.concentration > CLEAN, now.concentration, 0)
    # Thin puffs give readings all over the range. A slow sensor in a smoky room gives them near the top only, and
    # there a tenth less is a real loss.
    stretch = 1 / _power(xp, xp.maximum(old.contrast / USUAL_CONTRAST, 0.25), params["sharpen"])
    peak = xp.maximum(old.peak * (1 - params["peak_fade"] / stretch), level)
    share = level / (peak + TINY)
    contrast = ease(old.contrast, 1 - share, CONTRAST_RATE * ((level > 0) & (level < peak)))
    odor = xp.where(level > 0, _power(xp, share, stretch), 0)
    dimming = _power(xp, (old.peak + TINY) / (peak + TINY), stretch)
    rise = now.concentration - old.now.concentration
    dx, dy = now.x - old.now.x, now.y - old.now.y
    blocked = xp.where(norm(xp, dx, dy) < SHORT_MOVE * asked, old.blocked + 1, 0)

    flow_x, flow_y = unit(xp, now.wind_x, now.wind_y)
    off_the_mean = xp.where(steps > 1, 1 + flow_x * old.up_x + flow_y * old.up_y, 0)
    swing = ease(old.swing, off_the_mean, SWING_RATE)
    rate = xp.clip(params["wind_rate"] + params["wind_haste"] * old.smooth, 1 / steps, 1)
    wind_x, wind_y = ease(old.wind_x, flow_x, rate), ease(old.wind_y, flow_y, rate)

    # With no steady wind, "upwind" is where odor rises; with neither, it stays as it was.
    climb = xp.where(peak > 0, rise / (peak + TINY), 0)
    slope_x, slope_y = ease(old.slope_x, climb * dx, SLOPE_RATE), ease(old.slope_y, climb * dy, SLOPE_RATE)
    calm = norm(xp, wind_x, wind_y) < CALM
    up_x = xp.where(calm, slope_x + 1e-4 * old.up_x, -wind_x)
    up_y = xp.where(calm, slope_y + 1e-4 * old.up_y, -wind_y)
    up_x, up_y = unit(xp, up_x, up_y)
    gust = flow_x * up_y - flow_y * up_x
    return Senses(
        now=now,
        steps=steps,
        peak=peak,
        contrast=contrast,
        odor=odor,
        dimming=dimming,
        rise=rise,
        wind_x=wind_x,
        wind_y=wind_y,
        swing=swing,
        slope_x=slope_x,
        slope_y=slope_y,
        up_x=up_x,
        up_y=up_y,
        gust=gust,
        blocked=blocked,
    )
