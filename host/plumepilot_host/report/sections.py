"""What the demo's page and the page of rules show."""

import io
from typing import Any

import numpy as np
from matplotlib.image import imsave

from plumepilot_core.model import Model
from plumepilot_host import rules
from plumepilot_host.emulator.rig import Rig
from plumepilot_host.emulator.room import RecordedAir
from plumepilot_host.report import figures
from plumepilot_host.report.page import address, picture

FRAMES, PIXELS, SHEET_COLUMNS = 240, 96, 16


def rules_section(model: Model, leads: dict[str, np.ndarray]) -> dict[str, Any]:
    layout = rules.layout_of(model)
    return {
        "rules": rules.describe(model),
        "leads": leads,
        "how_to_read": rules.HOW_TO_READ[model.kind.name],
        "variables": [*layout.inputs, *layout.outputs],
        "sets": picture(figures.fuzzy_sets(model)),
    }


def animation(rig: Rig, declared: tuple[float, float] | None, uncertainty: float | None) -> dict[str, Any]:
    """What the page's player needs: the true path, and the smoke as one sheet of small pictures."""
    room, path = rig.body.room, np.array([*rig.path[:-1:5], rig.path[-1]])
    assert isinstance(room.air, RecordedAir)
    x0, x1, y0, y1 = room.walls
    cell = max(x1 - x0, y1 - y0) / PIXELS
    xs, ys = np.arange(x0 + cell / 2, x1, cell)[:, None], np.arange(y1 - cell / 2, y0, -cell)[:, None]
    rows = np.linspace(0, len(path) - 1, FRAMES).round().astype(int)
    smoke = []
    for time in path[rows, 0]:
        x, y, peak, sharpness = room.air.puffs[room.air.index(time)]
        # A Gaussian is a product of its two axes, so a whole picture is one matrix product.
        smoke.append(np.exp(peak - sharpness * (ys - y) ** 2) @ np.exp(-sharpness * (xs - x) ** 2).T)
    sheet = (
        np.sqrt(smoke).reshape(-1, SHEET_COLUMNS, len(ys), len(xs)).swapaxes(1, 2).reshape(-1, SHEET_COLUMNS * len(xs))
    )
    data = io.BytesIO()
    imsave(data, sheet, cmap="Oranges", vmin=0, vmax=max(np.quantile(sheet, 0.999), 1), format="jpeg")
    return {
        "sheet": address(data.getvalue(), "jpeg"),
        "tile": [len(xs), len(ys), SHEET_COLUMNS],
        "rows": rows.tolist(),
        "path": path.round(3).tolist(),
        "wind": np.round([room.air.wind(*path[row, :3]) for row in rows], 2).tolist(),
        "walls": room.walls,
        "source": room.source,
        "declared": declared,
        "uncertainty": uncertainty,
    }
