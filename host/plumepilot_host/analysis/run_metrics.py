"""The paper's metrics over real runs: success, steps and distance overhead."""

import math
import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from plumepilot_core.files.csv_tables import as_text, format_table
from plumepilot_core.maths.geometry import distance_to_move
from plumepilot_device.run_log import Run
from plumepilot_host.recordings.track import Track

Point = tuple[float, float]
Row = dict[str, Any]
EXPLORED = {"found": "explored", "not_found": "unfinished"}


def path_of(run: Run) -> np.ndarray:
    """[3, points]: time, x and y, by odometry."""
    start = run.config.start
    records = sorted(run.states + run.decisions, key=lambda record: record["time"])
    return np.array([(0, start.x, start.y), *((record["time"], *record["pose"][:2]) for record in records)]).T


def _smooth(track: Track) -> np.ndarray:
    """A point for each 2 cm, or the jitter of a robot at rest would add to the distance."""
    kept, places = [0], track.places.tolist()
    for number, place in enumerate(places):
        if abs(place - places[kept[-1]]) >= 0.02 or number == len(places) - 1:
            kept.append(number)
    return np.array([track.times, track.places.real, track.places.imag])[:, kept]


def measure(run: Run, source: Point | None, radius: float, track: Track | None = None) -> Row:
    """As in the paper, a run arrives when its path first comes within `radius` of the source."""
    time, x, y = believed = path_of(run)
    if track:
        time, x, y = _smooth(track.seen)
    dx, dy, end = np.diff(x, append=x[-1]), np.diff(y, append=y[-1]), run.end or {}
    travelled, declared = np.hypot(dx, dy).cumsum(), end.get("source") or (None, None)
    status = end.get("status", "cut_short")
    row: Row = {
        "log": str(run.path),
        "model": ((run.config.explore if run.explored else run.config.mission).model or "")
        .replace("\\", "/")
        .rpartition("/")[2]
        if "model" in run.header
        else None,
        "status": (EXPLORED.get(status, status) if run.explored else status),
        "seconds": float(time[-1]),
        "decisions": len(run.scans if run.explored else run.decisions),
        "distance": float(travelled[-1]),
        "declared_x": declared[0],
        "declared_y": declared[1],
        "uncertainty": end.get("uncertainty"),
    }
    if track:
        drift = np.hypot(x - np.interp(time, *believed[:2]), y - np.interp(time, *believed[::2])).max()
        hidden = np.diff(track.times)[np.isnan(track.places[1:])].sum() + max(believed[0, -1] - np.ptp(track.times), 0)
        row |= {"seconds": float(believed[0, -1]), "drift": float(drift), "hidden": float(hidden)}
    if source is None:
        return row
    near = distance_to_move(np, source[0] - x, source[1] - y, dx, dy)
    row |= {"error": math.dist(end["source"], source) if end.get("source") else None, "closest": float(near.min())}
    row |= {"arrived": bool(near.min() <= radius), "steps": None, "arrival_seconds": None, "overhead": None}
    if row["arrived"]:
        at = int(np.argmax(near <= radius))
        after = min(at + 1, len(time) - 1)
        straight = math.hypot(x[after] - x[0], y[after] - y[0])
        row["steps"] = sum(decision["time"] < float(time[after]) for decision in run.decisions)
        row |= {
            "arrival_seconds": float(time[after]),
            "overhead": float(travelled[at] / straight) if straight else None,
        }
    return row


def summarise(rows: Sequence[Row]) -> Row:
    """Of runs that were measured against a source. Steps and overhead are over those that arrived."""

    def over(name: str, average: Any) -> float | None:
        values = [row[name] for row in rows if row[name] is not None]
        return average(values) if values else None

    return {
        "success_rate": over("arrived", statistics.fmean),
        "mean_steps": over("steps", statistics.fmean),
        "mean_overhead": over("overhead", statistics.fmean),
        "median_overhead": over("overhead", statistics.median),
        "median_error": over("error", statistics.median),
    }


def tidy_csv(rows: Sequence[Row]) -> str:
    def cell(value: Any) -> Any:
        return as_text(value) if isinstance(value, str) else round(value, 4) if isinstance(value, float) else value

    return format_table([rows[0], *(map(cell, row.values()) for row in rows)])
