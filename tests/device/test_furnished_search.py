"""run_plume.py's mission on a robot with a lidar."""

import math
from dataclasses import replace

import pytest

from plumepilot_device.missions.replay import replay
from plumepilot_device.outcome import Status
from plumepilot_host.emulator.robot.builds import EMIR, choose_build
from plumepilot_host.emulator.robot.faults import Fault
from plumepilot_host.rooms.polygons import rectangle
from robots import SOURCE, make_room, run_virtual

CRATE = (rectangle(1.6, 1.9, 1.7, 2.3),)  # in the plume, between the start and the source
QUICK = {"speed": 0.18}


@pytest.mark.parametrize("build", [EMIR, choose_build("turtlebot3", ["lidar"])], ids=["emir", "turtlebot3"])
def test_it_finds_a_source_behind_a_crate_saves_a_map_and_replays(tmp_path, build):
    outcome, rig, run = run_virtual(tmp_path, replace(make_room(), obstacles=CRATE), build=build, mission=QUICK)
    assert math.dist(outcome.source, SOURCE) < 0.5
    assert rig.body.closest > 0.15
    assert rig.body.time < 400
    assert not rig.body.touched_wall
    assert run.path.with_suffix(".pgm").exists()
    assert max(step.difference for step in replay(run)) == 0


def test_a_room_with_no_source_ends_as_searched(tmp_path):
    outcome, rig, _ = run_virtual(tmp_path, replace(make_room(0), obstacles=CRATE), build=EMIR, mission=QUICK)
    assert outcome.status == Status.NOT_FOUND
    assert outcome.message.startswith("Searched, nothing found")
    assert not rig.body.touched_wall


def test_a_box_put_down_in_its_way_is_not_touched_and_the_search_goes_on(tmp_path):
    places = []

    def put_down(virtual):
        body = virtual.rig.body
        if not body.faults and min(body.speeds) > 0.15:
            body.faults = [Fault("obstacle", body.time, math.inf)]
        places.extend([body.pose[:2]] * bool(body.faults))

    _, rig, run = run_virtual(tmp_path, make_room(0), put_down, build=EMIR, mission=QUICK | {"time_limit": 40})
    assert any(event["blocked"] for event in run.gate)
    assert not rig.body.touched_wall
    assert max(math.dist(place, places[0]) for place in places) > 0.8


@pytest.mark.parametrize("mission", [{"max_step": 2}, {"dwell": 0.1}])
def test_it_sets_off_with_long_steps_or_short_stops(tmp_path, mission):
    build, mission = choose_build("emir", ["a1"]), mission | {"time_limit": 15}
    outcome, rig, _ = run_virtual(tmp_path, make_room(0), build=build, faults=["lidar-noisy"], mission=mission)
    assert "time limit" in outcome.message
    assert math.dist(rig.body.pose[:2], rig.body.room.start[:2]) > 0.3
