"""The pictures of a search: its belief, its gas map and its wind, over the lidar's map if there is one."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import FuncFormatter, LogLocator

from plumepilot_core.navigation.occupancy import OccupancyGrid
from plumepilot_device.missions.replay import Believed
from plumepilot_device.run_log import Run
from plumepilot_host.analysis.gas_map import GasMap
from plumepilot_host.analysis.run_metrics import path_of
from plumepilot_host.report.look.style import COLOURS
from plumepilot_host.report.maps import draw_grid

ARROWS = 14  # along the longer side
FAINTEST = 5e-4  # chance that a cell's colour shows


def belief_picture(run: Run, steps: Sequence[Believed], grid: OccupancyGrid | None) -> Figure:
    """The belief early in the search, late in it, and at its end."""
    figure = Figure((11, 5), layout="compressed")
    panels = figure.subplots(1, 3, sharex=True, sharey=True)
    times, x, y = path_of(run)
    for axes, step in zip(panels, (steps[len(steps) // 5], steps[3 * len(steps) // 5], steps[-1]), strict=True):
        chances, (left, bottom), cell = step.chances.chances, step.chances.corner, step.chances.cell
        rows, columns = chances.shape
        extent = left, left + cell * columns, bottom, bottom + cell * rows
        shown = np.ma.masked_less(chances, FAINTEST)
        image = axes.imshow(shown, "Greens", LogNorm(FAINTEST, 1), origin="lower", extent=extent, zorder=1, alpha=0.8)
        if grid:
            draw_grid(axes, grid)
        axes.plot(x[times <= step.time], y[times <= step.time], color=COLOURS[0], linewidth=1, label="path")
        axes.set(title=f"After {step.time:.0f} s", xlabel="x (m)")
        axes.set(xlim=extent[:2], ylim=extent[2:])
    _draw_declaration(panels[-1], run)
    panels[0].set_ylabel("y (m)")
    percent = FuncFormatter(_percent)
    figure.colorbar(image, ax=panels, shrink=0.7, label="chance of each square, %", format=percent).minorticks_off()
    figure.legend(*panels[-1].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure


def _percent(chance: float, position: int) -> str:
    return f"{100 * chance:g}"


def _draw_declaration(axes: Axes, run: Run) -> None:
    if run.end and run.end.get("source"):
        axes.plot(*run.end["source"], "kX", markersize=9, markeredgecolor="white", label="declared")
        axes.add_patch(Circle(run.end["source"], run.end["uncertainty"], fill=False, zorder=3, label="uncertainty"))


def gas_picture(run: Run, gas: GasMap, grid: OccupancyGrid | None) -> Figure:
    floor = grid.evidence_at(gas.places) < 0 if grid else True
    cell = (gas.places[1, 1] - gas.places[0, 0]) / 2
    low, high, (_, x, y) = gas.places[0, 0] - cell, gas.places[-1, -1] + cell, path_of(run)
    figure = Figure((11, 5.6), layout="constrained")
    panels = ("Mean count, and the wind", gas.mean, "YlOrRd"), ("Its standard deviation", gas.deviation, "BuPu")
    for axes, (title, values, colours) in zip(figure.subplots(1, 2, sharex=True, sharey=True), panels, strict=True):
        shown = np.ma.masked_invalid(np.where(floor, np.maximum(values, 1), np.nan))
        least, most = np.nanmin(np.maximum(values, 1)), np.nanmax(values)
        scale = LogNorm(least, max(most, 3 * least))  # or the noise of clean air would look like a plume
        tints = ListedColormap(colormaps[colours](np.linspace(0.18, 1, 128)))  # white would look unknown
        image = axes.imshow(
            shown, tints, scale, origin="lower", extent=(low.real, high.real, low.imag, high.imag), zorder=1
        )
        figure.colorbar(image, ax=axes, shrink=0.7, ticks=LogLocator(subs=(1, 2, 5)), format="%.0f").minorticks_off()
        if grid:
            draw_grid(axes, grid)
        axes.plot(x, y, color=COLOURS[0], linewidth=0.6, label="path")
        _draw_declaration(axes, run)
        axes.set(title=title, xlabel="x (m)", facecolor="#cdcdcd" if grid else "#eeeeee")
    axes, step = figure.axes[0], max(gas.places.shape) // ARROWS + 1
    places, winds = gas.places[::step, ::step], np.where(floor, gas.wind, np.nan)[::step, ::step]
    places, winds = places[np.isfinite(winds)], winds[np.isfinite(winds)]
    if len(winds) and (usual := float(np.median(np.abs(winds)))) > 0.05:
        arrows = axes.quiver(places.real, places.imag, winds.real, winds.imag, scale=18 * usual, width=0.004, zorder=2)
        axes.quiverkey(arrows, 0.05, -0.09, usual, f"{usual:.2f} m/s", labelpos="E")
    axes.set_ylabel("y (m)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return figure
