import json

import numpy as np
import pytest
from PIL import Image

from plumepilot_core import InputError, load_table
from plumepilot_core.catalogue import load_any
from plumepilot_core.plain_tables import asteroid_pilot
from plumepilot_host.asteroids import games, replay
from plumepilot_host.train.optimisers.perturb import Perturbation
from plumepilot_host.train.plan import plan_tables, plan_training
from plumepilot_host.wording import models
from robots import ROOT

POLE = str(ROOT / "examples/cartpole")


def tune(out, resume=False, **options):
    list(plan_tables("table", out, resume, **options).progress)
    return load_table(out)


@pytest.mark.parametrize(("scores", "step"), [([0.5, 0.4, 0.7], 0.4), ([0.5, 0.1, 0.4], -0.2), ([50, 0, 100], 1.0)])
def test_a_step_is_the_rate_times_the_gain_times_the_best_alteration(scores, step):
    algorithm = Perturbation(np.ones(4), 0.1, 2.0, 3, 0, bounded=max(scores) <= 1)
    vectors = algorithm.ask()
    algorithm.tell(vectors, -np.array(scores))
    assert algorithm.mean == pytest.approx(1 + step * (vectors[2] - 1))


@pytest.mark.parametrize("method", ["perturb", "es"])
def test_an_own_function_is_climbed_and_a_resumed_run_ends_the_same(tmp_path, method):
    (tmp_path / "mine.py").write_text("def score(table, seed):\n    return 1 - abs(table([0, 0, 0.1, 0])[0] - 0.3)")
    options = {"start": POLE, "score": f"{tmp_path}/mine.py:score", "method": method, "trials": 1}
    whole = tune(tmp_path / "whole", generations=30, **options)
    tune(tmp_path / "parts", generations=10, **options)
    assert whole([0, 0, 0.1, 0])[0] == pytest.approx(0.3, abs=0.08)
    assert tune(tmp_path / "parts", True, generations=30)([0, 1, 0.1, 1]) == whole([0, 1, 0.1, 1])
    changes = models.changes_in_words(load_table(POLE), whole)
    assert changes[1].startswith("2. leans right: ") and "push 1 -> " in changes[1]
    assert ("tilt_width" in changes[1]) == (method == "es")


def test_a_gymnasium_environment_is_learnt(tmp_path):
    tune(tmp_path, start=POLE, gym="CartPole-v1", method="perturb", generations=12, population=8, trials=1)
    scores = np.loadtxt(tmp_path / "curve.csv", delimiter=",", skiprows=1)[:, 2]
    assert scores[0] < 70 < 150 < scores[-3:].mean()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"gym": "Pendulum-v1"}, "observes 3 numbers"),
        ({"gym": "Nothing-v0"}, "--gym Nothing-v0"),
        ({"score": "builtins:print"}, "finite number"),
        ({}, "either --score"),
    ],
)
def test_a_score_that_cannot_work_is_named(tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        tune(tmp_path, start=POLE, **options)


def test_a_tracker_has_only_its_conclusions_perturbed(tmp_path):
    list(plan_training(tmp_path, method="perturb", start="plume", scenarios=("wide",), generations=3).progress)
    before, after = load_any("plume").params, load_any(tmp_path).params
    assert {n for n in before if not np.array_equal(before[n], after[n], equal_nan=True)} == {"constants"}
    assert json.loads((tmp_path / "model.json").read_text())["training"]["method"] == "perturb"


def view(place, asteroid, velocity, bullets=((), ()), shield=0.0):
    rocks = np.array([[asteroid], [velocity], [8]], complex)
    return asteroid_pilot.View(place, 0.0, 0.0, shield, True, 1000 + 800j, rocks, np.array(bullets, complex))


def test_the_pilot_leads_holds_fire_on_the_doomed_and_sees_round_the_edge():
    tables = load_any("asteroids-hand").tables
    assert asteroid_pilot.fly(tables, view(100 + 400j, 500 + 400j, 0))[1:] == (pytest.approx(0, abs=1), True)
    assert asteroid_pilot.fly(tables, view(100 + 400j, 500 + 400j, 100j))[1:] == (pytest.approx(180, abs=15), False)
    assert not asteroid_pilot.fly(tables, view(100 + 400j, 500 + 400j, 0, ([300 + 400j], [800])))[2]
    # One that comes from behind, through the map's edge, is fled from.
    assert asteroid_pilot.fly(tables, view(20 + 400j, 975 + 400j, 100))[0] > 100


def test_the_game_accepts_the_pilot_and_it_beats_plain_aim(tmp_path):
    film = []
    assert games.play(games.load_pilot("asteroids", 0), 10, 1, film)[0] > games.play(None, 10, 1)[0] + 0.2
    (tmp_path / "game.gif").write_bytes(replay.animation(film[:40]))
    assert Image.open(tmp_path / "game.gif").n_frames == 10
