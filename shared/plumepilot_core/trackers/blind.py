"""Trackers that steer with no nose. They show what a scenario gives away."""

from typing import NamedTuple

from plumepilot_core.maths.arrays import Array, Namespace, Params, ease
from plumepilot_core.maths.geometry import unit
from plumepilot_core.moves.kind import Action, Kind, no_memory
from plumepilot_core.rules.variables import Setting
from plumepilot_core.sensing.senses import Senses
from plumepilot_core.trackers.levy import upwind_of


def _upwind(xp: Namespace, params: Params, memory: tuple[()], senses: Senses, noise: Array) -> tuple[tuple[()], Action]:
    return memory, Action(upwind_of(xp, senses.now), 1.0)


class Sweep(NamedTuple):
    side: Array  # 1 while crossing to the left, facing upwind, and -1 to the right
    way: Array  # 1 while working upwind, -1 downwind
    x: Array  # where it began
    y: Array
    up_x: Array  # a mean wind of its own, since the shared one heeds odor
    up_y: Array


def _start_sweep(xp: Namespace, params: Params, senses: Senses, noise: Array) -> Sweep:
    one = xp.ones_like(senses.now.x)
    side = xp.where(noise[0] < 0.5, one, -one)
    return Sweep(side=side, way=one, x=senses.now.x, y=senses.now.y, up_x=senses.up_x, up_y=senses.up_y)


def _sweep(xp: Namespace, params: Params, old: Sweep, senses: Senses, noise: Array) -> tuple[Sweep, Action]:
    flow_x, flow_y = unit(xp, senses.now.wind_x, senses.now.wind_y)
    rate = xp.maximum(params["steering"], 0.9 / senses.steps)
    up_x, up_y = unit(xp, ease(old.up_x, -flow_x, rate), ease(old.up_y, -flow_y, rate))
    senses = senses._replace(up_x=up_x, up_y=up_y)
    ahead, left = senses.offset(old.x, old.y)
    side = xp.where((old.side * left > params["width"]) | (senses.blocked > 0), -old.side, old.side)
    # Blocked on both sides means the end of the room.
    ended = (senses.blocked > 0) & (senses.blocked % 2 == 0)
    way = xp.where((old.way * ahead > params["depth"]) | ended, -old.way, old.way)
    memory = old._replace(side=side, way=way, up_x=up_x, up_y=up_y)
    return memory, Action(senses.heading(xp, way * params["advance"], side), 1.0)


UPWIND = Kind(
    "upwind", "odor-blind: straight into the present wind", no_memory, _upwind, escapes=False, odor_blind=True
)
SWEEP = Kind(
    "sweep",
    "odor-blind: lanes across the wind, working upwind and back",
    _start_sweep,
    _sweep,
    (
        Setting("width", 5, 0.5, 20, "steps", "reach to each side of the start"),
        Setting("depth", 25, 5, 40, "steps", "reach upwind and downwind of the start"),
        Setting("advance", 0.3, 0.02, 2, "", "distance along the wind for each unit across it"),
        Setting("steering", 0.1, 0, 0.6, "per step", "how fast the lanes turn with the wind"),
    ),
    escapes=False,
    odor_blind=True,
)
