"""A problem's matrices, for many beliefs at once. Beliefs are the rows of a sparse array."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from plumepilot_core.errors import InputError
from plumepilot_core.pomdp.problem import Cells, Problem

type Beliefs = sparse.csr_array  # [beliefs, states]
type Choose = Callable[[Beliefs], np.ndarray]  # an action for each
type Stray = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from the chosen actions and true states to those taken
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


def row_of(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored cell."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def draw(matrix: sparse.csr_array, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A column for each of these rows, by the probabilities in it."""
    sums = np.append(0, matrix.data.cumsum())
    first = matrix.indptr[rows]
    last = matrix.indptr[rows + 1]
    drawn = sums[first] + random.random(len(rows)) * (sums[last] - sums[first])
    cells = sums.searchsorted(drawn, "right") - 1
    return matrix.indices[np.clip(cells, first, last - 1)]


def distinct(beliefs: Beliefs, digits: int = 9) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each different belief, and which of those each row is."""
    # Two random sums of a row tell it from the others, and sort faster than the row.
    factors = np.random.default_rng(0).random((beliefs.shape[1], 2))
    marks = (beliefs @ factors).round(digits)
    _, first, which = np.unique(marks @ [1, 1j], return_index=True, return_inverse=True)
    return first, which


def _matrix(cells: Cells, rows: int, columns: int) -> sparse.csr_array:
    return sparse.csr_array((cells.values, (cells.rows, cells.columns)), (rows, columns))


class Dynamics:
    def __init__(self, problem: Problem) -> None:
        if problem.discount > MOST_DISCOUNT:
            raise InputError(
                f"the discount is {problem.discount:g}; with no horizon, it must be {MOST_DISCOUNT} or less"
            )
        self.problem = problem
        self.rewards = problem.rewards
        self.discount = problem.discount
        self.actions, self.states = problem.rewards.shape
        self.observations = len(problem.observations)
        self.moves = [_matrix(cells, self.states, self.states) for cells in problem.moves]
        self.sights = [_matrix(cells, self.states, self.observations) for cells in problem.sights]
        self.start = sparse.csr_array(problem.start[None])
        self._all_moves = sparse.vstack(self.moves, "csr")
        self._all_sights = sparse.vstack(self.sights, "csr")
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
        """Bayes' rule, with one action and one observation for each belief."""
        columns = beliefs.indices + self.states * actions[row_of(beliefs)]
        by_action = sparse.csr_array((beliefs.data, columns, beliefs.indptr), (len(actions), self.rewards.size))
        reached = by_action @ self._all_moves
        after = reached.multiply(self._shown_by[actions * self.observations + observations])
        totals = after.sum(axis=1)[row_of(after)]
        after.data = np.maximum(after.data / totals, 1e-200)  # the true state must never drop out
        return after

    def successors(self, beliefs: Beliefs) -> Successors:
        parts = []
        for action, (moves, sights) in enumerate(zip(self.moves, self.sights, strict=True)):
            reached = beliefs @ moves
            parent, seen = (reached @ sights).nonzero()
            after = reached[parent].multiply(self._shown_by[action * self.observations + seen])
            parts.append(Successors(after.astype(np.float32), parent, np.full(len(seen), action), seen))
        return Successors(
            beliefs=sparse.vstack([part.beliefs for part in parts], "csr"),
            parent=np.concatenate([part.parent for part in parts]),
            action=np.concatenate([part.action for part in parts]),
            observation=np.concatenate([part.observation for part in parts]),
        )

    def episodes(
        self,
        choose: Choose,
        count: int,
        steps: int,
        random: np.random.Generator,
        stray: Stray | None = None,
        apart: bool = False,
    ) -> Iterator[Step]:
        """Those that hold the same belief share the work and the choice, unless they choose `apart`.

        `stray` may change the actions, and sees the true states.
        """
        beliefs = self.start
        which = np.zeros(count, int)
        states = draw(self.start, which, random)
        for time in range(steps):
            actions = choose(beliefs[which]) if apart else choose(beliefs)[which]
            if stray:
                actions = stray(actions, states)
            shares = np.bincount(which, minlength=beliefs.shape[0]) / count
            yield Step(time, beliefs, shares, which, actions)
            states, seen = self.sample(states, actions, random)
            histories = (which * self.actions + actions) * self.observations + seen
            _, first, which_next = np.unique(histories, return_index=True, return_inverse=True)
            beliefs = self.update(beliefs[which[first]], actions[first], seen[first])
            which = which_next
            if np.diff(beliefs.indptr).max() <= 8:  # small ones often meet again; the others seldom do
                logs = sparse.csr_array((np.log(beliefs.data) - 1, beliefs.indices, beliefs.indptr), beliefs.shape)
                first, same = distinct(logs)
                beliefs = beliefs[first]
                which = same[which]
