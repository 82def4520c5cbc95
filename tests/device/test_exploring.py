"""Exploring on the emulated robots, through the lidar's bytes and the motors' signals."""

import contextlib
import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from plumepilot_core import InputError
from plumepilot_core.catalogue import load_explorer_model
from plumepilot_device.config.load import load_explore_config
from plumepilot_device.missions.explore import run_explore
from plumepilot_device.missions.replay_explore import replay_exploring
from plumepilot_device.outcome import Status
from plumepilot_device.run_log import read_log
from plumepilot_device.state.records import scan_from
from plumepilot_host.emulator.devices import rplidar
from plumepilot_host.emulator.robot.builds import EMIR, Truth, choose_build
from plumepilot_host.emulator.serve import Emulator
from plumepilot_host.rooms.polygons import corners, rectangle, sides, to_sides
from plumepilot_host.rooms.rays import cast
from robots import FURNITURE, ROOT, explore_virtual, linked, make_room, write_config

# With no encoders, and motors that differ by a tenth, odometry alone is soon lost.
CARELESS = replace(choose_build("emir", [], ["encoders"]), truth=Truth(gains=(0.93, -1.04)))
SMALL = replace(make_room(0, start_x=0.6, start_y=0.6), walls=(0, 2.6, 0, 1.4))


def farthest_from(path, places):
    return np.abs(np.array([complex(*row[1:3]) for row in path])[:, None] - places).min(axis=0).max()


@pytest.mark.parametrize("build", [CARELESS, choose_build("turtlebot3", ["a1", "gyro"])])
def test_it_sees_the_whole_room_knows_where_it_is_and_stops(tmp_path, build):
    outcome, rig, run = explore_virtual(tmp_path, build)
    assert (outcome.status, rig.body.touched_wall, any(rig.body.speeds)) == (Status.FOUND, False, False)
    assert farthest_from(rig.path, np.array([0.1 + 0.1j, 2.9 + 0.1j, 0.1 + 3.6j, 2.9 + 3.6j])) < 1.15
    assert math.dist(run.states[-1]["pose"][:2], rig.body.pose[:2]) < 0.05
    points = np.concatenate([scan_from(record, 0).points for record in run.scans[::10]])
    assert np.quantile(np.abs(to_sides(rig.body.walls, points)).min(axis=1), 0.95) < 0.05
    assert run.path.with_suffix(".pgm").read_bytes().startswith(b"P5")
    assert not any(step.difference for step in replay_exploring(run))


def test_without_its_scans_the_same_robot_is_lost(tmp_path):
    _, rig, run = explore_virtual(tmp_path, CARELESS, lidar={"locate": False}, explore={"time_limit": 15})
    assert math.dist(run.states[-1]["pose"][:2], rig.body.pose[:2]) > 0.2


def test_a_scan_in_a_quick_turn_is_not_smeared(tmp_path):
    _, rig, run = explore_virtual(
        tmp_path, lidar={"locate": False}, explore={"time_limit": 4}, room=make_room(0, start_heading=0, start_x=2.7)
    )
    turning = [new for old, new in zip(run.scans, run.scans[2:], strict=False) if abs(old["command"][1]) > 1.2]
    points = np.concatenate([scan_from(record, 0).points for record in turning])
    assert np.quantile(np.abs(to_sides(rig.body.walls, points)).min(axis=1), 0.9) < 0.035


@pytest.mark.parametrize("model", ["explorer", "explorer-net", "wall-follower", "random-walk"])
def test_each_keeps_to_the_work_rectangle_and_keeps_moving(tmp_path, model):
    area = {"x": [1.9, 2.79], "y": [0.25, 3.5]}
    outcome, rig, run = explore_virtual(tmp_path, model=model, area=area, explore={"time_limit": 25})
    assert outcome.status in (Status.FOUND, Status.NOT_FOUND)
    path = np.array(rig.path)
    assert (path[:, 1].min() > 1.85, rig.body.touched_wall) == (True, False)
    assert np.hypot(*np.diff(path[:, 1:3], axis=0).T).sum() > 1.5
    assert any(step.difference for step in replay_exploring(run, load_explorer_model("wall-follower"))) == (
        model != "wall-follower"
    )


