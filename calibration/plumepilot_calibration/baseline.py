"""The gas baseline: just above the noise of clean air, since log2 makes a strong hit of the least excess."""

import math
from dataclasses import replace

import numpy as np

from plumepilot_calibration.person import Person
from plumepilot_calibration.result import Panel, Result
from plumepilot_core.errors import InputError
from plumepilot_core.sensing.concentration import FULL_SCALE
from plumepilot_device.config.schema import Config
from plumepilot_device.control.log_writer import RunLog
from plumepilot_device.control.motion import Steps
from plumepilot_device.drivers.gas.pms7003 import FILTERED_AIR, WARM_UP
from plumepilot_device.outcome import Outcome, Status
from plumepilot_device.readings import STOP

INSTRUCTIONS = (
    "Air the room, and keep smoke, cooking and dusty work away. This takes about 4 minutes, and nothing moves."
)
FEWEST, ENOUGH = 20, 100  # values, counting a repeated one once
SHORTEST, LONGEST = 60.0, 420.0  # seconds of a measurement, after the warm-up
# In standard deviations. 1 % of clean readings lie above 2.33, and 4 would waste range; this is midway between, so
# that either is equally far for the error of the estimate.
MARGIN = 3.15
DIRTY = 15_000  # the PMS7003's count in air that no longer passes for clean
SPIKE, TREND, WANDER, RAGGED = 6.0, 2.5, 3.0, 0.35  # the first three are in standard deviations of the noise


def prepare(config: Config) -> Config:
    if not config.gas:
        raise InputError("the robot has no [gas] section")
    return replace(config, wind=None, lidar=None, gyro=None, safety=replace(config.safety, min_voltage=0))


def record(config: Config, log: RunLog, person: Person) -> Steps[Outcome]:
    state = yield STOP
    began, last, values = state.time, state.gas._replace(time=-1), 0
    while (seconds := state.time - began - WARM_UP) < LONGEST and (values < ENOUGH or seconds < SHORTEST):
        if state.gas.time != last.time:
            log.write("sample", time=round(state.time, 3), level=state.gas.level)
            values += seconds >= 0 and state.gas.level != last.level
            last = state.gas
            person.progress(
                0.1 * min(1 + seconds / WARM_UP, 1) + 0.9 * max(min(values / ENOUGH, seconds / SHORTEST, 1), 0)
            )
        state = yield STOP
    return Outcome(Status.FOUND, "Recorded the baseline")


def fit(times: np.ndarray, counts: np.ndarray, dust: bool = True) -> Result:
    """`dust` is false for an analogue sensor, whose clean air may read anything."""
    # Zeros are a sensor that has just started, unless the air is so pure that zero is usual.
    zeros = times[counts == 0] if counts.max() > FILTERED_AIR and np.median(counts[counts > 0]) > FILTERED_AIR else []
    warm = times >= max([times[0], *zeros]) + WARM_UP
    new = np.diff(counts, prepend=math.nan) != 0
    at, values = times[warm & new], counts[warm & new]
    if (counts[warm] >= FULL_SCALE).any():
        raise InputError("the air is not clean: the sensor was saturated; air the room, and measure again")
    if len(values) < FEWEST:
        has = f"{len(values)} different values after the {WARM_UP:.0f} s of warm-up, in {np.ptp(times):.0f} s in all"
        cure = "record for 4 minutes, and check that the count changes"
        restart = f". A count of 0 at {max(zeros) - times[0]:.0f} s was taken for a restart" if len(zeros) else ""
        raise InputError(f"the recording has {has}, and needs {FEWEST}; {cure}{restart}")
    if dust and np.median(values) > DIRTY:
        raise InputError(
            f"the air is not clean: the count is about {np.median(values):.0f}, and the limit is {DIRTY}; air the room"
        )
    steady = _steady(at, values)
    mean, deviation = float(values[steady].mean()), float(values[steady].std(ddof=1))
    baseline = min(math.ceil(mean + MARGIN * deviation), FULL_SCALE - 1)
    error = math.sqrt((1 + MARGIN**2 / 2) / steady.sum())
    quality = {"values": int(steady.sum()), "deviation": round(deviation, 1), "margin_error": round(error, 2)}
    words = (
        f"The baseline is {baseline}. Clean air reads {mean:.0f} ± {deviation:.0f}, over {steady.sum()} values, "
        f"so it lies {MARGIN} ± {error:.2f} standard deviations above."
    ) + " A longer recording would be surer." * (error > 0.35)
    ends = [at[0] - times[0], at[-1] - times[0]]
    dots = {"values used": (at - times[0], values), "warm-up": (times[~warm & new] - times[0], counts[~warm & new])}
    panel = Panel("time (s)", "count", dots, {"baseline": (ends, [baseline] * 2), "mean": (ends, [mean] * 2)})
    return Result({"gas.baseline": baseline, "gas.clean": round(mean)}, quality, words, [panel])


def _steady(at: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Which values are noise. One in a hundred may be a speck of dust; more is a puff."""
    middle = np.median(values)
    line = np.polyval(np.polyfit(at - at[0], values, 1), at - at[0]) if np.ptp(at) else np.full(len(at), middle)
    noise = max(1.48 * np.median(np.abs(values - line - np.median(values - line))), 1)
    plain = np.abs(values - middle) < SPIKE * max(1.48 * np.median(np.abs(values - middle)), 1)
    mean, spread, change = values[plain].mean(), values[plain].std(), line[-1] - line[0]
    if (~plain).sum() > max(len(values) // 100, 1):
        problem = f"it reached {values[np.argmax(np.abs(values - middle))]:.0f}, where {middle:.0f} is usual"
    elif plain.all() and abs(change) > max(TREND * noise, 0.05 * mean):
        problem = f"it {'rose' if change > 0 else 'fell'} from about {line[0]:.0f} to {line[-1]:.0f}"
    elif not plain.all():
        plain[plain] = _steady(at[plain], values[plain])
        return plain
    elif spread > max(RAGGED * mean, 0.3 * FILTERED_AIR) or spread > max(
        WANDER * np.diff(values).std() / 2**0.5, 0.05 * mean
    ):
        problem = f"it wandered between {values.min():.0f} and {values.max():.0f}"
    else:
        return plain
    raise InputError(f"the count is not steady: {problem}; let the air clear and the sensor settle, and measure again")
