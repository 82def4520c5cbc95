import jax
import numpy as np
import pytest

from plumepilot_core.catalogue import load_belief, load_model
from plumepilot_core.source import belief, cells, network
from plumepilot_export.onnx_graph import BELIEF_TAKES, belief_to_onnx
from plumepilot_host.scenarios.plume import load_scenario
from plumepilot_host.train.belief import fit, rounds
from plumepilot_host.train.belief.gather import gather
from plumepilot_host.train.plan import plan_belief

WORLD = rounds.WORLDS / "draught.toml"


@pytest.fixture(scope="module")
def lessons():
    plume = load_model("plume")
    return gather(load_scenario(WORLD), False, plume.kind.name, plume.params, load_belief().params, 0, 0)


def one_by_one(weights, readings, x, y):
    """The logits after each reading, as a robot works them out."""
    state = np.zeros((network.STATE, len(x)), np.float32)
    for n in range(len(readings.sight)):
        clue, before, sight = jax.tree.map(lambda each, n=n: each[n], readings)
        hidden = belief.hidden_from(np, clue, sight.astype(np.float32), x, y)
        given = clue, x, y, hidden, state * cells.holds(before, x, y)
        state, logits = network.update(np, weights, *given)
        yield given, state, logits


def test_training_computes_what_the_robot_does(lessons):
    weights = load_belief().params
    batch = fit.draw_batch(lessons, np.random.default_rng(0), runs=48)
    theirs = np.asarray(jax.jit(fit.logits_of, static_argnums=2)(weights, batch, 8))
    firsts = np.flatnonzero(batch.readings.before.columns[:, 0] == 0)
    assert len(firsts) > 2
    for first, end in zip(firsts[:-1], firsts[1:], strict=True):  # noqa: RUF007
        readings = jax.tree.map(lambda each, a=first, b=end: np.concatenate(each[a:b]), batch.readings)
        ours = [logits for *_, logits in one_by_one(weights, readings, batch.x[first], batch.y[first])]
        np.testing.assert_allclose(theirs[:, first:end], np.stack(ours[fit.RUN - 1 :: fit.RUN], axis=1), atol=0.02)


def test_the_onnx_file_computes_what_the_robot_does(lessons):
    onnxruntime = pytest.importorskip("onnxruntime")
    model = load_belief()
    session = onnxruntime.InferenceSession(belief_to_onnx(model))
    batch = fit.draw_batch(lessons, np.random.default_rng(1), runs=8)
    readings = jax.tree.map(lambda each: each[0], batch.readings)
    for (clue, x, y, hidden, before), state, logits in one_by_one(model.params, readings, batch.x[0], batch.y[0]):
        given = clue._asdict() | {"cell_x": x, "cell_y": y, "hidden": hidden, "state": before}
        theirs = session.run(None, {name: np.atleast_1d(np.float32(given[name])) for name in BELIEF_TAKES})
        np.testing.assert_allclose(theirs[0], state, atol=2e-3, rtol=1e-3)
        np.testing.assert_allclose(theirs[1], logits, atol=0.02)


def test_every_world_loads_and_none_puts_its_source_in_one_place():
    for name in set(rounds.MIX.split()):
        source = load_scenario(rounds.WORLDS / f"{name}.toml").source
        assert min(np.ptp(source.x), np.ptp(source.y)) >= 1


def test_it_learns_from_scratch_and_resumes(tmp_path, lessons):
    begun = plan_belief(tmp_path, scenarios=(str(WORLD),), rounds=2, searches=40, updates=20).progress
    assert next(begun)[0] == 1
    begun.close()
    first = load_belief(tmp_path)
    assert [done for done, _ in plan_belief(tmp_path, resume=True).progress] == [2]
    costs = np.loadtxt(tmp_path / "curve.csv", delimiter=",", skiprows=1)[:, 1]
    assert costs[1] < 0.95 * costs[0]
    assert load_belief(tmp_path).fingerprint != first.fingerprint