def test_a_box_in_its_way_and_a_quiet_lidar_cost_only_time(tmp_path):
    room = replace(make_room(0, start_heading=3.1), obstacles=FURNITURE[1:])
    outcome, rig, run = explore_virtual(tmp_path, faults=["obstacle@1.3+20", "lidar-silent@9+3"], room=room)
    assert (outcome.status, rig.body.touched_wall) == (Status.FOUND, False)
    assert "the lidar has gone quiet" in [event["hold"] for event in run.gate]


def test_a_robot_that_is_boxed_in_says_so(tmp_path):
    room = replace(make_room(0, start_heading=0), obstacles=(rectangle(2.17, 2.66, 1.52, 1.88),))
    outcome, rig, _ = explore_virtual(tmp_path, room=room)
    assert (outcome.status, rig.body.touched_wall) == (Status.NOT_FOUND, False)


def test_it_needs_a_lidar_and_no_nose(tmp_path):
    with pytest.raises(InputError, match=r"needs the section \[lidar\]"):
        load_explore_config(write_config(tmp_path))
    outcome, *_ = explore_virtual(tmp_path, room=SMALL, faults=["gas-unplugged", "wind-unplugged"])
    assert outcome.status == Status.FOUND


def test_over_a_poor_link(tmp_path):
    with linked(tmp_path, SMALL, EMIR, ["link-poor"]) as (link, _):
        config = load_explore_config(tmp_path / "robot.toml")
        outcome, _ = run_explore(config, link.setup(config))
    assert (outcome.status, len(link.moving) > 100) == (Status.FOUND, True)


def test_the_launcher(tmp_path):
    with contextlib.closing(Emulator(SMALL, tmp_path, build=EMIR)) as emulator:
        command = [sys.executable, ROOT / "device/run_explore.py", "--config", emulator.config]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as robot:
            rig = next(emulator.runs(lambda: robot.poll() is not None))
            text = robot.communicate(timeout=60)[0]
    assert (robot.returncode, rig.body.touched_wall, rig.body.pose[0] > 1.6) == (0, False, True)
    assert "Explored all that can be reached" in text
    assert read_log(next(tmp_path.glob("logs/*.jsonl"))).path.with_suffix(".yaml").name in text


def followed(monkeypatch, outline):
    """A corridor whose ends are out of sight, and something that keeps its distance behind the robot."""

    def seen(walls, place, angles):
        return cast(np.hstack([walls, sides([place.real + 1j + each for each in outline])]), place, angles)

    monkeypatch.setattr(rplidar, "cast", seen)
    return replace(make_room(0, start_x=0.5, start_y=1.0, start_heading=0), walls=(-30, 30, 0, 2))


LEGS = [-0.8 + side + 0.06 * np.exp(1j * np.arange(16) * math.tau / 16) for side in (0.1j, -0.1j)]


@pytest.mark.parametrize(
    ("outline", "status"), [(LEGS, Status.NOT_FOUND), ([corners(rectangle(-1.4, -1, -0.3, 0.3))], Status.FAULT)]
)
def test_what_follows_the_robot_cannot_lead_it_past_the_fence(tmp_path, monkeypatch, outline, status):
    area, room = {"x": [0.4, 2], "y": [0.8, 1.2]}, followed(monkeypatch, outline)
    outcome, rig, _ = explore_virtual(tmp_path, room=room, model="explorer-net", area=area, explore={"time_limit": 15})
    assert (outcome.status, 0.6 < max(x for _, x, *_ in rig.path) < 2.15) == (status, True)
    assert ("lidar and the wheels disagree" in outcome.message) == (status == Status.FAULT)


def test_a_lidar_that_faces_the_wrong_way_is_noticed(tmp_path):
    outcome, rig, _ = explore_virtual(tmp_path, lidar={"angle": 0}, room=make_room(0, start_x=1.5))
    assert (outcome.status, "'lidar.angle'" in outcome.message, rig.body.touched_wall) == (Status.FAULT, True, False)
