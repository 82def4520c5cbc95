"""One of `eval`'s trials or a run log, as a scene for the player, with what the model was given at each step."""

import math
import shlex
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from plumepilot_core.body.chassis import EMIR_CHASSIS
from plumepilot_core.errors import InputError
from plumepilot_core.explorers.model import ExplorerModel
from plumepilot_core.navigation.scans import pool, ranges_of
from plumepilot_core.trackers.model import TrackerModel
from plumepilot_host.report import scene as scenes
from plumepilot_host.rooms.polygons import corners, rectangle, sides
from plumepilot_host.scenarios.arena import Site
from plumepilot_host.scenarios.plume import Scenario


class Played(NamedTuple):
    scene: scenes.Scene
    inputs: list[Any]  # of the model's rules or network, at each of the scene's stops; None where it was not asked
    words: str


def _outlines(site: Site, things: Any) -> list[Any]:
    outlines = [*(walls[0] for walls in site.obstacles), *(thing.walls(16)[0] for thing in things)]
    return [scenes.rounded(np.c_[points.real, points.imag]) for points in outlines]


def _scan(time: float, pose: Any, ranges: np.ndarray) -> dict[str, Any]:
    return {
        "time": time,
        "pose": [pose.place.real, pose.place.imag, pose.heading],
        "ranges": np.rint(1000 * ranges).astype(int),
    }


def _with_lidar(
    model: TrackerModel, scenario: Scenario, trials: Any, layouts: Any
) -> tuple[Any, np.ndarray, list[Any], scenes.Scene]:
    from plumepilot_host.sim.plume import mission

    score, (robot,) = mission.run(mission.search_with(model), scenario, trials, layouts)
    rows = np.array([(s.time, s.true.place.real, s.true.place.imag, s.true.heading, s.odor) for s in robot.stops])
    more = scenes.lidar([_scan(stop.time, stop.true, stop.ranges) for stop in robot.stops])
    more |= {
        "doing": [stop.doing for stop in robot.stops],
        "body": scenario.body.chassis[:3],
        "collided": robot.collided,
    }
    return score, rows, [stop.inputs for stop in robot.stops], more


def _alone(model: TrackerModel, trials: Any) -> tuple[Any, np.ndarray, list[Any], scenes.Scene]:
    from plumepilot_host.sim.plume import rollout

    model.need_table("shown in a trial with no lidar")
    score, steps = rollout.trace(model.kind, rollout.one_member(model.params), trials)
    count = min(int(steps.going.sum()) + (not trials.setup.needs_declaration), trials.steps + 1)
    rows = np.array(
        [np.ravel(part)[:count] for part in (steps.time, steps.x, steps.y, steps.heading, steps.concentration)]
    ).T
    return score, rows, [None] * count if steps.inputs is None else np.array(steps.inputs)[:count, :, 0, 0].tolist(), {}


