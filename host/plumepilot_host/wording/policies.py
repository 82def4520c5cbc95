"""A policy's rules in words."""

import numpy as np

from plumepilot_core.pomdp.groups import listing
from plumepilot_core.pomdp.model import Condition, PolicyModel
from plumepilot_core.rules.table import shortest
from plumepilot_host.wording.tables import Rule, figure

HOW_TO_READ = {
    "votes": (
        "Each condition is a Gaussian set on the total probability of some states, given as centre ± standard "
        "deviation. "
        "A rule votes for its action with its weight times the product of its memberships. The largest sum of "
        "votes wins."
    ),
    "fdms": (
        "Each condition is a Gaussian set on a state's probability, given as centre ± standard deviation; those "
        "centred near "
        "0 are left unsaid. An action's value is the mean of the rules' values, weighted by their firing, and "
        "the best is taken."
    ),
}
TERMS = {
    0.1: "hardly",
    0.4: "possibly",
    0.6: "perhaps",
    0.85: "likely",
    np.inf: "probably",
}  # by the centre's upper end


def clause(condition: Condition) -> str:
    group, centre, width = condition
    term = next(word for end, word in TERMS.items() if centre < end)
    return f"{'probably not' if term == 'hardly' else term} {group} [{figure(centre)} ± {figure(width)}]"


def describe(model: PolicyModel) -> list[Rule]:
    actions, params = model.problem.actions, model.params
    actions = tuple("action " * name.isdecimal() + name for name in actions)
    if model.kind == "votes":
        return [
            Rule(
                actions[vote.action],
                list(map(clause, vote.conditions)),
                [actions[vote.action]],
                f"weight {shortest(vote.weight)}",
            )
            for vote in model.votes
        ]
    rules, threshold = [], float(model.training.get("threshold", 0))
    for r, (centres, widths, values) in enumerate(
        zip(*(params[part].T for part in ("centres", "widths", "constants")), strict=True)
    ):
        said = [Condition(*each) for each in zip(model.watched, centres, widths, strict=True) if each[1] >= 0.1]
        good = " OR ".join(actions[a] for a in np.argsort(-values) if values[a] >= values.max() - threshold)
        numbers = ", ".join(f"{name} {figure(value)}" for name, value in zip(actions, values, strict=True))
        rules.append(
            Rule(
                good,
                list(map(clause, said)) or ["no state stands out"],
                [good],
                f"weight {figure(params['weight'][r])}; values: {numbers}",
            )
        )
    return rules


def named(model: PolicyModel) -> dict[str, str]:
    """The states of each group that has a name."""
    states = model.problem.states
    return {
        name: " ".join(states[n] for n in some) for name, some in model.watched.items() if name != listing(states, some)
    }
