"""Whole missions through the devices' bytes, on virtual time."""

import math
from dataclasses import replace

import numpy as np
import pytest

from plumepilot_core import Tracker
from plumepilot_device.config.load import load_plume_config
from plumepilot_device.control import motion
from plumepilot_device.outcome import Status
from plumepilot_device.readings import Command, Wheels, Wind
from plumepilot_device.state.current import first_state, take_in
from plumepilot_host.emulator.devices.gas import dust_frame
from plumepilot_host.emulator.devices.windsonic import gill_line
from robots import SOURCE, make_room, run_virtual, write_config


def test_it_finds_the_source_and_stops(tmp_path):
    outcome, rig, run = run_virtual(tmp_path)
    assert outcome.status == Status.FOUND
    assert math.dist(outcome.source, SOURCE) < 0.5
    assert rig.body.speeds == (0, 0)
    assert run.end["source"] == list(outcome.source)
    # The encoders wrapped round on the way.
    assert run.decisions[-1]["pose"] == pytest.approx(rig.body.pose, abs=0.01)
    assert np.mean([d["wind"] for d in run.decisions], axis=0) == pytest.approx((0.5, 0), abs=0.02)


def test_by_default_it_declares_without_going_to_the_source(tmp_path):
    outcome, rig, _ = run_virtual(tmp_path)
    assert math.dist(outcome.source, SOURCE) < min(outcome.uncertainty * 1.5, 0.5)
    assert rig.body.closest > 0.15


def test_a_search_that_runs_out_of_time_gives_its_best_guess_and_claims_nothing(tmp_path):
    outcome, _, run = run_virtual(tmp_path, mission={"time_limit": 45})
    assert (outcome.status, outcome.source) == (Status.NOT_FOUND, None)
    x, y, radius, _ = run.decisions[-1]["guess"]
    assert f"The chance that there is a source is 99%; if so, it is probably within {radius:.1f} m" in outcome.message
    assert math.dist((x, y), SOURCE) < 1.5 * radius


def test_it_needs_no_anemometer(tmp_path):
    outcome, _, run = run_virtual(tmp_path, replace(make_room(), has_anemometer=False))
    assert run.config.wind is None
    assert math.dist(outcome.source, SOURCE) < 0.5


def test_clean_air_at_twice_the_baseline_is_named_and_is_no_source(tmp_path):
    outcome, *_ = run_virtual(tmp_path, make_room(0, gas_background=4200), mission={"time_limit": 300})
    assert outcome.status == Status.NOT_FOUND
    assert "far above the calibrated baseline" in outcome.message


def test_wheels_that_fall_short_are_named_and_make_no_source(tmp_path):
    outcome, *_ = run_virtual(tmp_path, make_room(faults_wheels=0.85), mission={"time_limit": 300})
    assert outcome.status == Status.NOT_FOUND
    assert "turns as the robot turns" in outcome.message


@pytest.mark.parametrize("model", ["upwind", "sweep", "infotaxis", "levy-mamdani", "mcotsk-bor"])
def test_any_model_stays_in_the_work_rectangle(tmp_path, model):
    area = {"x": [2.0, 2.6], "y": [1.5, 2.0]}
    outcome, rig, _ = run_virtual(tmp_path, make_room(0), area=area, mission={"model": model, "time_limit": 90})
    assert outcome.status == Status.NOT_FOUND
    assert "time limit" in outcome.message
    _, x, y, _ = np.array(rig.path).T
    assert 1.99 < x.min() < x.max() < 2.61
    assert 1.49 < y.min() < y.max() < 2.01
    assert max(np.ptp(x), np.ptp(y)) > 0.2


def test_the_distance_limit_ends_a_run(tmp_path):
    outcome, rig, _ = run_virtual(tmp_path, mission={"distance_limit": 0.5})
    assert outcome.status == Status.NOT_FOUND
    assert sum(rig.body.rolled) / 2 == pytest.approx(0.5, abs=0.01)


def test_concentration_is_log2_above_the_baseline(tmp_path):
    *_, run = run_virtual(tmp_path, gas={"baseline": 2100, "follow_haze": False}, mission={"time_limit": 120})
    levels = np.array([d["level"] for d in run.decisions])
    assert levels.min() < 2100 < 5000 < levels.max()
    assert [d["concentration"] for d in run.decisions] == pytest.approx(np.log2(np.maximum(levels - 2100, 1)))


def test_a_room_that_fills_with_smoke_is_not_a_source(tmp_path):
    outcome, _, run = run_virtual(tmp_path, make_room(0, gas_haze=1, puffs_level=20_000), mission={"time_limit": 400})
    assert outcome.status == Status.NOT_FOUND
    assert run.decisions[-1]["level"] > 12_000
    assert np.mean([d["concentration"] > 0 for d in run.decisions[15:]]) < 0.05


