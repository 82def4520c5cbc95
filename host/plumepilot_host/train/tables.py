"""Scoring a population of plain rule tables: in the asteroid game, by a user's function, or by Gymnasium."""

import contextlib
import inspect
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from numbers import Real
from typing import Any

import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.maths.arrays import Params
from plumepilot_core.plain_tables.model import TableModel
from plumepilot_host.support.own_code import load_callable
from plumepilot_host.support.processes import processes
from plumepilot_host.train.evolve import Play
from plumepilot_host.train.pool import Pool, locally

CROWDS = (15, 20)  # asteroids; ten are nearly always cleared, so they teach little
LONGEST = 100_000  # steps of an environment's episode


@dataclass(frozen=True)
class Options:
    generations: int = 40
    population: int = 12
    trials: int = 2  # games or episodes that all the members of a generation meet
    sigma: float = 0.15
    seed: int = 0


@dataclass(frozen=True)
class PerturbOptions(Options):
    rate: float = 3.0


def _asteroids(model: TableModel, seed: int, _: str) -> float:
    from plumepilot_host.asteroids import games

    return games.play(model, CROWDS[seed % len(CROWDS)], games.UNSEEN + seed)[0]


_function = cache(load_callable)


def _own(model: TableModel, seed: int, name: str) -> float:
    try:
        inspect.signature(_function(name)).bind(model, seed)
    except TypeError as error:
        raise InputError(f"{name} must take a table and a seed: {error}") from error
    score = _function(name)(model, seed)
    if not isinstance(score, Real) or not math.isfinite(score):
        raise InputError(f"{name} must return a finite number, higher for a better table, not {score!r:.60}")
    return float(score)


@cache
def _environment(name: str) -> Any:
    import gymnasium

    try:
        return gymnasium.make(name)
    except (gymnasium.error.Error, ModuleNotFoundError) as error:
        raise InputError(f"--gym {name}: {error}") from error


def _actor(model: TableModel, name: str) -> Callable[[list[float]], Any]:
    from gymnasium import spaces

    environment, layout = _environment(name), model.layouts["rules"]
    space, count = environment.action_space, len(layout.outputs)
    if (inputs := spaces.flatdim(environment.observation_space)) != len(layout.inputs):
        raise InputError(f"{name} observes {inputs} numbers, but the table has {len(layout.inputs)} inputs")
    if isinstance(space, spaces.Discrete) and count in (1, space.n):
        first, last = int(space.start), int(space.start + space.n - 1)
        return lambda values: first + int(np.argmax(values)) if count > 1 else min(max(round(values[0]), first), last)
    if isinstance(space, spaces.Box) and count == math.prod(space.shape):
        return lambda values: np.clip(np.reshape(values, space.shape), space.low, space.high).astype(space.dtype)
    raise InputError(f"{name} takes {space}, which the table's {count} outputs do not fit")


def _episode(model: TableModel, seed: int, name: str) -> float:
    from gymnasium import spaces

    environment, act, total = _environment(name), _actor(model, name), 0.0
    observation = environment.reset(seed=seed)[0]
    for _ in range(LONGEST):
        outputs = model(spaces.flatten(environment.observation_space, observation).tolist())  # type: ignore[union-attr]
        observation, reward, ended, cut, _ = environment.step(act(outputs))
        total += float(reward)
        if ended or cut:
            break
    return total


@contextlib.contextmanager
def scoring(start: TableModel, origin: dict[str, str], options: Options, pool: Pool) -> Iterator[Play]:
    work, name = (
        (_own, origin["score"])
        if "score" in origin
        else (_episode, origin["gym"])
        if "gym" in origin
        else (_asteroids, "")
    )
    with contextlib.ExitStack() as stack:
        # Users' code may keep state, so it runs here, one call at a time. The game is plain Python, so it needs
        # processes.
        each: Any = stack.enter_context(processes(options.population)).map if work is _asteroids else map

        def play(generation: int, members: Params) -> tuple[np.ndarray, None]:
            first = int(np.random.default_rng([options.seed, generation]).integers(2**30))
            models = (
                replace(start, params={part: v[..., n] for part, v in members.items()})
                for n in range(options.population)
            )
            jobs = [(model, first + trial, name) for model in models for trial in range(options.trials)]
            scores = list(each(work, *zip(*jobs, strict=True))) if pool is locally else pool(work, jobs)
            return -np.reshape(scores, (options.population, -1)).mean(axis=1), None

        yield play
