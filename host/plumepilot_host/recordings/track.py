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
STEP, WINDOW = 0.05, 10  # seconds; and steps over which motion is measured
ALIKE, START = 0.7, 0.5  # the correlation that the two motions need; and the metres that their starts may differ by


class Track(NamedTuple):
    """Places and headings are NaN where the markers were not seen."""

    times: np.ndarray
    places: np.ndarray  # x + iy
    headings: np.ndarray

    @property
    def seen(self) -> Track:
        return Track(*(values[~np.isnan(self.places)] for values in self))


def format_track(track: Track) -> str:
    rows = np.transpose([track.times, track.places.real, track.places.imag, track.headings]).tolist()
    return format_table([COLUMNS, *(["" if math.isnan(v) else f"{v:.4f}" for v in row] for row in rows)])


def read_track(path: Path) -> Track:
    rows = read_table(path, COLUMNS, 200_000_000, logged=True).rows
    values = np.array([[row.number(name, -1e10, 1e10, name != "time") for name in COLUMNS] for row in rows]).reshape(
        -1, 4
    )
    values[np.isnan(values).any(axis=1), 1:] = math.nan
    time, x, y, heading = values[np.argsort(values[:, 0], kind="stable")].T
    if np.count_nonzero(~np.isnan(x)) < 2 or np.ptp(time) > 86_400:
        raise InputError(f"{path}: needs two places or more, and times in seconds that span at most a day")
    return Track(time, x + 1j * y, heading)


def _motion(track: Track) -> tuple[np.ndarray, np.ndarray]:
    """[2, steps]: forwards and turning, in like units and in no frame; and where that is known."""
    seen, times = track.seen, np.arange(track.times[0], track.times[-1], STEP)
    places, headings = np.interp(times, seen.times, seen.places), np.interp(times, seen.times, np.unwrap(seen.headings))
    ahead = ((places[WINDOW:] - places[:-WINDOW]) * np.exp(-0.5j * (headings[WINDOW:] + headings[:-WINDOW]))).real
    known = np.interp(times, track.times, np.isnan(track.places)) == 0
    known = known[WINDOW:] & known[:-WINDOW]
    return np.array([ahead, 0.15 * (headings[WINDOW:] - headings[:-WINDOW])]) * known, known * 1.0


def align(track: Track, run: Run, name: Path) -> Track:
    """The part of the track that the run covers, on the run's clock."""
    time, x, y, heading = np.array([(s["time"], *s["pose"]) for s in run.states], float).reshape(-1, 4).T
    if min(np.ptp(time) if len(time) else 0, np.ptp(track.times)) < 3:
        raise InputError(f"{name} or {run.path} is too short to compare their motion")
    (filmed, known), (logged, _) = _motion(track), _motion(Track(time, x + 1j * y, heading))
    filmed, logged = (
        (filmed - filmed[:, known > 0].mean(axis=1, keepdims=True)) * known,
        logged - logged.mean(axis=1, keepdims=True),
    )
    both = sum(signal.correlate(a, b) for a, b in zip(filmed, logged, strict=True))
    own = signal.correlate((filmed**2).sum(axis=0), np.ones(logged.shape[1]))
    other = signal.correlate(known, (logged**2).sum(axis=0))
    # A short overlap could agree by chance, so it is judged as if it were half of the run.
    alike = both / np.sqrt(np.maximum(own, 1e-9) * np.maximum(other, (logged**2).sum() / 2 + 1e-9))
    if alike.max() < ALIKE:
        raise InputError(f"the motion in {name} is not that of {run.path}; check the files, and that red is in front")
    times = track.times - track.times[0] + time[0] - STEP * (alike.argmax() - logged.shape[1] + 1)
    track = Track(*(values[(times >= time[0]) & (times <= time[-1] + 0.5)] for values in (times, *track[1:])))
    first, place = track.seen.times[0], track.seen.places[0]
    if (off := abs(np.interp(first, time, x + 1j * y) - place)) > START:
        raise InputError(
            f"{name} begins {off:.1f} m from where {run.path} does; give the floor points in the frame of [area]"
        )
    return track
