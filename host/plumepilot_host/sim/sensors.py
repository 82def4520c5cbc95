"""Models of the robot's sensors, for the compiled trials and for the emulator."""

from typing import NamedTuple

from plumepilot_core.maths.arrays import Array, Namespace, ease
from plumepilot_core.maths.geometry import norm
from plumepilot_core.sensing.concentration import FULL_SCALE
from plumepilot_core.sensing.senses import CLEAN
from plumepilot_host.scenarios.draw_plume import Values

HAZE_SECONDS, HAZE_FULL = 300.0, 900.0  # haze builds with this time constant, and has its stated level at this time
MOX_POWER = 0.7155  # a TGS2620's resistance falls as this power of the ethanol in the air


class GasSensor(NamedTuple):
    response: Array  # what the sensing element holds
    count: Array  # the value that it last published


def with_haze(xp: Namespace, v: Values, plume: Array, time: Array) -> Array:
    built = (1 - xp.exp(-time / HAZE_SECONDS)) / (1 - xp.exp(-HAZE_FULL / HAZE_SECONDS))
    return plume + v["gas.haze"] * v["puffs.level"] * built


def _target(sensor: str, v: Values, gas: Array) -> Array:
    # A metal-oxide sensor lags in its resistance, so its output recovers more slowly than it rises.
    return -((1 + gas / v["gas.background"]) ** -MOX_POWER) if sensor == "mox" else gas


def _publish(xp: Namespace, sensor: str, v: Values, response: Array, noise: Array) -> Array:
    count = -v["gas.background"] / response if sensor == "mox" else v["gas.background"] + response
    return xp.clip(xp.round(count * (1 + v["gas.noise"] * noise)), 0, FULL_SCALE)


def settled(xp: Namespace, sensor: str, v: Values, gas: Array, noise: Array) -> GasSensor:
    response = _target(sensor, v, gas)
    return GasSensor(response, _publish(xp, sensor, v, response, noise))


def expose(
    xp: Namespace, sensor: str, v: Values, old: GasSensor, gas: Array, time: Array, dt: Array, noise: Array
) -> GasSensor:
    """The sensor at `time`, after `dt` in `gas`. Between its updates it repeats its last value."""
    target = _target(sensor, v, gas)
    lag = xp.where(target > old.response, v["gas.rise"], v["gas.decay"])
    response = ease(old.response, target, 1 - xp.exp(-dt / lag))
    clock = time + v["gas.phase"]
    since = clock - v["gas.repeat"] * xp.floor(clock / v["gas.repeat"])
    then = ease(response, old.response, xp.minimum(since / dt, 1))
    return GasSensor(response, xp.where(since < dt, _publish(xp, sensor, v, then, noise), old.count))


def clean_baseline(v: Values) -> Array:
    """What calibration in clean air would give: just above its noise."""
    return v["gas.background"] * (1 + 3 * v["gas.noise"])


def ideal(xp: Namespace, v: Values, gas: Array, noise: Array) -> Array:
    excess = gas * (1 + v["gas.noise"] * noise) - v["gas.threshold"]
    return xp.log1p(xp.where(excess > CLEAN, excess, 0))


def anemometer(xp: Namespace, v: Values, x: Array, y: Array, noise: Array) -> tuple[Array, Array]:
    x, y = x + v["anemometer.noise"] * noise[0], y + v["anemometer.noise"] * noise[1]
    moving = norm(xp, x, y) >= v["anemometer.calm"]
    return x * moving, y * moving
