"""A camera's path of the robot: its CSV file, and setting its clock to a run log's."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import signal

from plumepilot_core.errors import InputError
from plumepilot_core.files.csv_tables import format_table, read_table
from plumepilot_device.run_log import Run

COLUMNS = ("time", "x", "y", "heading")
STEP = 0.05  # seconds
WINDOW = 10  # steps over which motion is measured
ALIKE = 0.7  # the correlation that the two motions need
START = 0.5  # metres that their starts may differ by


class Track(NamedTuple):
    """Places and headings are NaN where the markers were not seen."""

    times: np.ndarray
    places: np.ndarray  # x + iy
    headings: np.ndarray

    def pick(self, which: np.ndarray) -> Track:
        return Track(self.times[which], self.places[which], self.headings[which])

    @property
    def seen(self) -> Track:
        return self.pick(~np.isnan(self.places))


def format_track(track: Track) -> str:
    rows = np.transpose([track.times, track.places.real, track.places.imag, track.headings]).tolist()
    return format_table([COLUMNS, *(["" if math.isnan(v) else f"{v:.4f}" for v in row] for row in rows)])


def read_track(path: Path) -> Track:
    rows = read_table(path, COLUMNS, 200_000_000, logged=True).rows
    numbers = [[row.number(name, -1e10, 1e10, name != "time") for name in COLUMNS] for row in rows]
    values = np.array(numbers).reshape(-1, len(COLUMNS))
    values[np.isnan(values).any(axis=1), 1:] = math.nan
    time, x, y, heading = values[np.argsort(values[:, 0], kind="stable")].T
    if np.count_nonzero(~np.isnan(x)) < 2 or np.ptp(time) > 86_400:
        raise InputError(f"{path}: needs two places or more, and times in seconds that span at most a day")
    return Track(time, x + 1j * y, heading)


def _motion(track: Track) -> tuple[np.ndarray, np.ndarray]:
    """[2, steps]: forwards and turning, in like units and in no frame; and where that is known."""
    seen = track.seen
    times = np.arange(track.times[0], track.times[-1], STEP)
    places = np.interp(times, seen.times, seen.places)
    headings = np.interp(times, seen.times, np.unwrap(seen.headings))
    moves = places[WINDOW:] - places[:-WINDOW]
    ahead = (moves * np.exp(-0.5j * (headings[WINDOW:] + headings[:-WINDOW]))).real
    turns = headings[WINDOW:] - headings[:-WINDOW]
    known = np.interp(times, track.times, np.isnan(track.places)) == 0
    known = known[WINDOW:] & known[:-WINDOW]
    return np.array([ahead, 0.15 * turns]) * known, known * 1.0


def _best_shift(camera: Track, odometry: Track) -> tuple[float, float]:
    """The seconds into the camera's track at which the odometry begins, and how alike their motions then are."""
    filmed, known = _motion(camera)
    logged, _ = _motion(odometry)
    filmed = (filmed - filmed[:, known > 0].mean(axis=1, keepdims=True)) * known
    logged = logged - logged.mean(axis=1, keepdims=True)
    both = sum(signal.correlate(one, other) for one, other in zip(filmed, logged, strict=True))
    filmed_power = signal.correlate((filmed**2).sum(axis=0), np.ones(logged.shape[1]))
    logged_power = signal.correlate(known, (logged**2).sum(axis=0))
    # A short overlap could agree by chance, so it is judged as if it were half of the run.
    logged_power = np.maximum(logged_power, (logged**2).sum() / 2 + 1e-9)
    alike = both / np.sqrt(np.maximum(filmed_power, 1e-9) * logged_power)
    return STEP * (alike.argmax() - logged.shape[1] + 1), alike.max()


def align(track: Track, run: Run, name: Path) -> Track:
    """The part of the track that the run covers, on the run's clock."""
    rows = [(state["time"], *state["pose"]) for state in run.states]
    time, x, y, heading = np.array(rows, float).reshape(-1, 4).T
    if not rows or np.ptp(time) < 3 or np.ptp(track.times) < 3:
        raise InputError(f"{name} or {run.path} is too short to compare their motion")
    odometry = Track(time, x + 1j * y, heading)
    shift, alike = _best_shift(track, odometry)
    if alike < ALIKE:
        raise InputError(f"the motion in {name} is not that of {run.path}; check the files, and that red is in front")
    times = track.times - track.times[0] + time[0] - shift
    track = track._replace(times=times).pick((times >= time[0]) & (times <= time[-1] + 0.5))
    seen = track.seen
    off = abs(np.interp(seen.times[0], time, odometry.places) - seen.places[0])
    if off > START:
        raise InputError(
            f"{name} begins {off:.1f} m from where {run.path} does; give the floor points in the frame of [area]"
        )
    return track
