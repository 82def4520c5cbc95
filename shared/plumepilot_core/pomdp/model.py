"""A policy's folder: model.json, the problem, and its rules or layers. See docs/formats.md."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plumepilot_core.errors import InputError, suggest
from plumepilot_core.files.csv_tables import as_text, format_table, read_table
from plumepilot_core.folders.common import About, format_about
from plumepilot_core.folders.layers import format_layer, read_layer
from plumepilot_core.maths.arrays import Array, Namespace, Params
from plumepilot_core.pomdp.groups import LISTED, Groups, format_groups, listing, members_of, read_groups
from plumepilot_core.pomdp.problem import Problem, format_problem
from plumepilot_core.pomdp.reader import read_problem
from plumepilot_core.rules.table import (
    LARGEST,
    RuleTable,
    blank_rules,
    check_count,
    format_rules,
    identifier,
    plain_layout,
    read_rules,
    shortest,
)
from plumepilot_core.rules.variables import Variable

POLICY_KINDS = {
    "votes": "rules that each vote for one action of a POMDP",
    "fdms": "the paper's fuzzy decision making system, with a value for each action of a POMDP",
    "q-network": "a value for each action of a POMDP, from a table or a network",
}
CONDITIONS, MOST_RULES = 3, 5000
TERMS = "surely not|probably not|perhaps|probably|surely"


class Condition(NamedTuple):
    """A Gaussian set on a group's probability."""

    group: str
    centre: float
    width: float


class Vote(NamedTuple):
    conditions: tuple[Condition, ...]
    action: int
    weight: float


@dataclass(frozen=True)
class PolicyModel:
    kind: str
    problem: Problem
    groups: Groups = field(default_factory=dict)  # these two of the kind `votes`
    votes: tuple[Vote, ...] = ()
    params: Params = field(default_factory=dict)  # an FDMS's rule table, or a network's layers
    training: dict[str, Any] = field(default_factory=dict)

    @property
    def kind_name(self) -> str:
        return self.kind

    @property
    def tables(self) -> dict[str, RuleTable]:
        return {"rules": self.table} if self.table else {}

    @property
    def rule_count(self) -> int | None:
        return len(self.table.rule_names) if self.table else None

    @cached_property
    def watched(self) -> Groups:
        """The groups whose probabilities are the inputs."""
        if self.kind != "votes":
            return {listing(self.problem.states, [n]): (n,) for n in range(len(self.problem.states))}
        used = {each.group: self.groups[each.group] for vote in self.votes for each in vote.conditions}
        return used or {listing(self.problem.states, [0]): (0,)}  # other programs want one at least

    @property
    def variables(self) -> tuple[tuple[Variable, ...], tuple[Variable, ...]]:
        span = float(np.abs(self.problem.rewards).max() / max(1 - self.problem.discount, 1e-3)) + 1
        low, high, what = (0, 1, "share of the votes for") if self.kind == "votes" else (-span, span, "value of")
        inputs = (
            Variable(identifier(f"p{n}_{name}"), 0, 1, "", f"probability of: {name}", f"it is {TERMS}")
            for n, name in enumerate(self.watched)
        )
        actions = enumerate(self.problem.actions)
        return tuple(inputs), tuple(
            Variable(identifier(f"a{n}_{a}"), low, high, "", f"{what} {a}", "{}") for n, a in actions
        )

    @cached_property
    def table(self) -> RuleTable | None:
        """As plain TSK rules with an output for each action. The action with the largest is taken."""
        if self.kind == "q-network":
            return None
        layout, params = plain_layout(*self.variables, MOST_RULES), self.params
        if self.kind == "votes":
            params, inputs = blank_rules(layout, len(self.votes)), list(self.watched)
            for r, (conditions, action, weight) in enumerate(self.votes):
                params["constants"][:, r], params["weight"][r] = np.arange(len(layout.outputs)) == action, weight
                for group, centre, width in conditions:
                    params["centres"][inputs.index(group), r], params["widths"][inputs.index(group), r] = centre, width
        return RuleTable(self.kind, layout, tuple(f"rule {r + 1}" for r in range(len(params["weight"]))), params)

    def scores(self, beliefs: np.ndarray) -> np.ndarray:
        """[actions, ...], from [states, ...]."""
        if not self.table:
            return network(np, self.params, beliefs.reshape(len(beliefs), -1)).reshape(-1, *beliefs.shape[1:])
        members, starts = self._members
        outputs = self.table.infer(np.add.reduceat(beliefs[members], starts))
        return np.array(np.broadcast_arrays(beliefs[0], *outputs)[1:])

    @cached_property
    def _members(self) -> tuple[np.ndarray, np.ndarray]:
        groups = list(self.watched.values())
        return np.concatenate(groups), np.cumsum([0, *map(len, groups[:-1])])


def network(xp: Namespace, layers: Params, inputs: Array) -> Array:
    """Each layer is [inputs and a bias, units], and `inputs` are [inputs, readings].

    All but the last pass through tanh.
    """
    for n, layer in enumerate(layers.values()):
        inputs = layer[:-1].T @ inputs + layer[-1][:, None]
        inputs = inputs if n == len(layers) - 1 else xp.tanh(inputs)
    return inputs


