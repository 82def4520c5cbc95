"""Exports, as other programs run them, and ONNX networks in place of a table."""

import math
import shutil
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from exports import compare, onnxruntime
from plumepilot_core import InputError, load_tracker
from plumepilot_core.catalogue import load_model
from plumepilot_core.folders.common import SHIPPED
from plumepilot_device.missions.replay import replay
from plumepilot_export.bundle import make_bundle
from plumepilot_export.interchange import export_model
from plumepilot_host.evaluation.trackers import evaluate
from plumepilot_host.scenarios.plume import load_scenario
from plumepilot_host.train.plan import plan_training
from robots import SOURCE, run_virtual

needs_fuzzylite = pytest.mark.skipif(not shutil.which("fuzzylite"), reason="needs Debian's fuzzylite")


def odd_table():
    """With a rule that has no condition, an input that no rule uses, and names that no format could hold."""
    model = load_model("plume")
    params = {name: np.copy(value) for name, value in model.params.items()}
    for name in ("centres", "widths"):
        params[name][:, 2] = params[name][0] = np.nan
    return replace(
        model, params=params, rule_names=("if a then b'\n", "é", "", *["same"] * (len(model.rule_names) - 3))
    )


@pytest.mark.parametrize("model", [load_model("plume"), load_model("mcotsk-bor"), odd_table()])
def test_onnxruntime_agrees(tmp_path, model):
    assert compare(tmp_path, model, "onnx") < 1e-4
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)


@needs_fuzzylite
@pytest.mark.parametrize("form", ["fll", "fis"])
@pytest.mark.parametrize("model", [load_model("plume"), odd_table()])
def test_fuzzylite_agrees(tmp_path, model, form):
    assert compare(tmp_path, model, form, lift=form == "fis") < 1e-4


def narrow():
    model = load_model("plume")
    return replace(model, params=model.params | {"widths": model.params["widths"] / 50})


@pytest.mark.parametrize(
    ("model", "form", "words"),
    [
        (load_model("mcotsk-bor"), "fis", "layer normalisation"),
        (load_model("mcotsk-bor"), "fll", "layer normalisation"),
        (load_model("surge-cast"), "onnx", "no rule table"),
        (narrow(), "fll", "underflow"),
        (load_model("plume"), "onxx", "did you mean 'onnx'"),
    ],
)
def test_what_a_format_cannot_express_is_refused(tmp_path, model, form, words):
    with pytest.raises(InputError, match=words):
        export_model(model, form, tmp_path / f"out.{form}")
    assert not list(tmp_path.iterdir())


def with_network(folder, name="plume", data=None):
    onnxruntime()
    shutil.copytree(SHIPPED / name, folder / "net", ignore=shutil.ignore_patterns("rules.csv"), dirs_exist_ok=True)
    export_model(load_model(name), "onnx", folder / "net/model.onnx", force=True)
    if data is not None:
        (folder / "net/model.onnx").write_bytes(data)
    return folder / "net"


@pytest.mark.parametrize("name", ["plume", "mcotsk-bor"])
def test_an_exported_table_decides_as_the_table_does(tmp_path, name):
    random, trackers = np.random.default_rng(0), (load_tracker(name), load_tracker(with_network(tmp_path, name)))
    for n in range(40):
        reading = max(random.normal(5, 8), 0), random.normal((1, 0), 0.2), (-0.7 * n, random.normal(), 3)
        table, network = (tracker.step(*reading) for tracker in trackers)
        assert (network.heading, network.length) == pytest.approx((table.heading, table.length), abs=1e-4)


def test_a_network_runs_on_the_robot_replays_is_flashed_and_is_evaluated(tmp_path):
    folder = str(with_network(tmp_path))
    outcome, _, run = run_virtual(tmp_path, mission={"model": folder})
    assert math.dist(outcome.source, SOURCE) < 0.5
    assert max(step.difference for step in replay(run)) == 0
    assert "shared/plumepilot_core/models/net/model.onnx" in make_bundle([folder])
    assert evaluate([folder], load_scenario("wide"), 5).results[0].success.all()
    with pytest.raises(InputError, match="only a rule table can be trained"):
        plan_training(tmp_path / "more", start=folder)


def dense(name="x", inputs=5, outputs=12, bias=(0,), kind=TensorProto.FLOAT):
    """As other libraries export a layer: all inputs in one row."""
    nodes = [
        helper.make_node("Cast", [name], ["f"], to=TensorProto.FLOAT),
        helper.make_node("Gemm", ["f", "w", "b"], ["y"]),
    ]
    numbers = {"w": np.zeros((inputs, outputs), np.float32), "b": np.resize(np.float32(bias), outputs)}
    ends = (
        [helper.make_tensor_value_info(name, kind, [1, inputs])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, outputs])],
    )
    graph = helper.make_graph(
        nodes, "net", *ends, [numpy_helper.from_array(value, key) for key, value in numbers.items()]
    )
    return helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 13)]).SerializeToString()


def test_a_network_from_elsewhere_steers_within_the_trackers_limits(tmp_path):
    for angle, expected in ((40, 40), (-99, 0)):
        move = load_tracker(with_network(tmp_path, data=dense(bias=[angle] + [0] * 11))).step(0, (0, 1), (0, 0, 0))
        assert abs(move.heading + math.pi / 2) == pytest.approx(math.radians(expected), abs=1e-6)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"not onnx", "not an ONNX model"),
        (b"", "not an ONNX model"),
        (dense("smelled", 1), "did you mean 'smelt'"),
        (dense(inputs=9), "all 5 in one row"),
        (dense(outputs=4), "12 finite numbers"),
        (dense(bias=[math.nan]), "12 finite numbers"),
        (dense(kind=TensorProto.INT64), "float or double"),
    ],
)
def test_a_network_that_does_not_fit_is_refused_when_it_is_loaded(tmp_path, data, words):
    with pytest.raises(InputError, match=words):
        load_model(with_network(tmp_path, data=data))


def test_a_folder_with_a_table_and_a_network_is_refused(tmp_path):
    shutil.copy(SHIPPED / "plume/rules.csv", with_network(tmp_path))
    with pytest.raises(InputError, match="has both"):
        load_model(tmp_path / "net")
