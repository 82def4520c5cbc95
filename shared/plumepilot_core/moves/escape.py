"""Getting out of corners. With no lidar, no tracker knows what stands in its way, so they share this reflex."""

from typing import NamedTuple

from plumepilot_core.maths.arrays import Array, Namespace, Params
from plumepilot_core.moves.kind import Action
from plumepilot_core.moves.outlook import loyal_to
from plumepilot_core.rules.variables import Setting
from plumepilot_core.sensing.senses import Senses

SETTINGS = (
    Setting("escape_after", 2, 1, 4, "moves", "blocked moves, fading, at which the robot runs from the wall"),
    Setting("escape_fade", 0.15, 0.01, 0.4, "per step", "how fast they fade"),
    Setting("escape_steps", 9, 1, 20, "steps", "length of that run when there has been no odor for long"),
    Setting("escape_spread", 1, 0.2, 1.5, "radians", "how far to either side of straight away it may head"),
)


class Escape(NamedTuple):
    wall_x: Array  # fading sum of the blocked headings
    wall_y: Array
    bumps: Array
    clean: Array  # steps since any odor
    left: Array  # steps of the run still to go


def start(xp: Namespace, senses: Senses) -> Escape:
    return Escape(*[xp.zeros_like(senses.now.x)] * 5)


def step(
    xp: Namespace, params: Params, old: Escape, senses: Senses, wanted: Action, noise: Array
) -> tuple[Escape, Action]:
    blocked, kept, heading = senses.blocked > 0, 1 - params["escape_fade"], senses.now.heading
    wall_x = 0.6 * old.wall_x + blocked * xp.cos(heading)
    wall_y = 0.6 * old.wall_y + blocked * xp.sin(heading)
    bumps = kept * old.bumps + blocked
    clean = xp.where(senses.odor > 0, 0, old.clean + 1)
    begins = blocked & ((bumps > params["escape_after"]) | (senses.blocked > 2))
    # Near odor a step back is enough. A run ends early at odor or at another wall.
    length = xp.minimum(1 + clean / 2, params["escape_steps"])
    left = xp.where(begins, length, xp.where(blocked | (clean == 0), 0, old.left - 1))
    away = xp.arctan2(-wall_y, -wall_x) + params["escape_spread"] * (2 * noise - 1)
    heading = xp.where(begins, away, xp.where(left > 0, heading, wanted.heading))
    action = wanted._replace(heading=heading, length=xp.where(left > 0, 1, wanted.length))
    if wanted.worth is not None:
        action = action._replace(worth=xp.where(left > 0, loyal_to(xp, heading, left), wanted.worth))
    return Escape(wall_x, wall_y, bumps, clean, left), action
