"""A POMDP, stored sparsely, and its text in Cassandra's format."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Cells(NamedTuple):
    """The cells of one action's matrix that are not 0."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Problem:
    states: tuple[str, ...]  # a file that gives only a count has the names "0", "1", ...
    actions: tuple[str, ...]
    observations: tuple[str, ...]
    discount: float
    start: np.ndarray
    moves: tuple[Cells, ...]  # for each action: from state to state
    sights: tuple[Cells, ...]  # from the state reached to the observation
    rewards: np.ndarray  # [actions, states], averaged over what follows; costs are negated
    costs: bool = False  # whether the file gave costs, so that values are reported as such

    @property
    def sign(self) -> int:
        return -1 if self.costs else 1


def format_problem(problem: Problem) -> str:
    lines = [f"discount: {problem.discount!r}", f"values: {'cost' if problem.costs else 'reward'}"]
    parts = {"states": problem.states, "actions": problem.actions, "observations": problem.observations}
    for part, names in parts.items():
        lines.append(f"{part}: {len(names) if names[0] == '0' else ' '.join(names)}")
    lines.append(f"start: {' '.join(map(repr, problem.start.tolist()))}")
    for letter, matrices in (("T", problem.moves), ("O", problem.sights)):
        for action, cells in enumerate(matrices):
            listed = zip(cells.rows.tolist(), cells.columns.tolist(), cells.values.tolist(), strict=True)
            lines += [f"{letter}: {action} : {row} : {column} {value!r}" for row, column, value in listed]
    rewards = problem.sign * problem.rewards
    for action, state in np.argwhere(rewards).tolist():
        lines.append(f"R: {action} : {state} : * : * {rewards[action, state].item()!r}")
    return "\n".join(lines) + "\n"
