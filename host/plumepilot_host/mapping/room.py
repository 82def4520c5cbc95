"""A mapped room: its grid, the robot's poses, and the things in it, in words and in files."""

import cmath
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.files.access import Files
from plumepilot_core.files.csv_tables import format_table
from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.occupancy import OccupancyGrid, map_files
from plumepilot_host.mapping.naming import NAMERS, Named
from plumepilot_host.mapping.objects import bulges, surfaces, things
from plumepilot_host.mapping.slam import solve_poses
from plumepilot_host.recordings.scans import Scan
from plumepilot_host.rooms.polygons import sides, to_sides

MOST_CELLS = 100_000_000
SMALL_ROOM = 15.0  # metres across, up to which cells are the paper's 2 cm; beyond, they are 5 cm
NOUNS = {"l": "L", "round": "rounded L", "unknown": "object of unknown shape"}
WAYS = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")
REGIONS = (("south-west", "south", "south-east"), ("west", "centre", "east"), ("north-west", "north", "north-east"))


class MappedRoom(NamedTuple):
    scans: Sequence[Scan]
    poses: list[Pose]
    loops: int
    agreement: float
    grid: OccupancyGrid
    objects: list[Named]


def grid_of(scans: Sequence[Scan], poses: Sequence[Pose], cell: float | None = None) -> OccupancyGrid:
    ranges = np.abs(np.concatenate([scan.points for scan in scans[:: len(scans) // 2000 + 1]]))
    if not len(ranges):
        raise InputError("the scans have no returns, so there is nothing to map")
    # The farthest few are often reflections, and would only make the map large.
    reach = 1.2 * float(np.quantile(ranges, 0.99))

    def near(scan: Scan) -> np.ndarray:
        return scan.points[np.abs(scan.points) < reach].astype(complex)

    # Each scan's points, and the robot's own place.
    placed = (pose.carry(np.append(near(scan), 0)) for scan, pose in zip(scans, poses, strict=True))
    ends = np.array([(each.real.min(), each.imag.min(), each.real.max(), each.imag.max()) for each in placed])
    low = complex(*ends[:, :2].min(axis=0))
    high = complex(*ends[:, 2:].max(axis=0))
    width, height = (high - low).real, (high - low).imag
    grid = OccupancyGrid(cell or (0.02 if max(width, height) <= SMALL_ROOM else 0.05))
    if width * height / grid.cell**2 > MOST_CELLS:
        size = f"the map is {width:.0f} x {height:.0f} m, which is past the limit of {MOST_CELLS:,} cells"
        raise InputError(f"{size}; give a coarser --resolution, and check that the log is in metres")
    grid.cover(np.array([low, high]))
    for scan, pose in zip(scans, poses, strict=True):
        grid.add(pose.then(Pose(scan.lidar)).place, pose.carry(near(scan)), 2 * reach)
    return grid


def objects_in(scans: Sequence[Scan], poses: Sequence[Pose], grid: OccupancyGrid, naming: str = "fit") -> list[Named]:
    """Those with a name come first."""
    found = [(NAMERS[naming](thing, grid), thing) for thing in things(surfaces(scans, poses, grid), grid)]
    kept = [named for named, thing in found if named.shape != "unknown" or bulges(thing)]
    return sorted(kept, key=lambda named: named.shape == "unknown")


def map_room(
    scans: Sequence[Scan],
    cell: float | None = None,
    naming: str = "fit",
    progress: Callable[[int], None] = lambda n: None,
) -> MappedRoom:
    located = solve_poses(scans, progress)
    grid = grid_of(scans, located.poses, cell)
    objects = objects_in(scans, located.poses, grid, naming)
    return MappedRoom(scans, located.poses, located.loops, located.agreement, grid, objects)


def noun_for(shape: str) -> str:
    return NOUNS.get(shape, shape)


def regions(grid: OccupancyGrid, north: float = 90.0) -> Callable[[complex], str]:
    """They split the box round the floor 3 x 3. `north` is in degrees, counter-clockwise from +x."""
    rows, columns = np.nonzero(grid.evidence < 0 if (grid.evidence < 0).any() else grid.evidence >= 0)
    turn = cmath.exp(1j * math.radians(90 - north))
    floor = (grid.origin + grid.cell * (columns + 0.5 + 1j * (rows + 0.5))) * turn
    west_to_east = np.quantile(floor.real, [0.001, 0.999])
    south_to_north = np.quantile(floor.imag, [0.001, 0.999])

    def region(place: complex) -> str:
        turned = place * turn
        column = int(np.interp(turned.real, west_to_east, (0, 2.999)))
        row = int(np.interp(turned.imag, south_to_north, (0, 2.999)))
        return REGIONS[row][column]

    return region


def describe(
    room: MappedRoom, north: float = 90.0, colour_of: Callable[[Named], str | None] | None = None
) -> list[dict[str, Any]]:
    """Each object as `map --json` gives it."""
    region_of = regions(room.grid, north)
    described = []
    for named in room.objects:
        entry: dict[str, Any] = {
            "shape": named.shape,
            "x": round(named.place.real, 3),
            "y": round(named.place.imag, 3),
            "size": round(named.size, 3),
        }
        if colour_of:
            entry["colour"] = colour_of(named)
        entry["region"] = region_of(named.place)
        entry["sentence"] = _sentence(named, entry.get("colour"), entry["region"])
        described.append(entry)
    return described


def _sentence(named: Named, colour: str | None, region: str) -> str:
    centimetres = round(100 * named.size)
    article = "An" if str(centimetres).startswith("8") or centimetres in (11, 18) else "A"
    noun = f"{colour or ''} {noun_for(named.shape)}".strip()
    return f"{article} {centimetres} cm {noun} in the {region}."


def _gap_to(named: Named, place: complex) -> float:
    if named.shape == "unknown":  # it has points, and no outline
        return np.abs(named.corners - place).min()
    return np.abs(to_sides(sides([named.corners]), np.array(place))).min()


def _beside(named: Named, place: complex, gap: float) -> str:
    if gap < 0.05:
        return f"at the {noun_for(named.shape)}"
    way = WAYS[round(cmath.phase(place - named.place) * 4 / math.pi) % 8]
    return f"{10 * round(10 * gap)} cm {way} of the {noun_for(named.shape)}"


def source_words(source: complex, uncertainty: float, grid: OccupancyGrid, objects: Sequence[Named]) -> str:
    """With the nearest object within a metre, by the gap to its outline. North is +y."""
    words = [f"Source at ({source.real:.1f}, {source.imag:.1f}) ± {uncertainty:.1f} m"]
    gaps = [_gap_to(named, source) for named in objects]
    if gaps and min(gaps) < 1:
        nearest = objects[gaps.index(min(gaps))]
        words.append(_beside(nearest, source, min(gaps)))
    words.append(regions(grid)(source))
    return ", ".join(words) + "."


def room_files(room: MappedRoom, described: list[dict[str, Any]], out: Path) -> Files:
    rows = (
        [repr(scan.time), *(f"{value:.6f}" for value in (place.real, place.imag, math.remainder(heading, math.tau)))]
        for scan, (place, heading) in zip(room.scans, room.poses, strict=True)
    )
    return {
        **map_files(room.grid, out / "map.yaml"),
        out / "poses.csv": format_table([["time", "x", "y", "heading"], *rows]),
        out / "objects.txt": "".join(f"{each['sentence']}\n" for each in described),
    }
