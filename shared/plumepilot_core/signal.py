"""From a gas sensor's counts to the tracker's concentration."""

from typing import NamedTuple

from plumepilot_core.arrays import Array, Namespace

HAZE_READINGS = 8  # observations, one a move, over which the lowest count is taken for the room's haze
HAZE_MARGIN = 1.4  # a count must be this many times the haze to be a plume


class Haze(NamedTuple):
    counts: tuple[Array, ...]  # the latest observations, oldest first


def rescale(xp: Namespace, count: Array, baseline: Array) -> Array:
    """C = log2(count - baseline), and 0 in clean air."""
    return xp.log2(xp.maximum(count - baseline, 1))


def first_haze(count: Array) -> Haze:
    return Haze((count,) * HAZE_READINGS)


def follow_haze(xp: Namespace, haze: Haze, count: Array, calibrated: Array) -> tuple[Haze, Array]:
    """A baseline that rises as the room fills with smoke, and never falls below the calibrated one."""
    counts = (*haze.counts[1:], count)
    return Haze(counts), xp.maximum(calibrated, HAZE_MARGIN * xp.min(xp.stack(counts), axis=0))
