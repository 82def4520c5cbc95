"""The default method: the fewest voting rules that do nearly as well as any.

A point-based solver gives each action's value. Rules are grown one by one against it, refitted, and tried; what they
then meet joins their lessons, as in DAgger.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from plumepilot_core.pomdp.groups import Groups, listing
from plumepilot_core.pomdp.model import Condition, PolicyModel, Vote
from plumepilot_host.pomdp.dynamics import Beliefs, Dynamics
from plumepilot_host.pomdp.lessons import Lessons, meet, merged
from plumepilot_host.pomdp.naming import named_groups
from plumepilot_host.pomdp.solver import ROUNDS, Solver
from plumepilot_host.pomdp.voters import Panel, Teacher, Voter

MOST_RULES = 128
WITHIN = 0.01  # the share of the best value that may be given up for fewer rules
OF_GAIN = 0.03  # and the share of what the solver gains over acting blindly
SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128)
EPISODES = 150  # in one batch
NEW_LESSONS = 1500  # beliefs that one batch gives
LESSONS = 4000  # beliefs that are held
FADE = 0.7  # of the old lessons' weight, with each new batch
POLISH = 4  # further rounds at the size of a budget


class Tried(NamedTuple):
    value: float
    model: PolicyModel


@dataclass
class Distilled:
    """Filled in as `distil` runs."""

    solver_value: float = math.nan
    blind_value: float = math.nan  # of the best action, taken always
    tried: dict[int, Tried] = field(default_factory=dict)  # the best of each size

    def best_value(self, most_rules: float = math.inf) -> float:
        return max((tried.value for size, tried in self.tried.items() if size <= most_rules), default=-math.inf)

    def slack(self, value: float) -> float:
        """What may be given up for fewer rules. A large reward that any policy gets must not hide what matters."""
        share = 0.7 * WITHIN * abs(value)  # the rest is for the error of the estimates
        return min(share, OF_GAIN * (self.solver_value - self.blind_value) + 1e-5 * abs(value))

    def is_enough(self, size: int, value: float) -> bool:
        """Whether more rules are not worth trying, after so many gave this value."""
        slack = self.slack(self.solver_value)
        if value >= self.solver_value - slack / 2:
            return True
        # It is also enough if three times the rules have brought nothing.
        earlier = self.best_value(size // 3)
        return earlier >= max(self.best_value() - slack / 2, self.solver_value - 5 * slack)

    @property
    def chosen(self) -> Tried:
        """The smallest that does nearly as well as the best."""
        best = self.best_value()
        good_sizes = [size for size, tried in self.tried.items() if tried.value >= best - self.slack(best)]
        return self.tried[min(good_sizes)]


def sizes_up_to(budget: int) -> list[int]:
    smaller = [size for size in SIZES if size < budget]
    rounds = 1 + POLISH if budget < MOST_RULES else 1
    return smaller + [budget] * rounds


def steps_of(budget: int) -> int:
    return ROUNDS + len(sizes_up_to(budget))


def _rounded(voters: Sequence[Voter]) -> list[Voter]:
    """To the three figures that are printed, so that the printed table is the policy."""

    def figures(value: float) -> float:
        return float(f"{value:.3g}")

    return [
        voter._replace(
            centres=tuple(round(float(centre), 3) for centre in voter.centres),
            widths=tuple(figures(width) for width in voter.widths),
            log_weight=math.log(figures(math.exp(voter.log_weight))),
        )
        for voter in sorted(voters, key=lambda voter: (voter.action, len(voter.groups)))
    ]


def _model(dynamics: Dynamics, voters: Sequence[Voter], named: Groups) -> PolicyModel:
    names = {group: listing(dynamics.problem.states, group) for voter in voters for group in voter.groups}
    names |= {group: name for name, group in named.items() if group in names}
    votes = []
    for voter in voters:
        sets = zip(voter.groups, voter.centres, voter.widths, strict=True)
        conditions = tuple(Condition(names[group], centre, width) for group, centre, width in sets)
        votes.append(Vote(conditions, voter.action, math.exp(voter.log_weight)))
    groups = {name: group for group, name in names.items()}
    return PolicyModel("votes", dynamics.problem, groups, tuple(votes))


def _resized(teacher: Teacher, voters: list[Voter], size: int, random: np.random.Generator) -> list[Voter]:
    """They grow past the size and are cut back, which gives early rules a chance to be replaced."""
    while size > 1 and len(voters) < size + 2 + size // 10:
        voters = teacher.with_another(voters, random)
        if len(voters) < 12 or len(voters) % (len(voters) // 8) == 0:
            voters = teacher.refit(voters, 10)
    while len(voters) > size:
        voters = teacher.without_weakest(voters)
    return teacher.refit(voters, 40)


def _try(solver: Solver, voters: list[Voter], to_beat: float, random: np.random.Generator) -> tuple[Lessons, float]:
    """What the rules meet, and their value."""

    def choose(beliefs: Beliefs) -> np.ndarray:
        return Panel(voters, beliefs, solver.dynamics.actions).choose()

    met, value = meet(solver, choose, EPISODES, NEW_LESSONS, random)
    if value > to_beat and len(voters) > 1:
        # Those that are to be the best are tried again, so that luck does not choose them.
        met, again = meet(solver, choose, 4 * EPISODES, 2 * NEW_LESSONS, random)
        value = (value + 4 * again) / 5
    return met, value


def distil(dynamics: Dynamics, budget: int, own: Groups, seed: int, result: Distilled) -> Iterator[tuple[int, str]]:
    """Yields the steps done, and a word on them."""
    random = np.random.default_rng(seed)
    solver = Solver(dynamics)
    for done in solver.solve(random):
        yield done, f"solving: {dynamics.problem.sign * solver.value:.4g}"
    result.solver_value = solver.value
    result.blind_value = solver.blind_value

    batches = [meet(solver, solver.choose, EPISODES, NEW_LESSONS, random, stray)[0] for stray in (0, 0.1)]
    lessons = merged(batches, LESSONS, random)
    named = named_groups(dynamics, own)
    teacher = Teacher(lessons, list(named.values()))
    voters = teacher.first()
    for done, size in enumerate(sizes_up_to(budget), ROUNDS + 1):
        voters = _resized(teacher, voters, size, random)
        table = _rounded(voters)
        met, value = _try(solver, table, result.best_value(), random)
        if size not in result.tried or value > result.tried[size].value:
            result.tried[size] = Tried(value, _model(dynamics, table, named))
        yield done, f"{size} rules: {dynamics.problem.sign * value:.4g}"
        if result.is_enough(size, value):
            return
        old = lessons._replace(weights=FADE * lessons.weights)
        new = met._replace(weights=0.5 * met.weights)
        lessons = merged([old, new], LESSONS, random)
        teacher = Teacher(lessons, list(named.values()))
