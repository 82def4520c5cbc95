"""Evolving the explorer's network: by an evolution strategy, or by the paper's genetic algorithm."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import optax
from scipy.stats import rankdata

from plumepilot_core.body.chassis import Chassis
from plumepilot_core.errors import InputError
from plumepilot_core.explorers.model import ExplorerModel
from plumepilot_core.explorers.net import Design
from plumepilot_core.maths.arrays import Params
from plumepilot_host.scenarios.arena import Site, load_site
from plumepilot_host.scenarios.draw_arena import draw_arena
from plumepilot_host.scenarios.draw_plume import Purpose, generators
from plumepilot_host.sim.arena import rollout
from plumepilot_host.sim.arena.rollout import Score
from plumepilot_host.train import checkpoint
from plumepilot_host.train.pool import Pool, parts_of

State = dict[str, np.ndarray]
RATE = 0.03  # of Adam
DECAY = 0.002  # of the weights, in each generation
WEIGHT = 0.999  # the paper's bound


@dataclass(frozen=True)
class Options:
    scenarios: tuple[str, ...] = ("arena",)
    generations: int = 200
    population: int = 128
    trials: int = 4  # arenas of each scenario, in each generation
    hidden: int = 10
    inputs: str = "inverse"
    seed: int = 0


@dataclass(frozen=True)
class EsOptions(Options):
    sigma: float = 0.1


@dataclass(frozen=True)
class GaOptions(Options):
    generations: int = 256  # so that the two methods have equal budgets
    population: int = 100
    inputs: str = "gentle"
    mutation: float = 0.03  # the share of the weights that are drawn anew


def weights_of(design: Design, vectors: np.ndarray) -> Params:
    """From [members..., numbers] to layers with the members last."""
    params = {}
    at = 0
    for name, (rows, columns) in design.shapes.items():
        params[name] = np.float32(vectors.T[at : at + rows * columns].reshape(rows, columns, *vectors.shape[:-1]))
        at += rows * columns
    return params


def _count(design: Design) -> int:
    return sum(rows * columns for rows, columns in design.shapes.values())


class Strategy:
    """Antithetic pairs round one network, which then follows the slope of their ranks."""

    name = "es"
    outputs = "steering"

    def __init__(self, options: EsOptions) -> None:
        self.options = options
        self.adam = optax.scale_by_adam(b2=0.99)

    def start(self, design: Design, random: np.random.Generator) -> State:
        mean = random.normal(0, 0.15, _count(design))
        mean[-2] = 1  # it sets off forwards
        return {"mean": mean, "model": mean, "first": 0 * mean, "second": 0 * mean}

    def ask(self, state: State, random: np.random.Generator) -> np.ndarray:
        pairs = math.ceil(self.options.population / 2)
        noise = self.options.sigma * random.standard_normal((pairs, len(state["mean"])))
        return state["mean"] + np.concatenate([noise, -noise])

    def worth(self, score: Score) -> np.ndarray:
        return score.coverage + score.mean_coverage - 0.6 * score.contact - score.crowding

    def tell(self, state: State, generation: int, vectors: np.ndarray, worths: np.ndarray) -> State:
        slope = (rankdata(worths) / len(worths) - 0.5) @ (vectors - state["mean"])
        moments = optax.ScaleByAdamState(np.int32(generation), state["first"], state["second"])
        step, moments = self.adam.update(slope, moments)
        mean = (1 - DECAY) * state["mean"] + RATE * np.asarray(step)
        # The mean jitters with each generation's luck, so the model is its average over about the last tenth.
        model = state["model"] + (mean - state["model"]) / max(1, generation / 12)
        return {"mean": mean, "model": model, "first": np.asarray(moments.mu), "second": np.asarray(moments.nu)}


class Genetic:
    """Each child takes its weights from the best two in the ratio of their scores, and some are then drawn anew."""

    name = "ga"
    outputs = "wheels"

    def __init__(self, options: GaOptions) -> None:
        self.options = options

    def start(self, design: Design, random: np.random.Generator) -> State:
        return {"parents": np.zeros((0, _count(design)))}

    def ask(self, state: State, random: np.random.Generator) -> np.ndarray:
        parents = state["parents"]
        shape = (self.options.population, parents.shape[1])
        fresh = random.uniform(-WEIGHT, WEIGHT, shape)
        if not len(parents):
            return fresh
        children = np.where(random.random(shape) < state["ratio"], parents[0], parents[1])
        children = np.where(random.random(shape) < self.options.mutation, fresh, children)
        return np.concatenate([parents, children[2:]])

    def worth(self, score: Score) -> np.ndarray:
        """The paper's six parts, so weighted that safe coverage wins. Its own sum pays for crashing early."""
        distance = np.maximum(score.speed, 0)
        straightness = score.alive - score.turning
        pace = distance / np.maximum(score.alive, 0.01)
        return 10 * score.coverage + 4 * score.alive + distance + (pace + straightness + score.openness) / 3

    def tell(self, state: State, generation: int, vectors: np.ndarray, worths: np.ndarray) -> State:
        best = np.argsort(-worths, kind="stable")[:2]
        return {"parents": vectors[best], "ratio": worths[best[0]] / worths[best].sum(), "model": vectors[best[0]]}


