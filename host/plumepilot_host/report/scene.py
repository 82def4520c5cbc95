"""What the player in `player.js` draws, as plain values. The demo's page and the studio share both."""

import base64
import io
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.image import imsave

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.maths.arrays import Array
from plumepilot_core.navigation.scans import BEAMS
from plumepilot_device.control.log_writer import Record
from plumepilot_device.run_log import Run
from plumepilot_host.report.look.page import address

Scene = dict[str, Any]
TINTS = LinearSegmentedColormap.from_list("smoke", ["white", "#fdc692", "#f67824", "#a63603"])
FRAMES = 240  # the most pictures of the smoke
PIXELS = 96  # along a picture's longer side
SHEET_COLUMNS = 16
EVERY = 4  # degrees between the beams that are kept
MAP_CELL = 0.04  # metres
SCAN_SECONDS = 0.45  # between the scans that are kept
NO_RETURN = 10**6  # millimetres: farther than any beam
# A longer log is thinned.
MOST_SCANS = 10_000
MOST_POINTS = 40_000


def rounded(values: Array, digits: int = 3) -> list[Any]:
    return np.round(np.asarray(values, float), digits).tolist()


def lines_of(walls: np.ndarray) -> list[list[float]]:
    """Each side as its start's x and y, and then its end's."""
    ends = walls.sum(axis=0)
    return rounded(np.c_[walls[0].real, walls[0].imag, ends.real, ends.imag])


def puff_picture(puffs: np.ndarray, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    """A Gaussian is a product of its two axes, so a whole picture is one matrix product."""
    x, y, peak, sharpness = puffs[:, puffs[2] > -100]
    across = np.maximum(-sharpness * (xs[:, None] - x) ** 2, -30)
    down = np.maximum(-sharpness * (ys[:, None] - y) ** 2, -30)
    return np.exp(peak + down) @ np.exp(across).T


def smoke(
    picture: Callable[[float, np.ndarray, np.ndarray], np.ndarray], box: Sequence[float], seconds: float
) -> Scene:
    """As one sheet of small pictures. `picture` gives the gas at a time, for columns and rows."""
    x0, x1, y0, y1 = box
    cell = max(x1 - x0, y1 - y0) / PIXELS
    xs = np.arange(x0 + cell / 2, x1, cell)
    ys = np.arange(y1 - cell / 2, y0, -cell)  # a picture's rows run downwards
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


def _map_points(points: np.ndarray, scan_count: int) -> np.ndarray:
    """The index of the first point in each cell of the map, in order."""
    columns = np.rint(points.real / MAP_CELL).astype(np.int64)
    rows = np.rint(points.imag / MAP_CELL).astype(np.int64)
    _, first, counts = np.unique(columns * 2**24 + rows, return_index=True, return_counts=True)
    least_hits = min(scan_count // 40 + 1, 4)  # a cell that was hit once in a long run is noise
    first = np.sort(first[counts >= least_hits])
    return first[:: len(first) // MOST_POINTS + 1]


def lidar(scans: Sequence[Record]) -> Scene:
    """The scans, and the map's cells in the order in which they were first seen."""
    if not scans:
        return {}
    times = np.array([scan["time"] for scan in scans])
    _, kept = np.unique(times // SCAN_SECONDS, return_index=True)
    scans = [scans[n] for n in kept[:: len(kept) // MOST_SCANS + 1].tolist()]
    poses = np.array([(scan["time"], *scan["pose"]) for scan in scans])
    ranges = np.array([scan["ranges"] for scan in scans])
    groups = np.where(ranges > 0, ranges, NO_RETURN).reshape(len(scans), -1, EVERY)
    nearest = groups.min(axis=2)
    beam = groups.argmin(axis=2) + np.arange(0, 360, EVERY)
    seen = nearest < NO_RETURN
    rows = np.nonzero(seen)[0]  # the scan of each point
    places = poses[:, 1:3] @ [1, 1j]
    points = places[rows] + (nearest * BEAMS[beam])[seen] / 1000 * np.exp(1j * poses[rows, 3])
    first = _map_points(points, len(scans))
    millimetres = np.minimum(nearest * seen, 65_535).astype("<u2")
    packed = base64.b64encode(millimetres.tobytes()).decode()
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
    late_stop = [stop for stop in stops[-1:] if stop["time"] > states[-1]["time"]]
    records = [*states[:: len(states) // MOST_POINTS + 1], states[-1], *late_stop]
    path = [(record["time"], *record["pose"], *record.get("wind", (0, 0))) for record in records]
    scene = {
        "path": rounded(path),
        "stops": rounded([(stop["time"], *stop["pose"][:2], stop.get("concentration", 0)) for stop in stops]),
        "doing": [stop.get("doing", "") for stop in stops],
        "body": list(body),
        "declared": end.get("source"),
        "uncertainty": end.get("uncertainty"),
        **lidar(scans),
    }
    return scene | {"box": _box_round([*scene["path"], *scene.get("map", ())], area)}


def _box_round(rows: Sequence[Sequence[float]], area: Sequence[float]) -> list[float]:
    """What is shown: every row's place, and the work area unless that is vast. A row begins with time, x and y."""
    x0, x1, y0, y1 = area
    places = [row[1:3] for row in rows]
    if x1 - x0 < 100:
        places += [(x0, y0), (x1, y1)]
    points = np.array(places)
    left, bottom = points.min(axis=0) - 0.3
    right, top = points.max(axis=0) + 0.3
    return rounded([left, right, bottom, top])


def body_of(chassis: Chassis) -> tuple[float, float, float]:
    """The outline that the player draws."""
    return chassis.length, chassis.width, chassis.radius


def scene_of(run: Run) -> Scene:
    config = run.config
    states = run.states or [{"time": 0, "pose": [config.start.x, config.start.y, np.radians(config.start.heading)]}]
    return scene_from(states, stops_of(run), run.scans, body_of(config.chassis), config.area.box, run.end or {})
