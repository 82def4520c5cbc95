"""What `rules` shows of any model: its tables in words, and how often each of a tracker's rules leads."""

import difflib
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from plumepilot_core.catalogue import AnyModel
from plumepilot_core.errors import InputError
from plumepilot_core.pomdp.model import PolicyModel
from plumepilot_core.rules.table import RuleTable
from plumepilot_core.trackers.model import TrackerModel
from plumepilot_host.wording import policies as policy_words
from plumepilot_host.wording.tables import HOW_TO_READ, Rule, changes, describe, figure

if TYPE_CHECKING:
    from plumepilot_host.scenarios.plume import Scenario


class Worded(NamedTuple):
    table: RuleTable
    rules: list[Rule]
    how_to_read: str
    terms: dict[str, str]  # what the names in the rules mean


def need_tables(model: AnyModel, use: str) -> dict[str, RuleTable]:
    if isinstance(model, TrackerModel):
        model.need_table(use)
    if not (tables := model.tables):
        kind = model.kind if isinstance(model.kind, str) else model.kind.name
        raise InputError(
            f"a model of the kind {kind} has no rule table to be {use}; its folder's CSV files have its numbers"
        )
    return tables


def in_words(model: AnyModel) -> list[Worded]:
    tables = need_tables(model, "put into words").values()
    if isinstance(model, PolicyModel):
        words = policy_words.describe(model), policy_words.HOW_TO_READ[model.kind], policy_words.named(model)
        return [Worded(table, *words) for table in tables]

    def worded(table: RuleTable) -> Worded:
        how = HOW_TO_READ.get(table.name, HOW_TO_READ["plain"]) + " A step is max_step." * (table.name == "plume")
        variables = *table.layout.inputs, *table.layout.outputs
        terms = {v.name: f"{v.meaning} ({f'{v.low:g} to {v.high:g} {v.unit}'.strip()})".strip() for v in variables}
        return Worded(table, describe(table), how, terms)

    return list(map(worded, tables))


def changes_in_words(before: AnyModel, after: AnyModel) -> list[str]:
    """A line for each rule; of policies, the lines that have gone and come."""
    old, new = (need_tables(model, "compared") for model in (before, after))
    if isinstance(before, PolicyModel) and isinstance(after, PolicyModel):
        lines = (
            [*(r.sentence for r in w.rules), *map(": ".join, w.terms.items())]
            for w in (*in_words(before), *in_words(after))
        )
        return [line for line in difflib.ndiff(next(lines), next(lines)) if line[0] in "+-"] or [
            "The rules are the same."
        ]
    if any(
        name not in old
        or old[name].params["constants"].shape != t.params["constants"].shape
        or old[name].layout.inputs != t.layout.inputs
        for name, t in new.items()
    ):
        raise InputError("only models with the same inputs, outputs and number of rules can be compared")

    def value(number: float) -> str:
        return "blank" if np.isnan(number) else figure(number)

    return [
        f"{name}, " * (len(new) > 1)
        + f"{rule}: "
        + ("; ".join(f"{c} {value(a)} -> {value(b)}" for c, a, b in cells) or "the same")
        for name in new
        for rule, cells in changes(old[name], new[name]).items()
    ]


def leading(model: TrackerModel, scenario: Scenario, trials: int, seed: int = 0) -> np.ndarray:
    """The share of the decisions in which each rule has the largest say."""
    from plumepilot_host.scenarios.draw_plume import Purpose
    from plumepilot_host.sim.plume import rollout
    from plumepilot_host.sim.plume.trials import batch_size, make_trials
    from plumepilot_host.support.compute import in_parallel

    size = batch_size(scenario)

    def count(first: int) -> np.ndarray:
        batch = make_trials(scenario, Purpose.EVALUATE, seed, range(first, first + size))
        steps = rollout.trace(model.kind, rollout.one_member(model.params), batch)[1]
        leader, going = (
            np.argmax(steps.shares, axis=1)[:, : trials - first],
            np.asarray(steps.going)[:, : trials - first],
        )
        return np.bincount(leader[going], minlength=len(model.rule_names))

    counts = np.sum(list(in_parallel(count, range(0, trials, size))), axis=0)
    return counts / counts.sum()
