"""A model's rules in words, generated from its numbers, and how often each one leads."""

import re
from typing import NamedTuple

import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.model import Model
from plumepilot_core.parts import RuleLayout, Variable
from plumepilot_host.compute import in_parallel
from plumepilot_host.sim import rollout
from plumepilot_host.sim.draw import Purpose
from plumepilot_host.sim.scenario import Scenario
from plumepilot_host.sim.trials import batch_size, make_trials

HOW_TO_READ = {
    "plume": (
        "Each condition is a Gaussian set, given as centre ± standard deviation. A rule's say is its weight times the "
        "product of its memberships. The move is the mean of the conclusions, weighted by that say and then kept "
        "within each output's range. A step is max_step."
    ),
    "mcotsk": (
        "Each condition is a Gaussian set, given as centre ± standard deviation. The rules' firing is layer-normalised "
        "and cut at zero, so their says do not sum to 1. The weighted conclusions and a bias are summed, and tanh maps "
        "each sum into its output's range."
    ),
}


class Rule(NamedTuple):
    name: str
    conditions: list[str]
    conclusions: list[str]
    factors: str  # the rule's further numbers

    @property
    def parts(self) -> tuple[str, str]:
        return (
            f"IF {' AND '.join(self.conditions) or 'anything'}",
            f"THEN {', '.join(self.conclusions)} ({self.factors})",
        )

    @property
    def sentence(self) -> str:
        return " ".join(self.parts)


def layout_of(model: Model) -> RuleLayout:
    if model.kind.rules is None:
        raise InputError(f"{model.kind.name} has no rule table; its numbers are explained in its settings.csv")
    model.need_table("put into words")
    return model.kind.rules


def _figure(value: float) -> str:
    return np.format_float_positional(value, precision=3, unique=False, fractional=False, trim="-")


def clause(variable: Variable, centre: float) -> str:
    """The words for the nearest of the variable's terms."""
    subject, verb, rest = re.split(r" (is|are|was) ", variable.words, maxsplit=1)
    terms = rest.split("|")
    place = np.clip((centre - variable.low) / (variable.high - variable.low), 0, 1)
    return f"{subject} {verb} {terms[round(place * (len(terms) - 1))]}"


def describe(model: Model) -> list[Rule]:
    layout, params, rules = layout_of(model), model.params, []
    for r, name in enumerate(model.rule_names):
        conditions = [
            f"{clause(v, centre)} [{v.name} {_figure(centre)} ± {_figure(width)}{' ' * bool(v.unit)}{v.unit}]"
            for v, centre, width in zip(layout.inputs, params["centres"][:, r], params["widths"][:, r], strict=True)
            if not np.isnan(centre)
        ]
        conclusions = []
        for p, output in enumerate(layout.outputs):
            slopes = zip(layout.inputs, np.nan_to_num(params["slopes"][p, :, r]), strict=True)
            terms = "".join(f" {'+' if k > 0 else '-'} {_figure(abs(k))} {v.name}" for v, k in slopes if k)
            constant = _figure(params["constants"][p, r])
            conclusions.append(output.words.format(f"({constant}{terms})" if terms else constant))
        factors = ", ".join(f"{column.name} {_figure(params[column.name][r])}" for column in layout.columns)
        rules.append(Rule(name, conditions, conclusions, factors))
    return rules


def leading(model: Model, scenario: Scenario, trials: int, seed: int = 0) -> np.ndarray:
    """The share of the decisions in which each rule has the largest say."""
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
