"""A model's rule table or network in other programs' formats."""

from collections.abc import Sequence
from pathlib import Path

from plumepilot_core.catalogue import AnyModel
from plumepilot_core.errors import InputError, suggest
from plumepilot_core.explorers.model import INPUTS, ExplorerModel
from plumepilot_core.files.outputs import Outputs
from plumepilot_core.pomdp.model import PolicyModel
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


def _names(inputs: Sequence[Variable], outputs: Sequence[Variable]) -> tuple[list[str], list[str]]:
    return [each.name for each in inputs], [each.name for each in outputs]


def _converted(model: AnyModel, form: str, name: str | None) -> tuple[bytes, list[str], list[str]]:
    """The file, and the names of its inputs and outputs."""
    if tables := model.tables:
        if (name := name or ("rules" if "rules" in tables else "")) not in tables:
            raise InputError(f"a file holds one table; give --table, and choose from {', '.join(tables)}")
        return FORMATS[form](tables[name]), *_names(tables[name].layout.inputs, tables[name].layout.outputs)
    if isinstance(model, TrackerModel) and model.kind.rules:
        if form != "onnx":
            model.need_table(f"written as .{form}")
        return model.network, *_names(model.kind.rules.inputs, model.kind.rules.outputs)
    if isinstance(model, TrackerModel) or model.kind not in ("net", "q-network", "belief"):
        name = model.kind.name if isinstance(model, TrackerModel) else f"a {model.kind} explorer"
        raise InputError(f"{name} is a program with a few settings, and has no rule table or network to export")
    if form != "onnx":
        raise InputError(f"a network has no fuzzy rules, so {form} cannot express it; use --format onnx")
    if isinstance(model, BeliefModel):
        return belief_to_onnx(model), list(BELIEF_TAKES), list(BELIEF_GIVES)
    if isinstance(model, PolicyModel):
        return policy_to_onnx(model), *_names(*model.variables)
    assert isinstance(model, ExplorerModel)
    return net_to_onnx(model), *_names(INPUTS, model.outputs)


def export_model(
    model: AnyModel, form: str, out: Path, table: str | None = None, force: bool = False
) -> tuple[list[str], list[str]]:
    """Gives the names of its inputs and outputs. `table` says which, of a model with several."""
    if form not in FORMATS:
        raise InputError(f"unknown format {form!r}; {suggest(form, FORMATS)}")
    if (suffix := out.suffix.lower()[1:]) != form and suffix in (*FORMATS, "csv", "json", "toml"):
        raise InputError(f"{out} would not be what its name says; end it in .{form}")
    data, inputs, outputs = _converted(model, form, table)
    Outputs("export", force).write({out: data})
    return inputs, outputs
