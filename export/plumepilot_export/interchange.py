"""A model's rule table or network in other programs' formats."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from plumepilot_core.catalogue import AnyModel
from plumepilot_core.errors import InputError, suggest
from plumepilot_core.explorers.model import INPUTS, ExplorerModel
from plumepilot_core.files.outputs import Outputs
from plumepilot_core.pomdp.model import PolicyModel
from plumepilot_core.rules.table import RuleTable
from plumepilot_core.rules.variables import Variable
from plumepilot_core.source.model import BeliefModel
from plumepilot_core.trackers.model import TrackerModel
from plumepilot_export.fuzzy_text import to_fis, to_fll
from plumepilot_export.onnx_graph import (
    BELIEF_GIVES,
    BELIEF_TAKES,
    belief_to_onnx,
    net_to_onnx,
    policy_to_onnx,
    to_onnx,
)

FORMATS = {"onnx": to_onnx, "fis": to_fis, "fll": to_fll}


class Converted(NamedTuple):
    data: bytes
    inputs: list[str]
    outputs: list[str]


def _converted(data: bytes, inputs: Sequence[Variable], outputs: Sequence[Variable]) -> Converted:
    return Converted(data, [each.name for each in inputs], [each.name for each in outputs])


def _table_as(form: str, tables: dict[str, RuleTable], name: str) -> Converted:
    if name not in tables:
        raise InputError(f"a file holds one table; give --table, and choose from {', '.join(tables)}")
    table = tables[name]
    return _converted(FORMATS[form](table), table.layout.inputs, table.layout.outputs)


def _network_as_onnx(model: AnyModel) -> Converted:
    """Of a model that has no rule table."""
    match model:
        case TrackerModel() if model.kind.rules:
            return _converted(model.network, model.kind.rules.inputs, model.kind.rules.outputs)
        case BeliefModel():
            return Converted(belief_to_onnx(model), list(BELIEF_TAKES), list(BELIEF_GIVES))
        case PolicyModel(kind="q-network"):
            inputs, outputs = model.variables
            return _converted(policy_to_onnx(model), inputs, outputs)
        case ExplorerModel(kind="net"):
            return _converted(net_to_onnx(model), INPUTS, model.outputs)
    raise InputError(f"{model.kind_name} is a program with a few settings, and has no rule table or network to export")


def export_model(
    model: AnyModel, form: str, out: Path, table: str | None = None, force: bool = False
) -> tuple[list[str], list[str]]:
    """Gives the names of its inputs and outputs. `table` says which, of a model with several."""
    if form not in FORMATS:
        raise InputError(f"unknown format {form!r}; {suggest(form, FORMATS)}")
    if (suffix := out.suffix.lower()[1:]) != form and suffix in (*FORMATS, "csv", "json", "toml"):
        raise InputError(f"{out} would not be what its name says; end it in .{form}")
    if model.tables:
        converted = _table_as(form, model.tables, table or "rules")
    else:
        converted = _network_as_onnx(model)
        if form != "onnx":
            raise InputError(f"a network has no fuzzy rules, so {form} cannot express it; use --format onnx")
    Outputs("export", force).write({out: converted.data})
    return converted.inputs, converted.outputs
