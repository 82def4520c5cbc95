"""The lidar world, its scenarios, and evaluating and training explorers in it."""

import json
import math
import shutil
import sys
from collections import namedtuple
from types import SimpleNamespace

import jax.numpy as jnp
import numpy as np
import pytest
from PIL import Image

import cluster
from exports import onnxruntime
from plumepilot_core import Chassis, InputError, errors
from plumepilot_core.body.chassis import EMIR_CHASSIS
from plumepilot_core.catalogue import load_explorer_model
from plumepilot_core.explorers import net
from plumepilot_core.maths.geometry import Pose
from plumepilot_core.navigation import scans
from plumepilot_export.interchange import export_model
from plumepilot_host.evaluation.explorers import evaluate
from plumepilot_host.rooms.polygons import dotted, to_sides
from plumepilot_host.rooms.rays import cast
from plumepilot_host.rooms.ros_map import read_ros_map
from plumepilot_host.rooms.shapes import outline
from plumepilot_host.scenarios.arena import load_site, on_floor
from plumepilot_host.scenarios.draw_arena import Errors, draw_arena
from plumepilot_host.sim.arena import rollout, world
from plumepilot_host.sim.arena.coverage import Coverage
from plumepilot_host.sim.arena.trial import explore
from plumepilot_host.train.plan import plan_exploring, plan_training
from plumepilot_host.train.pool import open_pool
from robots import ROOT, write_config

YAML = "image: map.pgm\nresolution: 0.5\norigin: [1, 2, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"


def arena_of(seed, name="arena"):
    return draw_arena(load_site(name), EMIR_CHASSIS, np.random.default_rng(seed))


def scenario(folder, text):
    (folder / "mine.toml").write_text(text)
    return str(folder / "mine.toml")


def ros_map(folder, text=YAML):
    levels = [[254, 254, 205, 254], [254, 254, 254, 0], [254, 0, 254, 254], [254, 254, 254, 254]]
    Image.fromarray(np.array(levels, np.uint8)).save(folder / "map.pgm")
    (folder / "map.yaml").write_text(text, "utf-8")
    return folder / "map.yaml"


@pytest.mark.parametrize(
    ("shape", "ratio"),
    [("triangle", 2), ("circle", 4 / math.pi), ("square", 1), ("l", 9 / 5), ("round", 18 / (14 - math.pi))],
)
def test_shapes_have_the_papers_ratios_of_area(shape, ratio):
    points = outline(shape, 256)
    area = (points.conj() * np.roll(points, -1)).imag.sum() / 2
    assert np.ptp(points.real) * np.ptp(points.imag) / area == pytest.approx(ratio, rel=1e-3)


def test_arenas_are_as_defined():
    arenas = [arena_of(seed) for seed in range(40)]
    assert {len(arena.things) for arena in arenas} == {3, 4, 5}
    for arena in arenas:
        assert np.abs(to_sides(arena.walls(), np.array(arena.start.place))).min() >= 0.25
        for n, thing in enumerate(arena.things):
            points = dotted(thing.walls(), 0.02)
            assert 0.2 <= thing.size <= 0.5
            assert (np.abs(points.real - 2) <= 2 + 1e-9).all() and (np.abs(points.imag - 1) <= 1 + 1e-9).all()
            assert all(np.abs(to_sides(other.walls(), points)).min() >= 0.5 for other in arena.things[:n])


@pytest.mark.parametrize("seed", range(6))
def test_the_compiled_sectors_are_the_robots_pooled_beams(seed):
    arena = arena_of(seed)
    (place, heading), walls = arena.start, arena.walls()
    beams = cast(walls, place, heading + np.radians((np.arange(36_000) + 0.5) / 100)).reshape(360, -1).min(axis=1)
    pose = tuple(jnp.array([value]) for value in (place.real, place.imag, heading))
    sectors, _ = rollout.sense(EMIR_CHASSIS, jnp.array(world.flat(walls)), pose)
    assert np.ravel(sectors) == pytest.approx(scans.pool(beams), rel=5e-3)


@pytest.mark.parametrize("chassis", [EMIR_CHASSIS, Chassis(0, 0, 0.105), Chassis(x=-0.08)])
def test_contact_is_that_of_the_real_outline(chassis):
    random, walls, touches = np.random.default_rng(0), arena_of(0).walls(), 0
    for x, y, heading in random.uniform(0, (4, 2, 7), (300, 3)):
        truly = chassis.gap(Pose(complex(x, y), heading).to(Pose()).carry(dotted(walls, 0.002))).min()
        gap = world.gap(np, chassis, world.seen_from(np, world.flat(walls), (x, y, heading))).min()
        assert gap <= truly + 1e-4
        assert (gap <= 0) == (truly <= 0) or 0 < truly < 0.002
        touches += gap <= 0
    assert 30 < touches < 270


