"""Whether the scans agree with the odometry, and how the lidar is mounted if they do not.

A mapper follows the odometry's guess, so with a mirrored or turned lidar each scan still fits the last, and the map is
wrong all the same. Here pairs of scans are matched with no guess, and their steps are set against the wheels'.
"""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.scan_match import FEWEST, walls_of
from plumepilot_host.mapping.submap import Submap
from plumepilot_host.recordings.scans import Scan

MOVE = 0.25  # metres by the odometry between the scans of a pair
TURN = 0.3  # or radians
PAIRS = 24  # of each kind, that are matched
FEWEST_PAIRS = 3  # of a kind, for a verdict
CROOKED = math.radians(20)  # a lidar that is turned by less still gives a true map, as the matching makes up for it


class Mounting(NamedTuple):
    """What is done to each scan: it is mirrored from left to right, and then turned."""

    mirrored: bool = False
    angle: float = 0.0  # degrees counter-clockwise

    @property
    def options(self) -> str:
        words = []
        if self.mirrored:
            words.append("--mirrored")
        if self.angle:
            words.append(f"--lidar-angle {self.angle:.0f}")
        return " ".join(words)


class Pair(NamedTuple):
    """The lidar's step between two scans."""

    by_wheels: Pose
    by_scans: Pose


def remounted(scans: Sequence[Scan], mounting: Mounting) -> list[Scan]:
    if not mounting.mirrored and not mounting.angle:
        return list(scans)
    turn = cmath.exp(1j * math.radians(mounting.angle))

    def points(scan: Scan) -> np.ndarray:
        beams = scan.points - scan.lidar
        return (scan.lidar + turn * (beams.conj() if mounting.mirrored else beams)).astype(np.complex64)

    return [scan._replace(points=points(scan)) for scan in scans]


def _step(first: Scan, second: Scan) -> Pose:
    return first.odometry.then(Pose(first.lidar)).to(second.odometry.then(Pose(second.lidar)))


def _spaced(scans: Sequence[Scan]) -> list[tuple[Scan, Scan]]:
    """Pairs of scans that are far enough apart to tell, and near enough to match."""
    pairs = []
    first = scans[0]
    for scan in scans[1:]:
        step = _step(first, scan)
        if abs(step.place) >= MOVE or abs(step.heading) >= TURN:
            if abs(step.place) < 1.2 and abs(step.heading) < 0.8:
                pairs.append((first, scan))
            first = scan
    return pairs


def _matched(pairs: Sequence[tuple[Scan, Scan]]) -> list[Pair]:
    """A sample of them from all over the log, less those that fit badly, or in several places as in a corridor."""
    found = []
    for first, second in pairs[:: len(pairs) // PAIRS + 1]:
        known, seen = (walls_of(scan.points.astype(complex) - scan.lidar) for scan in (first, second))
        if min(len(known.points), len(seen.points)) >= 2 * FEWEST:
            step = _step(first, second)
            match, rival = Submap(known).search(seen, Pose(), abs(step.place) + 0.25, abs(step.heading) + 0.15)
            if match.share > 0.5 and rival < 0.9 and np.linalg.eigvalsh(match.firmness[:2, :2])[0] > 3:
                found.append(Pair(step, match.pose))
    return found


def _is_mirrored(turns: Sequence[Pair]) -> bool:
    """A mirror makes a left turn look like a right one, however the lidar is turned."""
    opposite = sum(abs(pair.by_scans.heading + pair.by_wheels.heading) < 0.5 * TURN for pair in turns)
    return opposite >= max(FEWEST_PAIRS, 0.6 * len(turns))


def _angle(moves: Sequence[Pair], mirrored: bool) -> float | None:
    """The turn that lays the scans' steps on the wheels', or None if no one turn does."""
    seen = np.array([pair.by_scans.place for pair in moves])
    ratios = np.array([pair.by_wheels.place for pair in moves]) / ((seen.conj() if mirrored else seen) + 1e-9)
    ways = np.exp(1j * np.angle(ratios))
    usual = ways[np.argmin(np.abs(ways[:, None] - ways).sum(axis=1))]
    alike = (np.abs(np.angle(ways / usual)) < 0.35) & (np.abs(ratios) > 0.6) & (np.abs(ratios) < 1.6)
    return cmath.phase(ways[alike].sum()) if alike.mean() >= 0.5 else None


def check_mounting(scans: Sequence[Scan], given: Mounting) -> str:
    """Refuses scans that another mounting would fit. Gives a warning if they contradict the wheels and none would.

    The scans are as the log has them.
    """
    pairs = _spaced(scans)
    turns = _matched([pair for pair in pairs if abs(_step(*pair).heading) >= TURN])
    moves = _matched([pair for pair in pairs if abs(_step(*pair).place) >= MOVE])
    mirrored = _is_mirrored(turns) if len(turns) >= FEWEST_PAIRS else given.mirrored
    angle = _angle(moves, mirrored) if len(moves) >= FEWEST_PAIRS else math.radians(given.angle)
    if angle is None:
        return "the scans show other moves than the odometry does, and no mounting of the lidar explains it"
    if mirrored == given.mirrored and abs(math.remainder(angle - math.radians(given.angle), math.tau)) < CROOKED:
        return ""
    raise _refusal(given, Mounting(mirrored, _whole_degrees(angle)))


def _whole_degrees(angle: float) -> int:
    """The measure is good to a few degrees, and lidars are mostly mounted squarely."""
    degrees = round(math.degrees(angle))
    square = 90 * round(degrees / 90)
    if abs(degrees - square) <= 4:
        degrees = square
    return 180 if degrees == -180 else degrees


def _refusal(given: Mounting, fitting: Mounting) -> InputError:
    how = []
    if fitting.mirrored:
        how.append("is mirrored, as when it hangs upside down")
    if fitting.angle:
        how.append(f"is turned by {fitting.angle:.0f} degrees")
    cure = f"give `map` {fitting.options}" if how else f"leave out {given.options}"
    return InputError(
        "the scans contradict the odometry, so the map would be wrong. "
        f"They fit a lidar that {', and '.join(how) or 'is mounted as the log says'}: {cure}"
    )
