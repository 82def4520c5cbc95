"""From logs to maps and words."""

import gzip
import json
import math
import subprocess
import sys

import numpy as np
import pytest

import arenas
from plumepilot_core import InputError
from plumepilot_core.maths.geometry import Pose
from plumepilot_host.mapping.graph import Graph
from plumepilot_host.mapping.room import MappedRoom, describe, grid_of, map_room, objects_in
from plumepilot_host.mapping.slam import solve_poses
from plumepilot_host.recordings.scans import Scan, read_scans
from plumepilot_host.rooms.polygons import corners, rectangle, sides
from plumepilot_host.rooms.rays import cast
from plumepilot_host.rooms.ros_map import read_ros_map
from plumepilot_host.rooms.shapes import SHAPES, outline
from robots import ROOT, explore_virtual

sys.path.insert(0, str(ROOT / "benchmarks"))
from relations import relation_errors

FLASER = "FLASER 4 1 2 81.83 4 1.5 2 0 1 2 0 100.25 host 0.1\n"
ROBOTLASER = (
    "ROBOTLASER1 0 -3.14159265 6.28 1.57079633 10 0.01 0 4 1 2 10 4 2 7 7 1.5 2 0 1 2 0 0 0 0 0 0 100.25 h 0.1\n"
)


def read(folder, text, name="robot.log"):
    (folder / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return read_scans(folder / name)


def plumepilot(*words, status=0):
    done = subprocess.run(
        [sys.executable, "-m", "plumepilot_host.cli", *map(str, words)], capture_output=True, text=True
    )
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout) if "--json" in words else done.stderr


