"""What the player in `player.js` draws, as plain values. The demo's page and the studio share both."""

import base64
import io
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.image import imsave

from plumepilot_core.navigation.scans import BEAMS
from plumepilot_device.control.log_writer import Record
from plumepilot_device.run_log import Run
from plumepilot_host.report.page import address

Scene = dict[str, Any]
TINTS = LinearSegmentedColormap.from_list("smoke", ["white", "#fdc692", "#f67824", "#a63603"])
FRAMES, PIXELS, SHEET_COLUMNS = 240, 96, 16
EVERY, MAP_CELL, SCAN_SECONDS = 4, 0.04, 0.45  # degrees between the beams that are kept; metres; seconds between scans
MOST_SCANS, MOST_POINTS = 10_000, 40_000  # a longer log is thinned


def rounded(values: Any, digits: int = 3) -> list[Any]:
    return np.round(np.asarray(values, float), digits).tolist()


def lines_of(walls: np.ndarray) -> list[Any]:
    ends = walls.sum(axis=0)
    return rounded(np.c_[walls[0].real, walls[0].imag, ends.real, ends.imag])


def puff_picture(puffs: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """A Gaussian is a product of its two axes, so a whole picture is one matrix product."""
    x, y, peak, sharpness = puffs[:, puffs[2] > -100]
    across, down = (np.maximum(-sharpness * (at[:, None] - of) ** 2, -30) for at, of in ((xs, x), (ys, y)))
    return np.exp(peak + down) @ np.exp(across).T


def smoke(
    picture: Callable[[float, np.ndarray, np.ndarray], np.ndarray], box: Sequence[float], seconds: float
) -> Scene:
    """As one sheet of small pictures. `picture` gives the gas at a time, for columns and rows."""
    x0, x1, y0, y1 = box
    cell = max(x1 - x0, y1 - y0) / PIXELS
    xs, ys = np.arange(x0 + cell / 2, x1, cell), np.arange(y1 - cell / 2, y0, -cell)
    frames = SHEET_COLUMNS * min(FRAMES // SHEET_COLUMNS, int(seconds) // SHEET_COLUMNS + 1)
    tiles = np.sqrt([picture(time, xs, ys) for time in np.linspace(0, seconds, frames)])
    sheet = tiles.reshape(-1, SHEET_COLUMNS, len(ys), len(xs)).swapaxes(1, 2).reshape(-1, SHEET_COLUMNS * len(xs))
    data = io.BytesIO()
    imsave(
        data,
        sheet,
        cmap=TINTS,
        vmin=0,
        vmax=max(np.quantile(sheet, 0.998), 1),
        format="jpeg",
        pil_kwargs={"quality": 88},
    )
    about = {"tile": [len(xs), len(ys), SHEET_COLUMNS], "frames": frames, "seconds": float(seconds), "box": list(box)}
    return {"smoke": {"sheet": address(data.getvalue(), "jpeg"), **about}}


def lidar(scans: Sequence[Record]) -> Scene:
    """The scans, and the map's cells in the order in which they were first seen."""
    if not scans:
        return {}
    kept = np.unique(np.array([scan["time"] for scan in scans]) // SCAN_SECONDS, return_index=True)[1]
    scans = [scans[n] for n in kept[:: len(kept) // MOST_SCANS + 1].tolist()]
    poses = np.array([(scan["time"], *scan["pose"]) for scan in scans])
    ranges = np.array([scan["ranges"] for scan in scans])
    ranges = np.where(ranges > 0, ranges, 10**6).reshape(len(scans), -1, EVERY)
    nearest, which = ranges.min(axis=2), ranges.argmin(axis=2) + np.arange(0, 360, EVERY)
    rows, seen = np.nonzero(nearest < 10**6)[0], nearest < 10**6
    points = (poses[:, 1:3] @ [1, 1j])[rows] + (nearest * BEAMS[which])[seen] / 1000 * np.exp(1j * poses[rows, 3])
    cells = np.rint(points.real / MAP_CELL).astype(np.int64) * 2**24 + np.rint(points.imag / MAP_CELL).astype(np.int64)
    _, first, counts = np.unique(cells, return_index=True, return_counts=True)
    first = np.sort(first[counts >= min(len(scans) // 40 + 1, 4)])  # a cell that was hit once in a long run is noise
    first = first[:: len(first) // MOST_POINTS + 1]
    packed = base64.b64encode(np.minimum(nearest * seen, 65_535).astype("<u2").tobytes()).decode()
    cells = np.c_[poses[rows[first], 0], points[first].real, points[first].imag]
    return {"scans": rounded(poses), "ranges": packed, "map": rounded(cells, 2)}


def stops_of(run: Run) -> list[Record]:
    """Where its model decided. Those of a long exploration are thinned."""
    return run.scans[:: len(run.scans) // MOST_SCANS + 1] if run.explored else run.decisions


def scene_from(
    states: Sequence[Record],
    stops: Sequence[Record],
    scans: Sequence[Record],
    body: Sequence[float],
    area: Sequence[float],
    end: Record,
) -> Scene:
    """As the robot believed it."""
    last = [stop for stop in stops[-1:] if stop["time"] > states[-1]["time"]]
    path = [
        (s["time"], *s["pose"], *s.get("wind", (0, 0)))
        for s in (*states[:: len(states) // MOST_POINTS + 1], states[-1], *last)
    ]
    scene = {
        "path": rounded(path),
        "stops": rounded([(stop["time"], *stop["pose"][:2], stop.get("concentration", 0)) for stop in stops]),
        "doing": [stop.get("doing", "") for stop in stops],
        "body": list(body),
        "declared": end.get("source"),
        "uncertainty": end.get("uncertainty"),
        **lidar(scans),
    }
    x0, x1, y0, y1 = area
    points = np.array(
        [row[1:3] for row in (*scene["path"], *scene.get("map", ()))] + [(x0, y0), (x1, y1)] * (x1 - x0 < 100)
    )
    (x0, y0), (x1, y1) = points.min(axis=0) - 0.3, points.max(axis=0) + 0.3
    return scene | {"box": rounded([x0, x1, y0, y1])}


def scene_of(run: Run) -> Scene:
    config = run.config
    states = run.states or [{"time": 0, "pose": [config.start.x, config.start.y, np.radians(config.start.heading)]}]
    return scene_from(states, stops_of(run), run.scans, config.chassis[:3], config.area.box, run.end or {})
