"""Random problems of any size."""

import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.pomdp.problem import Cells, Problem

MOST_LINES = 2_000_000  # which keeps the file within what can be read


def random_problem(states: int, actions: int, observations: int, branching: int, discount: float, seed: int) -> Problem:
    """Each action leads to `branching` states at most, and each state shows as many observations, after any action."""
    if actions * states * (min(branching, states) + min(branching, observations) + 1) > MOST_LINES:
        raise InputError(f"the file would have over {MOST_LINES:,} lines; ask for fewer states, actions or branches")
    random = np.random.default_rng(seed)

    def matrix(columns: int) -> Cells:
        count = min(branching, columns)
        # Steps of at least one, that sum to under a full turn, never meet a column twice.
        steps = random.integers(1, columns // count + 1, (states, count)).cumsum(axis=1)
        first = random.integers(columns, size=(states, 1))
        chosen = np.sort((first + steps) % columns)
        shares = random.dirichlet(np.ones(count), states)
        thousandths = 1 + random.multinomial(1000 - count, shares)
        return Cells(np.repeat(np.arange(states), count), chosen.ravel(), thousandths.ravel() / 1000)

    return Problem(
        states=tuple(f"s{n}" for n in range(states)),
        actions=tuple(f"a{n}" for n in range(actions)),
        observations=tuple(f"o{n}" for n in range(observations)),
        discount=discount,
        start=np.full(states, 1 / states),
        moves=tuple(matrix(states) for _ in range(actions)),
        sights=(matrix(observations),) * actions,
        rewards=random.uniform(-1, 1, (actions, states)).round(2),
    )
