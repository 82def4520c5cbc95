"""The measurements of exploring and mapping in docs/results.md, printed as its tables. Name parts to run only those.

    python benchmarks/exploring.py [arena] [rivals] [training] [sizes] [homes] [robot] [shapes] [logs] [buildings]
                                   [camera]

`homes` and `logs` need PLUMEPILOT_DATA. `sizes` also draws docs/sizes.png.
"""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from relations import relation_errors
from results import table
from runtime import scratch

from plumepilot_core.body.chassis import EMIR_CHASSIS
from plumepilot_core.catalogue import load_explorer_model
from plumepilot_core.files.access import write_together
from plumepilot_core.maths.geometry import Pose
from plumepilot_host.emulator.film import Camera
from plumepilot_host.emulator.robot.builds import choose_build
from plumepilot_host.emulator.room import arena_room, emulated_arena
from plumepilot_host.emulator.serve import Emulator
from plumepilot_host.evaluation import explorers
from plumepilot_host.mapping.room import map_room, objects_in
from plumepilot_host.mapping.slam import solve_poses
from plumepilot_host.recordings.track import read_track
from plumepilot_host.report.arenas import result_table
from plumepilot_host.report.look import style
from plumepilot_host.rooms.ros_map import read_ros_map
from plumepilot_host.scenarios.arena import load_site
from plumepilot_host.support.compute import keep_compiled_programs
from plumepilot_host.support.processes import in_processes
from plumepilot_host.train.plan import plan_exploring

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
import arenas
import hazards
import robots

COMMAND = [sys.executable, "-m", "plumepilot_host.cli"]


def data(name: str) -> Path:
    return Path(os.environ["PLUMEPILOT_DATA"]) / "lidar" / name


def compare(models: list[str], scenario: str, trials: int) -> None:
    caption, header, rows = result_table(explorers.evaluate(models, load_site(scenario), EMIR_CHASSIS, trials)[0])
    print(caption)
    table(header, ([Path(name).name, *cells] for name, *cells in rows))


def arena() -> None:
    compare(["explorer", "explorer-net"], "arena", 1000)


def rivals() -> None:
    with scratch() as folder:
        for seed in range(2):
            list(plan_exploring(folder / f"ga, seed {seed}", method="ga", seed=seed).progress)
        list(plan_exploring(folder / "ga, seed 0, linear inputs", method="ga", inputs="linear").progress)
        compare([*map(str, sorted(folder.iterdir())), "wall-follower", "random-walk"], "arena", 100)


def timed(*words: object) -> tuple[float, float, str]:
    """A whole command's seconds, peak megabytes and output, with nothing compiled beforehand."""
    with scratch() as cache, (cache / "out").open("w+") as out:
        began, settings = time.monotonic(), os.environ | {"XDG_CACHE_HOME": str(cache)}
        process = subprocess.Popen([*COMMAND, *map(str, words)], stdout=out, stderr=subprocess.DEVNULL, env=settings)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return time.monotonic() - began, usage.ru_maxrss / 1000, (cache / "out").read_text()


def training() -> None:
    with scratch() as folder:
        seconds = [timed("train", "explore", "--seed", seed, "--out", folder / f"seed {seed}")[0] for seed in (1, 2, 3)]
        table(["Seed", "Seconds"], ([seed, f"{each:.0f}"] for seed, each in enumerate(seconds, 1)))
        compare([str(folder / f"seed {seed}") for seed in (1, 2, 3)], "arena", 100)


