"""Scan matching, the grid, planning, and explorers' folders."""

import json
import math
import shutil

import numpy as np
import pytest

from plumepilot_core import Chassis, InputError, load_explorer, load_tracker
from plumepilot_core.body import pwm
from plumepilot_core.catalogue import load_explorer_model, save_model, task_of
from plumepilot_core.explorers import net
from plumepilot_core.explorers.model import explorer_files
from plumepilot_core.files.access import write_together
from plumepilot_core.folders.common import SHIPPED, shipped_names
from plumepilot_core.folders.family import Task
from plumepilot_core.locator import Locator
from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation import scans
from plumepilot_core.navigation.floor_plan import FloorPlan
from plumepilot_core.navigation.occupancy import FILLED, FREE, UNKNOWN, WALL, OccupancyGrid, map_files
from plumepilot_core.navigation.scan_match import match
from plumepilot_host.rooms.polygons import corners, rectangle, sides
from plumepilot_host.rooms.rays import cast

ROOM = sides(map(corners, [rectangle(0, 4, 0, 2), rectangle(1.8, 2.2, 0, 1.2)]))
ANGLES = np.radians(np.arange(360))


def scan(pose, walls=ROOM, noise=0.0, random=None):
    ranges = cast(walls, pose.place, pose.heading + ANGLES)
    ranges = ranges * random.normal(1, noise, 360) if noise else ranges
    return scans.points_of(np.where(ranges < 12, ranges, 0))


def test_poses_compose():
    one, other = Pose(1 + 2j, math.pi / 2), Pose(1 + 3j, math.pi)
    assert one.to(other) == pytest.approx((1, math.pi / 2))
    assert one.then(Pose(1, math.pi / 2)) == pytest.approx(other)


def test_sectors_take_the_nearest_return_and_skip_none():
    ranges = np.zeros(360)
    ranges[[342, 17, 18, 100, 110]] = 2, 3, 0.5, 4, 1.5
    assert scans.pool(ranges).tolist() == [2, 0.5, math.inf, 1.5, *[math.inf] * 6]
    assert scans.ranges_of(np.array([2j, 1j, 3j, -1]))[[90, 180, 0]].tolist() == [1, 1, 0]


@pytest.mark.parametrize("seed", range(5))
def test_two_scans_give_their_step(seed):
    random, first = np.random.default_rng(seed), Pose(0.8 + 1j, 0.3 * seed)
    step = Pose(complex(*random.uniform(-0.15, 0.15, 2)), random.uniform(-0.25, 0.25))
    found = match(scan(first, noise=0.01, random=random), scan(first.then(step), noise=0.01, random=random))
    assert found.pose == pytest.approx(step, abs=0.012)


def test_the_locator_mends_odometry_that_is_a_fifth_off():
    locator, random, truth, step = Locator(), np.random.default_rng(0), Pose(0.9 + 0.5j, 0), Pose(0.02, 0.04)
    believed = locator.correct(truth, scan(truth))
    for _ in range(300):
        truth = truth.then(step)
        believed = locator.correct(believed.then(Pose(0.024, 0.032)), scan(truth, noise=0.01, random=random))
    assert believed.to(truth) == pytest.approx((0, 0), abs=0.02)


def test_along_a_bare_corridor_the_odometry_stands():
    locator, random, walls = Locator(), np.random.default_rng(0), sides([corners(rectangle(-99, 99, -1, 1))])
    believed = locator.correct(Pose(), scan(Pose(), walls))
    for n in range(1, 1000):  # longer than its grid, which wraps round
        believed = locator.correct(believed.then(Pose(0.02, 0.003)), scan(Pose(0.02 * n), walls, 0.01, random))
    assert believed.place.real == pytest.approx(19.98, rel=0.03)
    assert (believed.place.imag, believed.heading) == pytest.approx((0, 0), abs=0.1)


def mapped(places, walls=ROOM, grid=None):
    grid = grid or OccupancyGrid()
    for place in places:
        grid.add(place, place + scan(Pose(place), walls), 5, 1)
    return grid


def test_the_grid_keeps_a_grazed_wall_and_clears_what_has_gone():
    grid = mapped([0.9 + 0.9j] * 3 + [0.1 + 1.95j] * 30)
    assert (grid.evidence_at(np.array([[1.99j, 2.01j]]) + np.arange(0.4, 1.25, 0.1)[:, None]).max(axis=1) > WALL).all()
    face = np.array([1.79 + 0.9j, 1.81 + 0.9j])
    assert grid.evidence_at(face).max() > WALL
    assert mapped([0.9 + 0.9j] * 14, ROOM[:, :4], grid).evidence_at(face).max() < 0


