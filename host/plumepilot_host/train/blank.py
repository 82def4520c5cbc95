"""Where training from scratch starts."""

import numpy as np

from plumepilot_core.rules.table import blank_rules
from plumepilot_core.trackers import plume
from plumepilot_core.trackers.kind import Kind
from plumepilot_core.trackers.model import TrackerModel, starting_settings

# The situations that the plume tracker tells apart: each rule's name, its sets as (centre, width), and the slopes that
# it may learn. The rules start as a crude surge and cast, and what to do in each situation is left to training.
SITUATIONS: dict[str, tuple[dict[str, tuple[float, float]], tuple[str, ...]]] = {
    "search": ({"trail": (0, 0.15), "lost": (1, 2)}, ("angle*lost", "reach*lost")),
    "search on": ({"trail": (0, 0.15), "lost": (6, 2)}, ("angle*ahead", "angle*lost", "reach*lost")),
    "in the plume": ({"odor": (0.8, 0.4), "lost": (0, 0.7)}, ("angle*recent", "reach*trend")),
    "odor all round": (
        {"recent": (0.6, 0.25), "odor": (0.4, 0.2), "lost": (2, 1)},
        ("angle*odor", "angle*lost", "reach*trend"),
    ),
    "just lost": ({"trail": (1, 0.2), "lost": (1.5, 0.7)}, ("angle*recent", "angle*lost", "reach*lost")),
    "long lost": ({"trail": (1, 0.3), "lost": (5, 1.5)}, ("angle*ahead", "angle*lost", "reach*lost")),
    "smoky room": ({"contrast": (0.18, 0.08), "lost": (0, 1)}, ("angle*odor", "angle*past_best")),
    "lost in smoke": ({"contrast": (0.18, 0.08), "trail": (1, 0.2), "lost": (3, 1.5)}, ("angle*ahead", "reach*lost")),
    "swirling air": ({"swing": (0.55, 0.1), "trail": (1, 0.2)}, ("angle*odor", "angle*past_best", "reach*lost")),
    "near a wall": ({"walled": (1, 0.3), "odor": (0, 0.3)}, ("angle*lost", "reach*lost")),
}
FIRST_CONCLUSION = {"angle": 60, "length": 1, "reach": 1, "follow": 0, "home": 0}
FIRST_SLOPES = {"reach*lost": 1}  # casts widen
SURGING = "in the plume"  # the one rule that starts by going upwind


def blank_model(kind: Kind) -> TrackerModel:
    """An untrained model of any kind but MCOTSK, which DDPG starts from random weights."""
    if kind.rules is None:
        return TrackerModel(kind, starting_settings(kind))
    inputs, outputs = [v.name for v in plume.INPUTS], [v.name for v in plume.OUTPUTS]
    params = blank_rules(kind.rules, len(SITUATIONS))
    params["constants"][:] = np.array([[FIRST_CONCLUSION[name]] for name in outputs])
    for r, (sets, slopes) in enumerate(SITUATIONS.values()):
        for name, (centre, width) in sets.items():
            params["centres"][inputs.index(name), r], params["widths"][inputs.index(name), r] = centre, width
        for slope in slopes:
            output, source = slope.split("*")
            params["slopes"][outputs.index(output), inputs.index(source), r] = FIRST_SLOPES.get(slope, 0)
    params["constants"][outputs.index("angle"), list(SITUATIONS).index(SURGING)] = 0
    return TrackerModel(kind, starting_settings(kind) | params, tuple(SITUATIONS))
