"""Why a model did what it did at one step; and a model with one rule changed."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from plumepilot_core.catalogue import AnyModel
from plumepilot_core.errors import InputError
from plumepilot_core.explorers import net
from plumepilot_core.explorers.model import ExplorerModel
from plumepilot_core.rules.table import cells, runnable, shortest
from plumepilot_core.trackers.model import TrackerModel
from plumepilot_host.report.scene import rounded
from plumepilot_host.wording.tables import describe


def explain(model: AnyModel, inputs: list[Any]) -> dict[str, Any]:
    """For every step at once, so that the page can follow its slider."""
    asked = [n for n, each in enumerate(inputs) if each is not None]

    def by_step(columns: list[Any]) -> list[Any]:
        rows = dict(zip(asked, np.transpose(np.broadcast_arrays(asked, *columns)[1:]), strict=True))
        return [rounded(rows[n]) if n in rows else None for n in range(len(inputs))]

    if isinstance(model, ExplorerModel) and model.kind == "net":
        sectors = np.clip(np.transpose(inputs), net.NEAREST, net.FARTHEST)
        layers = net.activations(
            np, model.design, {name: v[..., None] for name, v in model.params.items()}, list(sectors)
        )
        return {"units": model.units, "steps": by_step([*sectors, *np.concatenate(layers)])}
    if not isinstance(model, TrackerModel) or not (table := model.table):
        return {"words": "This model has no rules or layers to show. Its settings.csv explains its numbers."}
    layout, values = table.layout, np.reshape([inputs[n] for n in asked], (-1, len(table.layout.inputs))).T
    params = runnable({name: np.asarray(value, float)[..., None] for name, value in table.params.items()}, batch_axes=1)
    outputs, shares = layout.table(np, params, list(values))
    outputs = [np.clip(value, to.low, to.high) for value, to in zip(outputs, layout.outputs, strict=True)]
    rules = [
        {"name": rule.name, "if": rule.parts[0], "then": rule.parts[1]}
        | {
            "cells": {
                name: shortest(v)
                for name, array, at in cells(layout)
                if not np.isnan(v := table.params[array][(*at, r)])
            }
        }
        for r, rule in enumerate(describe(table))
    ]
    return {
        "rules": rules,
        "inputs": [each.listed for each in layout.inputs],
        "outputs": [each.words for each in layout.outputs],
        "steps": by_step([*values, *outputs, *shares]),
    }


def edited(model: AnyModel, edits: dict[str, dict[str, str]]) -> TrackerModel:
    """`edits` has new values by rule and column. Saving and loading the result checks their ranges."""
    if not isinstance(model, TrackerModel) or not (table := model.table):
        raise InputError("only a tracker's rules can be edited here")
    params, columns = (
        {name: np.array(value) for name, value in model.params.items()},
        {name: (array, at) for name, array, at in cells(table.layout)},
    )
    for rule, values in edits.items():
        for column, text in values.items():
            try:
                value, (array, at) = float(text), columns[column]
                if not abs(value) < 1e30 or math.isnan(params[array][(*at, int(rule))]):
                    raise ValueError
            except ValueError, KeyError, IndexError:
                raise InputError(f"{column!r} is {text!r}, which is not a plain number such as -1.25") from None
            params[array][(*at, int(rule))] = value
    return replace(model, params=params, training={"method": "edited", "before": model.training})
