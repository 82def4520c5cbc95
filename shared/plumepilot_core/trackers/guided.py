"""The default tracker: ten rules in fixed words, which steer by the belief and by the senses.

In a work area, the rules say how much the robot cares for each of a few things, and it takes the heading that is worth
most. In the open, where no grid can cover all the places that the source might be, they shape a zigzag up the plume,
until the belief has found a likely spot.
"""

import math
from typing import NamedTuple

import numpy as np

from plumepilot_core.maths.arrays import Array, Namespace, Params, leading
from plumepilot_core.moves.kind import Action, Kind
from plumepilot_core.moves.outlook import HEADINGS, WAY_X, WAY_Y, Outlook, loyal_to
from plumepilot_core.rules.table import worded_layout
from plumepilot_core.rules.variables import Term, Variable
from plumepilot_core.sensing.senses import Senses
from plumepilot_core.trackers import plume

INPUTS = (
    Variable(
        "belief",
        0,
        1,
        "",
        "1 in a work area, and in the open once one spot is likely",
        "the belief is {}",
        (Term("no guide", 0, 0.12), Term("a guide", 1, 0.12)),
    ),
    Variable(
        "smelt",
        0,
        1,
        "",
        "1 once there has been odor",
        "it has {} odor",
        (Term("never met", 0, 0.2), Term("met", 1, 0.2)),
    ),
    Variable(
        "lost",
        0,
        18,
        "moves",
        "since the last odor, or since the start",
        "the wait for odor is {}",
        (Term("over", 0, 0.5), Term("short", 3.5, 2), Term("long", 16, 5)),
    ),
    Variable(
        "ahead",
        -6,
        6,
        "steps",
        "how far the robot is upwind of the last odor, or of the start",
        "the last odor lay {} of here",
        (Term("upwind", -3, 3), Term("downwind", 3, 3)),
    ),
    Variable(
        "sure",
        0,
        100,
        "%",
        "the chance that the source lies in the likeliest spot",
        "the source's place is {}",
        (Term("unknown", 0, 18), Term("likely", 50, 18), Term("nearly certain", 95, 18)),
    ),
)
ZIGZAG = (
    Variable("angle", 0, 180, "degrees", "over 90 is downwind", "zigzag at {} degrees off upwind"),
    Variable("reach", 0, 25, "steps", "from the plume's line", "turn back {} steps from the plume"),
    Variable("widen", 0, 6, "steps", "added for each square root of the wait", "widen the zigzag by {}"),
    Variable("follow", -1, 2.5, "", "share of a gust's angle to turn by", "turn with gusts by {}"),
    Variable("home", -20, 20, "degrees a step", "turn towards the mean of the hits", "home by {} degrees a step"),
)
CARES = (
    Variable("test", 0, 10, "points", "for a next reading that the likely places disagree about", "test next door {}"),
    Variable("scout", 0, 10, "points", "for such a reading a few steps on", "scout ahead {}"),
    Variable("approach", 0, 10, "points", "for nearing the lee of the likeliest place", "approach from downwind {}"),
    Variable("circle", 0, 10, "points", "for keeping to a ring round the likely places", "circle the source {}"),
    Variable("roam", 0, 10, "points", "for ground that it has not been on lately", "try new ground {}"),
    Variable("straight", 0, 10, "points", "for not turning", "keep straight {}"),
    Variable("downwind", 0, 10, "points", "for going with the wind, to where plumes lead", "go downwind {}"),
)
OUTPUTS = (*ZIGZAG, *CARES)
LAYOUT = worded_layout(INPUTS, OUTPUTS, 10)

WALL = 6.0  # the cost of a heading that is barred at once
STOPS = 40  # that are remembered
STOP_FADES = 0.96 ** np.arange(STOPS, dtype=np.float32)
BUMP = 5.0  # a place where a move was barred counts as this many stops


class Memory(NamedTuple):
    zigzag: plume.Memory
    stop_x: Array  # the last stops, newest first
    stop_y: Array
    stop_weight: Array


def start(xp: Namespace, params: Params, senses: Senses, noise: Array) -> Memory:
    none = leading(xp, 0 * STOP_FADES, senses.now.x) + xp.zeros_like(senses.now.x)
    return Memory(plume.start(xp, params, senses, noise), none, none, none)


