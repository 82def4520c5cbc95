"""A model's rule table or network in other programs' formats."""

from collections.abc import Sequence
from pathlib import Path

from plumepilot_core.any_model import AnyModel
from plumepilot_core.errors import InputError, suggest
from plumepilot_core.explorer_model import INPUTS
from plumepilot_core.files import write_atomically
from plumepilot_core.model import Model
from plumepilot_core.parts import Variable
from plumepilot_export.fuzzy_text import to_fis, to_fll
from plumepilot_export.onnx_graph import net_to_onnx, to_onnx

FORMATS = {"onnx": to_onnx, "fis": to_fis, "fll": to_fll}


def export_model(model: AnyModel, form: str, out: Path) -> tuple[Sequence[Variable], Sequence[Variable]]:
    """Gives its inputs and outputs."""
    if form not in FORMATS:
        raise InputError(f"unknown format {form!r}; {suggest(form, FORMATS)}")
    if (suffix := out.suffix.lower()[1:]) != form and suffix in (*FORMATS, "csv", "json", "toml"):
        raise InputError(f"{out} would not be what its name says; end it in .{form}")
    if isinstance(model, Model) and (layout := model.kind.rules):
        write_atomically(out, FORMATS[form](model, layout))
        return layout.inputs, layout.outputs
    if isinstance(model, Model) or model.kind != "net":
        name = model.kind.name if isinstance(model, Model) else f"a {model.kind} explorer"
        raise InputError(f"{name} is a program with a few settings, and has no rule table or network to export")
    if form != "onnx":
        raise InputError(f"a network has no fuzzy rules, so {form} cannot express it; use --format onnx")
    write_atomically(out, net_to_onnx(model))
    return INPUTS, model.outputs
