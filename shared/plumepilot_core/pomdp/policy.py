"""A POMDP's policy for anybody's own loop."""

from collections.abc import Sequence
from numbers import Integral

import numpy as np

from plumepilot_core.errors import InputError, suggest
from plumepilot_core.pomdp.model import PolicyModel


def _number(given: str | int, names: Sequence[str], what: str) -> int:
    if isinstance(given, Integral) and not isinstance(given, bool) and 0 <= given < len(names):
        return int(given)
    if given not in names:
        raise InputError(f"{given!r} is no {what} of this problem; {suggest(str(given), names)[:200]}")
    return names.index(given)


class Policy:
    """Keeps the belief of one episode. Actions and observations go by their names, or by their numbers from 0."""

    def __init__(self, model: PolicyModel) -> None:
        self.model = model
        self.problem = model.problem
        self.reset()

    def reset(self) -> str:
        """Begin an episode, and give its first action."""
        self.belief = self.problem.start.copy()
        return self.action

    @property
    def action(self) -> str:
        """What to do now."""
        return self.problem.actions[self.model.scores(self.belief).argmax()]

    def step(self, observation: str | int, action: str | int | None = None) -> str:
        """Take in what was seen after the last action, or after `action` if another was taken, and give the next."""
        problem = self.problem
        count = len(self.belief)
        done = _number(self.action if action is None else action, problem.actions, "action")
        seen = _number(observation, problem.observations, "observation")
        moves = problem.moves[done]
        sights = problem.sights[done]
        reached = np.bincount(moves.columns, self.belief[moves.rows] * moves.values, count)
        likelihood = np.bincount(sights.rows, sights.values * (sights.columns == seen), count)
        belief = reached * likelihood
        if not belief.sum() > 0:
            raise InputError(
                f"the observation {problem.observations[seen]!r} is impossible after {problem.actions[done]!r} in any "
                "state that is still believed possible; the belief is unchanged. Check T and O, or call reset()"
            )
        self.belief = belief / belief.sum()
        return self.action
