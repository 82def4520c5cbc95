"""The picture of a map."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from plumepilot_core.navigation.occupancy import OccupancyGrid
from plumepilot_host.mapping.room import MappedRoom, noun_for
from plumepilot_host.report.look.style import COLOURS

MOST_LABELS = 25
AXIS_NAMES: dict[float, str] = {0: "+x", 90: "+y", 180: "-x", 270: "-y"}  # by degrees


def draw_grid(axes: Axes, grid: OccupancyGrid) -> None:
    levels, corner = grid.picture()
    far = corner + grid.cell * complex(*levels.shape[::-1])
    axes.imshow(
        levels,
        "gray",
        vmin=0,
        vmax=254,
        origin="lower",
        extent=(corner.real, far.real, corner.imag, far.imag),
        zorder=0,
    )


def map_picture(room: MappedRoom, north: float) -> Figure:
    height, width = room.grid.picture()[0].shape
    side = 9 if max(height, width) < 500 else 13
    figure = Figure(side * np.array([width, height]) / max(width, height) + (0.7, 1.3), layout="compressed")
    axes = figure.subplots()
    path = np.array([pose.place for pose in room.poses])
    draw_grid(axes, room.grid)
    axes.plot(path.real, path.imag, color=COLOURS[0], linewidth=0.7, label="path")
    axes.plot(path[0].real, path[0].imag, "s", color=COLOURS[0], label="start")
    for number, named in enumerate(room.objects):
        x, y = named.place.real, named.place.imag
        if named.shape == "unknown":
            axes.text(x, y, "?", color=COLOURS[1], ha="center", va="center", weight="bold")
            continue
        axes.fill(named.corners.real, named.corners.imag, color=COLOURS[1], alpha=0.45, linewidth=0)
        if number < MOST_LABELS:
            box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
            label = f"{noun_for(named.shape)}\n{100 * named.size:.0f} cm"
            axes.text(x, y, label, ha="center", va="center", size=8, bbox=box)
    way = AXIS_NAMES.get(north % 360, f"{north:g} degrees from +x")
    axes.set(xlabel="x (m)", ylabel="y (m)", title=f"North is {way}. Grey is unseen, and ? is of unknown shape.")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
