"""Where training from scratch starts."""

import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.moves.kind import Kind
from plumepilot_core.rules.table import blank_rules
from plumepilot_core.trackers import guided
from plumepilot_core.trackers.model import TrackerModel, starting_settings

# The situations that the default tracker tells apart, and what it does in each before training. The numbers are rounded
# from tables that did well, since a minute of trials with a belief is too few to find them from nothing.
RULES: dict[str, tuple[dict[str, str], dict[str, float]]] = {
    "look for odor": (
        {"belief": "a guide", "smelt": "never met"},
        {"scout": 5.9, "roam": 2.3, "straight": 2.6, "downwind": 4.1},
    ),
    "follow the odor": (
        {"belief": "a guide", "smelt": "met", "sure": "unknown"},
        {"test": 1.7, "scout": 5.9, "approach": 1.2, "circle": 0.4, "roam": 3.9, "straight": 2.8},
    ),
    "close in": (
        {"belief": "a guide", "smelt": "met", "sure": "likely"},
        {"test": 4.0, "scout": 2.8, "approach": 2.6, "circle": 4.6, "roam": 7.9, "straight": 3.6},
    ),
    "make sure": (
        {"belief": "a guide", "smelt": "met", "sure": "nearly certain"},
        {"test": 7.1, "scout": 4.4, "approach": 3.4, "circle": 9.9, "roam": 4.4, "straight": 5.9},
    ),
    "set off": (
        {"belief": "no guide", "smelt": "never met", "lost": "short"},
        {"angle": 0.0, "reach": 11.8, "widen": 2.2, "follow": -0.6, "home": 6.6},
    ),
    "search on": (
        {"belief": "no guide", "smelt": "never met", "lost": "long"},
        {"angle": 106, "reach": 17.4, "widen": 2.7, "follow": -0.1, "home": -2.1},
    ),
    "in the plume": (
        {"belief": "no guide", "smelt": "met", "lost": "over"},
        {"angle": 0.0, "reach": 11.7, "widen": 0.9, "follow": 0.8, "home": 7.6},
    ),
    "just lost": (
        {"belief": "no guide", "smelt": "met", "lost": "short"},
        {"angle": 31, "reach": 0.0, "widen": 0.1, "follow": 0.2, "home": 16.5},
    ),
    "gone too far": (
        {"belief": "no guide", "smelt": "met", "lost": "long", "ahead": "downwind"},
        {"angle": 115, "reach": 0.0, "widen": 1.1, "follow": -0.9, "home": 8.1},
    ),
    "fallen back": (
        {"belief": "no guide", "smelt": "met", "lost": "long", "ahead": "upwind"},
        {"angle": 53, "reach": 1.1, "widen": 0.3, "follow": -0.7, "home": 9.2},
    ),
}
SETTINGS = {
    "hit": 0.0,
    "hit_recent": 0.13,
    "hit_fall": 0.06,
    "recent_rate": 0.1,
    "line_rate": 0.64,
    "line_focus": 0.01,
    "line_drift": 1.16,
    "line_still": 0.08,
    "axis_rate": 0.67,
    "trail_fade": 0.04,
    "peak_fade": 0.04,
    "sharpen": 0.71,
    "wind_rate": 0.12,
    "wind_haste": 0.1,
    "escape_after": 2.49,
    "escape_fade": 0.26,
    "escape_steps": 9.57,
    "escape_spread": 0.67,
}


def blank_model(kind: Kind) -> TrackerModel:
    """An untrained model of the default kind, or of one that has no rules."""
    if kind.rules is None:
        return TrackerModel(kind, starting_settings(kind))
    if kind != guided.KIND:
        raise InputError(f"the kind {kind.name} needs rules to start from; write its folder, and name that with --from")
    params = blank_rules(kind.rules, len(RULES))
    for r, (conditions, conclusions) in enumerate(RULES.values()):
        for d, each in enumerate(kind.rules.inputs):
            for term in each.terms:
                if term.name == conditions.get(each.name):
                    params["centres"][d, r], params["widths"][d, r] = term.centre, term.width
        params["constants"][:, r] = [conclusions.get(each.name, np.nan) for each in kind.rules.outputs]
    settings = {name: np.float32(value) for name, value in SETTINGS.items()}
    return TrackerModel(kind, settings | params, tuple(RULES))
