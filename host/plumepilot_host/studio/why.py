"""Why a model did what it did at one step; and a model with one rule changed."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from plumepilot_core.catalogue import AnyModel
from plumepilot_core.errors import InputError
from plumepilot_core.explorers import net
from plumepilot_core.explorers.model import ExplorerModel
from plumepilot_core.maths.arrays import Array
from plumepilot_core.rules.table import RuleTable, cells, runnable, shortest
from plumepilot_core.trackers.model import TrackerModel
from plumepilot_host.report.scene import rounded
from plumepilot_host.wording.tables import describe


def explain(model: AnyModel, inputs: list[Array | None]) -> dict[str, Any]:
    """For every step at once, so that the page can follow its slider. `inputs` has None where it was not asked."""
    if isinstance(model, ExplorerModel) and model.kind == "net":
        return _explain_network(model, inputs)
    table = model.table if isinstance(model, TrackerModel) else None
    if not table:
        return {"words": "This model has no rules or layers to show. Its settings.csv explains its numbers."}
    return _explain_rules(table, inputs)


def _by_step(inputs: list[Array | None], columns: list[Array]) -> list[list[float] | None]:
    """A row for each step. Each column is one number, or has one for each step at which the model was asked."""
    asked = [n for n, each in enumerate(inputs) if each is not None]
    _, *full_columns = np.broadcast_arrays(asked, *columns)
    rows = dict(zip(asked, np.transpose(full_columns), strict=True))
    return [rounded(rows[n]) if n in rows else None for n in range(len(inputs))]


def _explain_network(model: ExplorerModel, inputs: list[Array]) -> dict[str, Any]:
    sectors = np.clip(np.transpose(inputs), net.NEAREST, net.FARTHEST)
    params = {name: value[..., None] for name, value in model.params.items()}
    layers = net.activations(np, model.design, params, list(sectors))
    return {"units": model.units, "steps": _by_step(inputs, [*sectors, *np.concatenate(layers)])}


def _filled_cells(table: RuleTable, rule: int) -> dict[str, str]:
    """One rule's numbers, by their columns in rules.csv."""
    values = {name: table.params[array][(*at, rule)] for name, array, at in cells(table.layout)}
    return {name: shortest(value) for name, value in values.items() if not np.isnan(value)}


def _explain_rules(table: RuleTable, inputs: list[Array | None]) -> dict[str, Any]:
    layout = table.layout
    given: list[Array] = [each for each in inputs if each is not None]
    values = np.reshape(given, (-1, len(layout.inputs))).T
    params = runnable({name: np.asarray(value, float)[..., None] for name, value in table.params.items()}, batch_axes=1)
    outputs, shares = layout.table(np, params, list(values))
    outputs = [np.clip(value, to.low, to.high) for value, to in zip(outputs, layout.outputs, strict=True)]
    rules = [
        {"name": rule.name, "if": rule.parts[0], "then": rule.parts[1], "cells": _filled_cells(table, r)}
        for r, rule in enumerate(describe(table))
    ]
    return {
        "rules": rules,
        "inputs": [each.listed for each in layout.inputs],
        "outputs": [each.words for each in layout.outputs],
        "steps": _by_step(inputs, [*values, *outputs, *shares]),
    }


def edited(model: AnyModel, edits: dict[str, dict[str, str]]) -> TrackerModel:
    """`edits` has new values by rule and column. Saving and loading the result checks their ranges."""
    if not isinstance(model, TrackerModel) or not model.table:
        raise InputError("only a tracker's rules can be edited here")
    params = {name: np.array(value) for name, value in model.params.items()}
    columns = {name: (array, at) for name, array, at in cells(model.table.layout)}
    for rule, values in edits.items():
        for column, text in values.items():
            try:
                value = float(text)
                array, at = columns[column]
                if not abs(value) < 1e30 or math.isnan(params[array][(*at, int(rule))]):
                    raise ValueError
            except ValueError, KeyError, IndexError:
                raise InputError(f"{column!r} is {text!r}, which is not a plain number such as -1.25") from None
            params[array][(*at, int(rule))] = value
    return replace(model, params=params, training={"method": "edited", "before": model.training})
