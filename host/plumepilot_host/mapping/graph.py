"""A pose graph, and the poses that fit it best, by Gauss-Newton steps on a sparse matrix."""

import heapq
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from plumepilot_core.maths.geometry import Pose

OUTLIER = 30.0  # the squared error, in its own deviations, at which a loop counts for half


class Edge(NamedTuple):
    old: int
    new: int
    step: Pose
    information: np.ndarray


def as_arrays(poses: Sequence[Pose]) -> tuple[np.ndarray, np.ndarray]:
    """Their places and their headings."""
    return np.array([pose.place for pose in poses], complex), np.array([pose.heading for pose in poses], float)


def as_poses(places: np.ndarray, headings: np.ndarray) -> list[Pose]:
    return [Pose(place, heading) for place, heading in zip(places.tolist(), headings.tolist(), strict=True)]


def _corrections(
    columns: np.ndarray, slopes: np.ndarray, information: np.ndarray, errors: np.ndarray, nodes: int
) -> np.ndarray:
    """One Gauss-Newton step, [nodes, 3], in which the first node stays. Each edge touches six `columns`."""
    size = 3 * nodes
    weighted = slopes.transpose(0, 2, 1) @ information
    cell_rows = np.repeat(columns, 6, axis=1).ravel()
    cell_columns = np.tile(columns, 6).ravel()
    normal = sparse.csc_array(((weighted @ slopes).ravel(), (cell_rows, cell_columns)), (size, size))[3:, 3:]
    pull = np.bincount(columns.ravel(), (weighted @ errors[..., None]).ravel(), size)[3:]
    factors = splu(normal, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    return np.append(np.zeros(3), -factors.solve(pull)).reshape(-1, 3)


class Graph:
    def __init__(self, first: Pose) -> None:
        self.poses = [first]
        # Nodes on ground that older ones cover. Searches skip them, or each lap would be slower.
        self.spent: set[int] = set()
        self._edges: list[Edge] = []
        self._weights = np.empty(0)  # how far each edge is believed
        self._links: list[list[tuple[int, float]]] = [[]]

    def extend(self, step: Pose, information: np.ndarray) -> None:
        self.poses.append(self.poses[-1].then(step))
        self._links.append([])
        self.join(len(self.poses) - 2, len(self.poses) - 1, step, information, abs(step.place) + abs(step.heading))

    def join(self, old: int, new: int, step: Pose, information: np.ndarray, length: float) -> None:
        """`information` is in the frame of the new pose. `length` stands for how much the edge may be off."""
        self._edges.append(Edge(old, new, step, information))
        self._links[old].append((new, length))
        self._links[new].append((old, length))

    def distances(self, start: int, goals: set[int], farthest: float) -> dict[int, float]:
        """Along the edges, to those of the goals that are no farther than that."""
        queue = [(0.0, start)]
        settled = set()
        found: dict[int, float] = {}
        while queue and len(found) < len(goals):
            distance, node = heapq.heappop(queue)
            if distance > farthest:
                break
            if node not in settled:
                settled.add(node)
                if node in goals:
                    found[node] = distance
                for other, length in self._links[node]:
                    if other not in settled and other not in self.spent:
                        heapq.heappush(queue, (distance + length, other))
        return found

    def optimise(self, rounds: int = 8) -> None:
        """The first pose stays. New edges are believed for a few rounds; then a loop that still disagrees is faded."""
        if not self._edges:
            return
        old = np.array([edge.old for edge in self._edges])
        new = np.array([edge.new for edge in self._edges])
        information = np.array([edge.information for edge in self._edges])
        shifts, turns = as_arrays([edge.step for edge in self._edges])
        places, headings = as_arrays(self.poses)
        weights = np.append(self._weights, np.ones(len(old) - len(self._weights)))
        columns = (3 * np.c_[old, new][:, :, None] + np.arange(3)).reshape(-1, 6)
        for number in range(rounds):
            back = np.exp(-1j * (headings[old] + turns))
            way = places[new] - places[old]
            off = way * back - shifts * np.exp(-1j * turns)
            off_heading = (headings[new] - headings[old] - turns + math.pi) % math.tau - math.pi
            errors = np.c_[off.real, off.imag, off_heading]
            if number >= 3:
                squares = np.einsum("ei,eij,ej->e", errors, information, errors)
                weights = np.where(new - old > 1, 1 / (1 + squares / OUTLIER), 1)
            # How the errors change with the x, y and heading of the old pose, and then of the new.
            moves = np.c_[-back, -1j * back, -1j * way * back, back, 1j * back, 0 * back]
            slopes = np.stack([moves.real, moves.imag, np.broadcast_to([0, 0, -1, 0, 0, 1], moves.shape)], axis=1)
            believed = information * weights[:, None, None]
            dx, dy, more = _corrections(columns, slopes, believed, errors, len(places)).T
            places = places + dx + 1j * dy
            headings = headings + more
            if number >= 3 and np.abs(dx + 1j * dy).max() < 0.002:
                break
        self._weights = weights
        self.poses = as_poses(places, headings)
