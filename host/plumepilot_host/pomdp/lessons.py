"""Beliefs that a policy meets, with what each action would lose there by the solver's values."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from plumepilot_host.pomdp.dynamics import Beliefs, Choose, distinct
from plumepilot_host.pomdp.solver import Solver

MOST_STEPS = 300  # of an episode. Beyond them the solver's value is taken


class Lessons(NamedTuple):
    beliefs: Beliefs
    regrets: np.ndarray  # [beliefs, actions]
    weights: np.ndarray  # discounted visits in an episode


def _thinned(weights: np.ndarray, most: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Priority sampling: the heavy ones stay, and the light ones that are drawn stand for the others."""
    if len(weights) <= most:
        return np.arange(len(weights)), weights
    priority = weights / random.random(len(weights))
    order = np.argsort(-priority)
    kept = order[:most]
    least = priority[order[most]]
    return kept, np.maximum(weights[kept], least)


def _pooled(
    beliefs: Beliefs, visits: np.ndarray, digits: int, most: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of at most so many beliefs that differ within these digits, and the visits that each stands for."""
    first, which = distinct(beliefs, digits)
    totals = np.bincount(which, visits)
    kept, weights = _thinned(totals, most, random)
    return first[kept], weights


def merged(parts: list[Lessons], most: int, random: np.random.Generator) -> Lessons:
    beliefs = sparse.vstack([part.beliefs for part in parts], "csr")
    regrets = np.vstack([part.regrets for part in parts])
    visits = np.concatenate([part.weights for part in parts])
    rows, weights = _pooled(beliefs, visits, 4, most, random)
    return Lessons(beliefs[rows], regrets[rows], weights)


def meet(
    solver: Solver, choose: Choose, episodes: int, most: int, random: np.random.Generator, stray: float = 0.0
) -> tuple[Lessons, float]:
    """The lessons of some episodes, and the policy's value if it does not `stray`.

    That is the solver's value, less what each step loses by it. Luck mostly cancels, so few episodes will do.
    """
    dynamics = solver.dynamics

    def sometimes(actions: np.ndarray, states: np.ndarray) -> np.ndarray:
        strays = random.random(episodes) < stray
        return np.where(strays, random.integers(dynamics.actions, size=episodes), actions)

    length = min(dynamics.horizon(0.01), MOST_STEPS)
    steps = list(dynamics.episodes(choose, episodes, length, random, sometimes))
    beliefs = sparse.vstack([step.beliefs for step in steps], "csr")
    visits = np.concatenate([step.shares * dynamics.discount**step.time for step in steps])
    rows, weights = _pooled(beliefs, visits, 5, most, random)
    beliefs = beliefs[rows]
    ahead, own = solver.values(beliefs)
    losses = own - ahead[np.arange(len(rows)), choose(beliefs)]
    regrets = ahead.max(axis=1, keepdims=True) - ahead
    return Lessons(beliefs, regrets, weights), float(solver.value - weights @ losses)
