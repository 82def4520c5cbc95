import shlex
import shutil
from dataclasses import replace

import numpy as np
import pytest

from plumepilot_core import InputError
from plumepilot_core.catalogue import load_model, save_model
from plumepilot_core.files.csv_tables import read_table
from plumepilot_core.sensing.samples import Observation
from plumepilot_host.train import ddpg
from plumepilot_host.train.optimisers import genome
from plumepilot_host.train.plan import plan_training
from robots import ROOT

SMALL = {"scenarios": ("wide",), "population": 32, "trials": 1}


def train(out, resume=False, **given):
    list(plan_training(out, resume, **given).progress)
    return (out / "rules.csv").read_text() + (out / "settings.csv").read_text()


def curve(out, column):
    return np.array([row.number(column) for row in read_table(out / "curve.csv", [column]).rows])


def test_evolution_learns_and_resumes_to_the_same_model(tmp_path):
    model = load_model("plume")
    crude = np.where(np.isnan(model.params["constants"]), np.nan, 2).astype(np.float32)
    save_model(replace(model, params=model.params | {"constants": crude}), tmp_path / "crude")
    given = SMALL | {"start": str(tmp_path / "crude"), "sigma": 0.5}
    whole = train(tmp_path / "whole", generations=24, **given)
    costs = curve(tmp_path / "whole", "median_cost")
    assert costs[-6:].mean() < 0.8 * costs[:3].mean()
    indoors = load_model(tmp_path / "whole").params["constants"][:, :4]
    np.testing.assert_array_equal(indoors, crude[:, :4])  # no trial in the open can judge these
    part = train(tmp_path / "parts", generations=7, **given)
    assert part != train(tmp_path / "other", generations=7, seed=1, **given)
    assert train(tmp_path / "parts", resume=True, generations=24) == whole != part


def test_ddpg_learns_and_resumes_to_the_same_model(tmp_path):
    whole = train(tmp_path / "whole", method="ddpg", episodes=400)
    rewards = curve(tmp_path / "whole", "reward")
    assert rewards[-100:].mean() > rewards[:20].mean() + 15
    train(tmp_path / "parts", method="ddpg", episodes=70)
    assert train(tmp_path / "parts", resume=True, episodes=400) == whole


def test_the_papers_rewards():
    facing_upwind = Observation(15.0, 1.0, 0.0, 0, 0, np.pi)
    assert ddpg.reward(1, False, False, facing_upwind) == pytest.approx(-0.5)
    assert ddpg.reward(1, False, False, facing_upwind._replace(heading=0)) == pytest.approx(-1.5)
    assert ddpg.reward(0, False, False, facing_upwind) == -1
    assert (ddpg.reward(1, True, False, facing_upwind), ddpg.reward(1, False, True, facing_upwind)) == (20, -10)


def test_training_never_destroys_work(tmp_path):
    before = train(tmp_path, generations=1, start="plume", **SMALL)
    assert shlex.split(load_model(tmp_path).training["command"])[5:7] == ["--from", "plume"]
    with pytest.raises(InputError, match="already exists"):
        train(tmp_path, generations=1, **SMALL)
    with pytest.raises(InputError, match="another --seed"):
        train(tmp_path, resume=True, seed=5)
    assert train(tmp_path, resume=True) == before

    model = load_model(tmp_path)
    save_model(replace(model, params=model.params | {"constants": model.params["constants"] / 2}), tmp_path)
    with pytest.raises(InputError, match="was edited"):
        train(tmp_path, resume=True, generations=2)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"episodes": 5}, "--episodes does not apply"),
        ({"method": "ddpg", "start": "plume"}, "--from does not apply"),
        ({"kind": "surge"}, "did you mean"),
        ({"resume": True}, "nothing to resume"),
        ({"method": "ddpg", "scenarios": ("room",)}, "goal of room"),
    ],
)
def test_options_that_cannot_work_are_refused(tmp_path, given, message):
    with pytest.raises(InputError, match=message):
        train(tmp_path, **given)


@pytest.mark.parametrize("name", ["plume", "mcotsk-bor", "infotaxis"])
def test_any_mutant_is_a_valid_model_with_the_same_blanks(tmp_path, name):
    model = load_model(name)
    vectors = np.random.default_rng(0).normal(0, 5, (2, genome.size(model))) * [[0], [1]]
    members = genome.express(model, vectors)[0]
    save_model(replace(model, params={key: value[..., 1] for key, value in members.items()}), tmp_path)
    mutant = load_model(tmp_path)
    for key, value in model.params.items():
        np.testing.assert_array_equal(members[key][..., 0], value)
        np.testing.assert_array_equal(np.isnan(mutant.params[key]), np.isnan(value))


def test_a_stored_checkpoint_resumes(tmp_path):
    folder = shutil.copytree(ROOT / "tests/formats/1/training", tmp_path / "training")
    assert [done for done, _ in plan_training(folder, True, generations=3).progress] == [3]
