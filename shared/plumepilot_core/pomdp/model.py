"""A policy's folder: model.json, the problem, and its rules or layers. See docs/formats.md."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plumepilot_core.errors import InputError, suggest
from plumepilot_core.files.csv_tables import Row, as_text, format_table, read_table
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
from plumepilot_core.rules.variables import RuleLayout, Variable

POLICY_KINDS = {
    "votes": "rules that each vote for one action of a POMDP",
    "fdms": "the paper's fuzzy decision making system, with a value for each action of a POMDP",
    "q-network": "a value for each action of a POMDP, from a table or a network",
}
CONDITIONS = 3  # the most that a vote has
CONDITION_COLUMNS = [f"{part}_{n + 1}" for n in range(CONDITIONS) for part in ("if", "centre", "width")]
MOST_RULES = 5000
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
        """The inputs, and an output for each action."""
        span = float(np.abs(self.problem.rewards).max() / max(1 - self.problem.discount, 1e-3)) + 1
        low, high = (0, 1) if self.kind == "votes" else (-span, span)
        what = "share of the votes for" if self.kind == "votes" else "value of"
        inputs = tuple(
            Variable(identifier(f"p{n}_{name}"), 0, 1, "", f"probability of: {name}", f"it is {TERMS}")
            for n, name in enumerate(self.watched)
        )
        outputs = tuple(
            Variable(identifier(f"a{n}_{action}"), low, high, "", f"{what} {action}", "{}")
            for n, action in enumerate(self.problem.actions)
        )
        return inputs, outputs

    @property
    def layout(self) -> RuleLayout:
        inputs, outputs = self.variables
        return plain_layout(inputs, outputs, MOST_RULES)

    @cached_property
    def table(self) -> RuleTable | None:
        """As plain TSK rules with an output for each action. The action with the largest is taken."""
        if self.kind == "q-network":
            return None
        layout = self.layout
        params = self._votes_as_rules(layout) if self.kind == "votes" else self.params
        names = tuple(f"rule {n + 1}" for n in range(len(params["weight"])))
        return RuleTable(self.kind, layout, names, params)

    def _votes_as_rules(self, layout: RuleLayout) -> Params:
        params = blank_rules(layout, len(self.votes))
        inputs = list(self.watched)
        for rule, vote in enumerate(self.votes):
            params["constants"][:, rule] = np.arange(len(layout.outputs)) == vote.action
            params["weight"][rule] = vote.weight
            for condition in vote.conditions:
                watched = inputs.index(condition.group)
                params["centres"][watched, rule] = condition.centre
                params["widths"][watched, rule] = condition.width
        return params

    def scores(self, beliefs: np.ndarray) -> np.ndarray:
        """[actions, ...], from [states, ...]."""
        if not self.table:
            return network(np, self.params, beliefs.reshape(len(beliefs), -1)).reshape(-1, *beliefs.shape[1:])
        members, starts = self._members
        outputs = self.table.infer(np.add.reduceat(beliefs[members], starts))
        # A constant output is spread over the batch.
        _, *scores = np.broadcast_arrays(beliefs[0], *outputs)
        return np.array(scores)

    @cached_property
    def _members(self) -> tuple[np.ndarray, np.ndarray]:
        """The states of all the watched groups in a row, and where each group starts."""
        groups = list(self.watched.values())
        return np.concatenate(groups), np.cumsum([0, *map(len, groups[:-1])])


def network(xp: Namespace, layers: Params, inputs: Array) -> Array:
    """Each layer is [inputs and a bias, units], and `inputs` are [inputs, readings].

    All but the last pass through tanh.
    """
    for n, layer in enumerate(layers.values()):
        inputs = layer[:-1].T @ inputs + layer[-1][:, None]
        if n < len(layers) - 1:
            inputs = xp.tanh(inputs)
    return inputs


def _units(model: PolicyModel, hidden: int) -> list[list[str]]:
    """The names of a network's inputs, of its hidden units if it has any, and of its outputs."""
    inputs, outputs = ([each.name for each in part] for part in model.variables)
    if not hidden:
        return [inputs, outputs]
    return [inputs, [f"h{n + 1}" for n in range(hidden)], outputs]


