"""Paired trials of explorers: each meets the same arenas, starts and motors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.catalogue import load_explorer_model
from plumepilot_core.explorers.model import ExplorerModel
from plumepilot_host.scenarios.arena import Site
from plumepilot_host.scenarios.draw_arena import draw_arena
from plumepilot_host.scenarios.draw_plume import Purpose, generators
from plumepilot_host.sim.arena.coverage import Coverage
from plumepilot_host.sim.arena.trial import Record, Result, explore
from plumepilot_host.support.intervals import mean_with_interval
from plumepilot_host.support.processes import in_processes

RIVALS = ("explorer", "explorer-net", "wall-follower", "random-walk")


def play(
    models: Sequence[ExplorerModel], site: Site, chassis: Chassis, seed: int, number: int
) -> tuple[Coverage, list[tuple[Result, Record]]]:
    arena = draw_arena(site, chassis, generators(Purpose.EVALUATE, seed, [number])[0])
    coverage = Coverage(arena, chassis.reach)
    return coverage, [explore(m, coverage, chassis, generators(Purpose.EVALUATE, seed, [number], 1)[0]) for m in models]


def _results(*trial: Any) -> list[Result]:
    return [result for result, _ in play(*trial)[1]]


def evaluate(
    models: Sequence[str],
    site: Site,
    chassis: Chassis,
    trials: int,
    seed: int = 0,
    references: Sequence[str] = (),
    progress: Callable[[int], None] = lambda done: None,
) -> tuple[dict[str, Any], dict[str, Result]]:
    """The summary, and each model's results as arrays over the trials."""
    names = list(dict.fromkeys([*models, *references]))
    loaded, played = [load_explorer_model(name) for name in names], []
    for trial in in_processes(_results, [(loaded, site, chassis, seed, number) for number in range(trials)]):
        played.append(trial)
        progress(len(played))
    results = {name: Result(*values) for name, values in zip(names, np.transpose(played, (1, 2, 0)), strict=True)}
    rows = {name: _summarise(name, result) for name, result in results.items()}
    summary = {"scenario": site.name, "trials": trials, "seed": seed, "seconds": site.seconds}
    others = [rows[name] for name in names if name not in models]
    return summary | {"results": [rows[name] for name in models], "references": others}, results


def _summarise(name: str, result: Any) -> dict[str, Any]:
    finished = result.seconds[result.finished > 0]
    return {
        "model": name,
        **mean_with_interval("coverage", result.coverage),
        **mean_with_interval("coverage_half_time", result.coverage_half_time),
        "least_coverage": float(result.coverage.min()),
        "collisions": int(result.collided.sum()),
        "finished": len(finished),
        "median_seconds": float(np.median(finished)) if len(finished) else None,
    }
