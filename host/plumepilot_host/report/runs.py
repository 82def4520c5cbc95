"""The page about run logs."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

from plumepilot_core.errors import InputError
from plumepilot_device.run_log import Run
from plumepilot_device.state.records import scan_from
from plumepilot_host.analysis.run_metrics import Point, Row, path_of
from plumepilot_host.recordings.track import Track
from plumepilot_host.report import page
from plumepilot_host.report.style import COLOURS, line_style

MOST_SCANS, MOST_ARROWS, MOST_EVENTS, MOST_NAMES = 200, 150, 100, 14
TITLES = {
    "log": "Log",
    "model": "Model",
    "status": "End",
    "seconds": "Time, s",
    "decisions": "Decisions",
    "distance": "Distance, m",
    "error": "Error, m",
    "closest": "Closest, m",
    "arrived": "Arrived",
    "steps": "Steps",
    "overhead": "Overhead",
    "drift": "Drift, m",
    "hidden": "Hidden, s",
}


def run_table(rows: Sequence[Row], brief: bool = False) -> tuple[list[str], list[list[str]]]:
    def cell(name: str, value: Any) -> str:
        if value is None or isinstance(value, bool):
            return {None: "-", True: "yes", False: "no"}[value]
        if name in ("log", "status"):
            return Path(value).name if name == "log" else value.replace("_", " ")
        return f"{value:.{0 if name == 'seconds' else 2}f}" if isinstance(value, float) else str(value)

    left_out = (
        ("model", "decisions", "distance", "closest", "arrived", "seconds") if brief and "steps" in rows[0] else ()
    )
    narrower = ("decisions", "arrived") if "drift" in rows[0] else ()
    names = [name for name in TITLES if name in rows[0] and name not in (*left_out, *narrower)]
    return [TITLES[name] for name in names], [[cell(name, row[name]) for name in names] for row in rows]


def summary_words(rows: Sequence[Row], summary: Row, radius: float) -> str:
    words = f"{sum(row['arrived'] for row in rows)} of {len(rows)} came within {radius:g} m of the source"
    if summary["mean_overhead"]:
        words += f", in {summary['mean_steps']:.1f} steps on average, at a distance overhead of"
        words += f" {summary['mean_overhead']:.2f} (median {summary['median_overhead']:.2f})"
    if summary["median_error"] is not None:
        words += f". The median declaration was {summary['median_error']:.2f} m off"
    return words + "."


def _some(items: Sequence[Any], most: int) -> Sequence[Any]:
    return items[:: len(items) // most + 1]


def _draw_readings(figure: Figure, axes: Axes, run: Run) -> None:
    if run.scans:
        scans = [scan_from(record, 0) for record in _some(run.scans, MOST_SCANS)]
        points = np.concatenate([scan.points for scan in scans])
        axes.scatter(points.real, points.imag, 1, "#444444", linewidths=0, rasterized=True)
        axes.plot([], [], ".", color="#444444", label="lidar")
    if run.decisions:
        x, y, odor = np.array([(*d["pose"][:2], d["concentration"]) for d in run.decisions]).T
        marks = axes.scatter(
            x,
            y,
            28,
            odor,
            cmap="Oranges",
            vmin=0,
            vmax=max(odor.max(), 1),
            edgecolors="#777777",
            linewidths=0.5,
            zorder=3,
            rasterized=len(x) > 1000,
        )
        figure.colorbar(marks, ax=axes, shrink=0.6, label="C at each stop: log2 of counts over the baseline")
        x, y, u, v = np.array([(*d["pose"][:2], *d["wind"]) for d in _some(run.decisions, MOST_ARROWS)]).T
        if usual := float(np.median(np.hypot(u, v))):
            arrows = axes.quiver(x, y, u, v, color="#999999", width=0.003, scale=20 * usual, angles="xy")
            axes.quiverkey(arrows, 0.05, 1.02, usual, f"wind of {usual:.2f} m/s", labelpos="E")


def paths(runs: Sequence[Run], tracks: Sequence[Track | None], source: Point | None, radius: float) -> Figure:
    figure = Figure((9, 7), layout="constrained")
    axes = figure.subplots()
    if len(runs) == 1:
        _draw_readings(figure, axes, runs[0])
    for n, run in enumerate(runs):
        _, x, y = path_of(run)
        colour, (x0, x1, y0, y1) = line_style(n)["color"], run.config.area.box
        name = "path" if len(runs) == 1 else f"run {n + 1}" if len(runs) <= MOST_NAMES else None
        axes.plot(x, y, linewidth=1.2, label=name, **line_style(n))  # type: ignore[arg-type]
        if track := tracks[n]:
            shade = COLOURS[2] if len(runs) == 1 else colour
            axes.plot(
                track.places.real,
                track.places.imag,
                color=shade,
                linewidth=3,
                alpha=0.45,
                label=None if n else "camera",
            )
        axes.plot(x[0], y[0], "s", color=colour, markersize=8, zorder=4, label=None if n else "start")
        if x1 - x0 < 2000:  # driving by hand has none
            area = Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, edgecolor="#999999", linestyle="--")
            axes.add_patch(area).set_label(None if n else "work rectangle")
        if run.end and run.end.get("source"):
            first = "declared" not in axes.get_legend_handles_labels()[1]
            axes.plot(
                *run.end["source"], "X", color=colour, markersize=10, zorder=4, label="declared" if first else None
            )
            if len(runs) == 1:
                axes.add_patch(
                    Circle(run.end["source"], run.end["uncertainty"], fill=False, edgecolor=colour, label="uncertainty")
                )
    if source:
        axes.plot(*source, "k*", markersize=12, zorder=5, label="source")
        axes.add_patch(Circle(source, radius, fill=False, linestyle=":", label="arrival"))
    axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal")
    figure.legend(loc="outside lower center", ncols=8, frameon=False, markerscale=0.9)
    return figure


def history(run: Run) -> Figure:
    time, level, speed, turn, wind_x, wind_y, volts = np.array(
        [(s["time"], s["level"], *s["command"], *s["wind"], s.get("volts", np.nan)) for s in run.states], float
    ).T
    lines = {"gas (counts)": level, "wind (m/s)": np.hypot(wind_x, wind_y)} if run.config.gas else {}
    lines |= {"speed (m/s)": speed, "turn (rad/s)": turn} | ({} if np.isnan(volts).all() else {"battery (V)": volts})
    figure = Figure((10, 0.6 + 1.15 * len(lines)), layout="constrained")
    ends = [event["time"] for event in run.gate[1:]] + [time[-1]]
    holds = [(event["time"], end - event["time"]) for event, end in zip(run.gate, ends, strict=False) if event["hold"]]
    for axes, (name, values) in zip(figure.subplots(len(lines), sharex=True), lines.items(), strict=True):
        # The zeros before a sensor's first reading are no measurement.
        values = np.where(np.cumsum(values != 0) > 0, values, np.nan) if name.startswith(("gas", "wind")) else values
        axes.plot(time, values, color=COLOURS[0], linewidth=0.8, rasterized=len(time) > 20_000)
        axes.broken_barh(holds, (0, 1), transform=axes.get_xaxis_transform(), color=COLOURS[1], alpha=0.2)
        axes.set_ylabel(name)
        if name.startswith("gas") and run.decisions:
            axes.plot(
                *np.transpose([(d["time"], d["baseline"]) for d in run.decisions]), color=COLOURS[2], label="baseline"
            )
            axes.legend(frameon=False, loc="upper left")
    axes.set_xlabel("time (s); shaded while the gate held the motors")
    return figure


def _map(run: Run) -> dict[str, Any]:
    from plumepilot_host.mapping.mounting import Mounting, check_mounting
    from plumepilot_host.mapping.room import describe, map_room
    from plumepilot_host.recordings.scans import scans_of
    from plumepilot_host.report.maps import map_picture

    scans = scans_of(run)
    try:
        doubt = check_mounting(scans, Mounting())
    except InputError as error:
        return {"picture": "", "sentences": [f"There is no map: {error}."]}
    room = map_room(scans)
    sentences = [f"The map may be wrong: {doubt}."] * bool(doubt) + [each["sentence"] for each in describe(room)]
    return {"picture": page.picture(map_picture(room, 90)), "sentences": sentences}


def gas_section(run: Run) -> dict[str, str]:
    """Drawn at the robot's own poses, as the source's place is in their frame."""
    from plumepilot_host.analysis.gas_map import gas_map
    from plumepilot_host.mapping.room import grid_of, objects_in, source_words
    from plumepilot_host.recordings.samples import readings_of
    from plumepilot_host.recordings.scans import scans_of
    from plumepilot_host.report.gas import gas_picture

    readings, grid, words = readings_of(run), None, ""
    if not run.decisions or not len(readings[0]):
        return {"gas": "", "source_words": ""}
    if run.scans:
        scans = scans_of(run)
        grid = grid_of(scans, poses := [scan.odometry for scan in scans])
        if run.end and run.end.get("source"):
            words = source_words(
                complex(*run.end["source"]), run.end["uncertainty"], grid, objects_in(scans, poses, grid)
            )
    return {"gas": page.picture(gas_picture(run, gas_map(*readings), grid)), "source_words": words}


def _details(run: Run) -> dict[str, Any]:
    events = [
        (
            event["time"],
            f"Held: {event['hold']}"
            if event["hold"]
            else "Blocked by an obstacle"
            if event.get("blocked")
            else "Free to move",
        )
        for event in run.gate
    ]
    sections = {
        name: section
        for name, section in asdict(run.config).items()
        if isinstance(run.header["config"].get(name), dict)
    }
    return {
        "end": run.end or {"status": "", "message": "The log was cut short, as by a power cut or a kill."},
        "notes": [note["text"] for note in run.notes],
        "started": run.header["started"],
        "map": _map(run) if run.explored and run.scans else None,
        **gas_section(run),
        "timing": run.timing,
        "history": page.picture(history(run)) if run.states else None,
        "events": events[:MOST_EVENTS],
        "more_events": max(len(events) - MOST_EVENTS, 0),
        "settings": {
            name: ", ".join(f"{k} = {v}" for k, v in run.header["config"][name].items() if v not in (None, "", []))
            for name in sections
        },
    }


def report_page(
    runs: Sequence[Run],
    tracks: Sequence[Track | None],
    rows: Sequence[Row],
    words: str,
    source: Point | None,
    radius: float,
) -> tuple[str, str]:
    """The page; and the source's place in words, for one run with a lidar."""
    header, cells = run_table(rows)
    one = _details(runs[0]) if len(runs) == 1 else None
    text = page.fill(
        "runs.html",
        one=one,
        words=words,
        header=header,
        rows=cells,
        paths=page.picture(paths(runs, tracks, source, radius)),
        filmed=any(tracks),
    )
    return text, one["source_words"] if one else ""