def test_wind_is_corrected_for_heading_speed_and_turning(tmp_path):
    config = load_plume_config(write_config(tmp_path, start={"heading": 90}, wind={"x": 0.1, "y": 0.05}))
    state = take_in(config, first_state(config), Wheels(0, 0, 0))
    # Facing +y at 0.1 m/s, the robot feels a head wind; a wind towards +x passes it from left to right.
    driving = take_in(config, take_in(config, state, Wheels(1, 0.1, 0.1)), Wind(1, -0.1, -0.5))
    assert driving.wind[1:] == pytest.approx((0.5, 0))
    # Spinning left at 1 rad/s in still air, the sensor moves at (-0.05, 0.1).
    spinning = take_in(config, take_in(config, state, Wheels(1, -0.08, 0.08)), Wind(1, 0.05, -0.1))
    assert spinning.wind[1:] == pytest.approx((0, 0))


def silence(name, since, until=math.inf, instead=b""):
    """Cuts a device off. Gives the hook, and a list that fills with the times at which the wheels turn."""
    moving = []

    def each_cycle(virtual):
        if since <= virtual.now() < until:
            virtual.ports[name].to_robot = instead
        if any(virtual.rig.body.speeds):
            moving.append(virtual.now())

    return each_cycle, moving


def test_a_wind_sensor_that_reports_a_fault_never_arms(tmp_path):
    hook, moving = silence("wind", 0, instead=gill_line("Q,999,999.99,M,04,"))
    outcome, *_ = run_virtual(tmp_path, each_cycle=hook)
    assert "both its axes failed" in outcome.message
    assert not moving


def test_the_zeros_of_a_warming_gas_sensor_are_waited_out(tmp_path):
    hook, moving = silence("gas", 0, 5, instead=dust_frame([0] * 3, [0] * 6))
    run_virtual(tmp_path, each_cycle=hook, mission={"time_limit": 10})
    assert 30 < moving[0] < 35


@pytest.mark.parametrize(("flag", "first_move"), [("active", (3, 8)), ("awake", (35, 40))])
def test_a_gas_sensor_left_passive_or_asleep_is_started(tmp_path, flag, first_move):
    hook, moving = silence("gas", math.inf)
    run_virtual(tmp_path, None, hook, lambda rig: setattr(rig.devices["gas"], flag, False), mission={"time_limit": 10})
    assert first_move[0] < moving[0] < first_move[1]


def test_debug_mode_which_disables_the_heartbeat_is_switched_off_before_moving(tmp_path):
    def debug(rig):
        rig.devices["drive"].table[14] = 1

    def check(virtual):
        assert not (any(virtual.rig.body.speeds) and virtual.rig.devices["drive"].table[14])

    outcome, rig, _ = run_virtual(tmp_path, None, check, debug, mission={"time_limit": 8})
    assert outcome.status == Status.NOT_FOUND
    assert any(rig.body.rolled)


def test_a_board_that_restarts_ends_the_run(tmp_path):
    def restart(virtual):
        if virtual.now() > 5:
            virtual.rig.devices["drive"].booted_at = 5

    assert "restarted" in run_virtual(tmp_path, each_cycle=restart)[0].message


def test_an_exception_in_mid_drive_stops_the_motors_at_once(tmp_path, monkeypatch):
    def broken(state, heading, length, speed):
        for _ in range(5):
            yield Command(speed, 0)
        raise ZeroDivisionError("a slip in the code")

    monkeypatch.setattr(motion, "drive", broken)
    outcome, rig, run = run_virtual(tmp_path)
    assert outcome.status == Status.FAULT
    assert "a slip in the code" in run.end["message"]
    assert sum(rig.body.rolled) > 0.02
    assert rig.body.speeds == (0, 0)


def test_an_exception_in_the_tracker_is_a_fault(tmp_path, monkeypatch):
    monkeypatch.setattr(Tracker, "steer", lambda *_: 1 / 0)
    outcome, *_ = run_virtual(tmp_path)
    assert (outcome.status, "division by zero" in outcome.message) == (Status.FAULT, True)


@pytest.mark.parametrize(
    "wild", [Command(9, 0), Command(-9, 40), Command(0, -40), Command(math.nan, 0), Command(0, math.inf)]
)
def test_the_gate_limits_a_wild_controller(tmp_path, monkeypatch, wild):
    def controller(*_):
        while True:
            yield wild

    goals = []
    monkeypatch.setattr(motion, "turn_to", controller)
    hook = lambda virtual: goals.append(virtual.rig.devices["drive"].goal)  # noqa: E731
    outcome, *_ = run_virtual(tmp_path, each_cycle=hook, mission={"time_limit": 4})
    speed, turn = np.abs(goals).max(axis=0)
    shares = speed / 0.2, turn / 2.0, (speed + turn * 0.08) / 0.205  # the last is of a wheel's top speed
    finite = np.isfinite(wild).all()
    assert max(shares) == pytest.approx(1 if finite else 0, abs=0.01)
    assert outcome.status == (Status.NOT_FOUND if finite else Status.FAULT)


def test_a_gas_sensor_whose_count_falls_to_zero_for_good_is_not_clean_air(tmp_path):
    hook, moving = silence("gas", 5, instead=dust_frame([0] * 3, [0] * 6))
    assert "fan" in run_virtual(tmp_path, each_cycle=hook)[0].message
    assert moving[-1] < 8