def test_a_saved_map_has_its_top_row_first(tmp_path):
    write_together(map_files(mapped([0.9 + 1.6j, 3 + 1.6j, 3 + 0.6j] * 3), tmp_path / 'a: "b".yaml'))
    about = {
        k: json.loads(v)
        for k, v in (line.split(": ", 1) for line in (tmp_path / 'a: "b".yaml').read_text().splitlines()[1:])
    }
    magic, size, _, data = (tmp_path / about["image"]).read_bytes().split(b"\n", 3)
    levels = np.frombuffer(data, np.uint8).reshape(*map(int, size.split()[::-1]))

    def at(x, y):
        return levels[-1 - int((y - about["origin"][1]) / 0.02), int((x - about["origin"][0]) / 0.02)]

    assert (magic, about["resolution"], at(2, 0.5), at(2, 1.5)) == (b"P5", 0.02, UNKNOWN, FREE)
    assert FILLED in (at(2.19, 0.61), at(2.21, 0.61))


def test_a_path_goes_round_a_wall():
    plan = FloorPlan(mapped([0.9 + 0.6j, 2 + 1.6j, 3 + 0.6j] * 2), 0.9 + 0.5j, 10, 0)
    list(plan.search(Pose(0.9 + 0.5j, 1), np.where(plan.free & (plan.clearance > 0.2), 1, math.inf), 0))
    goal, inside = plan.cells(np.array([3.1 + 0.5j, 2 + 0.5j]))
    assert plan.cost[goal] == pytest.approx(3.03, rel=0.06)  # two tangents, two arcs and the top
    assert (plan.path(goal).imag.max() > 1.39, plan.cost[inside]) == (True, math.inf)


def test_a_slow_wheel_is_pulsed_to_the_right_distance():
    owed, speeds = 0.0, []
    for _ in range(100):
        speed, owed = pwm.pulse(np, -0.01, 0.05, owed)
        speeds.append(float(speed))
    assert (set(speeds), sum(speeds)) == ({0, -0.05}, pytest.approx(-1))


def test_the_papers_input_functions():
    x = np.array([0.1, 0.5, 2.0])
    assert 8 * (net.INPUTS["sigmoid"](np, x) + 1) == pytest.approx(16 / (1 + np.exp(0.55 - 8 * x)))
    assert 4 * (net.INPUTS["gentle"](np, x) + 1) == pytest.approx(16 / (1 + np.exp(-0.55 * x)) - 8)
    assert 3.5 * (net.INPUTS["linear"](np, x) + 1) == pytest.approx([0.7, 3.5, 7])


EXPLORERS = [name for name in shipped_names() if task_of(name) == Task.EXPLORE]


@pytest.mark.parametrize("name", EXPLORERS)
def test_an_explorers_folder_round_trips(name, tmp_path):
    save_model(load_explorer_model(name), tmp_path)
    assert explorer_files(load_explorer_model(tmp_path)) == {p.name: p.read_text() for p in (SHIPPED / name).iterdir()}


@pytest.mark.parametrize("name", EXPLORERS)
def test_any_scan_gives_a_command_within_the_limits(name):
    explorer, random, chassis = load_explorer(name), np.random.default_rng(0), Chassis()
    for step in range(40):
        ranges = random.choice([0, math.nan, math.inf, -1, 0.01, 0.7, 3, 1e6], 360) if step % 3 else np.zeros(360)
        speed, turn = explorer.step(step / 10, ranges, (0.01 * step, 0, 0.1 * step))
        assert abs(speed) + abs(turn) * chassis.track / 2 <= chassis.top_speed + 1e-9
    with pytest.raises(InputError, match="360 ranges"):
        explorer.step(0, np.ones(180), (0, 0, 0))


def test_weights_as_a_spreadsheet_saves_them(tmp_path):
    folder = shutil.copytree(SHIPPED / "explorer-net", tmp_path / "net")
    header, *rows = (folder / "layer2.csv").read_text().replace(",", ";").replace(".", ",").splitlines()
    (folder / "layer2.csv").write_text("\r\n".join(["\ufeffMy weights", header.upper(), "", *rows[::-1]]), "utf-8")
    assert (load_explorer_model(folder).params["layer2"] == load_explorer_model("explorer-net").params["layer2"]).all()
    (folder / "layer2.csv").write_text("\n".join([header, *rows[1:]]))
    with pytest.raises(InputError, match=r"layer2\.csv: needs one row for each input"):
        load_explorer_model(folder)


def test_a_model_of_the_wrong_sort_is_named_so():
    with pytest.raises(InputError, match="explorer explores rooms"):
        load_tracker("explorer")
    with pytest.raises(InputError, match="plume tracks plumes"):
        load_explorer("plume")
