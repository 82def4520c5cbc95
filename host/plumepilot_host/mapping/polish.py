"""The last centimetres: every scan is laid on the walls that all the scans together give, a few times over."""

import math
from collections.abc import Sequence

import numpy as np

from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation.scan_match import Walls, pull
from plumepilot_host.mapping.submap import cell_keys, group_sums, joined

ROUNDS = ((0.3, 0.05), (0.25, 0.04), (0.2, 0.03), (0.2, 0.02), (0.15, 0.02), (0.15, 0.015))  # metres: piece, error
WAYS = 6  # in which the walls of one square may face
DAMPING = 3.0  # points


def polish(scans: Sequence[Walls], poses: Sequence[Pose]) -> list[Pose]:
    local, owner = joined(scans), np.repeat(np.arange(len(scans)), [len(scan.points) for scan in scans])
    places, headings = np.array(poses).T
    headings, sure = headings.real, 1 / (1 + (np.abs(local.points) / 5) ** 2)
    for number, (cell, scale) in enumerate(ROUNDS if len(owner) else ()):
        turn = np.exp(1j * headings)[owner]
        seen = Walls(places[owner] + local.points * turn, local.normals * turn)
        # The squares are laid anew in each round, so that their edges leave no mark.
        twist = np.exp(2.4j * number)
        way = np.floor(np.angle(seen.normals * twist) * WAYS / math.tau).astype(int) % WAYS
        piece = np.unique(cell_keys(seen.points * twist, cell) * WAYS + way, return_inverse=True)[1]
        total = np.bincount(piece, sure)
        middles, normals = (group_sums(piece, sure * v) for v in seen)
        known = Walls(middles / total, normals / np.abs(normals)).pick(piece)
        error, weight, slopes = pull(seen, known, places[owner], scale)
        weighted = slopes * weight * sure
        firmness = np.array([[np.bincount(owner, a * b, len(scans)) for b in slopes] for a in weighted]).T
        pulls = np.array([np.bincount(owner, a * error, len(scans)) for a in weighted]).T
        dx, dy, more = -np.linalg.solve(firmness + DAMPING * np.eye(3), pulls[..., None])[..., 0].T
        places, headings = places + dx + 1j * dy, headings + more
    return [Pose(*pose) for pose in zip(places.tolist(), headings.tolist(), strict=True)]
