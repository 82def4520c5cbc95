"""The whole mission in `eval`."""

import numpy as np
import pytest

from plumepilot_core import InputError, Move
from plumepilot_core.body.chassis import EMIR_CHASSIS
from plumepilot_core.catalogue import load_model
from plumepilot_core.maths.geometry import EVERYWHERE
from plumepilot_core.navigation.routes import Routes
from plumepilot_host.evaluation.trackers import as_json, evaluate
from plumepilot_host.scenarios.draw_plume import Purpose
from plumepilot_host.scenarios.plume import load_scenario
from plumepilot_host.sim.plume import mission
from plumepilot_host.sim.plume.trials import make_air, make_trials
from plumepilot_host.train.plan import plan_training
from robots import explore_virtual

LAB = """base = "clutter"
[room]
size = [5, 3]
obstacles = [[[2.2, 1.1], [2.8, 1.1], [2.8, 1.9], [2.2, 1.9]]]
[source]
x = 0.9
y = 1.5
present = {present}
[start]
x = 4.4
[wind]
direction = 0
[goal]
seconds = 700
"""


def lab(tmp_path, present=1):
    (tmp_path / "lab.toml").write_text(LAB.format(present=present))
    return load_scenario(tmp_path / "lab.toml")


def test_a_source_behind_an_obstacle_is_found_but_not_without_a_nose(tmp_path):
    summary = as_json(evaluate(["plume"], lab(tmp_path), 4, references=["full-sweep", "upwind"]))
    plume, sweep, upwind = summary["results"] + summary["references"]
    assert (plume["success_rate"], upwind["success_rate"]) == (1, 0)
    assert sweep["median_error"] < 0.6
    assert plume["collisions"] == sweep["collisions"] == upwind["collisions"] == 0


def test_a_room_with_no_source_is_searched_to_its_end(tmp_path):
    row = as_json(evaluate(["plume"], lab(tmp_path, 0), 3, references=()))["results"][0]
    assert (row["declared_rate"], row["nothing_found_rate"], row["success_rate"]) == (0, 1, 1)


def test_a_search_that_ignores_its_lidar_is_caught_colliding(tmp_path):
    class Reckless:
        routes, doing, inputs, doubts = Routes(EMIR_CHASSIS, EVERYWHERE), "", None, 0

        def decide(self, sample, concentration):
            yield
            return Move(sample.frame.heading, 0.4)

    scenario = lab(tmp_path)
    air = make_air(scenario, Purpose.TRAIN, 0, range(5))
    trials = make_trials(scenario, Purpose.TRAIN, 0, range(5), air)
    robots = mission.run(lambda *_: Reckless(), scenario, trials, air.layouts)[1]
    assert all(robot.collided for robot in robots)
    places = np.array([stop.true.place for robot in robots for stop in robot.stops])
    assert ((places.real > 0.12) & (places.real < 4.88) & (places.imag > 0.12) & (places.imag < 2.88)).all()


def test_a_map_that_the_robot_made_is_a_scenario(tmp_path):
    run = explore_virtual(tmp_path)[2]
    scenario = load_scenario(run.path.with_suffix(".yaml"))
    assert np.ptp(scenario.area.y) == pytest.approx(3.75, abs=0.15)
    row = as_json(evaluate(["plume"], scenario, 3, references=()))["results"][0]
    assert row["collisions"] == 0
    assert row["success_rate"] > 0.6


def test_a_tracker_can_be_trained_among_obstacles(tmp_path):
    lab(tmp_path)
    sizes = {"generations": 2, "population": 8, "trials": 2}
    words = list(
        plan_training(tmp_path / "m", start="plume", scenarios=(str(tmp_path / "lab.toml"),), **sizes).progress
    )
    assert len(words) == 2
    trained, start = load_model(tmp_path / "m"), load_model("plume")
    assert trained.rule_names == start.rule_names
    assert not np.allclose(trained.params["constants"], start.params["constants"])


def test_an_own_trackers_slip_is_named(tmp_path):
    (tmp_path / "own.py").write_text("class Idle:\n  def __init__(self, **_): pass\n  def step(self, **_): pass")
    with pytest.raises(InputError, match="must return an object"):
        evaluate([f"{tmp_path}/own.py:Idle"], lab(tmp_path), 1)
