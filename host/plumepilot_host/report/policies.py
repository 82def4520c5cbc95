"""Pictures of a POMDP's policy."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.ticker import NullLocator

from plumepilot_core.files.csv_tables import read_table
from plumepilot_core.pomdp.model import PolicyModel
from plumepilot_host.report.style import COLOURS, line_style

MOST_STATES, FAINTEST = 24, 0.1  # that a graph shows; and the least probability of an arc


def graph(model: PolicyModel) -> Figure:
    """As the paper draws it: from each state, where the action leads that is taken when that state is certain."""
    problem, shown, arcs = model.problem, [int(model.problem.start.argmax())], dict[int, tuple[int, dict[int, float]]]()
    spare = iter(np.argsort(-problem.start, kind="stable").tolist())
    while len(arcs) < min(MOST_STATES, len(problem.states)):
        if len(arcs) == len(shown):
            shown.append(next(state for state in spare if state not in shown))
        state = shown[len(arcs)]
        action = int(model.scores(1.0 * (np.arange(len(problem.states)) == state)).argmax())
        rows, columns, chances = problem.moves[action]
        at = (rows == state) & (chances >= FAINTEST - 1e-9)
        arcs[state] = action, dict(zip(columns[at].tolist(), chances[at].tolist(), strict=True))
        shown += [other for other in arcs[state][1] if other not in shown]
    figure = Figure((7.5, 7.5))
    axes = figure.add_axes((0, 0.06, 1, 0.88), xlim=(-1.35, 1.35), ylim=(-1.3, 1.3), aspect="equal")
    places = {state: 1j * np.exp(-1j * math.tau * n / len(arcs)) for n, state in enumerate(arcs)}
    boxes = {
        state: axes.text(
            at.real,
            at.imag,
            problem.states[state][:20],
            ha="center",
            va="center",
            bbox={"boxstyle": "round,pad=0.5", "fc": "white"},
        )
        for state, at in places.items()
    }
    for state, (action, ends) in arcs.items():
        style, here = line_style(action), places[state]
        for other, chance in ((other, chance) for other, chance in ends.items() if other in places):
            there, label = places[other], problem.actions[action][:14] + f" {chance:.2g}" * (chance < 0.995)
            if other == state:
                label, middle = f"↻ {label}", here * 1.02 + 0.13j * np.sign(here.imag + 1e-9)
            else:
                patches: dict[str, Any] = style | {
                    "patchA": boxes[state].get_bbox_patch(),
                    "patchB": boxes[other].get_bbox_patch(),
                }
                ends_at = (here.real, here.imag), (there.real, there.imag)
                axes.add_patch(
                    FancyArrowPatch(
                        *ends_at,
                        arrowstyle="-|>",
                        mutation_scale=14,
                        connectionstyle="arc3,rad=0.15",
                        zorder=4,
                        **patches,
                    )
                )
                middle = here + (there - here) * (0.4 - 0.072j)
            axes.text(
                middle.real,
                middle.imag,
                label,
                color=style["color"],
                ha="center",
                va="center",
                size=7.5,
                zorder=5,
                bbox={"fc": "white", "ec": "none", "pad": 0.5},
            )
    axes.axis("off")
    part = f", for {len(arcs)} of {len(problem.states):,} states" * (len(arcs) < len(problem.states))
    figure.suptitle(f"What is done when the state is certain, and where that leads{part}")
    figure.text(0.5, 0.02, f"Arcs with a probability under {FAINTEST} are left out.", ha="center", color="#555555")
    return figure


def sizes(folder: Path, model: PolicyModel, references: dict[str, float]) -> Figure:
    rows = read_table(folder / "sizes.csv", ["rules", "value"]).rows
    counts, values = (np.array([row.number(name) for row in rows]) for name in ("rules", "value"))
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
    margin, ticks = 0.08 * np.ptp(near) + 1e-9, 2 ** np.arange(math.ceil(math.log2(counts.max())) + 1)
    axes.set(xscale="log", xlabel="rules", ylabel="discounted cost" if model.problem.costs else "discounted return")
    axes.set(ylim=(min(near) - margin, max(near) + margin), xticks=ticks, xticklabels=ticks)
    axes.xaxis.set_minor_locator(NullLocator())
    figure.legend(loc="outside right center", frameon=False)
    return figure
