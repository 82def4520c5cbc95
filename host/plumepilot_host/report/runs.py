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
from plumepilot_device.control.log_writer import Record
from plumepilot_device.missions.replay import believed
from plumepilot_device.run_log import Run
from plumepilot_device.state.records import scan_from
from plumepilot_host.analysis.run_metrics import Point, Row, path_of
from plumepilot_host.recordings.track import Track
from plumepilot_host.report.look import page
from plumepilot_host.report.look.style import COLOURS, line_style

MOST_SCANS = 200  # that are drawn
MOST_ARROWS = 150  # of the wind
MOST_EVENTS = 100  # of the gate
MOST_NAMES = 14  # of runs, in the legend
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


def _cell(name: str, value: str | float | None) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if name == "log":
        return Path(str(value)).name
    if name == "status":
        return str(value).replace("_", " ")
    if isinstance(value, float):
        return f"{value:.0f}" if name == "seconds" else f"{value:.2f}"
    return str(value)


def run_table(rows: Sequence[Row], brief: bool = False) -> tuple[list[str], list[list[str]]]:
    """The header and the cells. A `brief` table fits a terminal."""
    left_out: set[str] = set()
    if brief and "steps" in rows[0]:
        left_out |= {"model", "decisions", "distance", "closest", "arrived", "seconds"}
    if "drift" in rows[0]:  # to make room for a camera's columns
        left_out |= {"decisions", "arrived"}
    names = [name for name in TITLES if name in rows[0] and name not in left_out]
    return [TITLES[name] for name in names], [[_cell(name, row[name]) for name in names] for row in rows]


def summary_words(rows: Sequence[Row], summary: Row, radius: float) -> str:
    words = f"{sum(row['arrived'] for row in rows)} of {len(rows)} came within {radius:g} m of the source"
    if summary["mean_overhead"]:
        words += f", in {summary['mean_steps']:.1f} steps on average, at a distance overhead of"
        words += f" {summary['mean_overhead']:.2f} (median {summary['median_overhead']:.2f})"
    if summary["median_error"] is not None:
        words += f". The median declaration was {summary['median_error']:.2f} m off"
    return words + "."


def _some(records: Sequence[Record], most: int) -> Sequence[Record]:
    """No more than `most`, evenly spread."""
    return records[:: len(records) // most + 1]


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
        usual = float(np.median(np.hypot(u, v)))
        if usual:
            arrows = axes.quiver(x, y, u, v, color="#999999", width=0.003, scale=20 * usual, angles="xy")
            axes.quiverkey(arrows, 0.05, 1.02, usual, f"wind of {usual:.2f} m/s", labelpos="E")


def _draw_run(axes: Axes, run: Run, track: Track | None, number: int, count: int) -> None:
    """One of `count` runs. What they all have is named in the legend by the first only."""
    first = number == 0
    alone = count == 1
    colour = line_style(number)["color"]
    _, x, y = path_of(run)
    name = "path" if alone else f"run {number + 1}"
    label = name if count <= MOST_NAMES else None
    axes.plot(x, y, linewidth=1.2, label=label, **line_style(number))  # type: ignore[arg-type]
    if track:
        shade = COLOURS[2] if alone else colour
        label = "camera" if first else None
        axes.plot(track.places.real, track.places.imag, color=shade, linewidth=3, alpha=0.45, label=label)
    axes.plot(x[0], y[0], "s", color=colour, markersize=8, zorder=4, label="start" if first else None)
    x0, x1, y0, y1 = run.config.area.box
    if x1 - x0 < 2000:  # driving by hand has none
        area = Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, edgecolor="#999999", linestyle="--")
        axes.add_patch(area).set_label("work rectangle" if first else None)
    if run.end and run.end.get("source"):
        declared = run.end["source"]
        _, labels = axes.get_legend_handles_labels()
        label = None if "declared" in labels else "declared"
        axes.plot(*declared, "X", color=colour, markersize=10, zorder=4, label=label)
        if alone:
            axes.add_patch(Circle(declared, run.end["uncertainty"], fill=False, edgecolor=colour, label="uncertainty"))


