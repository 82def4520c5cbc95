"""Wind and puffs in a room with walls, on the cells that `furnish` has worked out."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax.numpy as jnp

from plumepilot_core.maths.arrays import Array, Namespace
from plumepilot_host.air.wind import pick
from plumepilot_host.scenarios.plume import CELL


class Flow(NamedTuple):
    """Each array has the trials first."""

    modes: Array  # [faces, modes]: the mean flow, and then the gusts' shapes
    # [4, cells]: where the free cells in line with each one begin and end, along x and then along y.
    # That is far off where air leaves the room. For a cell that is not free, the end comes before the beginning.
    runs: Array
    blocked: Array  # [nx, ny]: where the robot's centre cannot be


def _cell(xp: Namespace, shape: tuple[int, ...], box: Array, x: Array, y: Array) -> tuple[Array, ...]:
    """Its column and row, and the point's place within it."""
    x = xp.clip((x - box[0]) / CELL, 0, shape[-2] - 1e-3)
    y = xp.clip((y - box[2]) / CELL, 0, shape[-1] - 1e-3)
    i, j = x.astype(xp.int32), y.astype(xp.int32)
    return i, j, x - i, y - j


def _cell_number(xp: Namespace, flow: Flow, box: Array, x: Array, y: Array) -> Array:
    """Of the cell that holds each point."""
    i, j, _, _ = _cell(xp, flow.blocked.shape, box, x, y)
    return i * flow.blocked.shape[-1] + j


def velocity(
    xp: Namespace, at_face: Callable[[Array], Array], shape: tuple[int, ...], box: Array, x: Array, y: Array
) -> tuple[Array, Array]:
    """Each component runs straight between its two faces, which keeps the air conserved within a cell too."""
    nx, ny = shape[-2:]
    i, j, share_x, share_y = _cell(xp, shape, box, x, y)
    west = i * ny + j
    south = (nx + 1) * ny + i * (ny + 1) + j
    along_x = (1 - share_x) * at_face(west) + share_x * at_face(west + ny)
    along_y = (1 - share_y) * at_face(south) + share_y * at_face(south + 1)
    return along_x, along_y


def wind(
    xp: Namespace, flow: Flow, trial: Array, weights: Array, box: Array, frame: Array, x: Array, y: Array
) -> tuple[Array, Array]:
    def at_face(face: Array) -> Array:
        return (flow.modes[trial, face] * weights[trial, frame]).sum(axis=-1)

    return velocity(xp, at_face, flow.blocked.shape, box, x, y)


def carry(flow: Flow, box: Array, x: Array, y: Array, dx: Array, dy: Array) -> tuple[Array, Array, Array]:
    """One trial's puffs after a move, and whether each has left the room.

    A puff goes along x and then along y, and each leg rebounds within its run. So no step, however long, jumps a wall.
    """

    def leg(axis: int, cell: Array, to: Array) -> tuple[Array, Array]:
        """Where it ends, and whether it began in a cell that is not free."""
        low = pick(flow.runs[2 * axis], cell)
        high = pick(flow.runs[2 * axis + 1], cell)
        return jnp.clip(2 * jnp.clip(to, low, high) - to, low, high), high < low

    x, shut = leg(0, _cell_number(jnp, flow, box, x, y), x + dx)
    y, left = leg(1, _cell_number(jnp, flow, box, x, y), y + dy)
    return x, y, shut | left | (x < box[0]) | (x > box[1]) | (y < box[2]) | (y > box[3])


def reaches(xp: Namespace, flow: Flow, trial: Array, box: Array, puffs: Sequence[Array], x: Array, y: Array) -> Array:
    """Whether each puff is joined to (x, y) by free cells, with one turn at most. Its tail must not pass a wall."""
    cells = flow.runs.shape[-1]
    runs = flow.runs.ravel()

    def in_runs(x: Array, y: Array, other_x: Array, other_y: Array) -> tuple[Array, Array]:
        first = 4 * cells * xp.asarray(trial)[..., None] + _cell_number(xp, flow, box, x, y)
        x0, x1, y0, y1 = (runs[first + n * cells] for n in range(4))
        return (x0 <= other_x) & (other_x <= x1), (y0 <= other_y) & (other_y <= y1)

    here = x[..., None], y[..., None]
    there = puffs[0], puffs[1]
    from_here_x, from_here_y = in_runs(*here, *there)
    from_there_x, from_there_y = in_runs(*there, *here)
    return (from_here_x & from_there_y) | (from_here_y & from_there_x)