def play(site: Site, design: Design, chassis: Chassis, params: Params, seed: int, number: int) -> Score:
    random = generators(Purpose.TRAIN, seed, [number])[0]
    return rollout.run(design, chassis, params, draw_arena(site, chassis, random), random)


def _trainable(name: str) -> Site:
    site = load_site(name)
    x0, x1, y0, y1 = site.box
    if site.walls.shape[1] > rollout.MOST_SIDES or (x1 - x0) * (y1 - y0) > rollout.MOST_AREA:
        limits = f"{rollout.MOST_AREA:g} m2 and {rollout.MOST_SIDES} sides"
        raise InputError(f"{name} is too large to train in, past the limits of {limits}; crop it")
    return site


def train(
    options: EsOptions | GaOptions, out: Path, about: dict[str, Any], pool: Pool, saved: State | None = None
) -> Iterator[tuple[int, str]]:
    """Yields the generations done and a word on them. `saved` is a checkpoint's arrays; `about` goes in the model."""
    method = Genetic(options) if isinstance(options, GaOptions) else Strategy(options)
    design = Design(options.hidden, options.inputs, method.outputs)
    chassis = Chassis(**about["robot"])
    sites = [_trainable(each) for each in options.scenarios] * options.trials
    state = dict(saved) if saved else method.start(design, np.random.default_rng(options.seed))
    history = list(state.pop("history", []))
    saver = checkpoint.Saver(out, bool(saved))

    def save() -> None:
        training = checkpoint.training_record(about, method.name, options, "generation", len(history))
        model = ExplorerModel("net", weights_of(design, state["model"]), design, training)
        columns = dict(zip(("best_score", "median_score", "coverage"), np.transpose(history).tolist(), strict=True))
        plan = {"task": "explore", "method": method.name, "options": asdict(options), "about": about}
        saver.save(model, checkpoint.Curve("generation", columns), plan, state | {"history": history})

    if saved:
        save()  # mends a folder whose last save was cut short

    def generations() -> Iterator[tuple[int, str]]:
        nonlocal state
        for generation in range(len(history), options.generations):
            vectors = method.ask(state, np.random.default_rng([options.seed, generation]))
            parts = parts_of(weights_of(design, vectors))
            first = generation * len(sites)
            jobs = [
                (site, design, chassis, part, options.seed, first + n) for n, site in enumerate(sites) for part in parts
            ]
            fields = np.hstack(pool(play, jobs)).reshape(len(Score._fields), len(sites), -1)
            score = Score._make(fields)  # each is [sites, members]
            worths = method.worth(score).mean(axis=0, dtype=float)
            state = method.tell(state, generation, vectors, worths)
            history.append([worths.max(), np.median(worths), np.median(score.coverage.mean(axis=0))])
            yield generation + 1, f"coverage {np.mean(history[-10:], axis=0)[2]:.0%}"

    yield from checkpoint.saving(generations(), save)
