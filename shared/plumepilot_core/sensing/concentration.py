"""From a gas sensor's counts to the tracker's concentration."""

from plumepilot_core.maths.arrays import Array, Namespace

FULL_SCALE = 65535  # of a gas sensor's counts
HAZE_GROWTH = 1.08  # the most that the room's haze is taken to grow from one observation to the next
EARLY_GROWTH = 1.0  # more at first: smoke that is added steadily grows by 1 / n in its nth step
HAZE_MARGIN = 1.3  # a count must be this many times the haze to be a plume
USUAL_GAP = 0.12  # how far above clean air a particle counter's baseline lies, as a share of its count


def rescale(xp: Namespace, count: Array, baseline: Array) -> Array:
    """C = log2(count - baseline), and 0 in clean air."""
    return xp.log2(xp.maximum(count - baseline, 1))


def offset_of(xp: Namespace, clean: Array, calibrated: Array) -> Array:
    """The part of clean air's count that is the sensor's own, and no haze.

    Haze is noisy. So a count that is far steadier than a particle counter's, such as a metal-oxide sensor's 1 V in
    clean air, must be mostly offset.
    """
    return xp.maximum(clean - (calibrated - clean) / USUAL_GAP, 0)


def follow_haze(
    xp: Namespace, haze: Array, count: Array, calibrated: Array, taken: Array, offset: Array = 0.0
) -> tuple[Array, Array]:
    """The room's haze after this observation, and the baseline for it. Start with haze = the first count.

    `taken` counts the earlier observations.

    Haze falls at once with the count and rises slowly, so a plume stands out from it while a filling room does not.
    """
    baseline = xp.maximum(calibrated, offset + HAZE_MARGIN * (haze - offset))
    growth = HAZE_GROWTH + EARLY_GROWTH / (taken + 1)
    highest = offset + growth * (baseline - offset) / HAZE_MARGIN
    return xp.minimum(count, highest), baseline
