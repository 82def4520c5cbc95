"""Running exported tables in other programs, for the tests and for benchmarks/setup.py."""

import re
import subprocess

import numpy as np
import pytest

from plumepilot_core.rules.table import runnable
from plumepilot_export.interchange import export_model


def onnxruntime():
    return pytest.importorskip("onnxruntime", reason="onnxruntime has no build for this Python")


def compare(folder, model, form, count=10_000, lift=False):
    """The largest difference from our own inference, over the inputs' whole ranges and their corners."""
    layout, path, random = model.kind.rules, folder / f"model.{form}", np.random.default_rng(0)
    inputs = [np.clip(random.uniform(-0.1, 1.1, count), 0, 1) * (v.high - v.low) + v.low for v in layout.inputs]
    inputs = np.array(inputs, np.float32)
    params = runnable({name: np.asarray(value, float)[..., None] for name, value in model.params.items()}, 1)
    ours = np.array(
        [np.broadcast_to(values, count) for values in layout.table(np, params, list(inputs.astype(float)))[0]]
    )
    export_model(model, form, path)
    if form == "onnx":
        feeds = {variable.name: values for variable, values in zip(layout.inputs, inputs, strict=True)}
        theirs = onnxruntime().InferenceSession(path).run([variable.name for variable in layout.outputs], feeds)
        return np.abs(ours - theirs).max()

    def fuzzylite(*words):
        subprocess.run(["fuzzylite", "-i", path, "-if", path.suffix[1:], *words], check=True, stdin=subprocess.DEVNULL)

    if (
        lift
    ):  # fuzzylite drops rules that fire below 1e-6, as MATLAB does not; a common factor on the weights undoes that
        path.write_text(re.sub(r"\((.*)\) : 1", lambda found: f"({float(found[1]) * 1e30}) : 1", path.read_text()))
    np.savetxt(folder / "in.fld", inputs.T.astype(float), "%.17g")
    fuzzylite(
        "-o",
        folder / "out.fld",
        "-of",
        "fld",
        "-d",
        folder / "in.fld",
        "-decimals",
        "9",
        "-dheader",
        "false",
        "-dinputs",
        "false",
    )
    return np.abs(ours - np.loadtxt(folder / "out.fld").T).max()