def sizes() -> None:
    """The paper's comparison, with its algorithm. Each line is a seed's best score, averaged over ten generations."""
    figure, rows, generations = Figure((10, 3.2), layout="constrained"), [], 100
    for axes, inputs in zip(figure.subplots(1, 3, sharey=True), ("sigmoid", "gentle", "linear"), strict=True):
        rows.append([f"`{inputs}`"])
        for n, hidden in enumerate((5, 10, 15)):
            curves = []
            for seed in range(3):
                with scratch() as folder:
                    options = {"hidden": hidden, "inputs": inputs, "seed": seed, "generations": generations}
                    list(plan_exploring(folder, method="ga", **options).progress)
                    best = np.loadtxt(folder / "curve.csv", delimiter=",", skiprows=1)[:, 1]
                curves.append(np.convolve(best, np.ones(10) / 10, "valid"))
            steps = np.arange(10, generations + 1)
            axes.plot(steps, np.transpose(curves), color=style.COLOURS[n], alpha=0.3, linewidth=0.8)
            axes.plot(steps, np.mean(curves, axis=0), color=style.COLOURS[n], label=f"{hidden} x {hidden}")
            ends = np.array(curves)[:, -1]
            rows[-1].append(f"{ends.mean():.1f} ({ends.min():.1f}-{ends.max():.1f})")
        axes.set(title=inputs, xlabel="generation")
    figure.axes[0].set_ylabel("best score, of 16")
    figure.axes[2].legend(frameon=False, title="hidden layers")
    (Path(__file__).parent.parent / "docs/sizes.png").write_bytes(style.render(figure, "png"))
    table(["Inputs", "5 x 5", "10 x 10", "15 x 15"], rows)


def homes() -> None:
    for name in ("house", "tb_condo_2", "ipa_kitchen"):
        compare(["explorer"], str(data(f"maps/{name}.yaml")), 10)


def _driven(parts: list[str], seed: int) -> tuple[float, ...]:
    build = choose_build("emir", [], parts)
    world = emulated_arena("arena", build, seed)
    with scratch() as folder, contextlib.ExitStack() as stack:
        emulator = stack.enter_context(
            contextlib.closing(Emulator(arena_room(world, build, seed), folder, seed, False, build))
        )
        process = hazards.start(stack, "run_explore.py", emulator.config, stdout=subprocess.DEVNULL)
        body = next(emulator.runs(lambda: process.poll() is not None)).body
        status = process.wait()
        errors = arenas.wall_errors(read_ros_map(next(folder.glob("logs/*.yaml"))), world.walls())
    return status == 0, not body.touched_wall, body.time - 2, np.mean(errors <= 0.04), errors.max()


def robot() -> None:
    """The real launcher, and the map that it saves itself."""

    def row(name: str, parts: list[str]) -> list[object]:
        done, clear, seconds, near, worst = np.transpose(list(in_processes(_driven, [(parts, n) for n in range(20)])))
        counts = (int(each.sum()) for each in (done, clear, worst <= 0.04))
        return [name, *counts, f"{100 * near.min():.1f}", f"{100 * worst.max():.1f}", f"{np.median(seconds):.0f}"]

    header = ["Robot", "Finished", "No contact", "All walls within 4 cm", "Least % within", "Worst cm", "Median s"]
    table(header, [row("eMIR", []), row("eMIR with no encoders", ["encoders"])])


def _named(number: int) -> list[Counter]:
    coverage, ((_, record),) = explorers.play(
        [load_explorer_model("explorer")], load_site("arena"), EMIR_CHASSIS, 0, number
    )
    room, all_round = map_room(arenas.logged(record)), arenas.seen_all_round(coverage.arena, record.truth)
    found = room.objects, objects_in(room.scans, room.poses, room.grid, "table")
    return [arenas.verdicts(coverage.arena, objects, all_round) for objects in found]


def shapes() -> None:
    counts = [sum(each, Counter()) for each in zip(*in_processes(_named, [(n,) for n in range(200)]), strict=True)]
    kinds = "right", "unknown", "missed", "wrong", "invented"
    rows = (
        [name, f"{c['all round and right']} of {c['all round']}", c["things"], *(c[kind] for kind in kinds)]
        for name, c in zip(("fit", "table"), counts, strict=True)
    )
    table(["Way", "Right, of those seen all round", "All", *kinds], rows)


