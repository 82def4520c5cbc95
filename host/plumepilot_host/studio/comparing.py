"""`eval`, with the trials that each model failed."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from plumepilot_core.body.chassis import EMIR_CHASSIS
from plumepilot_host.report import page
from plumepilot_host.studio.workspace import Workspace

POOR, MOST_LISTED = 0.9, 60  # the coverage below which an exploration has failed; and failed trials of one model


def compare(
    space: Workspace,
    task: str,
    names: Sequence[str],
    scenario: str,
    trials: int,
    seed: int,
    rivals: bool,
    progress: Callable[[int], None],
) -> dict[str, Any]:
    places = {space.model(name)[0]: name for name in names}
    if task == "explore":
        from plumepilot_host.evaluation import explorers as exploring
        from plumepilot_host.report import arenas

        summary, played = exploring.evaluate(
            list(places), space.site(scenario)[1], EMIR_CHASSIS, trials, seed, exploring.RIVALS * rivals, progress
        )
        failed = {
            place: (np.array(result.coverage) < POOR) | (np.array(result.collided) > 0)
            for place, result in played.items()
        }
        words, figure = (
            arenas.result_table,
            arenas.results({places.get(place, place): result for place, result in played.items()}),
        )
    else:
        from plumepilot_host.evaluation import trackers
        from plumepilot_host.report import figures, results
        from plumepilot_host.support.compute import keep_compiled_programs

        keep_compiled_programs()
        evaluation = trackers.evaluate(
            list(places), space.scenario(scenario)[1], trials, seed, trackers.RIVALS * rivals, progress
        )
        failed = {row.model: ~row.success for row in evaluation.results + evaluation.references}
        summary, words = trackers.as_json(evaluation), results.result_table
        figure = figures.results(evaluation, lambda place: places.get(place, place))
    for row in summary["results"]:
        row["model"] = places[row["model"]]
    caption, header, rows = words(summary)
    failures = [
        {
            "model": places.get(place, place),
            "count": int(bad.sum()),
            "trials": np.flatnonzero(bad)[:MOST_LISTED].tolist(),
        }
        for place, bad in failed.items()
    ]
    return {
        "caption": caption,
        "header": header,
        "rows": rows,
        "failures": failures,
        "picture": page.picture(figure),
        "summary": summary,
    }