def _air(trials: Any, box: list[float], seconds: float) -> scenes.Scene:
    from plumepilot_host.air.gridded import GriddedAir

    grid, frame = isinstance(trials.air, GriddedAir), float(trials.frame)
    frames = np.asarray(trials.air.gas if grid else trials.air.puffs[0])
    first = int(trials.values["recording.start"].item() * len(frames)) if grid else 0

    def picture(time: float, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        now = frames[(first + round(time / frame)) % len(frames)]
        if not grid:
            return scenes.puff_picture(now, xs, ys)
        i, j = (
            np.interp(at, ends, (0, n - 1e-6)).astype(int)
            for at, ends, n in zip((xs, ys), (box[:2], box[2:]), now.shape, strict=True)
        )
        return now[i, j[:, None]] * trials.values["source.present"].item()

    return scenes.smoke(picture, box, seconds)


def search(model: TrackerModel, scenario: Scenario, seed: int, number: int) -> Played:
    from plumepilot_host.air.furnish import site_for
    from plumepilot_host.evaluation.trackers import succeeded
    from plumepilot_host.scenarios.draw_plume import Purpose
    from plumepilot_host.scenarios.layout import recorded_layout
    from plumepilot_host.sim.plume import world
    from plumepilot_host.sim.plume.trials import make_air, make_trials, solid_cells
    from plumepilot_host.support.compute import keep_compiled_programs

    keep_compiled_programs()
    air = make_air(scenario, Purpose.EVALUATE, seed, [number])
    trials = make_trials(scenario, Purpose.EVALUATE, seed, [number], air)
    score, rows, inputs, scene = (
        _with_lidar(model, scenario, trials, air.layouts) if scenario.lidar else _alone(model, trials)
    )
    v, box, (times, x, y, _, odor) = {k: each.item() for k, each in trials.values.items()}, trials.area.tolist(), rows.T
    winds = np.array(world.wind_at(trials, times[None], x[None], y[None]))[:, 0].T
    rim, source = 0.02 * np.ptp(box), [v["source.x"], v["source.y"]] if v["source.present"] else None
    scene |= _air(trials, box, times[-1]) | {
        "box": [box[0] - rim, box[1] + rim, box[2] - rim, box[3] + rim],
        "path": scenes.rounded(np.c_[rows[:, :4], winds]),
        "stops": scenes.rounded(np.c_[times, x, y, odor]),
        "source": source,
        "wind": {"direction": v["wind.direction"], "speed": v["wind.speed"]},
        "walls": scenes.lines_of(sides([corners(rectangle(*box))])),
    }
    if scenario.room:
        site = site_for(scenario)
        scene |= {"walls": scenes.lines_of(site.boundary), "obstacles": _outlines(site, air.layouts[0].things)}
    elif (solid := solid_cells(trials)) is not None and solid.any():
        scene["walls"] = scenes.lines_of(
            recorded_layout(replace(scenario, body=replace(scenario.body, length=0, width=0, clearance=0)), solid).walls
        )
    error, words = score.error.item(), "It declared nothing"
    if math.isfinite(score.declared_steps.item()):
        scene |= {
            "declared": [score.declared_x.item(), score.declared_y.item()],
            "uncertainty": score.uncertainty.item(),
        }
        words = f"It declared a place {error:.2f} m from the source" if source else "It declared, with no source"
    if scenario.goal.by == "path" and source:
        words = f"It came within {score.closest.item():.2f} m of the source"
    good = succeeded(scenario, score, np.array(bool(source))).item() and not scene.get("collided")
    words = "It collided" if scene.get("collided") else words
    words = f"{'Success' if good else 'Failure'}. {words}, after {times[-1]:.0f} s."
    return Played(scene, inputs, words)


def exploration(model: ExplorerModel, site: Site, seed: int, number: int) -> Played:
    from plumepilot_host.evaluation.explorers import play
    from plumepilot_host.sim.arena.world import STEP

    coverage, ((result, record),) = play([model], site, EMIR_CHASSIS, seed, number)
    scans = [ranges_of(points) for points in record.scans]
    path = [(n * STEP, pose.place.real, pose.place.imag, pose.heading, 0, 0) for n, pose in enumerate(record.truth)]
    scene = scenes.lidar(
        [_scan(row[0], pose, seen) for row, pose, seen in zip(path, record.truth, scans, strict=True)]
    ) | {
        "box": np.add(site.box, [-0.15, 0.15] * 2).tolist(),
        "path": scenes.rounded(path),
        "stops": scenes.rounded([(*row[:3], 0) for row in path]),
        "body": EMIR_CHASSIS[:3],
        "walls": scenes.lines_of(site.boundary),
        "obstacles": _outlines(site, coverage.arena.things),
    }
    words = (
        f"It saw {result.coverage:.1%} of the floor in {result.seconds:.0f} s" + ", and then collided" * result.collided
    )
    return Played(scene, [pool(ranges) for ranges in scans], words + ".")


def inputs_of(run: Any) -> list[Any]:
    """Of a log's own model, at each of the log's stops."""
    from plumepilot_device.missions.explore import new_explorer
    from plumepilot_device.missions.replay import replay

    if not run.explored:
        return [step.inputs for step in replay(run)]
    explorer = new_explorer(run.config, run.model)
    return [explorer.sectors(np.array(scan["ranges"]) / 1000, scan["pose"]) for scan in scenes.stops_of(run)]


def without_scene(model: Any, name: str, seed: int, number: int) -> dict[str, str]:
    """A pilot's game as an animation, or a policy's graph."""
    from plumepilot_host.report import page, policies

    if model.kind == "table":
        raise InputError(f"{name} is a plain rule table, which only your own code can run")
    if model.kind != "asteroids":
        words, command = "The policy, where the state is certain.", ["rules", name, "--out", "rules.html"]
        return {
            "picture": page.picture(policies.graph(model)),
            "words": words,
            "command": shlex.join(["plumepilot", *command]),
        }
    from plumepilot_host.asteroids import games, replay

    film: list[Any] = []
    words = (
        f"It hit {games.play(model, 10, games.numbered(seed, number), film)[0]:.0%} of the asteroids and their pieces."
    )
    command = ["plumepilot", "eval", name, "--seed", str(seed), "--plot", "game.gif"]
    shown = shlex.join(command) if number == 0 else ""  # the command films a seed's first game only
    return {"picture": page.address(replay.animation(film), "gif"), "words": words, "command": shown}