def paths(runs: Sequence[Run], tracks: Sequence[Track | None], source: Point | None, radius: float) -> Figure:
    """The runs, seen from above."""
    figure = Figure((9, 7), layout="constrained")
    axes = figure.subplots()
    if len(runs) == 1:
        _draw_readings(figure, axes, runs[0])
    for number, run in enumerate(runs):
        _draw_run(axes, run, tracks[number], number, len(runs))
    if source:
        axes.plot(*source, "k*", markersize=12, zorder=5, label="source")
        axes.add_patch(Circle(source, radius, fill=False, linestyle=":", label="arrival"))
    axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal")
    figure.legend(loc="outside lower center", ncols=8, frameon=False, markerscale=0.9)
    return figure


def history(run: Run) -> Figure:
    """Readings and commands against time."""
    time, level, speed, turn, wind_x, wind_y, volts = np.array(
        [(s["time"], s["level"], *s["command"], *s["wind"], s.get("volts", np.nan)) for s in run.states], float
    ).T
    lines = {"gas (counts)": level, "wind (m/s)": np.hypot(wind_x, wind_y)} if run.config.gas else {}
    lines |= {"speed (m/s)": speed, "turn (rad/s)": turn}
    if not np.isnan(volts).all():
        lines["battery (V)"] = volts
    figure = Figure((10, 0.6 + 1.15 * len(lines)), layout="constrained")
    ends = [event["time"] for event in run.gate[1:]] + [time[-1]]
    holds = [(event["time"], end - event["time"]) for event, end in zip(run.gate, ends, strict=False) if event["hold"]]
    for axes, (name, values) in zip(figure.subplots(len(lines), sharex=True), lines.items(), strict=True):
        # The zeros before a sensor's first reading are no measurement.
        if name.startswith(("gas", "wind")):
            values = np.where(np.cumsum(values != 0) > 0, values, np.nan)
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
    sentences = [each["sentence"] for each in describe(room)]
    if doubt:
        sentences.insert(0, f"The map may be wrong: {doubt}.")
    return {"picture": page.picture(map_picture(room, 90)), "sentences": sentences}


def gas_section(run: Run) -> dict[str, str]:
    """Drawn at the robot's own poses, as the source's place is in their frame."""
    from plumepilot_host.analysis.gas_map import gas_map
    from plumepilot_host.mapping.room import grid_of, objects_in, source_words
    from plumepilot_host.recordings.samples import readings_of
    from plumepilot_host.recordings.scans import scans_of
    from plumepilot_host.report.gas import belief_picture, gas_picture

    places, counts, winds = readings_of(run)
    if not run.decisions or not len(places):
        return {"gas": "", "belief": "", "source_words": ""}
    grid = None
    words = ""
    if run.scans:
        scans = scans_of(run)
        poses = [scan.odometry for scan in scans]
        grid = grid_of(scans, poses)
        if run.end and run.end.get("source"):
            objects = objects_in(scans, poses, grid)
            words = source_words(complex(*run.end["source"]), run.end["uncertainty"], grid, objects)
    gas = page.picture(gas_picture(run, gas_map(places, counts, winds), grid))
    return {"gas": gas, "belief": page.picture(belief_picture(run, believed(run), grid)), "source_words": words}


def _gate_words(event: Record) -> str:
    if event["hold"]:
        return f"Held: {event['hold']}"
    return "Blocked by an obstacle" if event.get("blocked") else "Free to move"


def _settings_words(run: Run) -> dict[str, str]:
    """A line for each section of the logged configuration, without its empty settings."""
    logged = run.header["config"]
    return {
        section: ", ".join(
            f"{name} = {value}" for name, value in logged[section].items() if value not in (None, "", [])
        )
        for section in asdict(run.config)
        if isinstance(logged.get(section), dict)
    }


def _details(run: Run) -> dict[str, Any]:
    """What the page shows only of a single run."""
    events = [(event["time"], _gate_words(event)) for event in run.gate]
    settings = _settings_words(run)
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
        "settings": settings,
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
