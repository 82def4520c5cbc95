"""A model's numbers as the optimiser sees them: one vector, in which a unit is a sizeable change of any of them."""

from typing import NamedTuple

import numpy as np

from plumepilot_core.maths.arrays import Params
from plumepilot_core.moves.step import settings_of
from plumepilot_core.plain_tables.model import TableModel
from plumepilot_core.rules.table import LARGEST
from plumepilot_core.rules.variables import RuleLayout
from plumepilot_core.trackers.guided import CARES, OUTPUTS
from plumepilot_core.trackers.model import TrackerModel

Tunable = TrackerModel | TableModel


class Gene(NamedTuple):
    """One array of the model. Its blank cells stay blank, so a table keeps the shape that its author gave it."""

    name: str
    scale: np.ndarray | float
    low: np.ndarray | float = -LARGEST
    high: np.ndarray | float = LARGEST
    by_ratio: bool = False


def _of_table(layout: RuleLayout, prefix: str, conclusions_only: bool) -> list[Gene]:
    low, high = np.array([(v.low, v.high) for v in layout.inputs]).T[..., None]
    effect = np.array([[v.high - v.low] for v in layout.outputs]) / 4
    if layout.worded:
        least, most = np.array([(v.low, v.high) for v in layout.outputs]).T[..., None]
        return [Gene(f"{prefix}constants", effect, least, most)]
    conclusions = [Gene(f"{prefix}constants", effect), Gene(f"{prefix}slopes", 2 * effect[:, None] / (high - low))]
    sets = [
        Gene(f"{prefix}centres", (high - low) / 5, low, high),
        Gene(f"{prefix}widths", 0.6, (high - low) / 50, high - low, by_ratio=True),
    ]
    columns = [Gene(prefix + c.name, 2, c.low, c.high, by_ratio=c.low > 0) for c in layout.columns]
    return conclusions if conclusions_only else sets + conclusions + columns


def _genes(model: Tunable, conclusions_only: bool) -> list[Gene]:
    if isinstance(model, TableModel):
        return [
            gene for name, layout in model.layouts.items() for gene in _of_table(layout, f"{name}.", conclusions_only)
        ]
    settings = [Gene(s.name, min((s.high - s.low) / 3, 10), s.low, s.high) for s in settings_of(model.kind)]
    return settings * (not conclusions_only) + (
        _of_table(model.kind.rules, "", conclusions_only) if model.kind.rules else []
    )


def size(model: Tunable, conclusions_only: bool = False) -> int:
    return sum(int(np.sum(~np.isnan(model.params[gene.name]))) for gene in _genes(model, conclusions_only))


def used_indoors(model: TrackerModel, conclusions_only: bool) -> np.ndarray:
    """For each number of a genome of the default kind, whether it steers in a work area and not in the open."""
    indoors = []
    for gene in _genes(model, conclusions_only):
        values = np.asarray(model.params[gene.name])
        cares = np.array([[each in CARES] for each in OUTPUTS]) if gene.name == "constants" else False
        indoors.append(np.broadcast_to(cares, values.shape)[~np.isnan(values)])
    return np.concatenate(indoors)


def express(model: Tunable, vectors: np.ndarray, conclusions_only: bool = False) -> tuple[Params, np.ndarray]:
    """The model's numbers changed by each row of `vectors`, with those members as the last axis.

    Also gives by how much, squared, each member had to be pulled back into range.
    """
    params = {name: np.repeat(np.asarray(value)[..., None], len(vectors), -1) for name, value in model.params.items()}
    excess, used = np.zeros(len(vectors)), 0
    for gene in _genes(model, conclusions_only):
        start = np.asarray(model.params[gene.name], float)
        free, change = ~np.isnan(start), np.zeros((len(vectors), *start.shape))
        change.reshape(len(vectors), -1)[:, free.ravel()] = vectors[:, used : used + free.sum()]
        used += free.sum()
        wanted = start * np.exp(change * gene.scale) if gene.by_ratio else start + change * gene.scale
        low = np.minimum(gene.low, start)
        high = np.maximum(gene.high, start)
        value = np.clip(wanted, low, high)
        pulled = (np.log(wanted / value) if gene.by_ratio else wanted - value) / gene.scale
        excess += np.nansum(pulled.reshape(len(vectors), -1) ** 2, axis=1)
        params[gene.name] = np.moveaxis(value, 0, -1).astype(np.float32)
    return params, excess
