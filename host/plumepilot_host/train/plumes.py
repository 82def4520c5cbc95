"""Scoring a population of trackers. All members of a generation meet the same trials, which are new each generation."""

from typing import Any, NamedTuple

import numpy as np

from plumepilot_core.maths.arrays import Params
from plumepilot_core.trackers import KINDS
from plumepilot_core.trackers.model import TrackerModel
from plumepilot_host.evaluation.trackers import succeeded
from plumepilot_host.scenarios.draw_plume import Purpose
from plumepilot_host.scenarios.plume import Scenario, load_scenario
from plumepilot_host.sim.plume import rollout
from plumepilot_host.sim.plume.trials import Air, batch_size, make_air, make_trials, until_declared
from plumepilot_host.sim.plume.world import Score
from plumepilot_host.train.pool import Pool, parts_of

REUSE = 5  # generations that share a batch of plumes, each with new starts and sensors


class Batch(NamedTuple):
    scenario: Scenario
    size: int


class Plumes(NamedTuple):
    scenario: Scenario
    seed: int
    numbers: range


_kept: dict[int, tuple[Plumes, Air]] = {}  # each batch's last air, in whichever process ran it


def cost(scenario: Scenario, score: Score, present: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each search's cost, and whether it succeeded. A failure costs several times the slowest success."""
    goal = scenario.goal

    def lateness(steps: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        by_steps = steps / goal.steps
        by_time = seconds / goal.seconds
        used = np.maximum(by_steps, by_time)
        return np.minimum(used, 1)

    declared, arrived = np.isfinite(score.declared_steps), np.isfinite(score.arrival_steps)
    # Near misses cost less than far ones, which gives the first generations a slope to follow.
    short = np.minimum(score.closest / (10 * scenario.robot.max_step.high), 1)
    off = np.minimum(score.error / goal.tolerance, 2)
    told = (
        (0.3 if goal.by == "path" else 1.3) * lateness(score.declared_steps, score.declared_time)
        + 0.3 * off**2
        + 2.5 * (off > 1)
    )
    telling = np.where(declared, told, 1.2 if goal.by == "path" else 3.0)
    if goal.by == "path":
        reaching = np.where(arrived, 2.5 * lateness(score.arrival_steps, score.arrival_time), 4 + short)
        total = 1.4 * reaching + 0.9 * telling
    else:
        total = telling + short * ~arrived
    return np.where(present, total, 5.0 * declared), succeeded(scenario, score, present)


class PlumeScorer:
    """Scores a population. Which plumes it uses depends on the generation alone, so a resumed run meets the same."""

    def __init__(self, model: TrackerModel, options: Any) -> None:
        self.kind, self.seed = model.kind, options.seed
        self.batches = []
        for name in options.scenarios:
            scenario = load_scenario(name)
            parts = -(-options.trials // batch_size(scenario))
            self.batches += [Batch(scenario, -(-options.trials // parts))] * parts

    def close(self) -> None:
        _kept.clear()

    def _numbers(self, turn: int, index: int) -> range:
        first = (turn * len(self.batches) + index) * max(batch.size for batch in self.batches)
        return range(first, first + self.batches[index].size)

    def play(self, generation: int, members: Params, pool: Pool) -> tuple[np.ndarray, np.ndarray]:
        """Each member's mean cost and success rate."""
        parts, jobs = parts_of(members), []
        for index, (scenario, _) in enumerate(self.batches):
            turn = (generation + index * REUSE // len(self.batches)) // REUSE  # batches are renewed in turn
            plumes = Plumes(scenario, self.seed, self._numbers(turn, index))
            jobs += [(self.kind.name, part, index, plumes, self._numbers(generation, index)) for part in parts]
        results = pool(_play, jobs)
        rows = [results[at : at + len(parts)] for at in range(0, len(jobs), len(parts))]
        costs, successes = np.block(rows).mean(axis=1, dtype=float)
        return costs, successes


def _play(kind: str, members: Params, slot: int, plumes: Plumes, numbers: range) -> np.ndarray:
    """[2, trials, members]: costs and successes."""
    scenario, seed, _ = plumes
    if slot not in _kept or _kept[slot][0] != plumes:
        _kept[slot] = plumes, make_air(scenario, Purpose.TRAIN, seed, plumes.numbers, sort=True)
    trials = make_trials(scenario, Purpose.TRAIN, seed, numbers, _kept[slot][1])
    score = Score(*map(np.asarray, rollout.run(KINDS[kind], rollout.many_members(members), until_declared(trials))[0]))
    return np.array(cost(scenario, score, trials.values["source.present"] > 0))
