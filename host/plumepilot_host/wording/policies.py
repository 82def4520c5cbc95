"""A policy's rules in words."""

import numpy as np

from plumepilot_core.pomdp.groups import listing
from plumepilot_core.pomdp.model import Condition, PolicyModel, Vote
from plumepilot_core.rules.table import shortest
from plumepilot_host.pomdp.words import spoken
from plumepilot_host.wording.tables import Rule, figure

HOW_TO_READ = {
    "votes": (
        "Each condition is a Gaussian set on the total probability of some states, given as centre ± standard "
        "deviation. A rule votes for its action with its weight times the product of its memberships. The largest "
        "sum of votes wins."
    ),
    "fdms": (
        "Each condition is a Gaussian set on a state's probability, given as centre ± standard deviation; those "
        "centred near 0 are left unsaid. An action's value is the mean of the rules' values, weighted by their "
        "firing, and the best is taken."
    ),
}
NEAR_ZERO = 0.1  # a probability
# Each word is for the centres below its number.
TERMS = {NEAR_ZERO: "probably not", 0.4: "possibly", 0.6: "perhaps", 0.85: "likely", np.inf: "probably"}


def clause(condition: Condition) -> str:
    term = next(word for end, word in TERMS.items() if condition.centre < end)
    return f"{term} {condition.group} [{figure(condition.centre)} ± {figure(condition.width)}]"


def _vote_rule(vote: Vote, actions: list[str]) -> Rule:
    action = actions[vote.action]
    conditions = [clause(condition) for condition in vote.conditions]
    return Rule(action, conditions, [action], f"weight {shortest(vote.weight)}")


def _fdms_rule(model: PolicyModel, number: int, actions: list[str]) -> Rule:
    params = model.params
    sets = zip(model.watched, params["centres"][:, number], params["widths"][:, number], strict=True)
    conditions = [clause(Condition(group, centre, width)) for group, centre, width in sets if centre >= NEAR_ZERO]
    values = params["constants"][:, number]
    least = values.max() - float(model.training.get("threshold", 0))
    good = " OR ".join(actions[action] for action in np.argsort(-values) if values[action] >= least)
    numbers = ", ".join(f"{name} {figure(value)}" for name, value in zip(actions, values, strict=True))
    factors = f"weight {figure(params['weight'][number])}; values: {numbers}"
    return Rule(good, conditions or ["no state stands out"], [good], factors)


def describe(model: PolicyModel) -> list[Rule]:
    actions = [spoken(name, "action") for name in model.problem.actions]
    if model.kind == "votes":
        return [_vote_rule(vote, actions) for vote in model.votes]
    return [_fdms_rule(model, number, actions) for number in range(len(model.params["weight"]))]


def named(model: PolicyModel) -> dict[str, str]:
    """The states of each group that has a name."""
    states = model.problem.states
    return {
        name: " ".join(states[n] for n in some) for name, some in model.watched.items() if name != listing(states, some)
    }