def _units(model: PolicyModel, hidden: int) -> list[list[str]]:
    inputs, outputs = ([each.name for each in part] for part in model.variables)
    return [inputs, *[[f"h{n + 1}" for n in range(hidden)]] * bool(hidden), outputs]


def _read_votes(folder: Path, problem: Problem) -> tuple[Groups, tuple[Vote, ...]]:
    path, states = folder / "rules.csv", {name: n for n, name in enumerate(problem.states)}
    groups = dict(read_groups(folder / "groups.csv", problem.states))
    header, rows, *_ = read_table(path, ["then", "weight"])
    known = [
        "then",
        "weight",
        "note",
        "notes",
        *(f"{part}_{n + 1}" for n in range(CONDITIONS) for part in ("if", "centre", "width")),
    ]
    for name in set(header) - set(known):
        raise InputError(f"{path}: unknown column {name!r}; {suggest(name, known)}")
    if not 1 <= len(rows) <= MOST_RULES:
        raise InputError(f"{path}: has {len(rows)} rules, but must have 1 to {MOST_RULES}")
    votes = []
    for row in rows:
        conditions = []
        for n in range(1, CONDITIONS + 1):
            if not (group := row.text(f"if_{n}")):
                if row.text(f"centre_{n}") or row.text(f"width_{n}"):
                    raise InputError(f"{row.place}: 'if_{n}' is empty, but its centre or width is not")
                continue
            if group not in groups:
                groups[group] = members_of(group.removeprefix("state ").split(" or "), states, row.place, groups)
            conditions.append(Condition(group, row.number(f"centre_{n}", -10, 10), row.number(f"width_{n}", 1e-4, 1e3)))
        if len({each.group for each in conditions}) < len(conditions):
            raise InputError(f"{row.place}: has two conditions on one group")
        if (action := row.text("then")) not in problem.actions:
            raise InputError(f"{row.place}: {action!r} is no action of the problem; {suggest(action, problem.actions)}")
        votes.append(Vote(tuple(conditions), problem.actions.index(action), row.number("weight", 1 / LARGEST, LARGEST)))
    return groups, tuple(votes)


def _format_votes(model: PolicyModel) -> dict[str, str]:
    header, states = (
        [f"{part}_{n + 1}" for n in range(CONDITIONS) for part in ("if", "centre", "width")],
        model.problem.states,
    )
    rows = [[*header, "then", "weight"]]
    for conditions, action, weight in model.votes:
        cells = [
            cell for group, centre, width in conditions for cell in (as_text(group), shortest(centre), shortest(width))
        ]
        rows.append([*cells, *[""] * (len(header) - len(cells)), model.problem.actions[action], shortest(weight)])
    named = {name: some for name, some in model.watched.items() if len(some) > LISTED or name != listing(states, some)}
    return {"rules.csv": format_table(rows), "groups.csv": format_groups(named, states)}


def read_policy(folder: Path, about: About) -> PolicyModel:
    problem = read_problem(folder / "problem.pomdp")
    groups, votes = _read_votes(folder, problem) if about["kind"] == "votes" else ({}, ())
    model = PolicyModel(about["kind"], problem, groups, votes, training=about["training"])
    if model.kind == "fdms":
        model.params.update(read_rules(folder / "rules.csv", plain_layout(*model.variables, MOST_RULES))[1])
    elif model.kind == "q-network":
        if type(hidden := about.get("hidden")) is not int or not 0 <= hidden <= 1000:
            raise InputError(f"{folder / 'model.json'}: 'hidden' must be a number of units up to 1000, not {hidden!r}")
        units = _units(model, hidden)
        for n, (takes, gives) in enumerate(pairwise(units), 1):
            model.params[f"layer{n}"] = read_layer(folder / f"layer{n}.csv", takes, gives)
    if model.table:
        check_count(folder / "rules.csv", len(model.table.rule_names), about.get("rules"))
    return model


def policy_files(model: PolicyModel) -> dict[str, str]:
    files, more = {"problem.pomdp": format_problem(model.problem)}, dict[str, Any]()
    if model.table:
        more["rules"] = model.rule_count
        files |= (
            _format_votes(model)
            if model.votes
            else {"rules.csv": format_rules(model.table.layout, model.table.rule_names, model.params)}
        )
    else:
        more["hidden"] = model.params["layer1"].shape[1] * (len(model.params) > 1)
        units = _units(model, more["hidden"])
        files |= {
            f"{name}.csv": format_layer(layer, *units[n : n + 2])
            for n, (name, layer) in enumerate(model.params.items())
        }
    more |= {
        part: [each.listed for each in listed]
        for part, listed in zip(("inputs", "outputs"), model.variables, strict=True)
    }
    return files | {"model.json": format_about(model.kind, POLICY_KINDS[model.kind], more, model.training)}