def test_carmen_beams_run_from_the_right_and_start_at_the_laser(tmp_path):
    (scan,) = read(tmp_path, FLASER)
    assert (scan.time, scan.odometry, scan.lidar) == (100.25, (1 + 2j, 0), 0.5)
    assert scan.points == pytest.approx(0.5 + np.array([-1j, 2**0.5 * (1 - 1j), 8**0.5 * (1 + 1j)]))
    (scan,) = read(tmp_path, FLASER + ROBOTLASER)
    assert scan.points == pytest.approx(0.5 + np.array([-1, -2j, 4j]), abs=1e-5)
    (scan,) = read(tmp_path, "PARAM laser_front_laser_resolution 10 1.0 host 0\n" + FLASER)
    assert np.angle(scan.points - 0.5, deg=True) == pytest.approx([-20, -10, 10], abs=1e-3)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (FLASER, "robot.clf.gz"),
        ("\ufeff" + FLASER.lower().replace(" ", "\t").replace("\n", "\r\n\r\n"), "ROBOT.LOG"),
        (f"My second run\n# a comment\nODOM 0 0 0 0 0 0 1 host 0\n{FLASER}FLASER 4 1 2", "cut.log"),
        (FLASER.replace("81.83", "nan").replace("FLASER 4 1 2 nan 4", "FLASER 4 1 2 81.83 4"), "robot.txt"),
    ],
)
def test_a_log_as_people_have_it(tmp_path, text, name):
    (clean,), (other,) = read(tmp_path, FLASER), read(tmp_path, text, name)
    assert (other.odometry, other.points.tolist()) == (clean.odometry, clean.points.tolist())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("ODOM 0 0 0 0 0 0 1 host 0\n", "has no scans"),
        (FLASER + FLASER.replace("81.83", "81,83"), "line 2: not a FLASER record"),
        (FLASER.replace("FLASER 4", "FLASER 3"), "do not add up"),
        (FLASER.replace("1.5", "inf"), "no finite number"),
        ('{"kind": "header"}\n', "format"),
    ],
)
def test_a_bad_log_names_its_cause(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        read(tmp_path, text)


def test_damaged_logs_give_scans_or_a_message(tmp_path):
    random, refused = np.random.default_rng(0), 0
    for _ in range(300):
        words = (3 * random.choice([FLASER, ROBOTLASER])).split(" ")
        words[random.integers(len(words))] = random.choice(["", "-1", "1e99", "nan", "x", "0", "7 7", "\n", "1e9"])
        try:
            scans = read(tmp_path, " ".join(words))
        except InputError:
            refused += 1
        else:
            assert all(np.isfinite(scan.points).all() and np.isfinite(scan.odometry).all() for scan in scans)
    assert 50 < refused < 290


def test_a_slambot_turns_and_scans_clockwise_and_its_counters_wrap(tmp_path):
    beams = " 0" * 90 + " 1000" + " 0" * 269
    _, scan = read(tmp_path, f"32700 0 65500{beams}\n-32736 -100 164{beams}\n")
    assert (scan.time, math.degrees(scan.odometry.heading)) == pytest.approx((0.2, -19.68))
    assert scan.points == pytest.approx([-0.035 - 1j])


def test_the_graph_spreads_an_error_round_a_loop_and_fades_a_false_one():
    graph, firm = Graph(Pose()), 400 * np.eye(3)
    for _ in range(40):
        graph.extend(Pose(1, math.tau / 40 + 0.01), firm)
    graph.join(0, 40, Pose(), firm, 1)
    graph.optimise(20)
    assert abs(graph.poses[40].place) < 0.02
    before = graph.poses[20].place
    for n in range(0, 38, 2):
        graph.join(n, n + 2, graph.poses[n].to(graph.poses[n + 2]), 100 * firm, 1)
    graph.join(5, 25, Pose(), firm, 1)
    graph.optimise(20)
    assert abs(graph.poses[20].place - before) < 0.1


def test_a_loop_round_a_building_closes():
    walls, truth = arenas.ring_building(np.random.default_rng(0), 16, 10)
    scans = arenas.driven(walls, truth, np.random.default_rng(0), view=math.pi, farthest=5)
    poses, loops, _ = solve_poses(scans)
    assert poses[0] == scans[0].odometry
    assert loops >= 3
    assert max(abs(scan.odometry.place - pose.place) for scan, pose in zip(scans, truth, strict=True)) > 2
    assert abs(poses[0].to(poses[-1]).place - truth[0].to(truth[-1]).place) < 0.15


def round_about(shape, turn, arc=math.tau):
    """A robot circles a thing in the north-west of a room."""
    walls = sides([corners(rectangle(0, 6, 0, 6)), Pose(1.5 + 4.5j, turn).carry(shape)])
    truth = [Pose(1.5 + 4.5j + 0.9 * np.exp(1j * a), a + math.pi / 2) for a in np.arange(0, arc, 0.05)]
    scans = arenas.driven(walls, truth, np.random.default_rng(1))
    grid = grid_of(scans, truth)
    return MappedRoom(scans, truth, 0, 1, grid, objects_in(scans, truth, grid))


@pytest.mark.parametrize("turn", [0.3, 2.0, 4.4])
@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_are_named_at_any_rotation(shape, turn):
    (found,) = describe(round_about(0.35 * outline(shape), turn))
    assert (found["shape"], found["region"]) == (shape, "north-west")
    assert (found["x"], found["y"], found["size"]) == pytest.approx((1.5, 4.5, 0.35), abs=0.02)


@pytest.mark.parametrize(
    ("points", "arc", "shape"),
    [
        (corners([(-0.15, -0.15), (0.3, -0.15), (-0.15, 0.2)]), math.tau, "triangle"),
        (corners(rectangle(-0.25, 0.25, -0.12, 0.12)), math.tau, "unknown"),
        (0.15 * np.exp(1j * np.arange(5) * math.tau / 5), math.tau, "unknown"),
        (0.22 * np.exp(1j * np.arange(6) * math.tau / 6), math.tau, "unknown"),
        (corners(rectangle(-0.7, 0.7, -0.2, 0.2)), math.tau, "unknown"),
        (0.4 * outline("square") * np.exp(0.8j), 0.3, "unknown"),  # two sides could be a triangle's, or an L's
    ],
)
def test_other_shapes_and_half_seen_ones(points, arc, shape):
    assert [named.shape for named in round_about(points, 0, arc).objects] == [shape]


def test_sentences_follow_north():
    room = round_about(0.35 * outline("triangle"), 1)
    assert describe(room)[0]["sentence"] in [f"A {size} cm triangle in the north-west." for size in (34, 35, 36)]
    assert [describe(room, north)[0]["region"] for north in (0, 180, 270)] == ["south-west", "north-east", "south-east"]


def test_an_origin_as_far_as_a_survey_grids():
    far = Pose(500_000 + 5_400_000j)
    scans = [
        s._replace(odometry=far.then(s.odometry), points=np.complex64(s.points))
        for s in round_about(0.35 * outline("l"), 1).scans
    ]
    (found,) = describe(map_room(scans))
    assert (found["shape"], found["x"], found["y"]) == (
        "l",
        *(pytest.approx(v, abs=0.03) for v in (500_001.5, 5_400_004.5)),
    )


def test_a_field_of_view_that_the_log_does_not_give_and_a_recording_that_was_cut_off(tmp_path):
    (tmp_path / "cut.gz").write_bytes(gzip.compress(FLASER.encode() * 3)[:-8])
    scans = read_scans(tmp_path / "cut.gz", 360)
    assert (len(scans), scans[0].points) == (3, pytest.approx(0.5 + np.array([-1, -2j, 4j])))


def test_logs_with_little_in_them():
    points = cast(sides([corners(rectangle(-1, 2, -1, 1))]), 0, np.arange(200) / 32) * np.exp(1j * np.arange(200) / 32)
    nothing, one = Scan(0, Pose(5), points[:0]), Scan(0, Pose(5), points)
    assert map_room([one]).poses == [Pose(5)]
    assert [pose.place for pose in map_room([nothing, one, nothing, one]).poses] == pytest.approx([5] * 4, abs=0.01)
    with pytest.raises(InputError, match="no returns"):
        map_room([nothing] * 3)


def test_from_the_robots_log_to_a_map_a_report_and_a_replay(tmp_path):
    _, rig, run = explore_virtual(tmp_path)
    result = plumepilot("map", run.path, "--out", tmp_path / "map", "--json")
    found = {each["shape"]: (each["x"], each["y"]) for each in result["objects"]}
    assert found == {"square": pytest.approx((1.4, 1.1), abs=0.03), "triangle": pytest.approx((1.325, 2.63), abs=0.03)}
    poses = np.loadtxt(tmp_path / "map/poses.csv", delimiter=",", skiprows=1)
    assert (len(poses), poses[0, 1:].tolist()) == (len(run.scans), pytest.approx(run.scans[0]["pose"]))
    for path in (tmp_path / "map/map.yaml", run.path.with_suffix(".yaml")):
        assert np.quantile(arenas.wall_errors(read_ros_map(path), rig.body.walls), 0.99) < 0.04
    assert plumepilot("report", run.path, "--json")["runs"][0]["status"] == "explored"
    assert "cm square in the south" in run.path.with_suffix(".html").read_text()
    assert plumepilot("replay", run.path, "--json")["same"]

    plumepilot("map", run.path, "--out", tmp_path / "map", "--shapes", "table")
    (tmp_path / "map/map.yaml").write_text("image: my-own.pgm")
    assert "did not write" in plumepilot("map", run.path, "--out", tmp_path / "map", status=2)


def test_the_intel_lab(data, tmp_path):
    plumepilot("map", data / "lidar/intel/intel_910.clf.gz", "--out", tmp_path)
    assert relation_errors(data / "lidar/intel", tmp_path / "poses.csv")[0].mean() < 0.08
