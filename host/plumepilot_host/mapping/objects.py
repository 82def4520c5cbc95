"""Finding the things that stand in a mapped room, apart from its walls."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.occupancy import WALL, OccupancyGrid
from plumepilot_core.navigation.scan_match import Walls
from plumepilot_host.mapping.submap import as_pairs, cell_keys, group_sums
from plumepilot_host.recordings.scans import Scan

REACH = 3.0  # metres: farther returns are too noisy and sparse to show a shape
CELL = 0.01  # metres, as are all the lengths below
BLUR = 0.012
LINK = 0.12  # points this near belong together
WIDE_LINK = 0.18  # without walls, so do an arm's two sides
SMALLEST = 0.1  # across a thing
LARGEST = 1.3
ISLAND = 3.0  # across one that touches no wall
STRAIGHT = 0.65  # an unbroken straight run of this length is a wall
THICK = 0.025  # how near to that its points lie
AROUND = np.array([1 + 1j, 1 - 1j, -1 + 1j, -1 - 1j])


class Cloud(NamedTuple):
    points: np.ndarray
    views: np.ndarray  # the mean direction from which each was seen
    weights: np.ndarray


def _merged(cloud: Cloud, cell: float) -> Cloud:
    """One point for each square."""
    _, group = np.unique(cell_keys(cloud.points, cell), return_inverse=True)
    total = np.bincount(group, cloud.weights)
    points = group_sums(group, cloud.weights * cloud.points) / total
    views = group_sums(group, cloud.weights * cloud.views) / total
    return Cloud(points, views, total)


def _returns(scans: Sequence[Scan], poses: Sequence[Pose]) -> Cloud:
    """The near returns of all the scans. Nearer ones weigh more."""
    points = [np.empty(0, complex)]
    views = [np.empty(0, complex)]
    weights = [np.empty(0)]
    for scan, pose in zip(scans, poses, strict=True):
        ways = scan.points[np.abs(scan.points - scan.lidar) < REACH].astype(complex) - scan.lidar
        ranges = np.maximum(np.abs(ways), 1e-6)
        points.append(pose.carry(ways + scan.lidar))
        views.append(Pose(0, pose.heading).carry(-ways / ranges))
        weights.append(1 / (0.3 + ranges**2))
    return Cloud(np.concatenate(points), np.concatenate(views), np.concatenate(weights))


def _ridges(cloud: Cloud) -> Cloud:
    """Each point climbs to the ridge of its band."""
    tree = KDTree(as_pairs(cloud.points))
    points = _merged(cloud, 2 * CELL).points
    for _ in range(3):
        pairs = KDTree(as_pairs(points)).sparse_distance_matrix(tree, 3 * BLUR, output_type="ndarray")
        shares = cloud.weights[pairs["j"]] * np.exp(-0.5 * (pairs["v"] / BLUR) ** 2)
        blur = coo_array((shares, (pairs["i"], pairs["j"])), (len(points), len(cloud.points))).tocsr()
        total = np.maximum(blur.sum(axis=1), 1e-12)
        points = blur @ cloud.points / total
    return _merged(Cloud(points, blur @ cloud.views / total, total), 2 * CELL)


def surfaces(scans: Sequence[Scan], poses: Sequence[Pose], grid: OccupancyGrid) -> Walls:
    """Thin lines of points, out of the noisy bands that all the scans make. Their normals are the views."""
    cloud = _merged(_returns(scans, poses), CELL)
    # What later beams passed through was a person walking by, or noise.
    kept = grid.evidence_at(cloud.points) > -2
    cloud = Cloud(cloud.points[kept], cloud.views[kept], cloud.weights[kept])
    if not kept.any():
        return Walls(cloud.points, cloud.views)
    thin = _ridges(cloud)
    # A faint line beside a strong one is its noise.
    one, other = KDTree(as_pairs(thin.points)).query_pairs(0.05, output_type="ndarray").T
    strongest = thin.weights.copy()
    np.maximum.at(strongest, np.append(one, other), thin.weights[np.append(other, one)])
    return Walls(thin.points, thin.views).pick(thin.weights > np.maximum(0.06 * strongest, 0.3))


def _groups(points: np.ndarray, link: float) -> list[np.ndarray]:
    """The numbers of the points in each chain whose links are no longer than this."""
    if not len(points):
        return []
    pairs = KDTree(as_pairs(points)).query_pairs(link, output_type="ndarray")
    links = coo_array((np.ones(len(pairs)), pairs.T), (len(points), len(points)))
    _, labels = connected_components(links, directed=False)
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


def main_axis(points: np.ndarray) -> Pose:
    """Their middle, and the direction in which they spread most."""
    middle = points.mean()
    return Pose(complex(middle), float(np.angle(((points - middle) ** 2).sum()) / 2))


def _on_walls(points: np.ndarray) -> np.ndarray:
    """A wall runs on behind whatever hides it, so its line is followed past gaps."""
    tree = KDTree(as_pairs(points))
    walls = np.zeros(len(points), bool)
    _, seeds = np.unique(cell_keys(points, 0.15), return_index=True)
    for seed in seeds:
        if walls[seed]:
            continue
        near = np.array(tree.query_ball_point(as_pairs(points[seed]).ravel(), 2.0))
        distance = np.abs(points[near] - points[seed])
        on = distance < 0.12
        for radius in (0.3, 0.7, 2.0, 2.0):
            along = main_axis(points[near[on]]).to(Pose()).carry(points[near])
            on = (np.abs(along.imag) < THICK) & (distance < radius)
            if np.count_nonzero(on) < 6:
                break
        else:
            places = np.sort(along.real[on])
            breaks = np.flatnonzero(np.diff(places) > 0.07)
            run_starts = places[np.append(0, breaks + 1)]
            run_ends = places[np.append(breaks, -1)]
            if (run_ends - run_starts).max() >= STRAIGHT:
                walls[near[np.abs(along.imag) < 1.4 * THICK]] = True
    return walls


def _across(points: np.ndarray) -> float:
    return float(np.ptp(main_axis(points).to(Pose()).carry(points).real))


def _is_island(thing: Walls, grid: OccupancyGrid) -> bool:
    """Such as a table: large, but with floor all round it, and none inside."""
    if _across(thing.points) > ISLAND:
        return False
    middle = thing.points.mean()
    outside = middle + (thing.points - middle) * (1 + 0.15 / np.maximum(np.abs(thing.points - middle), 0.01))
    all_round = len(np.unique(np.angle(thing.normals) // 0.8)) >= 6
    return bool(all_round and bulges(thing) and np.mean(grid.evidence_at(outside) < 0) > 0.85)


def things(seen: Walls, grid: OccupancyGrid) -> Iterator[Walls]:
    """The points of each."""
    large = np.zeros(len(seen.points), bool)
    island = np.zeros(len(seen.points), bool)
    for group in _groups(seen.points, LINK):
        large[group] = _across(seen.points[group]) > LARGEST
        if large[group[0]] and _is_island(seen.pick(group), grid):
            island[group] = True
            yield seen.pick(group)
    seen = seen.pick(~island)
    large = large[~island]
    if large.any():
        large[large] = _on_walls(seen.points[large])
    rest = seen.pick(~large)
    walls = KDTree(as_pairs(seen.points[large]))
    for group in _groups(rest.points, WIDE_LINK):
        thing = rest.pick(group)
        if len(group) >= 8 and SMALLEST <= _across(thing.points) <= LARGEST and _stands_out(thing, walls, grid):
            yield thing


def _stands_out(thing: Walls, walls: KDTree, grid: OccupancyGrid) -> bool:
    """A scrap of wall has no depth, a far corner has no floor round it, and noise is faint or lies along a wall."""
    points = thing.points
    axis = main_axis(points)
    depth = np.ptp(axis.to(Pose()).carry(points).imag)
    radius = np.abs(points - axis.place).max() + 0.1
    ring = axis.place + radius * np.exp(1j * np.arange(0, 6.28, 0.1))
    floor_round_it = grid.evidence_at(ring) < 0
    solid = grid.evidence_at(points[:, None] + grid.cell / 2 * AROUND).max(axis=1) > WALL
    to_walls, _ = walls.query(as_pairs(points))
    return bool(depth > 0.035 and floor_round_it.mean() > 0.25 and solid.mean() > 0.7 and to_walls.max() > 0.12)


def bulges(thing: Walls) -> bool:
    """It was seen from outside, as a niche is not: from round about, or from one side with its middle nearest."""
    offsets = thing.points - thing.points.mean()
    faced = offsets * thing.normals.mean().conjugate()
    round_about = np.mean((thing.normals * np.sign(offsets).conj()).real) > 0.1
    return bool(round_about or np.corrcoef(faced.real, np.abs(faced.imag))[0, 1] < -0.7)
