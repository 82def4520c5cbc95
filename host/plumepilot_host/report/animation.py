"""The demo's animation."""

import numpy as np

from plumepilot_core.source.search import ChanceMap
from plumepilot_device.missions import replay
from plumepilot_device.run_log import Run
from plumepilot_host.emulator.rig import Rig
from plumepilot_host.emulator.room import RecordedAir
from plumepilot_host.report import scene

MOST_CELLS = 150
LIKELY = 0.004  # the least chance of a cell that is drawn


def _likely_cells(time: float, chances: ChanceMap) -> list[object]:
    """The time, the side of a cell, and each likely cell's lower left corner and chance."""
    order = np.argsort(-chances.chances, axis=None)[:MOST_CELLS]
    rows, columns = np.unravel_index(order, chances.chances.shape)
    left, bottom = chances.corner
    cells = np.c_[left + chances.cell * columns, bottom + chances.cell * rows, chances.chances[rows, columns]]
    return [time, chances.cell, scene.rounded(cells[cells[:, 2] >= LIKELY])]


def animation(rig: Rig, run: Run) -> scene.Scene:
    """The robot's own log, over the truth that only the emulator knew."""
    room, believed = rig.body.room, scene.scene_of(run)
    air, (x0, x1, y0, y1) = room.air, room.walls
    assert isinstance(air, RecordedAir)
    smoke = scene.smoke(
        lambda time, xs, ys: scene.puff_picture(air.puffs[air.index(time)], xs, ys), room.walls, believed["path"][-1][0]
    )
    truth = {"walls": scene.lines_of(rig.body.walls), "obstacles": room.obstacles, "source": room.source}
    cells = {"belief": [_likely_cells(*each) for each in replay.believed(run)]}
    return believed | smoke | truth | cells | {"box": [x0 - 0.1, x1 + 0.1, y0 - 0.1, y1 + 0.1]}
