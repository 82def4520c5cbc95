"""The last centimetres: every scan is laid on the walls that all the scans together give, a few times over."""

import math
from collections.abc import Sequence

import numpy as np

from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.scan_match import Walls, pull
from plumepilot_host.mapping.graph import as_arrays, as_poses
from plumepilot_host.mapping.submap import cell_keys, group_sums, joined

ROUNDS = ((0.3, 0.05), (0.25, 0.04), (0.2, 0.03), (0.2, 0.02), (0.15, 0.02), (0.15, 0.015))  # metres: piece, error
WAYS = 6  # in which the walls of one square may face
DAMPING = 3.0  # points


def _mean_walls(seen: Walls, weights: np.ndarray, cell: float, twist: complex) -> Walls:
    """For each point, the mean of those that lie in its square and face its way. `twist` turns the squares."""
    angles = np.angle(seen.normals * twist)
    way = np.floor(angles * WAYS / math.tau).astype(int) % WAYS
    _, piece = np.unique(cell_keys(seen.points * twist, cell) * WAYS + way, return_inverse=True)
    middles = group_sums(piece, weights * seen.points) / np.bincount(piece, weights)
    normals = group_sums(piece, weights * seen.normals)
    return Walls(middles, normals / np.abs(normals)).pick(piece)


def polish(scans: Sequence[Walls], poses: Sequence[Pose]) -> list[Pose]:
    local = joined(scans)
    if not len(local.points):
        return list(poses)
    owner = np.repeat(np.arange(len(scans)), [len(scan.points) for scan in scans])  # each point's scan
    sure = 1 / (1 + (np.abs(local.points) / 5) ** 2)  # far points count for less
    places, headings = as_arrays(poses)
    for number, (cell, scale) in enumerate(ROUNDS):
        turn = np.exp(1j * headings)[owner]
        seen = Walls(places[owner] + local.points * turn, local.normals * turn)
        # The squares are laid anew in each round, so that their edges leave no mark.
        known = _mean_walls(seen, sure, cell, twist=np.exp(2.4j * number))
        error, weight, slopes = pull(seen, known, places[owner], scale)
        weighted = slopes * weight * sure
        firmness = np.array([[np.bincount(owner, a * b, len(scans)) for b in slopes] for a in weighted]).T
        pulls = np.array([np.bincount(owner, a * error, len(scans)) for a in weighted]).T
        steps = -np.linalg.solve(firmness + DAMPING * np.eye(3), pulls[..., None])
        dx, dy, turns = steps[..., 0].T
        places = places + dx + 1j * dy
        headings = headings + turns
    return as_poses(places, headings)
