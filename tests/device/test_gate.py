"""What stops the motors, on virtual time."""

import math
from dataclasses import replace

import numpy as np
import pytest

from hazards import random_mission
from plumepilot_core import Chassis, Move, Tracker
from plumepilot_device.config.load import load_plume_config
from plumepilot_device.control import motion
from plumepilot_device.outcome import Status
from plumepilot_device.readings import Command, Scan
from plumepilot_device.safety.gate import Gate
from plumepilot_host.emulator.robot.builds import EMIR, TURTLEBOT3, choose_build
from plumepilot_host.rooms.polygons import rectangle
from robots import PERIODS, make_room, motors_off_after, run_virtual, write_config


def moving_times(times):
    return lambda virtual: times.append(virtual.now()) if any(virtual.rig.body.speeds) else None


@pytest.fixture
def command(monkeypatch):
    """Replaces the mission's moves by one command, given for ever."""

    def give(speed, turn):
        def controller(*_):
            while True:
                yield Command(speed, turn)

        monkeypatch.setattr(motion, "move", controller)

    return give


@pytest.mark.parametrize("sensor", PERIODS)
@pytest.mark.parametrize("phase", [0, 0.07, 0.55, 0.99])
def test_motors_stop_within_three_periods_of_a_sensor_going_silent(tmp_path, sensor, phase):
    seconds, outcome = motors_off_after(tmp_path, sensor, 4 + phase)
    assert 0 < seconds <= 3 * PERIODS[sensor][2] + 1e-6
    assert outcome.status == Status.FAULT
    assert "went quiet" in outcome.message


@pytest.mark.parametrize("name", ["wind", "gas", "lidar", "gyro", "battery"])
def test_a_short_drop_out_only_pauses_the_mission(tmp_path, name):
    times, build = [], choose_build("emir", ["gyro"])
    options = {"build": build, "faults": [f"{name}-silent@4+6"], "mission": {"time_limit": 20}}
    outcome, *_ = run_virtual(tmp_path, each_cycle=moving_times(times), **options)
    assert outcome.status == Status.NOT_FOUND
    assert not [time for time in times if 7 < time < 10]
    assert times[-1] > 15


@pytest.mark.parametrize(
    ("build", "fault", "words"),
    [
        (EMIR, "button", "pressed, or its wire is loose"),
        (EMIR, "battery-low", "10.6 V"),
        (TURTLEBOT3, "battery-low", "charge it"),
        (EMIR, "battery-silent", "i2cdetect -y 1` shows 40"),
        (EMIR, "lidar-covered", "uncover it"),
        (TURTLEBOT3, "drive-silent", "ROS 2 firmware"),
    ],
)
def test_it_does_not_arm_and_names_the_cure(tmp_path, build, fault, words):
    times = []
    outcome, *_ = run_virtual(tmp_path, each_cycle=moving_times(times), build=build, faults=[fault])
    assert (outcome.status, times) == (Status.FAULT, [])
    assert words in outcome.message


@pytest.mark.parametrize("build", [EMIR, choose_build("turtlebot3", ["button"])])
@pytest.mark.parametrize(
    ("fault", "within", "words"),
    [
        ("button@3+0.06", 0.06, "Stopped by the button"),
        ("left-stalled@3", 2.1, "left wheel is stalled"),
        ("right-stalled@3", 2.1, "right wheel is stalled"),
        ("battery-low@3", 3.6, "battery is low"),
    ],
)
def test_a_stop_is_latched_and_logged(tmp_path, command, build, fault, within, words):
    command(0, 0.8)
    times = []
    outcome, _, run = run_virtual(tmp_path, each_cycle=moving_times(times), build=build, faults=[fault])
    assert 2.9 < times[-1] < 3 + within
    assert words in outcome.message == run.end["message"]


def test_a_sag_of_the_battery_or_a_brief_jam_is_no_fault(tmp_path):
    faults = ["battery-low@3+2", "left-stalled@6+0.4"]
    assert run_virtual(tmp_path, build=EMIR, faults=faults, mission={"time_limit": 12})[0].status == Status.NOT_FOUND


def test_a_motor_that_is_wired_backwards_is_named_within_two_seconds(tmp_path):
    times = []
    outcome, *_ = run_virtual(tmp_path, each_cycle=moving_times(times), build=EMIR, right={"reversed": False})
    assert "'right.reversed'" in outcome.message
    assert times[-1] - times[0] < 2


def test_the_fence_stops_a_controller_that_leaves_the_rectangle(tmp_path, command):
    command(0.2, 0)
    outcome, rig, _ = run_virtual(tmp_path, make_room(start_heading=math.pi), area={"x": [2, 2.7]})
    assert "fence" in outcome.message
    assert rig.body.pose[0] == pytest.approx(2 - 0.15, abs=0.015)