def test_motors_have_their_gain_and_dead_band():
    errors = Errors(np.array([1, 0.9]), np.array([0, 0.2]), 1e-3)
    rest = world.Motion((0.0, 0.0, 0.0), np.zeros(2), np.zeros(2))
    assert world.drive(np, EMIR_CHASSIS, errors, rest, 0.185, 0).speeds == pytest.approx([0.185, 0.9 * 0.185])
    assert world.drive(np, EMIR_CHASSIS, errors, rest, 0.0555, 0).speeds == pytest.approx(
        [0.0555, 0.9 * 0.185 / 8], rel=1e-3
    )
    assert world.drive(np, EMIR_CHASSIS, errors, rest, 0, 0).pose == (0, 0, 0)


def test_coverage_counts_what_can_be_seen_from_within_reach(tmp_path):
    # A slit too narrow for the robot leads to a second room, of which only a wedge can be seen.
    walls = "[[0,0],[3,0],[3,1.45],[3.01,1.45],[3.01,0],[6,0],[6,3],[3.01,3],[3.01,1.55],[3,1.55],[3,3],[0,3]]"
    coverage = Coverage(
        arena_of(0, scenario(tmp_path, f"[room]\nwalls = {walls}\n[trial]\nstart = [1.5, 1.5, 0]")), 0.195
    )
    area = coverage.target.sum() * 0.02**2
    assert 9.3 < area < 10.2
    coverage.look(1.5 + 1.5j, 0, np.full(200, 1.5))
    assert coverage.share * area == pytest.approx(math.pi, rel=0.01)


def test_a_ros_map_becomes_walls_round_its_largest_floor(tmp_path):
    site = load_site(str(ros_map(tmp_path)))
    assert (site.area, site.box) == (3.0, (1, 3, 2, 4))
    places = np.array([1.25 + 3.75j, 1.75 + 2.75j, 2.25 + 3.75j, 2.75 + 3.75j, 2.75 + 2.25j])
    assert on_floor(site, places).tolist() == [True, False, False, False, True]
    turned = load_site(str(ros_map(tmp_path, YAML.replace("2, 0]", "2, 1.5707963]"))))
    assert turned.box == pytest.approx((-1, 1, 2, 4), abs=1e-6)


