"""Gridded plumes, measured or simulated elsewhere. See docs/formats.md."""

import io
import zipfile
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.files.access import check_format
from plumepilot_core.maths.arrays import Array
from plumepilot_host.air.wind import corners

FORMAT = 1
MAX_BYTES = 2_000_000_000  # unpacked
PROBES = 16  # points of a move that are checked for obstacles


class GriddedAir(NamedTuple):
    """Equal cells that fill the scenario's area. The frames play in a loop."""

    gas: Array  # [frames, nx, ny]
    wind: Array  # [frames or 1, nx, ny, 2]
    blocked: Array  # [nx, ny]


def grid_bytes(grid: GriddedAir) -> bytes:
    data = io.BytesIO()
    gas = np.float32(grid.gas)
    wind = np.float32(grid.wind)
    np.savez_compressed(data, format=FORMAT, gas=gas, wind=wind, blocked=np.asarray(grid.blocked, bool))
    return data.getvalue()


def read_arrays(path: Path, names: tuple[str, ...]) -> list[np.ndarray]:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
        if size > MAX_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES // 10**9} GB")
        with np.load(path, allow_pickle=False) as file:
            return [file[name].astype(np.float32 if name != "format" else int) for name in names]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not an .npz file with the arrays {', '.join(names)}: {error}") from error


def load_grid(path: Path) -> GriddedAir:
    return _load_grid(path, path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=2)
def _load_grid(path: Path, changed: int) -> GriddedAir:
    """`changed` is the file's time. It is part of the cache's key, so that a file that has changed is read again."""
    check_format(path, read_arrays(path, ("format",))[0].tolist(), FORMAT)
    gas, wind, blocked = read_arrays(path, GriddedAir._fields)
    wind_shapes = [(frames, *blocked.shape, 2) for frames in (1, *gas.shape[:1])]
    if (
        blocked.ndim != 2
        or min(blocked.shape) < 2
        or gas.size == 0
        or gas.shape[1:] != blocked.shape
        or wind.shape not in wind_shapes
    ):
        raise InputError(
            f"{path}: expected gas [frames, nx, ny], wind [frames or 1, nx, ny, 2] and blocked [nx, ny], "
            f"not {gas.shape}, {wind.shape} and {blocked.shape}"
        )
    if not (np.isfinite(gas).all() and np.isfinite(wind).all()):
        raise InputError(f"{path}: holds NaN or infinity; mark cells with no data in 'blocked', and give them 0")
    return GriddedAir(jnp.asarray(np.maximum(gas, 0)), jnp.asarray(wind), jnp.asarray(blocked > 0))


def interpolate(grid: GriddedAir, layers: Array, box: Array, frame: Array, x: Array, y: Array) -> Array:
    """Between the centres of the free cells round each point. `layers` is [frames, nx, ny]."""
    nx, ny = grid.blocked.shape
    x0, x1, y0, y1 = box
    half_x = (x1 - x0) / nx / 2
    half_y = (y1 - y0) / ny / 2
    centres = x0 + half_x, x1 - half_x, y0 + half_y, y1 - half_y
    around = [(cell, share * ~grid.blocked.ravel()[cell]) for cell, share in corners(jnp, x, y, centres, (nx, ny))]
    total = sum(layers.reshape(len(layers), -1)[frame % len(layers), cell] * share for cell, share in around)
    return total / (sum(share for _, share in around) + 1e-9)


def share_free(blocked: Array, box: Array, x: Array, y: Array, dx: Array, dy: Array) -> Array:
    """How much of a move can be made before it meets a blocked cell. `blocked` is [trials or 1, nx, ny]."""
    trials, nx, ny = blocked.shape
    shares = jnp.arange(1, PROBES + 1)[:, None, None] / PROBES
    i = jnp.clip((x + shares * dx - box[0]) / (box[1] - box[0]) * nx, 0, nx - 1).astype(int)
    j = jnp.clip((y + shares * dy - box[2]) / (box[3] - box[2]) * ny, 0, ny - 1).astype(int)
    meets = blocked[jnp.arange(trials)[:, None], i, j]
    return jnp.min(jnp.where(meets, shares - 1 / PROBES, 1), axis=0)
