"""Zigzagging by plain TSK rules over a small, named memory.

The robot zigzags about a line, its estimate of where the plume lies. The rules set the angle of each move, its length,
and how far from the line to go before turning back.
"""

from typing import NamedTuple

from plumepilot_core.maths.arrays import Array, Namespace, Params, ease
from plumepilot_core.moves.kind import Action, Kind
from plumepilot_core.rules.table import plain_layout
from plumepilot_core.rules.variables import Setting, Variable
from plumepilot_core.sensing.senses import Senses

DEGREE = 0.017453292519943295

INPUTS = (
    Variable("odor", 0, 1, "", "present odor against the strongest so far", "odor is absent|weak|fair|strong"),
    Variable("trend", -1, 1, "", "odor minus its running mean", "odor is falling|steady|rising"),
    Variable("recent", 0, 1, "", "running mean of odor", "odor was scarce|patchy|plentiful"),
    Variable("trail", 0, 1, "", "1 at a hit, then fading; 0 before the first", "the trail is cold|old|fading|fresh"),
    Variable(
        "lost", 0, 10, "", "square root of the steps since a hit", "the wait for odor is nil|short|long|longer|endless"
    ),
    Variable("ahead", -6, 6, "steps", "distance upwind of the last hit", "the last hit is upwind|abreast|downwind"),
    Variable(
        "past_best",
        -6,
        6,
        "steps",
        "distance upwind of the best hit",
        "the best hit is upwind|ahead|abreast|behind|far behind",
    ),
    Variable("swing", 0, 1, "", "how much the wind's direction varies", "the wind is steady|gusty|veering|swirling"),
    Variable(
        "contrast", 0, 0.7, "", "how far below the peak odor usually is", "readings are flat|smooth|uneven|ragged"
    ),
    Variable(
        "walled", 0, 1, "", "1 after a blocked move, then fading", "the way was clear|blocked lately|just blocked"
    ),
)
OUTPUTS = (
    Variable(
        "angle",
        -30,
        180,
        "degrees",
        "off upwind, to the casting side; over 90 is downwind",
        "head {} degrees off upwind",
    ),
    Variable("length", 0.25, 1, "steps", "length of the move", "go {} steps"),
    Variable(
        "reach", -3, 20, "steps", "distance from the plume's line at which to change side", "cast out to {} steps"
    ),
    Variable("follow", -2, 3, "", "share of the present gust's angle to turn by", "follow gusts by {}"),
    Variable("home", -30, 30, "degrees a step", "turn towards the mean of the hits", "home by {} degrees a step"),
)
ZIGZAG_SETTINGS = (
    Setting("hit", 0.02, 0, 0.3, "", "odor that counts as a hit"),
    Setting("hit_recent", 0.4, 0, 1.2, "", "further odor needed where it is everywhere: times recent odor, squared"),
    Setting("hit_fall", 0.05, 0, 0.5, "of the peak", "a reading that fell by more is the sensor's tail, not a hit"),
    Setting("recent_rate", 0.3, 0.02, 1, "per step", "how fast the running mean of odor is renewed"),
    Setting("line_rate", 0.5, 0.05, 1, "per step", "how far a hit pulls the line to the robot"),
    Setting("line_focus", 0.4, 0, 1, "", "how much less a faint reading pulls than a strong one"),
    Setting("line_drift", 1.3, -1, 3, "steps", "how far a gust at right angles carries the line in one step"),
    Setting("line_still", 1, 0, 3, "", "how much of that drift is lost when readings are smooth"),
    Setting("axis_rate", 0.5, 0.02, 1, "per step", "how fast the mean of the hits is renewed"),
    Setting("trail_fade", 0.02, 0, 0.05, "per step", "how fast the trail goes cold"),
)
SETTINGS = (
    *ZIGZAG_SETTINGS,
    Setting("wall_fade", 0.4, 0.01, 0.9, "per step", "how fast a blocked move is forgotten"),
    Setting("best_fade", 0.02, 0, 0.2, "per step", "how fast the best hit gives way to later ones"),
)


class Memory(NamedTuple):
    side: Array  # 1 while casting to the left, -1 to the right
    recent: Array
    trail: Array
    lost: Array
    walled: Array
    hit_x: Array
    hit_y: Array
    best: Array
    best_x: Array
    best_y: Array
    line_x: Array
    line_y: Array
    axis_x: Array
    axis_y: Array


def start(xp: Namespace, params: Params, senses: Senses, noise: Array) -> Memory:
    x, y, zero = senses.now.x, senses.now.y, xp.zeros_like(senses.now.x)
    side = zero + xp.where(noise[0] < 0.5, 1, -1)
    return Memory(side, zero, zero, zero, zero, x, y, zero, x, y, x, y, x, y)


