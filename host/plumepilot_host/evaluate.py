"""Paired trials: every tracker meets the same plumes, starts and noise, and each trial has a plume of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from plumepilot_core import Tracker
from plumepilot_core.model import Model, load_model
from plumepilot_host import own_tracker
from plumepilot_host.compute import in_parallel
from plumepilot_host.intervals import mean_with_interval, wilson
from plumepilot_host.sim import rollout
from plumepilot_host.sim.draw import Purpose
from plumepilot_host.sim.scenario import Scenario
from plumepilot_host.sim.trials import Trials, batch_size, make_trials
from plumepilot_host.sim.world import Score

BLIND = "upwind"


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


@dataclass(frozen=True)
class Evaluation:
    scenario: Scenario
    seed: int
    results: list[Outcomes]
    references: list[Outcomes]


def succeeded(scenario: Scenario, score: Score, present: np.ndarray) -> np.ndarray:
    finds = np.isfinite(score.arrival_steps) if scenario.goal.by == "path" else score.error <= scenario.goal.tolerance
    return np.where(present, finds, ~np.isfinite(score.declared_steps))


def outcomes(model: str, scenario: Scenario, score: Score, present: np.ndarray) -> Outcomes:
    success, declared = succeeded(scenario, score, present), np.isfinite(score.declared_steps)
    steps, seconds, overhead = score[:3] if scenario.goal.by == "path" else score[3:6]
    return Outcomes(
        model, success, success & present, steps, seconds, overhead, declared, score.error, score.uncertainty
    )


def _load(name: str) -> Model | own_tracker.Factory:
    if own_tracker.names_python(name):
        return own_tracker.load_factory(name)
    model = load_model(name)
    return partial(Tracker, model) if model.network else model  # JAX cannot compile an ONNX network


def evaluate(
    models: Sequence[str],
    scenario: Scenario,
    trials: int,
    seed: int = 0,
    references: Sequence[str] = (),
    progress: Callable[[int], None] = lambda done: None,
) -> Evaluation:
    """The odor-blind row is always there."""
    names = [*models, *(name for name in dict.fromkeys([*references, BLIND]) if name not in models)]
    trackers = {n: _load(n) for n in names}
    # A full batch is always run, so that any number of trials uses the one compiled program.
    size = batch_size(scenario)

    def run(tracker: Model | own_tracker.Factory, batch: Trials) -> Score:
        if isinstance(tracker, Model):
            return rollout.run(tracker.kind, rollout.one_member(tracker.params), batch)[0]
        return own_tracker.run(tracker, batch)

    def play(first: int) -> tuple[np.ndarray, np.ndarray]:
        batch = make_trials(scenario, Purpose.EVALUATE, seed, range(first, first + size))
        # Every other batch goes backwards, so that two threads compile different trackers at the start.
        way = -1 if first // size % 2 else 1
        scores = [run(tracker, batch) for tracker in list(trackers.values())[::way]][::way]
        return np.array(scores)[..., 0], batch.values["source.present"][:, 0] > 0

    # Users' code may keep state outside its tracker, so it never runs in two threads.
    each = in_parallel if all(isinstance(tracker, Model) for tracker in trackers.values()) else map
    parts = []
    for part in each(play, range(0, trials, size)):
        parts.append(part)
        progress(min(len(parts) * size, trials))
    scores, present = (np.concatenate(part, axis=-1)[..., :trials] for part in zip(*parts, strict=True))
    rows = {
        name: outcomes(name, scenario, Score(*score), present) for name, score in zip(trackers, scores, strict=True)
    }
    return Evaluation(scenario, seed, [rows[n] for n in models], [rows[n] for n in names[len(models) :]])


def _median(values: np.ndarray) -> float | None:
    return float(np.median(values)) if len(values) else None


def summarise(row: Outcomes, first: Outcomes, tolerance: float) -> dict[str, Any]:
    """The row's figures with their 95 % intervals, and its trial-by-trial difference from the first row."""
    total, located = len(row.success), np.isfinite(row.error)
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