def _read_conditions(row: Row, states: dict[str, int], groups: dict[str, tuple[int, ...]]) -> tuple[Condition, ...]:
    """A group whose name only lists its states is added to `groups`."""
    conditions = []
    for n in range(1, CONDITIONS + 1):
        group = row.text(f"if_{n}")
        if not group:
            if row.text(f"centre_{n}") or row.text(f"width_{n}"):
                raise InputError(f"{row.place}: 'if_{n}' is empty, but its centre or width is not")
            continue
        if group not in groups:
            groups[group] = members_of(group.removeprefix("state ").split(" or "), states, row.place, groups)
        conditions.append(Condition(group, row.number(f"centre_{n}", -10, 10), row.number(f"width_{n}", 1e-4, 1e3)))
    if len({each.group for each in conditions}) < len(conditions):
        raise InputError(f"{row.place}: has two conditions on one group")
    return tuple(conditions)


def _read_votes(folder: Path, problem: Problem) -> tuple[Groups, tuple[Vote, ...]]:
    path = folder / "rules.csv"
    states = {name: n for n, name in enumerate(problem.states)}
    groups = dict(read_groups(folder / "groups.csv", problem.states))
    sheet = read_table(path, ["then", "weight"])
    known = ["then", "weight", "note", "notes", *CONDITION_COLUMNS]
    for name in sheet.header:
        if name not in known:
            raise InputError(f"{path}: unknown column {name!r}; {suggest(name, known)}")
    if not 1 <= len(sheet.rows) <= MOST_RULES:
        raise InputError(f"{path}: has {len(sheet.rows)} rules, but must have 1 to {MOST_RULES}")
    votes = []
    for row in sheet.rows:
        conditions = _read_conditions(row, states, groups)
        action = row.text("then")
        if action not in problem.actions:
            raise InputError(f"{row.place}: {action!r} is no action of the problem; {suggest(action, problem.actions)}")
        votes.append(Vote(conditions, problem.actions.index(action), row.number("weight", 1 / LARGEST, LARGEST)))
    return groups, tuple(votes)


def _format_votes(model: PolicyModel) -> dict[str, str]:
    states = model.problem.states
    rows = [[*CONDITION_COLUMNS, "then", "weight"]]
    for vote in model.votes:
        cells = []
        for condition in vote.conditions:
            cells += [as_text(condition.group), shortest(condition.centre), shortest(condition.width)]
        blanks = [""] * (len(CONDITION_COLUMNS) - len(cells))
        rows.append([*cells, *blanks, model.problem.actions[vote.action], shortest(vote.weight)])
    named = {name: some for name, some in model.watched.items() if len(some) > LISTED or name != listing(states, some)}
    return {"rules.csv": format_table(rows), "groups.csv": format_groups(named, states)}


def read_policy(folder: Path, about: About) -> PolicyModel:
    problem = read_problem(folder / "problem.pomdp")
    groups, votes = _read_votes(folder, problem) if about["kind"] == "votes" else ({}, ())
    model = PolicyModel(about["kind"], problem, groups, votes, training=about["training"])
    if model.kind == "fdms":
        _, params = read_rules(folder / "rules.csv", model.layout)
        model.params.update(params)
    elif model.kind == "q-network":
        hidden = about.get("hidden")
        if type(hidden) is not int or not 0 <= hidden <= 1000:
            raise InputError(f"{folder / 'model.json'}: 'hidden' must be a number of units up to 1000, not {hidden!r}")
        units = _units(model, hidden)
        for n, (takes, gives) in enumerate(pairwise(units), 1):
            model.params[f"layer{n}"] = read_layer(folder / f"layer{n}.csv", takes, gives)
    if model.table:
        check_count(folder / "rules.csv", len(model.table.rule_names), about.get("rules"))
    return model


def policy_files(model: PolicyModel) -> dict[str, str]:
    files = {"problem.pomdp": format_problem(model.problem)}
    more: dict[str, object] = {}
    if model.table:
        more["rules"] = model.rule_count
        if model.votes:
            files |= _format_votes(model)
        else:
            files["rules.csv"] = format_rules(model.table.layout, model.table.rule_names, model.params)
    else:
        hidden = model.params["layer1"].shape[1] if len(model.params) > 1 else 0
        more["hidden"] = hidden
        units = _units(model, hidden)
        for (name, layer), (takes, gives) in zip(model.params.items(), pairwise(units), strict=True):
            files[f"{name}.csv"] = format_layer(layer, takes, gives)
    inputs, outputs = model.variables
    more["inputs"] = [each.listed for each in inputs]
    more["outputs"] = [each.listed for each in outputs]
    return files | {"model.json": format_about(model.kind, POLICY_KINDS[model.kind], more, model.training)}