def _is_hit(params: Params, old: Memory, senses: Senses) -> Array:
    strong = senses.odor > params["hit"] + params["hit_recent"] * old.recent**2
    return strong & (senses.rise >= -params["hit_fall"] * senses.peak)


def remember(xp: Namespace, params: Params, old: Memory, senses: Senses) -> Memory:
    """Where the plume lies, and when it was last met."""
    x, y = senses.now.x, senses.now.y
    hit = _is_hit(params, old, senses)

    # The line is the last few hits, carried sideways by the gusts since. The axis is those hits where they were met.
    smelt = senses.odor > 0
    strength = ease(1, senses.odor**2, params["line_focus"])
    drift = params["line_drift"] * xp.maximum(1 - params["line_still"] * senses.smooth, 0) * senses.gust * old.trail
    line_x, line_y = old.line_x + drift * senses.up_y, old.line_y - drift * senses.up_x
    line_pull = smelt * xp.where(old.trail == 0, 1, strength * params["line_rate"])
    axis_pull = smelt * xp.where(old.trail == 0, 1, strength * params["axis_rate"])
    return old._replace(
        recent=ease(old.recent, senses.odor, params["recent_rate"]),
        trail=xp.where(hit, 1, old.trail * (1 - params["trail_fade"])),
        lost=xp.where(hit, 0, old.lost + 1),
        hit_x=xp.where(hit, x, old.hit_x),
        hit_y=xp.where(hit, y, old.hit_y),
        line_x=ease(line_x, x, line_pull),
        line_y=ease(line_y, y, line_pull),
        axis_x=ease(old.axis_x, x, axis_pull),
        axis_y=ease(old.axis_y, y, axis_pull),
    )


def _remember_more(xp: Namespace, params: Params, old: Memory, senses: Senses) -> Memory:
    """Also the best hit, and the walls."""
    best = old.best * senses.dimming * (1 - params["best_fade"])
    better = _is_hit(params, old, senses) & (senses.odor > best)
    return remember(xp, params, old, senses)._replace(
        walled=xp.where(senses.blocked > 0, 1, old.walled * (1 - params["wall_fade"])),
        best=xp.where(better, senses.odor, best),
        best_x=xp.where(better, senses.now.x, old.best_x),
        best_y=xp.where(better, senses.now.y, old.best_y),
    )


def zigzag(
    xp: Namespace, memory: Memory, senses: Senses, angle: Array, reach: Array, follow: Array, home: Array
) -> tuple[Memory, Array]:
    """The next heading. It changes side at `reach` from the line, and at a wall."""
    _, left_of_line = senses.offset(memory.line_x, memory.line_y)
    _, left_of_axis = senses.offset(memory.axis_x, memory.axis_y)
    side = xp.where((memory.side * left_of_line > reach) | (senses.blocked > 0), -memory.side, memory.side)
    astray = xp.clip(left_of_axis, -3, 3)
    heading = senses.heading(xp, 1, 0) + (side * angle - home * astray) * DEGREE + follow * senses.gust
    return memory._replace(side=side), heading


def rule_inputs(xp: Namespace, old: Memory, memory: Memory, senses: Senses) -> list[Array]:
    values = (
        senses.odor,
        senses.odor - old.recent,
        memory.recent,
        memory.trail,
        xp.sqrt(memory.lost),
        senses.offset(memory.hit_x, memory.hit_y)[0],
        senses.offset(memory.best_x, memory.best_y)[0],
        xp.sqrt(xp.maximum(senses.swing, 0)),
        senses.contrast,
        memory.walled,
    )
    return [xp.clip(value, to.low, to.high) for value, to in zip(values, INPUTS, strict=True)]


def step(xp: Namespace, params: Params, old: Memory, senses: Senses, noise: Array) -> tuple[Memory, Action]:
    memory = _remember_more(xp, params, old, senses)
    inputs = rule_inputs(xp, old, memory, senses)
    outputs, shares = LAYOUT.infer(xp, params, inputs)
    angle, length, reach, follow, home = (xp.clip(outputs[i], to.low, to.high) for i, to in enumerate(OUTPUTS))
    memory, heading = zigzag(xp, memory, senses, angle, reach, follow, home)
    return memory, Action(heading, length, shares, inputs)


LAYOUT = plain_layout(INPUTS, OUTPUTS, 12)
KIND = Kind("plume", "TSK rules over a small memory", start, step, SETTINGS, LAYOUT)
