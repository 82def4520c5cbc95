"""Air that flows round walls, on a grid of square cells. Arrays are [x, y], and lengths are in cells.

Velocities are held on the cells' faces, so that what enters a cell leaves it, and a wall's face carries nothing.
The mean flow solves the steady Navier-Stokes equations, with one eddy viscosity standing in for turbulence.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

VISCOSITY = 0.012  # metres, times the speed: a wake is then about two widths long, as in turbulent air
UPWINDING = 0.25  # half of what first-order differences would add; it damps the grid's own ripples
ROUNDS, REUSE = 8, 9  # the most factorisations; and corrections that each one serves
SETTLED = 0.03  # a correction below this share of the speed ends them


class Vent(NamedTuple):
    place: complex
    width: float


def _factorise(matrix: sparse.sparray) -> "sparse.linalg.SuperLU":
    return splu(matrix.tocsc(), "MMD_AT_PLUS_A", 0.01, options={"SymmetricMode": True})


def _step(n: int) -> sparse.sparray:
    """From n + 1 values to their n differences."""
    return sparse.eye_array(n, n + 1, k=1) - sparse.eye_array(n, n + 1)


def _along(x: sparse.sparray | int, y: sparse.sparray | int) -> sparse.sparray:
    """One operator for each axis. A number stands for leaving that many values as they are."""
    return sparse.kron(*(sparse.eye_array(part) if isinstance(part, int) else part for part in (x, y)), "csr")


class Faces:
    """A field is a vector: the faces that look along x, [nx + 1, ny], and then those along y, [nx, ny + 1]."""

    def __init__(self, free: np.ndarray, open_edges: bool) -> None:
        """With `open_edges`, air passes the grid's rim wherever that is free."""
        (nx, ny), self.free = free.shape, free
        self.outflow = sparse.hstack([_along(_step(nx), ny), _along(nx, _step(ny))], "csr")  # of each cell
        self._sides = abs(self.outflow).T @ free.ravel().astype(float)  # free cells that each face touches
        self.inner, self.rim = self._sides == 2, abs(self.outflow).sum(axis=0) == 1
        self.open = self.inner | (self.rim & (self._sides == 1) & open_edges)
        middles = (
            np.arange(nx + 1)[:, None] + 1j * (np.arange(ny) + 0.5),
            np.arange(nx)[:, None] + 0.5 + 1j * np.arange(ny + 1),
        )
        self.places = np.concatenate([each.ravel() for each in middles])
        self.ways = np.where(np.arange(len(self.places)) < (nx + 1) * ny, 1, 1j)
        self._drawn = self.outflow[free.ravel()]
        self.outwards = self._drawn.sum(axis=0)  # at a wall or the rim, 1 or -1: the way out of the free cell
        self._slope = self._drawn.multiply(self.open).T.tocsr()
        # The small term fixes the pressure of a room that is shut.
        self._pressure = _factorise(self._drawn @ self._slope + 1e-10 * sparse.eye_array(self._drawn.shape[0]))

    def conserving(self, fields: np.ndarray) -> np.ndarray:
        """The nearest fields, [faces, ...], that neither make nor lose air. Faces that are not open keep their flow."""
        return fields - self._slope @ self._pressure.solve(self._drawn @ fields)

    def crossing(self, way: complex) -> np.ndarray:
        """Air that comes through the rim. Its mean over the floor is 1."""
        even = (way * self.ways.conj()).real * self.open
        field = self.conserving(even)
        return field * (even @ even) / max(field @ even, 0.3 * even @ even)

    def vented(self, inlet: Vent, outlet: Vent) -> np.ndarray:
        """Air that comes through the wall nearest one place, at a speed of 1, and leaves near the other."""
        walls, outwards = np.flatnonzero(self.outwards), self.outwards
        field, shares = np.zeros(len(self.places)), []
        for vent in (inlet, outlet):
            places, normals = self.places[walls], outwards[walls] * self.ways[walls]
            middle = places[np.abs(places - vent.place).argmin()]
            near = np.abs(places - middle) <= max(vent.width / 2, 0.5)
            facing = np.exp(1j * np.angle((normals / (1 + np.abs(places - middle)) ** 2)[near].sum()))
            # The back of a thin wall is no part of the vent.
            shares.append(near * np.maximum((normals * facing.conjugate()).real, 0))
        field[walls] = outwards[walls] * (shares[1] * shares[0].sum() / shares[1].sum() - shares[0])
        return self.conserving(field)

    def _eddies(self) -> sparse.sparray:
        """[faces, n]: every way in which air can go round without crossing a wall or the rim."""
        nx, ny = self.free.shape
        curl = sparse.vstack([_along(nx + 1, _step(ny)), -_along(_step(nx), ny + 1)], "csr")
        shut = abs(curl[~self.inner])
        count, labels = connected_components(shut.T @ shut)  # a stream function is level along each wall
        eddies = curl @ sparse.csr_array((np.ones(len(labels)), (np.arange(len(labels)), labels)))[:, 1:count]
        eddies.eliminate_zeros()
        return eddies.tocsr()

    def with_wakes(self, field: np.ndarray, cell: float) -> np.ndarray:
        """The flow with inertia and friction, from one without. `cell` is in metres."""
        (nx, ny), eddies = self.free.shape, self._eddies()
        if not eddies.shape[1]:
            return field
        steps = (
            sparse.block_diag([_along(_step(nx), ny), _along(_step(nx - 1), ny + 1)], "csr"),
            sparse.block_diag([_along(nx + 1, _step(ny - 1)), _along(nx, _step(ny))], "csr"),
        )
        # The velocity that carries momentum from each face to its neighbour.
        nothing = [
            sparse.csr_array((steps[0].shape[0], nx * (ny + 1))),
            sparse.csr_array((steps[1].shape[0], (nx + 1) * ny)),
        ]
        carriers = (
            sparse.hstack(
                [
                    sparse.vstack(
                        [_along(abs(_step(nx)), ny), _along(sparse.eye_array(nx - 1, nx + 1, k=1), _between(ny))]
                    ),
                    nothing[0],
                ],
                "csr",
            )
            / 2,
            sparse.hstack(
                [
                    nothing[1],
                    sparse.vstack(
                        [_along(_between(nx), sparse.eye_array(ny - 1, ny + 1, k=1)), _along(nx, abs(_step(ny)))]
                    ),
                ],
                "csr",
            )
            / 2,
        )
        step, carrier, back = sparse.vstack(steps, "csr"), sparse.vstack(carriers, "csr"), eddies.T.tocsr()
        spread, gather, stepped = back @ step.T, back @ abs(step).T / 2, step @ eddies

        def terms(field: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            speed = carrier @ field
            return speed, VISCOSITY / cell + UPWINDING * np.abs(speed)

        for _ in range(ROUNDS):
            speed, friction = terms(field)
            solver = _factorise((gather.multiply(speed) + spread.multiply(friction)) @ stepped)
            for n in range(REUSE):
                (speed, friction), slopes = terms(field), step @ field
                change = eddies @ solver.solve(gather @ (speed * slopes) + spread @ (friction * slopes))
                # Old factors can overshoot, so their corrections are damped and bounded.
                field = field - change * (1 if n == 0 else min(0.7, 0.2 / (np.abs(change).max() + 1e-9)))
            if np.abs(change).max() < SETTLED:
                break
        return field

    def in_cells(self, field: np.ndarray) -> np.ndarray:
        """The velocity, x + iy, at each cell's middle."""
        return (abs(self.outflow) @ (field * self.ways) / 2).reshape(self.free.shape)


def _between(n: int) -> sparse.sparray:
    """From n values to twice their means at the n + 1 edges."""
    twice = abs(_step(n)).T
    return twice.multiply(2 / twice.sum(axis=1)[:, None])
