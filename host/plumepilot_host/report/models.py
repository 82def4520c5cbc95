"""Figures of a model: its learning curve, and its fuzzy sets."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from plumepilot_core.files.csv_tables import Column, read_table
from plumepilot_core.rules.table import RuleTable
from plumepilot_host.report.look.style import COLOURS, line_style

MOST_INPUTS, MOST_NAMES = 24, 21  # that a picture of sets shows

# The columns that trainers write. Users may add others.
CURVES = "(best|mean|median|table)_(cost|score)|success_rate|coverage|reward"


def learning_curve(folder: Path) -> Figure:
    steps_column = Column("generation", lambda name: name in ("generation", "episode", "round"))
    header, rows, *_ = read_table(folder / "curve.csv", [steps_column], limit=10**9)
    header = [name for name in header if steps_column.fits(name) or re.fullmatch(CURVES, name)]
    columns = {name: np.array([row.number(name) for row in rows]) for name in header}
    figure = Figure((9, 2.8), layout="constrained")
    two = bool(columns.keys() & {"success_rate", "coverage"})
    left, right = np.resize(figure.subplots(1, 1 + two), 2)
    steps, window = columns.pop(header[0]), max(len(rows) // 12, 1)
    for n, (name, values) in enumerate(columns.items()):
        axes, values = (right, 100 * values) if name in ("success_rate", "coverage") else (left, values)
        smooth = np.convolve(values, np.ones(window))[: len(values)] / np.minimum(steps, window)
        axes.plot(steps, values, color=COLOURS[n], alpha=0.25, linewidth=0.8)
        axes.plot(steps, smooth, color=COLOURS[n], label=name.replace("_", " "))
    left.set(
        xlabel=header[0],
        ylabel="cost (lower is better)" if "mean_cost" in columns else next(iter(columns)).split("_")[-1],
    )
    for axes in (left, right):
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    left.legend(frameon=False)
    if not two:
        return figure
    right.set(
        xlabel=header[0], ylabel=f"{'coverage' if 'coverage' in columns else 'success'} in training, %", ylim=(0, 101)
    )
    return figure


def _membership(x: np.ndarray, centre: float, width: float) -> np.ndarray:
    return np.exp(-0.5 * ((x - centre) / width) ** 2)


def fuzzy_sets(table: RuleTable, marks: Sequence[float] = ()) -> Figure:
    """`marks` are the inputs' present values."""
    params, layout = table.params, table.layout
    used = [(d, v) for d, v in enumerate(layout.inputs) if not np.isnan(params["centres"][d]).all()][:MOST_INPUTS]
    across = min(max(len(used), 1), 3 if layout.worded else 4)
    down = max(-(-len(used) // across), 1)
    figure, lines = Figure((10, 2 * down + 0.8), layout="constrained"), {}
    for n, (d, variable) in enumerate(used):
        axes, x = figure.add_subplot(down, across, n + 1), np.linspace(variable.low, variable.high, 300)
        if variable.terms:
            for number, term in enumerate(variable.terms):
                axes.plot(x, _membership(x, term.centre, term.width), color=COLOURS[number], label=term.name)
            axes.legend(fontsize=8)
        else:
            for r in np.flatnonzero(~np.isnan(params["centres"][d])):
                membership = _membership(x, params["centres"][d, r], params["widths"][d, r])
                (lines[r],) = axes.plot(x, membership, **line_style(r))  # type: ignore[arg-type]
        axes.set(xlabel=variable.name + (f" ({variable.unit})" if variable.unit else ""), ylim=(0, 1.05))
        if len(marks):
            axes.axvline(marks[d], color="black")
        axes.set_ylabel("" if n % across else "membership")
    order = sorted(lines)
    names = [f"{r + 1}. {table.rule_names[r]}" for r in order]
    if 0 < len(order) <= MOST_NAMES:
        figure.legend([lines[r] for r in order], names, loc="outside lower center", ncols=5, frameon=False)
    return figure
