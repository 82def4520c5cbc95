"""Reading scans and odometry from our run logs, CARMEN logs and SLAMbot logs, gzipped or not."""

import codecs
import itertools
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from plumepilot_core.body.chassis import arc
from plumepilot_core.errors import InputError
from plumepilot_core.files.access import read_lines
from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.scans import BEAMS, points_of
from plumepilot_device.run_log import Run, read_log

MOST_SCANS, MOST_BEAMS, MOST_BYTES, LONGEST_LINE = 400_000, 80_000_000, 2_000_000_000, 1_000_000
NEAREST, FARTHEST = 0.05, 30.0  # metres of a return that are believed
Lines = Iterable[tuple[str, list[bytes], bool]]  # each one's place for messages, its words, and whether it is whole


class Scan(NamedTuple):
    time: float
    odometry: Pose
    points: np.ndarray  # x + iy in the robot's frame, in the beams' order
    lidar: complex = 0j  # its place on the robot


def _lines(path: Path) -> Lines:
    for number, line in enumerate(read_lines(path, MOST_BYTES, LONGEST_LINE), 1):
        if words := line.removeprefix(codecs.BOM_UTF8).upper().split():
            yield f"{path}, line {number}", words, line.endswith(b"\n")


def _numbers(words: list[bytes], count: int, finite: bool = True) -> np.ndarray:
    if len(words) < count:
        raise ValueError("it has too few fields")
    values = np.array([float(word) for word in words[:count]])
    if finite and not (np.abs(values) < 1e15).all():
        raise ValueError("a pose or a time is no finite number")
    return values


class _Laser(NamedTuple):
    ranges: np.ndarray
    first: float  # radians
    step: float
    limit: float
    laser: Pose
    robot: Pose
    time: float


