"""Pictures of a POMDP's policy."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.text import Text
from matplotlib.ticker import NullLocator

from plumepilot_core.files.csv_tables import read_table
from plumepilot_core.pomdp.model import PolicyModel
from plumepilot_host.report.look.style import COLOURS, line_style

MOST_STATES = 24  # that a graph shows
FAINTEST = 0.1  # the least probability of an arc


class _Arcs(NamedTuple):
    """Those that leave one state."""

    action: int
    chances: dict[int, float]  # of each state that it leads to


def _arcs_from(model: PolicyModel, state: int) -> _Arcs:
    certain = np.zeros(len(model.problem.states))
    certain[state] = 1
    action = int(model.scores(certain).argmax())
    cells = model.problem.moves[action]
    at = (cells.rows == state) & (cells.values >= FAINTEST - 1e-9)
    return _Arcs(action, dict(zip(cells.columns[at].tolist(), cells.values[at].tolist(), strict=True)))


def _shown_arcs(model: PolicyModel) -> dict[int, _Arcs]:
    """Breadth first from the likeliest start, and then from the next that was not reached."""
    starts = iter(np.argsort(-model.problem.start, kind="stable").tolist())
    reached: list[int] = []
    arcs: dict[int, _Arcs] = {}
    while len(arcs) < min(MOST_STATES, len(model.problem.states)):
        if len(arcs) == len(reached):
            reached.append(next(state for state in starts if state not in reached))
        state = reached[len(arcs)]
        arcs[state] = _arcs_from(model, state)
        reached += [other for other in arcs[state].chances if other not in reached]
    return arcs


def _draw_arrow(axes: Axes, start: Text, end: Text, style: dict[str, str]) -> None:
    arrow = FancyArrowPatch(
        start.get_position(),
        end.get_position(),
        patchA=start.get_bbox_patch(),
        patchB=end.get_bbox_patch(),
        arrowstyle="-|>",
        mutation_scale=14,
        connectionstyle="arc3,rad=0.15",
        zorder=4,
        color=style["color"],
        linestyle=style["linestyle"],
    )
    axes.add_patch(arrow)


def _draw_label(axes: Axes, at: complex, label: str, colour: str) -> None:
    backing = {"fc": "white", "ec": "none", "pad": 0.5}
    axes.text(at.real, at.imag, label, color=colour, ha="center", va="center", size=7.5, zorder=5, bbox=backing)


def graph(model: PolicyModel) -> Figure:
    """As the paper draws it: from each state, where the action leads that is taken when that state is certain."""
    problem = model.problem
    arcs = _shown_arcs(model)
    figure = Figure((7.5, 7.5))
    axes = figure.add_axes((0, 0.06, 1, 0.88), xlim=(-1.35, 1.35), ylim=(-1.3, 1.3), aspect="equal")
    places = {state: 1j * np.exp(-1j * math.tau * n / len(arcs)) for n, state in enumerate(arcs)}
    frame = {"boxstyle": "round,pad=0.5", "fc": "white"}
    boxes = {
        state: axes.text(at.real, at.imag, problem.states[state][:20], ha="center", va="center", bbox=frame)
        for state, at in places.items()
    }
    for state, leaving in arcs.items():
        style = line_style(leaving.action)
        here = places[state]
        for other, chance in leaving.chances.items():
            label = problem.actions[leaving.action][:14]
            if chance < 0.995:
                label += f" {chance:.2g}"
            if other == state:
                outside = here * 1.02 + 0.13j * np.sign(here.imag + 1e-9)
                _draw_label(axes, outside, f"↻ {label}", style["color"])
            elif other in places:
                _draw_arrow(axes, boxes[state], boxes[other], style)
                on_arc = here + (places[other] - here) * (0.4 - 0.072j)
                _draw_label(axes, on_arc, label, style["color"])
    axes.axis("off")
    part = f", for {len(arcs)} of {len(problem.states):,} states" if len(arcs) < len(problem.states) else ""
    figure.suptitle(f"What is done when the state is certain, and where that leads{part}")
    figure.text(0.5, 0.02, f"Arcs with a probability under {FAINTEST} are left out.", ha="center", color="#555555")
    return figure


def sizes(folder: Path, model: PolicyModel, references: dict[str, float]) -> Figure:
    """The value of each number of rules that was tried."""
    rows = read_table(folder / "sizes.csv", ["rules", "value"]).rows
    counts = np.array([row.number("rules") for row in rows])
    values = np.array([row.number("value") for row in rows])
    figure = Figure((7, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(counts, values, "o-", color=COLOURS[0], markersize=4, label="rules")
    axes.plot(
        len(model.votes), model.training["value"], "o", color="black", fillstyle="none", markersize=11, label="chosen"
    )
    lines = {"point-based solver": model.training["solver_value"]} | references
    near = [*values, *(value for name, value in lines.items() if name != "random")]
    for n, (name, value) in enumerate(lines.items(), 1):
        axes.axhline(value, color=COLOURS[n], linestyle=("--", ":", "-.")[n - 1], label=f"{name}: {value:.4g}")
    margin = 0.08 * np.ptp(near) + 1e-9
    ticks = 2 ** np.arange(math.ceil(math.log2(counts.max())) + 1)
    axes.set(xscale="log", xlabel="rules", ylabel="discounted cost" if model.problem.costs else "discounted return")
    axes.set(ylim=(min(near) - margin, max(near) + margin), xticks=ticks, xticklabels=ticks)
    axes.xaxis.set_minor_locator(NullLocator())
    figure.legend(loc="outside right center", frameon=False)
    return figure
