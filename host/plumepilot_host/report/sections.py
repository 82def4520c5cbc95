"""What the demo's page and the page of rules show."""

from typing import Any

import numpy as np

from plumepilot_core.model import Model
from plumepilot_device.run_log import Run
from plumepilot_host import rules
from plumepilot_host.emulator.rig import Rig
from plumepilot_host.emulator.room import RecordedAir
from plumepilot_host.report import figures, scene
from plumepilot_host.report.page import picture


def rules_section(model: Model, leads: dict[str, np.ndarray]) -> dict[str, Any]:
    layout = rules.layout_of(model)
    return {
        "rules": rules.describe(model),
        "leads": leads,
        "how_to_read": rules.HOW_TO_READ[model.kind.name],
        "variables": [*layout.inputs, *layout.outputs],
        "sets": picture(figures.fuzzy_sets(model)),
    }


def animation(rig: Rig, run: Run) -> scene.Scene:
    """The robot's own log, over the truth that only the emulator knew."""
    room, believed = rig.body.room, scene.scene_of(run)
    air, (x0, x1, y0, y1) = room.air, room.walls
    assert isinstance(air, RecordedAir)
    smoke = scene.smoke(
        lambda time, xs, ys: scene.puff_picture(air.puffs[air.index(time)], xs, ys), room.walls, believed["path"][-1][0]
    )
    truth = {"walls": scene.lines_of(rig.body.walls), "obstacles": room.obstacles, "source": room.source}
    return believed | smoke | truth | {"box": [x0 - 0.1, x1 + 0.1, y0 - 0.1, y1 + 0.1]}
