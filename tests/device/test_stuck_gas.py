"""A gas sensor that is saturated or frozen must never make a source."""

import math

import pytest

from plumepilot_device.missions.replay import TOLERANCE, replay
from plumepilot_device.outcome import Status
from plumepilot_host.emulator.robot.builds import EMIR, TURTLEBOT3, choose_build
from robots import SOURCE, make_room, run_virtual


@pytest.mark.parametrize(
    ("build", "stand_off", "fault", "words"),
    [
        (TURTLEBOT3, 0.3, "gas-overflow@30", "saturated over"),
        (TURTLEBOT3, 0, "gas-overflow", "saturated over"),
        (TURTLEBOT3, 0.3, "gas-frozen", "frozen"),
        (choose_build("turtlebot3", ["ads1115"]), 0, "gas-frozen@30", "frozen"),
        (EMIR, 0.3, "gas-frozen@10", "frozen"),
        (EMIR, 0, "gas-overflow@10", "saturated over"),
    ],
)
def test_a_stuck_sensor_is_a_named_fault_and_no_source(tmp_path, build, stand_off, fault, words):
    outcome, _, run = run_virtual(tmp_path, make_room(0), build=build, faults=[fault], mission={"stand_off": stand_off})
    assert (outcome.status, outcome.source) == (Status.FAULT, None)
    assert words in outcome.message
    assert max(step.difference for step in replay(run)) < TOLERANCE


@pytest.mark.parametrize("stand_off", [0, 0.3])
@pytest.mark.parametrize("fault", ["gas-overflow@30+25", "gas-frozen@30+25"])
def test_a_sensor_that_comes_back_leaves_no_source_behind(tmp_path, stand_off, fault):
    mission = {"stand_off": stand_off, "time_limit": 200}
    assert run_virtual(tmp_path, make_room(0), faults=[fault], mission=mission)[0].status == Status.NOT_FOUND


@pytest.mark.parametrize("stand_off", [0, 0.3])
def test_a_source_that_is_strong_enough_to_saturate_the_sensor_is_found(tmp_path, stand_off):
    outcome, _, run = run_virtual(tmp_path, make_room(120_000), mission={"stand_off": stand_off})
    assert any(decision["level"] == 65_535 for decision in run.decisions)
    assert math.dist(outcome.source, SOURCE) < 0.6


def test_clean_air_that_never_changes_is_not_frozen(tmp_path):
    outcome, _, run = run_virtual(tmp_path, make_room(0, gas_noise=0), mission={"time_limit": 150})
    assert len({decision["level"] for decision in run.decisions}) == 1
    assert outcome.status == Status.NOT_FOUND
