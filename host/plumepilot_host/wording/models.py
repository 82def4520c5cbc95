"""What `rules` shows of any model: its tables in words, and how often each of a tracker's rules leads."""

import difflib
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from plumepilot_core.catalogue import AnyModel, load_belief
from plumepilot_core.errors import InputError
from plumepilot_core.moves.outlook import DRIFT
from plumepilot_core.pomdp.model import PolicyModel
from plumepilot_core.rules.table import RuleTable
from plumepilot_core.rules.variables import Variable
from plumepilot_core.sensing.known import STAND_OFF
from plumepilot_core.source.belief import SPOT_METRES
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
        raise InputError(
            f"a model of the kind {model.kind_name} has no rule table to be {use}; "
            "its folder's CSV files have its numbers"
        )
    return tables


def in_words(model: AnyModel) -> list[Worded]:
    tables = need_tables(model, "put into words")
    return [_worded(model, table) for table in tables.values()]


def _worded(model: AnyModel, table: RuleTable) -> Worded:
    if isinstance(model, PolicyModel):
        how_to_read = policy_words.HOW_TO_READ[model.kind]
        return Worded(table, policy_words.describe(model), how_to_read, policy_words.named(model))
    how_to_read = HOW_TO_READ.get(table.name, HOW_TO_READ["worded" if table.layout.worded else "plain"])
    terms = {each.name: _meaning(each) for each in (*table.layout.inputs, *table.layout.outputs)}
    if isinstance(model, TrackerModel):
        how_to_read += " A step is max_step."
        terms |= _beyond_the_rules()
    return Worded(table, describe(table), how_to_read, terms)


def _meaning(each: Variable) -> str:
    if not each.terms:
        limits = f"{each.low:g} to {each.high:g} {each.unit}".strip()
        return f"{each.meaning} ({limits})".strip()
    terms = ", ".join(f"{term.name} is about {term.centre:g} {each.unit}".strip() for term in each.terms)
    return f"{each.meaning} ({terms})"


def _beyond_the_rules() -> dict[str, str]:
    """What every tracker does, whatever its rules say."""
    sure, at_last = (float(load_belief().params[name]) for name in ("sure", "sure_at_last"))
    return {
        "declaring": (
            f"It declares the source when the belief gives one spot a chance of {sure:.1%}, or down to "
            f"{at_last:.0%} if that spot has led for long. Indoors the spot has a radius of {SPOT_METRES:g} m. "
            "It waits while the gas sensor is stuck, or the wind turns with the robot."
        ),
        "stand-off": (
            f"It marks down each heading by the chance that the move ends within the stand-off of a source, which "
            f"is {STAND_OFF:g} m on a robot. It also keeps {100 * DRIFT:g} cm farther from the walls for each metre "
            "that it has driven."
        ),
    }


def changes_in_words(before: AnyModel, after: AnyModel) -> list[str]:
    """A line for each rule; of policies, the lines that have gone and come."""
    old = need_tables(before, "compared")
    new = need_tables(after, "compared")
    if isinstance(before, PolicyModel) and isinstance(after, PolicyModel):
        differences = difflib.ndiff(_all_lines(before), _all_lines(after))
        return [line for line in differences if line.startswith(("+", "-"))] or ["The rules are the same."]
    if not all(name in old and _alike(old[name], table) for name, table in new.items()):
        raise InputError("only models with the same inputs, outputs and number of rules can be compared")
    lines = []
    for name, table in new.items():
        which_table = f"{name}, " if len(new) > 1 else ""
        for rule, cells in changes(old[name], table).items():
            changed = "; ".join(f"{column} {_cell(was)} -> {_cell(now)}" for column, was, now in cells)
            lines.append(f"{which_table}{rule}: {changed or 'the same'}")
    return lines


def _all_lines(policy: PolicyModel) -> list[str]:
    (worded,) = in_words(policy)
    terms = [f"{name}: {meaning}" for name, meaning in worded.terms.items()]
    return [rule.sentence for rule in worded.rules] + terms


def _alike(old: RuleTable, new: RuleTable) -> bool:
    same_size = old.params["constants"].shape == new.params["constants"].shape
    return same_size and old.layout.inputs == new.layout.inputs


def _cell(number: float) -> str:
    return "blank" if np.isnan(number) else figure(number)


def leading(model: TrackerModel, scenario: Scenario, trials: int, seed: int = 0) -> np.ndarray:
    """The share of the decisions in which each rule has the largest say."""
    from plumepilot_host.scenarios.draw_plume import Purpose
    from plumepilot_host.sim.plume import rollout
    from plumepilot_host.sim.plume.trials import batch_size, make_trials
    from plumepilot_host.support.compute import in_parallel

    size = batch_size(scenario)

    def count(first: int) -> np.ndarray:
        batch = make_trials(scenario, Purpose.EVALUATE, seed, range(first, first + size))
        steps = rollout.trace(model.kind, rollout.one_member(model.params), load_belief().params, batch)[1]
        leader, going = (
            np.argmax(steps.shares, axis=1)[:, : trials - first],
            np.asarray(steps.going)[:, : trials - first],
        )
        return np.bincount(leader[going], minlength=len(model.rule_names))

    counts = np.sum(list(in_parallel(count, range(0, trials, size))), axis=0)
    return counts / counts.sum()
