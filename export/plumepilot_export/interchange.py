"""A model's rule table in other programs' formats."""

from pathlib import Path

from plumepilot_core.errors import InputError, suggest
from plumepilot_core.files import write_atomically
from plumepilot_core.model import Model
from plumepilot_core.parts import RuleLayout
from plumepilot_export.fuzzy_text import to_fis, to_fll
from plumepilot_export.onnx_graph import to_onnx

FORMATS = {"onnx": to_onnx, "fis": to_fis, "fll": to_fll}


def export_model(model: Model, form: str, out: Path) -> RuleLayout:
    if form not in FORMATS:
        raise InputError(f"unknown format {form!r}; {suggest(form, FORMATS)}")
    if (suffix := out.suffix.lower()[1:]) != form and suffix in (*FORMATS, "csv", "json", "toml"):
        raise InputError(f"{out} would not be what its name says; end it in .{form}")
    if not (layout := model.kind.rules):
        raise InputError(
            f"{model.kind.name} is a program with a few settings, and has no rule table or network to export"
        )
    write_atomically(out, FORMATS[form](model, layout))
    return layout
