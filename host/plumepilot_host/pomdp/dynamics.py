"""A problem's matrices, for many beliefs at once. Beliefs are the rows of a sparse array."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from plumepilot_core.errors import InputError
from plumepilot_core.pomdp.problem import Problem

type Beliefs = Any  # a csr_array, [beliefs, states]
Choose = Callable[[Beliefs], np.ndarray]  # an action for each
MOST_DISCOUNT = 0.999


class Successors(NamedTuple):
    """Of some beliefs: one for each action, and each observation that can follow it."""

    beliefs: Beliefs  # times that observation's probability
    parent: np.ndarray
    action: np.ndarray
    observation: np.ndarray


class Step(NamedTuple):
    time: int
    beliefs: Beliefs  # each different one once
    shares: np.ndarray  # of the episodes that hold each
    which: np.ndarray  # the one that each episode holds
    actions: np.ndarray  # of each episode


def row_of(matrix: Any) -> np.ndarray:
    """The row of each stored cell."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def draw(matrix: Any, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A column for each of these rows, by the probabilities in it."""
    sums, first, last = np.append(0, matrix.data.cumsum()), matrix.indptr[rows], matrix.indptr[rows + 1]
    cells = sums.searchsorted(sums[first] + random.random(len(rows)) * (sums[last] - sums[first]), "right") - 1
    return matrix.indices[np.clip(cells, first, last - 1)]


def distinct(beliefs: Beliefs, digits: int = 9) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each different belief, and which of those each row is."""
    marks = (beliefs @ np.random.default_rng(0).random((beliefs.shape[1], 2))).round(digits)
    return np.unique(marks @ [1, 1j], return_index=True, return_inverse=True)[1:]


class Dynamics:
    def __init__(self, problem: Problem) -> None:
        if problem.discount > MOST_DISCOUNT:
            raise InputError(
                f"the discount is {problem.discount:g}; with no horizon, it must be {MOST_DISCOUNT} or less"
            )
        self.problem, self.rewards, self.discount = problem, problem.rewards, problem.discount
        self.actions, self.states = problem.rewards.shape
        self.moves, self.sights = (
            [sparse.csr_array((cells.values, cells[:2]), (self.states, columns)) for cells in matrices]
            for matrices, columns in ((problem.moves, self.states), (problem.sights, len(problem.observations)))
        )
        self.start = sparse.csr_array(problem.start[None])
        self._all_moves, self._all_sights = sparse.vstack(self.moves, "csr"), sparse.vstack(self.sights, "csr")
        self._shown_by = sparse.vstack([each.T for each in self.sights], "csr")

    def horizon(self, share: float) -> int:
        """The steps after which a reward counts for less than this share."""
        return math.ceil(math.log(share) / math.log(max(self.discount, 1e-6)))

    def known_values(self) -> np.ndarray:
        """[actions, states]: Q, were the state always known."""
        values = self.rewards
        for _ in range(self.horizon(1e-13)):
            values = self.rewards + self.discount * (self._all_moves @ values.max(axis=0)).reshape(values.shape)
        return values

    def sample(
        self, states: np.ndarray, actions: np.ndarray, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The states that are reached, and what is seen there."""
        states = draw(self._all_moves, actions * self.states + states, random)
        return states, draw(self._all_sights, actions * self.states + states, random)

    def update(self, beliefs: Beliefs, actions: np.ndarray, observations: np.ndarray) -> Beliefs:
        columns, shape = beliefs.indices + self.states * actions[row_of(beliefs)], (len(actions), self.rewards.size)
        reached = sparse.csr_array((beliefs.data, columns, beliefs.indptr), shape) @ self._all_moves
        after = reached.multiply(self._shown_by[actions * len(self.problem.observations) + observations])
        after.data = np.maximum(
            after.data / after.sum(axis=1)[row_of(after)], 1e-200
        )  # the true state must never drop out
        return after

    def successors(self, beliefs: Beliefs) -> Successors:
        parts, count = [], len(self.problem.observations)
        for action, (moves, sights) in enumerate(zip(self.moves, self.sights, strict=True)):
            reached = beliefs @ moves
            parent, seen = (reached @ sights).nonzero()
            after = reached[parent].multiply(self._shown_by[action * count + seen])
            parts.append((after.astype(np.float32), parent, np.full(len(seen), action), seen))
        afters, *rest = zip(*parts, strict=True)
        return Successors(sparse.vstack(afters, "csr"), *map(np.concatenate, rest))

    def episodes(
        self,
        choose: Choose,
        count: int,
        steps: int,
        random: np.random.Generator,
        stray: Callable[..., np.ndarray] | None = None,
        apart: bool = False,
    ) -> Iterator[Step]:
        """Those that hold the same belief share the work and the choice, unless they choose `apart`.

        `stray` may change the actions, and sees the true states.
        """
        beliefs, which = self.start, np.zeros(count, int)
        states, observations = draw(self.start, which, random), len(self.problem.observations)
        for time in range(steps):
            actions = choose(beliefs[which]) if apart else choose(beliefs)[which]
            actions = stray(actions, states) if stray else actions
            yield Step(time, beliefs, np.bincount(which, minlength=beliefs.shape[0]) / count, which, actions)
            states, seen = self.sample(states, actions, random)
            _, first, which_next = np.unique((which * self.actions + actions) * observations + seen, True, True)
            beliefs, which = self.update(beliefs[which[first]], actions[first], seen[first]), which_next
            if np.diff(beliefs.indptr).max() <= 8:  # small ones often meet again; the others seldom do
                first, same = distinct(
                    beliefs.__class__((np.log(beliefs.data) - 1, beliefs.indices, beliefs.indptr), beliefs.shape)
                )
                beliefs, which = beliefs[first], same[which]
