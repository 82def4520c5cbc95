"""A pose graph, and the poses that fit it best, by Gauss-Newton steps on a sparse matrix."""

import heapq
import math

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from plumepilot_core.maths.geometry import Pose

OUTLIER = 30.0  # the squared error, in its own deviations, at which a loop counts for half


class Graph:
    def __init__(self, first: Pose) -> None:
        self.poses = [first]
        self._edges: list[tuple[int, int, Pose, np.ndarray]] = []
        self._weights = np.empty(0)
        self.spent: set[int] = (
            set()
        )  # nodes on ground that older ones cover; searches skip them, or each lap would be slower
        self._links: list[list[tuple[int, float]]] = [[]]

    def extend(self, step: Pose, information: np.ndarray) -> None:
        self.poses.append(self.poses[-1].then(step))
        self._links.append([])
        self.join(len(self.poses) - 2, len(self.poses) - 1, step, information, abs(step.place) + abs(step.heading))

    def join(self, old: int, new: int, step: Pose, information: np.ndarray, length: float) -> None:
        """`information` is in the frame of the new pose. `length` stands for how much the edge may be off."""
        self._edges.append((old, new, step, information))
        self._links[old].append((new, length))
        self._links[new].append((old, length))

    def distances(self, start: int, goals: set[int], farthest: float) -> dict[int, float]:
        """Along the edges, to those of the goals that are no farther than that."""
        queue, settled, found = [(0.0, start)], set(), dict[int, float]()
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
        old, new, steps, information = (np.array(part) for part in zip(*self._edges, strict=True))
        places, headings = np.array(self.poses).T
        headings, (shifts, turns) = headings.real, (steps[:, 0], steps[:, 1].real)
        weights, size = np.append(self._weights, np.ones(len(old) - len(self._weights))), 3 * len(places)
        columns = (3 * np.c_[old, new][:, :, None] + np.arange(3)).reshape(-1, 6)
        for number in range(rounds):
            back, way = np.exp(-1j * (headings[old] + turns)), places[new] - places[old]
            off = way * back - shifts * np.exp(-1j * turns)
            errors = np.c_[off.real, off.imag, (headings[new] - headings[old] - turns + math.pi) % math.tau - math.pi]
            if number >= 3:
                squares = np.einsum("ei,eij,ej->e", errors, information, errors)
                weights = np.where(new - old > 1, 1 / (1 + squares / OUTLIER), 1)
            moves = np.c_[-back, -1j * back, -1j * way * back, back, 1j * back, 0 * back]
            slopes = np.stack([moves.real, moves.imag, np.broadcast_to([0, 0, -1, 0, 0, 1], moves.shape)], axis=1)
            weighted = slopes.transpose(0, 2, 1) @ (information * weights[:, None, None])
            at = np.repeat(columns, 6, axis=1).ravel(), np.tile(columns, 6).ravel()
            normal = sparse.csc_array(((weighted @ slopes).ravel(), at), (size, size))[3:, 3:]
            pull = np.bincount(columns.ravel(), (weighted @ errors[..., None]).ravel(), size)[3:]
            factors = splu(normal, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
            dx, dy, more = np.append(np.zeros(3), -factors.solve(pull)).reshape(-1, 3).T
            places, headings = places + dx + 1j * dy, headings + more
            if number >= 3 and np.abs(dx + 1j * dy).max() < 0.002:
                break
        self._weights, self.poses = (
            weights,
            [Pose(*pose) for pose in zip(places.tolist(), headings.tolist(), strict=True)],
        )
