"""The moth's strategies: surge upwind in odor, and cast or spiral when it is lost."""

import math
from typing import NamedTuple

from plumepilot_core.maths.arrays import Array, Namespace, Params
from plumepilot_core.maths.geometry import norm
from plumepilot_core.moves.kind import Action, Kind
from plumepilot_core.rules.variables import Setting
from plumepilot_core.sensing.senses import Senses

_SURGE = (
    Setting("hit", 0.05, 0, 0.6, "", "odor that counts as a hit"),
    Setting("surge", 0.9, 0.25, 1, "steps", "length of a surge"),
    Setting("patience", 1.2, 0, 6, "steps", "misses through which the surge goes on"),
    Setting("follow", 0.3, -1, 2, "", "how far a surge turns with the present gust"),
)


class Memory(NamedTuple):
    lost: Array  # steps since the last hit
    met: Array  # 1 once there has been a hit
    x: Array  # the last hit, or the start
    y: Array
    side: Array  # 1 to the left, facing upwind, and -1 to the right
    legs: Array  # legs cast, or radians of spiral, since the last hit


def _start(xp: Namespace, params: Params, senses: Senses, noise: Array) -> Memory:
    zero = xp.zeros_like(senses.now.x)
    long_ago = zero + 1e3
    side = zero + xp.where(noise[0] < 0.5, 1, -1)
    return Memory(lost=long_ago, met=zero, x=senses.now.x, y=senses.now.y, side=side, legs=zero)


def _sniff(xp: Namespace, params: Params, old: Memory, senses: Senses) -> Memory:
    """The memory after one reading."""
    hit = senses.odor > params["hit"]
    after_hit = Memory(lost=0, met=1, x=senses.now.x, y=senses.now.y, side=old.side, legs=0)
    after_miss = old._replace(lost=old.lost + 1)
    return Memory._make(xp.where(hit, one, other) for one, other in zip(after_hit, after_miss, strict=True))


def _surge_or(xp: Namespace, params: Params, memory: Memory, senses: Senses, other: Action) -> Action:
    """A surge while odor was met lately and the way is free, and otherwise the other action."""
    surging = (memory.lost <= params["patience"]) & (senses.blocked == 0)
    heading = senses.heading(xp, 1, 0) + params["follow"] * senses.gust
    return Action(xp.where(surging, heading, other.heading), xp.where(surging, params["surge"], other.length))


def _cast(xp: Namespace, params: Params, old: Memory, senses: Senses, noise: Array) -> tuple[Memory, Action]:
    memory = _sniff(xp, params, old, senses)
    met = memory.met > 0
    first_leg = xp.where(met, params["first_leg"], params["search_leg"])
    growth = xp.where(met, params["leg_growth"], params["search_growth"])
    reach = first_leg + memory.legs * growth
    _, left = senses.offset(memory.x, memory.y)
    turns = (memory.side * left > reach) | (senses.blocked > 0)
    memory = memory._replace(side=xp.where(turns, -memory.side, memory.side), legs=memory.legs + turns)
    # Later legs fall back downwind, which is how a cast recovers from passing the source.
    first_advance = xp.where(met, params["advance"], params["search_advance"])
    retreat = xp.where(met, params["retreat"], params["search_retreat"])
    advance = first_advance - memory.legs * retreat
    heading = senses.heading(xp, xp.maximum(advance, -params["most_retreat"]), memory.side)
    return memory, _surge_or(xp, params, memory, senses, Action(heading, xp.where(met, params["cast"], 1)))


def _spiral(xp: Namespace, params: Params, old: Memory, senses: Senses, noise: Array) -> tuple[Memory, Action]:
    memory = _sniff(xp, params, old, senses)
    gap = xp.where(memory.met > 0, params["gap"], params["search_gap"])
    radius = params["first_radius"] + gap * memory.legs / math.tau
    # The robot chases a point that runs round an Archimedean spiral, and skips ahead when it is blocked.
    turned = memory.legs + (1 + 3 * senses.blocked) * params["pace"] / xp.maximum(radius, 1)
    ahead, left = senses.offset(memory.x, memory.y)
    to_ahead = params["stretch"] * radius * xp.cos(turned) - ahead
    to_left = memory.side * radius * xp.sin(turned) - left
    action = Action(senses.heading(xp, to_ahead, to_left), norm(xp, to_ahead, to_left))
    spiralling = memory.lost > params["patience"]
    memory = memory._replace(legs=xp.where(spiralling & (radius < params["last_radius"]), turned, 0))
    return memory, _surge_or(xp, params, memory, senses, action)


CAST = Kind(
    "surge-cast",
    "surge upwind in odor; cast across the wind in widening legs when it is lost",
    _start,
    _cast,
    (
        *_SURGE,
        Setting("cast", 0.9, 0.25, 1, "steps", "length of a casting move"),
        Setting("first_leg", 1, 0, 5, "steps", "reach of the first cast"),
        Setting("leg_growth", 1, 0, 4, "steps", "growth of the reach with each leg"),
        Setting("advance", 0.1, -1, 1.5, "", "distance upwind for each unit across, on the first leg"),
        Setting("retreat", 0.15, 0, 1.5, "", "loss of that advance with each leg"),
        Setting("most_retreat", 0.4, 0, 2, "", "limit of the distance downwind for each unit across"),
        Setting("search_leg", 4, 0, 12, "steps", "reach of the first cast before any hit"),
        Setting("search_growth", 3, 0, 10, "steps", "its growth with each leg"),
        Setting("search_advance", 0.2, -1, 1.5, "", "advance before any hit"),
        Setting("search_retreat", 0.1, 0, 1, "", "its loss with each leg"),
    ),
)
SPIRAL = Kind(
    "surge-spiral",
    "surge upwind in odor; spiral out from the last hit when it is lost",
    _start,
    _spiral,
    (
        *_SURGE,
        Setting("first_radius", 1, 0.3, 4, "steps", "radius at which the spiral starts"),
        Setting("last_radius", 12, 3, 25, "steps", "radius at which it starts again"),
        Setting("gap", 2, 0.3, 8, "steps", "distance between its turns"),
        Setting("search_gap", 8, 1, 24, "steps", "that distance before any hit"),
        Setting("stretch", 0.8, 0.1, 2, "", "its extent along the wind for each unit across"),
        Setting("pace", 1, 0.4, 2.5, "steps", "progress round it with each move"),
    ),
)