def test_speed_builds_up_gradually_on_a_steady_curve_and_no_wheel_is_cut_alone(tmp_path, command):
    command(0.4, 4)
    speeds = []
    run_virtual(
        tmp_path,
        each_cycle=lambda v: speeds.append(v.rig.body.speeds),
        safety={"max_acceleration": 0.2},
        mission={"time_limit": 4},
    )
    left, right = np.transpose(speeds)
    assert np.diff(left + right).max() / 2 == pytest.approx(0.01)
    assert right.max() == pytest.approx(0.205, abs=0.005)
    assert (right - left)[right > 0.2] / 0.16 / (left + right)[right > 0.2] * 2 == pytest.approx(10, rel=0.05)


@pytest.mark.parametrize("build", [EMIR, choose_build("emir", ["a1"]), choose_build("turtlebot3", ["lidar"])])
@pytest.mark.parametrize("wild", [(9, 0), (-9, 0), (0.2, 0.3), (0.1, -0.2), (-0.2, 0.5), (0.03, 0.02)])
def test_with_a_lidar_a_wild_controller_touches_nothing(tmp_path, command, build, wild):
    command(*wild)
    posts = tuple(rectangle(x, x + 0.1, y, y + 0.1) for x, y in [(1.8, 1.6), (2.0, 2.2), (2.0, 1.2)])
    room = replace(make_room(start_heading=3.0), obstacles=posts)
    _, rig, run = run_virtual(tmp_path, room, build=build, safety={"fence": 5}, mission={"time_limit": 25})
    assert not rig.body.touched_wall
    assert any(event["blocked"] for event in run.gate)


@pytest.mark.parametrize(
    ("point", "command", "blocked"),
    [
        ((0.21, 0), (0.1, 0), True),
        ((0.21, 0), (-0.1, 0), False),
        ((0.17, 0), (-0.1, 0), False),  # too near already, and leaving
        ((0.4, 0), (0.1, 0), False),
        ((0.2, 0.2), (0.2, 0), False),  # beside the path
        ((0.0, 0.15), (0.1, 0), False),  # along a wall
        ((0.1, 0.19), (0, 1), True),  # a corner swings into it
    ],
)
def test_only_the_swept_path_counts(point, command, blocked):
    assert Chassis().blocked(np.array([complex(*point)]), *np.array([command]).T).tolist() == [blocked]


def test_the_robots_own_mast_is_no_obstacle(tmp_path):
    gate = Gate(load_plume_config(write_config(tmp_path, build=EMIR)), None, [])
    assert gate.outside(Scan(0, np.array([0.1 + 0.1j, 0.16]), np.zeros(2))).points.tolist() == [0.16]


def test_the_mission_gets_past_an_obstacle(tmp_path):
    outcome, rig, _ = run_virtual(tmp_path, make_room(start_heading=3.0), build=EMIR, faults=["obstacle"])
    assert (outcome.status, rig.body.touched_wall) == (Status.FOUND, False)


def test_readings_that_waited_through_a_pause_of_the_loop_are_not_trusted(tmp_path):
    def pause(virtual):
        if 5 < virtual.now() < 5.06:
            virtual.wait_until(7)

    *_, run = run_virtual(tmp_path, each_cycle=pause, build=EMIR, mission={"time_limit": 9})
    assert [event["hold"] for event in run.gate if event["time"] == pytest.approx(7)] == ["the lidar has gone quiet"]


@pytest.mark.parametrize("seed", range(16))
def test_random_faults(tmp_path, seed):
    assert random_mission(tmp_path, seed, seconds=20)[1] == set()


@pytest.mark.parametrize("build", [EMIR, choose_build("turtlebot3", ["lidar"])])
@pytest.mark.parametrize("width", [0.01, 0.02])
def test_a_thin_leg_is_not_forgotten_when_it_is_too_near_to_be_seen(tmp_path, command, build, width):
    command(0.08, 0)
    room = replace(make_room(start_heading=math.pi), obstacles=(rectangle(1.9, 1.9 + width, 1.71, 1.71 + width),))
    _, rig, _ = run_virtual(tmp_path, room, build=build, mission={"time_limit": 15})
    assert not rig.body.touched_wall
    assert rig.body.pose[0] < 2.2


def test_a_move_that_is_not_a_number_is_a_fault_and_leaves_a_readable_log(tmp_path, monkeypatch):
    monkeypatch.setattr(Tracker, "steer", lambda *_: Move(math.nan, 0.1))
    _, rig, run = run_virtual(tmp_path)
    assert ("the model asked for" in run.end["message"], rig.body.rolled) == (True, (0, 0))
