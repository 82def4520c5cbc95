"""Figures of an evaluation of trackers, and of a scenario."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from plumepilot_core.catalogue import load_belief
from plumepilot_core.trackers.model import TrackerModel
from plumepilot_host.evaluation.trackers import Evaluation
from plumepilot_host.report.look.style import COLOURS, line_style
from plumepilot_host.report.results import label
from plumepilot_host.scenarios.draw_plume import Purpose
from plumepilot_host.scenarios.plume import Scenario
from plumepilot_host.sim.plume import single, world
from plumepilot_host.sim.plume.stepped import Crew
from plumepilot_host.sim.plume.trials import Trials, make_air, make_trials
from plumepilot_host.support.intervals import wilson


def results(evaluation: Evaluation, rename: Callable[[str], str] = str) -> Figure:
    rows = evaluation.results + evaluation.references
    figure = Figure((10, 1.6 + 0.35 * len(rows)), layout="constrained")
    success, steps, overhead = figure.subplots(1, 3, sharey=True)
    for n, row in enumerate(rows):
        rate, (low, high) = 100 * row.success.mean(), 100 * np.array(wilson(row.success.sum(), len(row.success)))
        error = np.maximum([[rate - low], [high - rate]], 0)
        success.barh(n, rate, 0.6, xerr=error, color=line_style(n)["color"], capsize=3)
        for axes, values in ((steps, row.steps), (overhead, row.overhead)):
            if row.finds.any():
                box = {"boxprops": {"facecolor": line_style(n)["color"]}, "medianprops": {"color": "black"}}
                axes.boxplot(
                    values[row.finds],
                    positions=[n],
                    widths=0.6,
                    orientation="horizontal",
                    whis=(5, 95),
                    showfliers=False,
                    patch_artist=True,
                    **box,
                )
    success.set(xlabel="success, % (95 % interval)", xlim=(0, 100), ylim=(len(rows) - 0.5, -0.5))
    success.set_yticks(range(len(rows)), [label(rename(row.model)) for row in rows])
    steps.set(xlabel="steps, in the successes (5-95 %)")
    overhead.set(xlabel="distance overhead (5-95 %)")
    figure.suptitle(f"{evaluation.scenario.name}: {len(rows[0].success):,} paired trials")
    return figure


def _draw_air(figure: Figure, axes: Axes, scenario: Scenario, trials: Trials, time: float) -> None:
    x0, x1, y0, y1 = trials.area.tolist()

    def points(count: int) -> tuple[np.ndarray, ...]:
        cell = ((x1 - x0) * (y1 - y0) / count) ** 0.5
        return tuple(np.meshgrid(np.arange(x0 + cell / 2, x1, cell), np.arange(y0 + cell / 2, y1, cell)))

    x, y = points(min(50_000, 10**7 // scenario.slots * 3))
    rows = [world.gas_at(trials, np.full((1, 1), time), a[None], b[None])[0] for a, b in zip(x, y, strict=True)]
    counts = scenario.gas.sensor != "ideal"
    shown = np.array(rows) if counts else np.log1p(np.maximum(np.array(rows) - trials.values["gas.threshold"], 0))
    top = max(np.quantile(shown, 0.995), 1e-3)
    image = axes.imshow(shown, extent=(x0, x1, y0, y1), origin="lower", cmap="Oranges", vmin=0, vmax=top)
    figure.colorbar(image, ax=axes, shrink=0.7, label="counts above clean air" if counts else "ln(1 + c)")
    if (solid := world.solid_cells(trials)) is not None:
        walls = np.ma.masked_equal(np.asarray(solid[0]).T, False)
        axes.imshow(walls, extent=(x0, x1, y0, y1), origin="lower", cmap="Greys", vmin=0, vmax=1.5)
    x, y = (values.reshape(1, -1) for values in points(400 if scenario.room else 130))
    u, v = world.wind_at(trials, np.full((1, 1), time), x, y)
    if np.any(u) or np.any(v):
        axes.quiver(x, y, u, v, color="#999999", width=0.002)


def scenario_picture(scenario: Scenario, seed: int, model: TrackerModel | None = None, trial: int = 0) -> Figure:
    """An evaluation trial of this seed; with a model, its search too, over the air at the search's end."""
    air = make_air(scenario, Purpose.EVALUATE, seed, [trial])
    trials = make_trials(scenario, Purpose.EVALUATE, seed, [trial], air)
    v = {name: value.item() for name, value in trials.values.items()}
    shape = np.ptp(scenario.area.y) / np.ptp(scenario.area.x)
    figure = Figure((min(10, 6 / shape + 2), min(8.5 * shape, 6) + 1.3), layout="constrained")
    axes, time = figure.subplots(), 0.0
    if model:
        score, stops, _ = single.show(Crew(model, load_belief()), scenario, air, trials)
        x, y, odor = np.transpose([(stop.true.place.real, stop.true.place.imag, stop.odor) for stop in stops])
        time = stops[-1].time
        if np.isfinite(score.declared_steps.item()):
            place = score.declared_x.item(), score.declared_y.item()
            axes.plot(*place, "X", color=COLOURS[3], markersize=9, label="declared")
            axes.add_patch(Circle(place, score.uncertainty.item(), fill=False, edgecolor=COLOURS[3]))
        axes.plot(x, y, color=COLOURS[0], linewidth=1.2, label="path")
        axes.scatter(x[odor > 0], y[odor > 0], 12, COLOURS[0], label="odor sensed")
    _draw_air(figure, axes, scenario, trials, time)
    start = scenario.start
    corner, sides = (start.x.low, start.y.low), (np.ptp(start.x), np.ptp(start.y))
    axes.add_patch(Rectangle(corner, *sides, fill=False, edgecolor=COLOURS[2], linestyle="--", label="possible starts"))
    axes.plot(v["start.x"], v["start.y"], "s", color=COLOURS[2], label="start")
    if v["source.present"]:
        radius = scenario.goal.radius if scenario.goal.by == "path" else scenario.goal.tolerance
        axes.add_patch(Circle((v["source.x"], v["source.y"]), radius, fill=False, label="goal"))
        axes.plot(v["source.x"], v["source.y"], "k*", label="source")
    axes.set(xlabel="x (m)", ylabel="y (m)", title=f"{scenario.name}, seed {seed}, at {time:.0f} s")
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure
