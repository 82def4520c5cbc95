"""Paired trials: every tracker meets the same plumes, starts and noise, and each trial has a plume of its own."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from plumepilot_core import InputError, Tracker
from plumepilot_core.catalogue import load_model
from plumepilot_core.trackers.model import TrackerModel
from plumepilot_host.scenarios.draw_plume import Purpose
from plumepilot_host.scenarios.plume import Scenario
from plumepilot_host.sim.plume import rollout, stepped
from plumepilot_host.sim.plume.trials import Trials, batch_size, make_air, make_trials
from plumepilot_host.sim.plume.world import Score
from plumepilot_host.support.compute import in_parallel, keep_compiled_programs
from plumepilot_host.support.intervals import mean_with_interval, wilson
from plumepilot_host.support.own_code import load_callable, names_python
from plumepilot_host.support.processes import in_processes

BLIND, FULL_SWEEP = "upwind", "full-sweep"
RIVALS = ("sweep", "surge-cast", "surge-spiral", "levy-adaptive", "levy-mamdani", "infotaxis")
MISSIONS = 5  # in a batch
Part = tuple[np.ndarray, np.ndarray]  # [models, figures, trials], and whether each trial has a source


@dataclass(frozen=True)
class Outcomes:
    """One tracker's trials. Steps, seconds and overhead are counted to the event that the scenario scores."""

    model: str
    success: np.ndarray
    finds: np.ndarray  # the successes that had a source to find
    steps: np.ndarray
    seconds: np.ndarray
    overhead: np.ndarray
    declared: np.ndarray
    error: np.ndarray
    uncertainty: np.ndarray
    collided: np.ndarray | None = None  # these two of missions with a lidar
    gave_up: np.ndarray | None = None  # it said that the room was searched, and nothing found


@dataclass(frozen=True)
class Evaluation:
    scenario: Scenario
    seed: int
    results: list[Outcomes]
    references: list[Outcomes]


def succeeded(scenario: Scenario, score: Score, present: np.ndarray) -> np.ndarray:
    finds = np.isfinite(score.arrival_steps) if scenario.goal.by == "path" else score.error <= scenario.goal.tolerance
    return np.where(present, finds, ~np.isfinite(score.declared_steps))


def outcomes(model: str, scenario: Scenario, score: Score, present: np.ndarray, ends: np.ndarray) -> Outcomes:
    success, declared = succeeded(scenario, score, present), np.isfinite(score.declared_steps)
    if len(ends):
        success &= ~ends[0]
    steps, seconds, overhead = score[:3] if scenario.goal.by == "path" else score[3:6]
    return Outcomes(
        model, success, success & present, steps, seconds, overhead, declared, score.error, score.uncertainty, *ends
    )


def _load(name: str) -> TrackerModel | stepped.Factory:
    if name == FULL_SWEEP:
        raise InputError(f"{name} needs a scenario with a [lidar], such as clutter")
    if names_python(name):
        return load_callable(name)
    model = load_model(name)
    return partial(Tracker, model) if model.network else model  # JAX cannot compile an ONNX network


def _run_compiled(names: Sequence[str], scenario: Scenario, trials: int, seed: int) -> Iterator[Part]:
    trackers = [_load(name) for name in names]
    # A full batch is always run, so that any number of trials uses the one compiled program.
    size = batch_size(scenario)

    def run(tracker: TrackerModel | stepped.Factory, batch: Trials) -> Score:
        if isinstance(tracker, TrackerModel):
            return rollout.run(tracker.kind, rollout.one_member(tracker.params), batch)[0]
        return stepped.run(tracker, batch)

    def play(first: int) -> Part:
        batch = make_trials(scenario, Purpose.EVALUATE, seed, range(first, first + size))
        # Every other batch goes backwards, so that two threads compile different trackers at the start.
        way = -1 if first // size % 2 else 1
        scores = [run(tracker, batch) for tracker in trackers[::way]][::way]
        return np.array(scores)[..., 0], batch.values["source.present"][:, 0] > 0

    # Users' code may keep state outside its tracker, so it never runs in two threads.
    each = in_parallel if all(isinstance(tracker, TrackerModel) for tracker in trackers) else map
    return iter(each(play, range(0, trials, size)))


def new_search(name: str) -> Callable[..., Any]:
    from plumepilot_host.evaluation import full_sweep
    from plumepilot_host.sim.plume import mission

    return full_sweep.FullSweep if name == FULL_SWEEP else mission.search_with(_load(name))


def _play_missions(names: Sequence[str], scenario: Scenario, seed: int, numbers: range, wanted: int) -> Part:
    from plumepilot_host.sim.plume import mission

    keep_compiled_programs()
    air = make_air(scenario, Purpose.EVALUATE, seed, numbers)
    batch, rows = make_trials(scenario, Purpose.EVALUATE, seed, numbers, air), []
    for name in names:
        score, robots = mission.run(new_search(name), scenario, batch, air.layouts[:wanted])
        ends = np.transpose([(robot.collided, robot.gave_up) for robot in robots])
        rows.append(np.vstack([np.array(score)[:, :wanted, 0], ends]))
    return np.array(rows), batch.values["source.present"][:wanted, 0] > 0


def _run_missions(names: Sequence[str], scenario: Scenario, trials: int, seed: int) -> Iterator[Part]:
    for name in names:
        new_search(name)  # a wrong one is refused before any air is simulated
    size = batch_size(scenario, MISSIONS)
    jobs = [(names, scenario, seed, range(at, at + size), trials - at) for at in range(0, trials, size)]
    return in_processes(_play_missions, jobs)


def evaluate(
    models: Sequence[str],
    scenario: Scenario,
    trials: int,
    seed: int = 0,
    references: Sequence[str] = (),
    progress: Callable[[int], None] = lambda done: None,
) -> Evaluation:
    """The odor-blind row is always there."""
    names, parts = list(dict.fromkeys([*models, *references, BLIND])), []
    for part in (_run_missions if scenario.lidar else _run_compiled)(names, scenario, trials, seed):
        parts.append(part)
        progress(min(len(parts) * len(parts[0][1]), trials))
    scores, present = (np.concatenate(part, axis=-1)[..., :trials] for part in zip(*parts, strict=True))
    count = len(Score._fields)
    rows = {
        name: outcomes(name, scenario, Score(*score[:count]), present, score[count:] > 0)
        for name, score in zip(names, scores, strict=True)
    }
    return Evaluation(scenario, seed, [rows[n] for n in models], [rows[n] for n in names if n not in models])


def _median(values: np.ndarray) -> float | None:
    return float(np.median(values)) if len(values) else None


def summarise(row: Outcomes, first: Outcomes, tolerance: float) -> dict[str, Any]:
    """The row's figures with their 95 % intervals, and its trial-by-trial difference from the first row."""
    total, located = len(row.success), np.isfinite(row.error)
    ends = {}
    if row.collided is not None and row.gave_up is not None:
        ends = {"collisions": int(row.collided.sum()), "nothing_found_rate": float(row.gave_up.mean())}
    bounded = located & np.isfinite(row.uncertainty)
    return {
        "model": row.model,
        "success_rate": float(row.success.mean()),
        "success_rate_ci": wilson(int(row.success.sum()), total),
        **mean_with_interval("mean_steps", row.steps[row.finds]),
        **mean_with_interval("distance_overhead", row.overhead[row.finds]),
        "median_seconds": _median(row.seconds[row.finds]),
        "declared_rate": float(row.declared.mean()),
        "false_declaration_rate": float((row.declared & (row.error > tolerance)).mean()),
        "median_error": _median(row.error[located]),
        "within_uncertainty": float((row.error <= row.uncertainty)[bounded].mean()) if bounded.any() else None,
        **mean_with_interval("success_minus_first", row.success.astype(float) - first.success),
        **ends,
    }


def _success_in_words(scenario: Scenario) -> str:
    goal, present = scenario.goal, scenario.source.present
    by_path = f"passing within {goal.radius:g} m of the source"
    found = by_path if goal.by == "path" else f"a first declaration within {goal.tolerance:g} m of the source"
    ways = [found] * (present > 0) + ["declaring nothing where there is no source"] * (present < 1)
    return f"Success is {', or '.join(ways)}."


def as_json(evaluation: Evaluation) -> dict[str, Any]:
    first, goal = evaluation.results[0], evaluation.scenario.goal
    return {
        "scenario": evaluation.scenario.name,
        "trials": len(first.success),
        "seed": evaluation.seed,
        "success_by": goal.by,
        "success_means": _success_in_words(evaluation.scenario),
        "results": [summarise(row, first, goal.tolerance) for row in evaluation.results],
        "references": [summarise(row, first, goal.tolerance) for row in evaluation.references],
    }