def _carmen_line(words: list[bytes], settings: dict[bytes, float]) -> _Laser:
    if words[0] == b"FLASER":
        count, rest, extra = int(_numbers(words[1:], 1)[0]), words[2:], 0
        # An odd count has a beam at each end of the field of view.
        view = settings.get(b"LASER_FRONT_LASER_FOV", 180.0)
        view = math.radians(view) if view > 7 else view
        step = math.radians(settings.get(b"LASER_FRONT_LASER_RESOLUTION", 0)) or view / max(count - count % 2, 1)
        step = step if step * (count - 1) < math.tau + 0.1 else view / count
        first, limit = -step * (count // 2), settings.get(b"ROBOT_FRONT_LASER_MAX", math.inf)
    else:
        _, first, _, step, limit, _, _, beams = _numbers(words[1:], 8)
        count, rest = int(beams), words[9:]
        extra = 1 + int(_numbers(rest[count:], 1)[0])
    ranges, after = _numbers(rest, max(count, 0), finite=False), rest[count + extra :]
    fields = 9 if words[0] == b"FLASER" else 14
    if count < 1 or not fields - 2 <= len(after) <= fields:
        raise ValueError(f"its fields do not add up to its {count} beams")
    x, y, heading, robot_x, robot_y, robot_heading, *_, time = _numbers(after, fields - 2).tolist()
    poses = Pose(complex(x, y), heading), Pose(complex(robot_x, robot_y), robot_heading)
    return _Laser(np.clip(ranges, -1, 1e6).astype(np.float32), first, step, limit, *poses, time)


def _carmen(path: Path, lines: Lines, view: float | None) -> list[Scan]:
    kinds: dict[bytes, list[_Laser]] = {b"ROBOTLASER1": [], b"FLASER": []}
    settings: dict[bytes, float] = {}
    beams, given = 0, {b"LASER_FRONT_LASER_FOV": view, b"LASER_FRONT_LASER_RESOLUTION": 0} if view else {}
    for place, words, whole in lines:
        try:
            if words[0] in kinds:
                kinds[words[0]].append(_carmen_line(words, settings | given))
                beams += len(kinds[words[0]][-1].ranges)
                _check_size(path, len(kinds[words[0]]), beams // 2)
            elif words[0] == b"PARAM" and len(words) > 2 and words[2].replace(b".", b"", 1).isdigit():
                settings[words[1]] = float(words[2])
        except InputError:
            raise
        except ValueError as error:
            if whole:  # a recording that was cut off ends in half a line
                raise InputError(f"{place}: not a {words[0].decode()} record: {error}") from error
    # A log may hold each scan in both forms, and the newer says more.
    lasers = max(kinds.values(), key=lambda found: len(found) * (1.1 if found is kinds[b"ROBOTLASER1"] else 1))
    if not lasers:
        raise InputError(f"{path}: has no scans; a run log is needed, or a CARMEN log with FLASER or ROBOTLASER1 lines")
    # A laser's word for no echo is its largest value, again and again.
    tops = np.array([laser.ranges.max(initial=0, where=np.isfinite(laser.ranges)) for laser in lasers])
    no_echo = tops.max() - 0.005 if np.mean(tops > tops.max() - 0.005) > 0.02 else math.inf
    # Where the laser's pose is not the robot's with a fixed offset, it has been corrected, and is the better guess.
    mounts = [laser.robot.to(laser.laser) for laser in lasers]
    x, y, turn = np.median([(each.place.real, each.place.imag, each.heading) for each in mounts], axis=0).tolist()
    mount = Pose(complex(x, y), turn)
    rigid = np.quantile([abs(each.place - mount.place) for each in mounts], 0.9) < 0.05 and abs(mount.place) < 2
    mount, scans = mount if rigid else Pose(), []
    for ranges, first, step, limit, laser, robot, time in lasers:
        kept = np.flatnonzero((ranges > NEAREST) & (ranges < min(limit - 0.005, no_echo, FARTHEST)))
        points = mount.carry(ranges[kept] * np.exp(1j * (first + step * kept)))
        scans.append(Scan(time, robot if rigid else laser, points.astype(np.complex64), mount.place))
    return scans


def _slambot(path: Path, lines: Lines) -> Iterator[Scan]:
    """Aerospace Robotics' tracked robot: two wrapping tick counts, a wrapping clock, and 360 clockwise millimetres."""
    pose, time, last = Pose(), 0.0, None
    for number, (place, words, whole) in enumerate(lines):
        try:
            row = _numbers(words, 363)
        except ValueError as error:
            if whole:
                raise InputError(f"{place}: not a row of a SLAMbot log: {error}") from error
            return
        left, right, clock = (row[:3] - (row[:3] if last is None else last) + 2**15) % 2**16 - 2**15
        pose = pose.then(Pose(*arc(0.5485e-3 * (left + right) / 2, math.radians(0.0984 * (right - left)), 1)))
        time, last, ranges = time + clock / 1000, row[:3], row[3:] / 1000
        _check_size(path, number, 360 * number)
        points = (ranges * BEAMS.conj())[(ranges > NEAREST) & (ranges < FARTHEST)] - 0.035
        yield Scan(round(time, 3), pose, points.astype(np.complex64), -0.035)


def scans_of(run: Run) -> list[Scan]:
    if not run.scans:
        raise InputError(f"{run.path}: has no scans; the robot needs a [lidar]")
    scans = []
    for record in run.scans:
        (x, y, heading), points = record["pose"], points_of(np.array(record["ranges"]) / 1000)
        scans.append(
            Scan(record["time"], Pose(complex(x, y), heading), points[np.abs(points) < FARTHEST].astype(np.complex64))
        )
    return scans


def _check_size(path: Path, scans: int, beams: int) -> None:
    if scans > MOST_SCANS or beams > MOST_BEAMS:
        raise InputError(f"{path}: past the limits of {MOST_SCANS:,} scans and {MOST_BEAMS:,} beams; split it")


def read_scans(path: Path, view: float | None = None) -> list[Scan]:
    """`view` is the degrees that a FLASER line covers, whatever the log says."""
    lines = iter(_lines(path))
    if not (first := next(lines, None)):
        raise InputError(f"{path}: is empty")
    words, lines = first[1], itertools.chain([first], lines)
    if words[0].startswith(b"{"):
        return scans_of(read_log(path))
    if len(words) == 363 and words[0].lstrip(b"-").isdigit():
        return list(_slambot(path, lines))
    return _carmen(path, lines, view)
