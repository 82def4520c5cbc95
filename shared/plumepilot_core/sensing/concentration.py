"""From a gas sensor's counts to the tracker's concentration."""

from plumepilot_core.maths.arrays import Array, Namespace

FULL_SCALE = 65535  # of a gas sensor's counts
HAZE_GROWTH = 1.08  # the most that the room's haze is taken to grow from one observation to the next
EARLY_GROWTH = 1.0  # more at first: smoke that is added steadily grows by 1 / n in its nth step
HAZE_MARGIN = 1.3  # a count must be this many times the haze to be a plume


def rescale(xp: Namespace, count: Array, baseline: Array) -> Array:
    """C = log2(count - baseline), and 0 in clean air."""
    return xp.log2(xp.maximum(count - baseline, 1))


def follow_haze(xp: Namespace, haze: Array, count: Array, calibrated: Array, taken: Array) -> tuple[Array, Array]:
    """The room's haze after this observation, and the baseline for it. Start with haze = the first count.

    `taken` counts the earlier observations.

    Haze falls at once with the count and rises slowly, so a plume stands out from it while a filling room does not.
    """
    baseline = xp.maximum(calibrated, HAZE_MARGIN * haze)
    growth = HAZE_GROWTH + EARLY_GROWTH / (taken + 1)
    return xp.minimum(count, growth * baseline / HAZE_MARGIN), baseline