def logs() -> None:
    def row(name: str, path: Path) -> list[object]:
        seconds, megabytes, text = timed("map", path, "--out", folder / "map", "--json")
        return [name, *(json.loads(text)[part] for part in ("scans", "loops")), f"{seconds:.0f}", f"{megabytes:.0f}"]

    with scratch() as folder:
        rows = [row("RPLIDAR", next(data("rplidar").glob("*.gz"))), row("Intel", data("intel/intel_910.clf.gz"))]
        errors = relation_errors(data("intel"), folder / "map/poses.csv")
        table(["Metres", "Degrees"], [[f"{each.mean():.3f} ± {each.std():.3f}" for each in errors]])
        # To and fro, so that the path has no jump.
        lines = subprocess.check_output(["gzip", "-dc", data("intel/intel_910.clf.gz")]).splitlines(keepends=True)
        (folder / "long.clf").write_bytes(b"".join((lines + lines[::-1]) * 5))
        table(["Log", "Scans", "Loops", "Seconds", "MB"], [*rows, row("Intel, ten times", folder / "long.clf")])


def _worst(poses: list[Pose], truth: list[Pose]) -> float:
    """After the best rigid fit."""
    ours, theirs = (np.array([pose.place for pose in each]) for each in (poses, truth))
    ours, theirs = ours - ours.mean(), theirs - theirs.mean()
    return float(np.abs(ours * np.sign(np.vdot(ours, theirs)) - theirs).max())


def _ring(length: int, view: float, farthest: float, seed: int) -> tuple[float, float]:
    walls, truth = arenas.ring_building(np.random.default_rng(seed), length, length // 2)
    scans = arenas.driven(walls, truth, np.random.default_rng(seed), np.radians(view), farthest)
    return _worst([scan.odometry for scan in scans], truth), _worst(solve_poses(scans)[0], truth)


def buildings() -> None:
    """Simulated drives round a corridor. Errors are the largest of each drive, in metres."""
    cases = (20, 360, 6), (20, 180, 20), (60, 360, 6), (60, 180, 20)
    rows = []
    for case in cases:
        odometry, ours = np.transpose(list(in_processes(_ring, [(*case, seed) for seed in range(10, 14)])))
        rows.append([3 * case[0], *case[1:], f"{odometry.max():.1f}", f"{np.median(ours):.2f}", f"{ours.max():.2f}"])
    table(["Loop, m", "View", "Range, m", "Odometry", "Median", "Worst"], rows)


def camera() -> None:
    """A 1080p video of an exploration, at 30 frames a second, for each tilt."""
    rows = []
    for seed, tilt in enumerate((0.0, 0.35, 0.6)):
        room = arena_room(emulated_arena("arena", choose_build("emir"), seed), choose_build("emir"), seed)
        with scratch() as folder:
            path, lens = (
                robots.explore_virtual(folder, room=room, explore={"time_limit": 30})[1].path,
                Camera(room, tilt=tilt),
            )
            video, truth = lens.film(path, 30)
            write_together({folder / "run.mp4": video, **lens.views(folder)})
            times, x, y, heading = truth.T
            seconds = timed("track", folder / "run.mp4", "--marker-height", 0.2, "--camera-height", lens.height)[0]
            track = read_track(folder / "run-path.csv")
        errors = (
            100 * np.abs(track.places - x - 1j * y),
            np.abs(np.angle(np.exp(1j * (track.headings - heading)), deg=True)),
        )
        cells = (f"{np.nanmean(each):.1f}; {np.nanmax(each):.1f}" for each in errors)
        rows.append(
            [
                f"{np.degrees(tilt):.0f}",
                *cells,
                f"{np.isnan(track.places).sum()} of {len(x)}",
                f"{times[-1] / seconds:.1f}",
            ]
        )
    table(["Tilt, degrees", "Error, cm: mean; most", "Error, degrees", "Gaps", "Times real time"], rows)


PARTS = {
    part.__name__: part for part in (arena, rivals, training, sizes, homes, robot, shapes, logs, buildings, camera)
}

if __name__ == "__main__":
    keep_compiled_programs()
    for name in sys.argv[1:] or PARTS:
        print(f"## {name}\n", flush=True)
        PARTS[name]()