def _with_stop(xp: Namespace, old: Memory, senses: Senses) -> Memory:
    """What barred a move lies just ahead."""
    now = senses.now
    barred = senses.blocked > 0

    def pushed(new: Array, stops: Array) -> Array:
        return xp.concatenate([xp.asarray(new)[None], stops[:-1]])

    return old._replace(
        stop_x=pushed(now.x + barred * xp.cos(now.heading), old.stop_x),
        stop_y=pushed(now.y + barred * xp.sin(now.heading), old.stop_y),
        stop_weight=pushed(xp.where(barred, BUMP, 1.0), old.stop_weight),
    )


def _merits(xp: Namespace, memory: Memory, senses: Senses, outlook: Outlook) -> dict[str, Array]:
    """What a point of each care is worth, for each heading. The factors make the points comparable."""
    now = senses.now
    way_x, way_y = leading(xp, WAY_X, now.x), leading(xp, WAY_Y, now.x)
    # Subtract first: numpy 1.24 would round a map's large coordinates to the float32 of the ways.
    from_x, from_y = now.x - memory.stop_x[:, None], now.y - memory.stop_y[:, None]
    squared = (from_x + way_x) ** 2 + (from_y + way_y) ** 2
    fading = leading(xp, STOP_FADES, now.x) * memory.stop_weight
    return {
        "test": 1.5 * outlook.news_near,
        "scout": 1.5 * outlook.news_far,
        "approach": -0.1 * outlook.off_lee,
        "circle": -0.2 * outlook.off_ring,
        "roam": -0.15 * xp.sum(fading[:, None] / (1 + squared**2), axis=0),
        "straight": 0.12 * (way_x * xp.cos(now.heading) + way_y * xp.sin(now.heading)),
        "downwind": 0.1 * (way_x * outlook.wind_x + way_y * outlook.wind_y),
    }


def _rule_inputs(xp: Namespace, zigzag: plume.Memory, senses: Senses, outlook: Outlook | None) -> list[Array]:
    zero = xp.zeros_like(senses.now.x)
    guides = zero if outlook is None else zero + outlook.guides
    values = {
        "belief": guides,
        "smelt": xp.where(zigzag.trail > 0, 1.0, zero),
        "lost": zigzag.lost,
        "ahead": senses.offset(zigzag.hit_x, zigzag.hit_y)[0],
        "sure": zero if outlook is None else 100 * outlook.estimate.sure * guides,
    }
    return [xp.clip(values[each.name], each.low, each.high) for each in INPUTS]


def step(
    xp: Namespace, params: Params, old: Memory, senses: Senses, noise: Array, outlook: Outlook | None
) -> tuple[Memory, Action]:
    zigzag = plume.remember(xp, params, old.zigzag, senses)
    inputs = _rule_inputs(xp, zigzag, senses, outlook)
    outputs, shares = LAYOUT.infer(xp, params, inputs)
    said = {each.name: xp.clip(outputs[n], each.low, each.high) for n, each in enumerate(OUTPUTS)}
    reach = said["reach"] + said["widen"] * xp.sqrt(zigzag.lost)
    zigzag, heading = plume.zigzag(xp, zigzag, senses, said["angle"], reach, said["follow"], said["home"])
    memory = old._replace(zigzag=zigzag)
    if outlook is None:
        return memory, Action(heading, 1.0, shares, inputs)

    memory = _with_stop(xp, memory, senses)
    worth = sum(said[name] * merit for name, merit in _merits(xp, memory, senses, outlook).items())
    worth = worth - WALL * (1 - xp.minimum(outlook.free, 1))
    best = xp.argmax(worth, axis=0) * (math.tau / len(HEADINGS))
    worth = xp.where(outlook.guides > 0, worth, loyal_to(xp, heading, heading))
    return memory, Action(xp.where(outlook.guides > 0, best, heading), 1.0, shares, inputs, worth)


KIND = Kind(
    "guided",
    "rules in fixed words, which steer by the belief and the senses",
    start,
    step,
    plume.ZIGZAG_SETTINGS,
    LAYOUT,
    heeds_belief=True,
)
