"""The kinds of explorer. A new one takes a class with `step` and `done`, and an entry below."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.explorers import frontier, net, simple
from plumepilot_core.maths.arrays import Params
from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.occupancy import OccupancyGrid
from plumepilot_core.rules.variables import Setting


class Steering(Protocol):
    """What chooses the commands of one exploration."""

    done: bool  # nothing is left to explore

    def step(self, time: float, ranges: np.ndarray, pose: Pose) -> tuple[float, float]:
        """The speed and the turn rate."""


class Outfit(NamedTuple):
    """All that a steering may be made from."""

    params: Params
    design: net.Design
    chassis: Chassis
    box: tuple[float, ...]
    grid: OccupancyGrid
    seed: int
    bare: bool


class ExplorerKind(NamedTuple):
    summary: str
    start: Callable[[Outfit], Steering]
    settings: tuple[Setting, ...] = ()  # the rows of its settings.csv
    needs_map: bool = False  # one that does keeps to the box by itself, and the others see the box as walls


KINDS = {
    "frontier": ExplorerKind(
        "maps the room, and drives to where it would see most that is new",
        lambda outfit: frontier.Frontier(outfit.params, outfit.chassis, outfit.box, outfit.grid),
        frontier.SETTINGS,
        needs_map=True,
    ),
    "net": ExplorerKind(
        "a network with no memory, from ten lidar sectors to the motors",
        lambda outfit: net.Network(outfit.design, outfit.params, outfit.chassis, outfit.bare),
    ),
    "wall-follower": ExplorerKind(
        "keeps the wall on its right",
        lambda outfit: simple.WallFollower(outfit.chassis, float(outfit.params["berth"])),
        simple.WALL_SETTINGS,
    ),
    "random-walk": ExplorerKind(
        "drives straight, and turns at random when something is in the way",
        lambda outfit: simple.RandomWalk(outfit.chassis, outfit.seed),
    ),
}
