"""Keeping away from a source that is hot.

A tracker declares by passing the source. With a stand-off the robot instead turns aside from moves that would take it
near a likely place. A nose cannot sense a source from upwind, so this lowers the risk but cannot remove it.
"""

import math
from collections.abc import Callable

import numpy as np

from plumepilot_core.maths.geometry import distance_to_move, share_inside
from plumepilot_core.source.plume_fit import PlumeFit
from plumepilot_core.trackers.tracker import Move

HEADINGS = np.linspace(-math.pi, math.pi, 16, endpoint=False)
# A heading's worth is a sum of these.
LOYALTY = 0.6  # times the cosine of its angle from the tracker's choice
CURIOSITY = 3.0  # times the information in a reading LOOK moves ahead
CAUTION = 35.0  # times minus the chance of coming too near
WALL = 1.0  # lost if the work rectangle cuts the move short
LOOK = 2.3
MARGIN = 0.15  # metres added to the stand-off for the fit's error

FreeLengths = Callable[[np.ndarray, float], np.ndarray]  # how far the way is clear along unit vectors, up to a length


def safer_heading(wanted: Move, fit: PlumeFit, distance: float, free_lengths: FreeLengths | None) -> float:
    """The tracker's heading, or a safer or more telling one. `distance` is the stand-off."""
    headings = wanted.heading + HEADINGS[:, None]
    dx, dy = wanted.length * np.cos(headings), wanted.length * np.sin(headings)
    reach = LOOK * share_inside(np, fit.place[0], fit.place[1], LOOK * dx, LOOK * dy, fit.box)
    share = share_inside(np, fit.place[0], fit.place[1], dx, dy, fit.box)
    if free_lengths:
        reach = free_lengths(np.exp(1j * headings[:, 0]), LOOK * wanted.length)[:, None] / wanted.length
        share = np.minimum(reach, 1)
    x, y = fit.x - fit.place[0] - share * dx / 2, fit.y - fit.place[1] - share * dy / 2
    nearest = distance_to_move(np, x, y, share * dx / 2, share * dy / 2)  # over the second half of the move
    risk = np.clip((distance + MARGIN - nearest) / (2 * MARGIN), 0, None) @ fit.chance
    information = fit.information(fit.place[0] + reach * dx, fit.place[1] + reach * dy)
    worth = LOYALTY * np.cos(HEADINGS) + CURIOSITY * information - CAUTION * risk - WALL * (share[:, 0] < 0.5)
    return float(headings[np.argmax(worth), 0])
