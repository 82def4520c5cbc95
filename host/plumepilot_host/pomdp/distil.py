"""The default method: the fewest voting rules that do nearly as well as any.

A point-based solver gives each action's value. Rules are grown one by one against it, refitted, and tried; what they
then meet joins their lessons, as in DAgger.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from plumepilot_core.pomdp.groups import Groups, listing
from plumepilot_core.pomdp.model import Condition, PolicyModel, Vote
from plumepilot_host.pomdp.dynamics import Choose, Dynamics
from plumepilot_host.pomdp.lessons import meet, merged
from plumepilot_host.pomdp.naming import named_groups
from plumepilot_host.pomdp.solver import ROUNDS, Solver
from plumepilot_host.pomdp.voters import Panel, Teacher, Voter

MOST_RULES, WITHIN, OF_GAIN = 128, 0.01, 0.03
SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128)
EPISODES, NEW_LESSONS, LESSONS = 150, 1500, 4000
FADE = 0.7  # of the old lessons' weight, with each new batch
POLISH = 4  # further rounds at the size of a budget


@dataclass
class Distilled:
    """Filled in as `distil` runs."""

    solver_value: float = math.nan
    blind_value: float = math.nan  # of the best action, taken always
    tried: dict[int, tuple[float, PolicyModel]] = field(default_factory=dict)  # the best of each size, and its value

    def slack(self, value: float) -> float:
        """What may be given up for fewer rules. A large reward that any policy gets must not hide what matters."""
        share = 0.7 * WITHIN * abs(value)  # the rest is for the error of the estimates
        return min(share, OF_GAIN * (self.solver_value - self.blind_value) + 1e-5 * abs(value))

    @property
    def model(self) -> PolicyModel:
        best = max(value for value, _ in self.tried.values())
        return self.tried[min(size for size, (value, _) in self.tried.items() if value >= best - self.slack(best))][1]


def sizes_up_to(budget: int) -> list[int]:
    return [*(size for size in SIZES if size < budget), *[budget] * (1 + POLISH * (budget < MOST_RULES))]


def steps_of(budget: int) -> int:
    return ROUNDS + len(sizes_up_to(budget))


def _rounded(voters: Sequence[Voter]) -> list[Voter]:
    """To the three figures that are printed, so that the printed table is the policy."""

    def figures(value: float) -> float:
        return float(f"{value:.3g}")

    return [
        Voter(
            v.groups,
            tuple(round(float(c), 3) for c in v.centres),
            tuple(map(figures, v.widths)),
            v.action,
            math.log(figures(math.exp(v.log_weight))),
        )
        for v in sorted(voters, key=lambda voter: (voter.action, len(voter.groups)))
    ]


def _model(dynamics: Dynamics, voters: Sequence[Voter], named: Groups) -> PolicyModel:
    names = {group: listing(dynamics.problem.states, group) for voter in voters for group in voter.groups}
    names |= {group: name for name, group in named.items() if group in names}
    votes = (
        Vote(
            tuple(map(Condition, [names[g] for g in v.groups], v.centres, v.widths, strict=True)),
            v.action,
            math.exp(v.log_weight),
        )
        for v in voters
    )
    return PolicyModel("votes", dynamics.problem, {name: group for group, name in names.items()}, tuple(votes))


def distil(dynamics: Dynamics, budget: int, own: Groups, seed: int, result: Distilled) -> Iterator[tuple[int, str]]:
    """Yields the steps done, and a word on them."""
    random, solver, named = np.random.default_rng(seed), Solver(dynamics), named_groups(dynamics, own)
    for done in solver.solve(random):
        yield done, f"solving: {dynamics.problem.sign * solver.value:.4g}"
    result.solver_value, result.blind_value = solver.value, solver.blind_value
    lessons = merged(
        [meet(solver, solver.choose, EPISODES, NEW_LESSONS, random, stray)[0] for stray in (0, 0.1)], LESSONS, random
    )
    teacher = Teacher(lessons, list(named.values()))
    voters = teacher.first()

    def policy(voters: Sequence[Voter]) -> Choose:
        return lambda beliefs: Panel(voters, beliefs, dynamics.actions).choose()

    for done, size in enumerate(sizes_up_to(budget), ROUNDS + 1):
        # It grows past the size and is cut back, which gives early rules a chance to be replaced.
        while size > 1 and len(voters) < size + 2 + size // 10:
            voters = teacher.with_another(voters, random)
            if len(voters) < 12 or len(voters) % (len(voters) // 8) == 0:
                voters = teacher.refit(voters, 10)
        while len(voters) > size:
            voters = teacher.without_weakest(voters)
        voters = teacher.refit(voters, 40)
        table = _rounded(voters)
        met, value = meet(solver, policy(table), EPISODES, NEW_LESSONS, random)
        if value > max((value for value, _ in result.tried.values()), default=-math.inf) and size > 1:
            # One that is to be the best is tried again, so that luck does not choose it.
            more, again = meet(solver, policy(table), 4 * EPISODES, 2 * NEW_LESSONS, random)
            met, value = more, (value + 4 * again) / 5
        if value > result.tried.get(size, (-math.inf,))[0]:
            result.tried[size] = value, _model(dynamics, table, named)
        yield done, f"{size} rules: {dynamics.problem.sign * value:.4g}"
        if value >= solver.value - result.slack(solver.value) / 2:
            return
        earlier = max((value for n, (value, _) in result.tried.items() if 3 * n <= size), default=-math.inf)
        if earlier >= max(
            max(value for value, _ in result.tried.values()) - result.slack(solver.value) / 2,
            solver.value - 5 * result.slack(solver.value),
        ):
            return  # three times the rules have brought nothing
        lessons = merged(
            [lessons._replace(weights=FADE * lessons.weights), met._replace(weights=0.5 * met.weights)], LESSONS, random
        )
        teacher = Teacher(lessons, list(named.values()))
