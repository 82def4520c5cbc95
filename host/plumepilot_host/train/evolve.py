"""Tuning a model's numbers against any score: by CMA-ES, or by the perturbation of doi:10.20517/ces.2023.11."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from plumepilot_core.errors import InputError
from plumepilot_core.maths.arrays import Params
from plumepilot_core.trackers.model import TrackerModel
from plumepilot_host.train import checkpoint
from plumepilot_host.train.optimisers import genome
from plumepilot_host.train.optimisers.perturb import Perturbation
from plumepilot_host.train.optimisers.strategies import Apart, Strategy, cma_es

# From the generation and its members, to each one's cost and, if there is such a thing, its success rate.
Play = Callable[[int, Params], tuple[np.ndarray, np.ndarray | None]]
DEFAULT_SCENARIOS = ("train-room", "train-open", "train-open", "train-broad")


@dataclass(frozen=True)
class Options:
    scenarios: tuple[str, ...] = DEFAULT_SCENARIOS
    generations: int = 40
    population: int = 32
    trials: int = 2  # for each entry of `scenarios`, in each generation; more for those that need no belief
    sigma: float = 0.3  # first spread of the search, in genome units
    seed: int = 0


@dataclass(frozen=True)
class PerturbOptions(Options):
    generations: int = 200  # the paper's epochs
    population: int = 16  # the table itself, and its altered copies
    sigma: float = 0.2
    rate: float = 3.0


@dataclass(frozen=True)
class TableOptions:
    generations: int = 40
    population: int = 12
    trials: int = 2  # games or episodes that all the members of a generation meet
    sigma: float = 0.15
    seed: int = 0


@dataclass(frozen=True)
class PerturbTableOptions(TableOptions):
    rate: float = 3.0


AnyOptions = Options | TableOptions
Perturbing = PerturbOptions | PerturbTableOptions


def _strategy(mean: np.ndarray, parts: Sequence[np.ndarray], sigma: float, options: AnyOptions, bounded: bool) -> Apart:
    def new(part_mean: np.ndarray) -> Strategy:
        if isinstance(options, Perturbing):
            return Perturbation(part_mean, sigma, options.rate, options.population, options.seed, bounded)
        return cma_es(part_mean, sigma, options.population, options.seed)

    return Apart(mean, parts, new)


def train(
    start: genome.Tunable,
    options: AnyOptions,
    out: Path,
    about: dict[str, Any],
    play: Play,
    saved: dict[str, np.ndarray] | None = None,
    places: Sequence[bool | None] = (None,),
) -> Iterator[tuple[int, str]]:
    """Yields the generations done and a word on them. `saved` is a checkpoint's arrays; `about` goes in the model.

    `play` gives a row of costs for each of the `places`: in a work area, in the open, or (None) anywhere.
    """
    bounded = start.kind == "asteroids"
    method = "perturb" if isinstance(options, Perturbing) else "es"
    if not (size := genome.size(start, only := method == "perturb")):
        raise InputError("--method perturb tunes the conclusions of rules, and this model has none")
    tracker = isinstance(start, TrackerModel)
    parts = [np.ones(size, bool)]
    if isinstance(start, TrackerModel) and None not in places:
        parts = [genome.used_indoors(start, only) == place for place in places]
    if not all(part.any() for part in parts):
        raise InputError("the table has no conclusion to tune for these scenarios; fill in some of its blank cells")
    strategy = _strategy(np.zeros(size), parts, options.sigma, options, bounded)
    history = list(saved["costs"]) if saved else []  # for each generation, a row of costs for each place
    rates = list(saved["rates"]) if saved else []
    steady = saved["steady"] if saved else strategy.mean.copy()
    saver = checkpoint.Saver(out, bool(saved), about["origin"].get("start"))

    def save() -> None:
        plan = {
            "method": method,
            "options": asdict(options),
            "about": about,
            "rules": start.rule_names,
        }
        plan |= {"kind": start.kind.name} if isinstance(start, TrackerModel) else {"task": start.kind}
        training = checkpoint.training_record(about, method, options, "generation", len(history))
        params = {name: value[..., 0] for name, value in genome.express(start, steady[None], only)[0].items()}
        model = replace(start, params=params, training=training)
        totals = [np.atleast_2d(costs).mean(axis=0) for costs in history]
        columns = {
            "best_cost": [c.min() for c in totals],
            "mean_cost": [c.mean() for c in totals],
            "median_cost": [np.median(c) for c in totals],
            "success_rate": rates,
        }
        if not tracker:  # the first member of a perturbation is the table itself
            usual = {"table_score": [-c[0] for c in totals]} if only else {"mean_score": [-c.mean() for c in totals]}
            columns = {"best_score": [-c.min() for c in history]} | usual
        arrays = {
            "costs": np.array([np.atleast_2d(costs) for costs in history]),
            "rates": np.array(rates),
            "steady": steady,
            "mean": strategy.mean,
        }
        arrays |= {f"start.{name}": value for name, value in start.params.items()}
        saver.save(model, checkpoint.Curve("generation", columns), plan, arrays)

    with threadpool_limits(1, "blas"):
        # The optimiser's state is rebuilt by telling it the recorded costs again, which takes no simulation.
        for costs in history:
            strategy.ask()
            strategy.tell(costs)
        if saved and not np.allclose(strategy.mean, saved["mean"], atol=1e-6):
            strategy = _strategy(saved["mean"], parts, strategy.sigma, options, bounded)  # another machine's rounding

        if saved:
            save()  # mends a folder whose last save was cut short

        def generations() -> Iterator[tuple[int, str]]:
            nonlocal steady
            for generation in range(len(history), options.generations):
                vectors = strategy.ask()
                members, excess = genome.express(start, vectors, only)
                costs, successes = play(generation, members)
                history.append(costs + 0.1 * excess * (np.ptp(costs) if not tracker else 1))
                rates.append(-np.median(costs) if successes is None else np.median(successes))
                strategy.tell(history[-1])
                # The mean jitters with each generation's luck, so the model is its average over about the last tenth.
                steady = steady + (strategy.mean - steady) / (1 if only else max(1, generation / 15))
                yield (
                    generation + 1,
                    f"success {np.mean(rates[-10:]):.0%}" if tracker else f"score {np.mean(rates[-10:]):.3g}",
                )

        yield from checkpoint.saving(generations(), save)