@pytest.mark.parametrize(
    "text",
    ["\ufeff" + YAML.replace("\n", "\r\n"), YAML.replace("0.5", "5e-1").title().replace("Map.Pgm", "map.pgm"),
     YAML.replace("0.196", "0.25\nmode: trinary")],
)  # fmt: skip
def test_a_ros_map_as_other_programs_save_it(tmp_path, text):
    clean = read_ros_map(ros_map(tmp_path))
    other = read_ros_map(ros_map(tmp_path, text))
    assert (other.free.tolist(), other.cell) == (clean.free.tolist(), clean.cell)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (YAML.replace("0.5", "0,5"), "'resolution' is '0,5'"),
        (YAML.replace("map.pgm", "gone.pgm"), "gone.pgm: No such file"),
        (YAML.replace("map.pgm", "map.yaml"), "not a whole PGM"),
        (YAML.replace("[1, 2, 0]", "[1, 2"), "not valid YAML"),
        (YAML.replace("0.196", "0"), "no free cell"),
        ("- a list", "not a ROS map"),
    ],
)
def test_a_bad_ros_map_names_its_cause(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        load_site(str(ros_map(tmp_path, text)))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[room]", "needs one of"),
        ("[room]\nwalls = [[0, 0], [1, 1]]", "three or more corners"),
        ("[room]\nwalls = [[0, 0], [4, 0], [0, 3], [5, 3]]", "crosses itself"),
        ("[room]\nwalls = [[0, 0], [400, 0], [0, 200]]", "are its lengths metres"),
        ("[room]\nsize = [4, 2]\nobstacles = [[1, 1], [2, 1], [2, 2]]", "three or more corners"),
        ("[room]\nsize = [2, 1]\n[shapes]\ncount = 30", "no room for 30 shapes"),
        ("[room]\nsize = [4, 2]\n[trial]\nstart = [5, 1, 0]", "no room for the robot"),
        ("[room]\nsize = [4, 2]\n[lidar]\nnoize = 1", "did you mean 'noise'"),
    ],
)
def test_a_bad_scenario_names_its_cause(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        arena_of(0, scenario(tmp_path, text))


def test_the_shipped_explorers_beat_a_random_walk():
    summary, _ = evaluate(["explorer", "explorer-net"], load_site("arena"), EMIR_CHASSIS, 4, 1, ["random-walk"])
    (planner, network), (walk,) = summary["results"], summary["references"]
    assert (planner["collisions"], planner["finished"], network["collisions"], network["finished"]) == (0, 4, 0, 0)
    assert min(planner["coverage_half_time"], network["coverage_half_time"]) > max(walk["coverage_half_time"], 0.93)


def test_a_contact_ends_a_trial_in_both_simulators():
    model, arena = load_explorer_model("explorer-net"), arena_of(3)
    model.params["layer3"][:] = 0
    model.params["layer3"][-1, 0] = 9  # straight ahead
    result, _ = explore(model, Coverage(arena, 0.195), EMIR_CHASSIS, np.random.default_rng(0))
    params = {name: value[..., None] for name, value in model.params.items()}
    score = rollout.run(model.design, EMIR_CHASSIS, params, arena, np.random.default_rng(0))
    assert (result.collided, score.contact[0]) == (True, 1)
    assert 100 * score.alive[0] == pytest.approx(result.seconds - 0.4, abs=0.3)  # the robot first looks round
    assert score.coverage[0] == pytest.approx(result.coverage, abs=0.1)


def test_the_network_is_the_same_on_jax_and_as_onnx(tmp_path):
    model, sectors = load_explorer_model("explorer-net"), np.random.default_rng(0).uniform(0.05, 3, (10, 10_000))
    params = {name: value[..., None] for name, value in model.params.items()}
    ours = net.infer(np, model.design, params, sectors)
    assert np.asarray(net.infer(jnp, model.design, params, jnp.array(sectors))) == pytest.approx(ours, abs=1e-4)
    export_model(model, "onnx", tmp_path / "net.onnx")
    feeds = {f"sector{n}": np.float32(values) for n, values in enumerate(sectors)}
    theirs = onnxruntime().InferenceSession(tmp_path / "net.onnx").run(["forward", "turn"], feeds)
    assert np.array(theirs) == pytest.approx(ours, abs=1e-4)
    with pytest.raises(InputError, match="no fuzzy rules"):
        export_model(model, "fis", tmp_path / "net.fis")


def train(out, resume=False, plan=plan_exploring, **given):
    list(plan(out, resume, **given).progress)
    return {path.name: path.read_text() for path in out.glob("*.csv")}


@pytest.mark.parametrize("method", ["es", "ga"])
def test_training_learns_and_resumes_to_the_same_model(tmp_path, method):
    options = {"method": method, "trials": 2, "population": 64}
    whole = train(tmp_path / "whole", generations=24, **options)
    train(tmp_path / "parts", generations=5, **options)
    assert train(tmp_path / "parts", True, generations=24) == whole
    scores = np.loadtxt(tmp_path / "whole/curve.csv", delimiter=",", skiprows=1)[:, 2]
    assert scores[-8:].mean() > 1.25 * scores[:2].mean()
    with pytest.raises(InputError, match="begun by `train explore`"):
        plan_training(tmp_path / "parts", True)


def test_training_for_a_users_robot(tmp_path):
    with pytest.raises(InputError, match="outline is missing"):
        plan_exploring(tmp_path / "net", robot=str(write_config(tmp_path)))
    train(tmp_path / "net", robot=str(write_config(tmp_path, footprint={"radius": 0.105})), generations=1, trials=1)
    robot = json.loads((tmp_path / "net/model.json").read_text())["training"]["robot"]
    assert (robot["radius"], robot["track"], robot["floor"]) == (0.105, 0.16, 0)


def test_on_a_python_that_ray_has_no_build_for_the_cure_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setattr(errors, "sys", SimpleNamespace(version_info=namedtuple("Version", "major minor")(3, 15)))
    with (
        pytest.raises(InputError, match=r"no build for Python 3\.15 yet; install PlumePilot on Python 3\.14"),
        open_pool("a:1"),
    ):
        pass


def test_a_cluster_needs_an_address():
    pytest.importorskip("ray", reason="Ray has no build for this Python")
    with pytest.raises(InputError, match="HOST:PORT"), open_pool("local"):
        pass


@pytest.mark.skipif(not cluster.can_isolate(), reason="Ray is tested only in a network namespace")
def test_a_cluster_that_loses_a_node_gives_the_local_models(tmp_path):
    pytest.importorskip("ray", reason="Ray has no build for this Python")
    sizes = {"explore": (25, 136, 2, "arena"), "plume": (2, 136, 2, "wide")}
    runs = [
        [task, "--generations", g, "--population", p, "--trials", t, "--scenario", s, "--out", tmp_path / task]
        for task, (g, p, t, s) in sizes.items()
    ]
    assert cluster.train_on_cluster(runs)["killed_after"] < 25
    for (task, (g, p, t, s)), plan in zip(sizes.items(), (plan_exploring, plan_training), strict=True):
        local = train(tmp_path / f"{task}-local", plan=plan, generations=g, population=p, trials=t, scenarios=(s,))
        assert {path.name: path.read_text() for path in (tmp_path / task).glob("*.csv")} == local


def test_a_stored_scenario_and_a_stored_training(tmp_path):
    site = load_site(str(ROOT / "tests/formats/1/arena.toml"))
    assert (site.area, site.seconds, len(site.obstacles), site.settings.trial.start) == (18, 200, 1, (0.5, 3, -90))
    folder = shutil.copytree(ROOT / "tests/formats/1/explore-training", tmp_path / "run")
    assert [done for done, _ in plan_exploring(folder, True, generations=3).progress] == [3]


def test_a_stored_map():
    ros = read_ros_map(ROOT / "tests/formats/1/map.yaml")
    assert ros.free.sum() * ros.cell**2 == pytest.approx(10.5, abs=0.05)
