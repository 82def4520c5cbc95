"""A rule table in words, generated from its numbers."""

import re
from typing import NamedTuple

import numpy as np

from plumepilot_core.rules.table import RuleTable, cells, term_of
from plumepilot_core.rules.variables import Variable

HOW_TO_READ = {
    "worded": (
        "A rule has its say as far as all of its conditions hold, and the robot does the mean of what the rules "
        "say. In a work area the numbers are points, from 0 to 10: the robot adds them up for each of 16 headings, and "
        "takes the best."
    ),
    "plain": (
        "Each condition is a Gaussian set, given as centre ± standard deviation. A rule's say is its weight times the "
        "product of its memberships. Each output is the mean of the conclusions, weighted by that say and then "
        "kept within its range."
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
            f"THEN {', '.join(self.conclusions)}" + (f" ({self.factors})" if self.factors else ""),
        )

    @property
    def sentence(self) -> str:
        return " ".join(self.parts)


def figure(value: float) -> str:
    return np.format_float_positional(value, precision=3, unique=False, fractional=False, trim="-")


def clause(variable: Variable, centre: float) -> str:
    """The words for the nearest of the variable's terms."""
    subject, verb, rest = re.split(r" (is|are|was) ", variable.words, maxsplit=1)
    terms = rest.split("|")
    place = np.clip((centre - variable.low) / (variable.high - variable.low), 0, 1)
    return f"{subject} {verb} {terms[round(place * (len(terms) - 1))]}"


def _in_fixed_words(table: RuleTable, r: int) -> Rule:
    """A care of 0 points does nothing, and is left out."""
    inputs = zip(table.layout.inputs, table.params["centres"][:, r], strict=True)
    outputs = zip(table.layout.outputs, np.round(table.params["constants"][:, r], 1), strict=True)
    conditions = [each.words.format(term_of(each, centre)) for each, centre in inputs if not np.isnan(centre)]
    conclusions = [
        each.words.format(figure(value))
        for each, value in outputs
        if not np.isnan(value) and (value or each.unit != "points")
    ]
    return Rule(table.rule_names[r], conditions, conclusions or ["do nothing"], "")


def describe(table: RuleTable) -> list[Rule]:
    if table.layout.worded:
        return [_in_fixed_words(table, r) for r in range(len(table.rule_names))]
    layout, params, rules = table.layout, table.params, []
    for r, name in enumerate(table.rule_names):
        conditions = [
            f"{clause(v, centre)} [{v.name} {figure(centre)} ± {figure(width)}{' ' * bool(v.unit)}{v.unit}]"
            for v, centre, width in zip(layout.inputs, params["centres"][:, r], params["widths"][:, r], strict=True)
            if not np.isnan(centre)
        ]
        conclusions = []
        for p, output in enumerate(layout.outputs):
            slopes = zip(layout.inputs, np.nan_to_num(params["slopes"][p, :, r]), strict=True)
            terms = "".join(f" {'+' if k > 0 else '-'} {figure(abs(k))} {v.name}" for v, k in slopes if k)
            constant = figure(params["constants"][p, r])
            conclusions.append(output.words.format(f"({constant}{terms})" if terms else constant))
        factors = ", ".join(f"{column.name} {figure(params[column.name][r])}" for column in layout.columns)
        rules.append(Rule(name, conditions, conclusions, factors))
    return rules


def changes(before: RuleTable, after: RuleTable) -> dict[str, list[tuple[str, float, float]]]:
    """For each rule, the columns that differ in their first three figures, with both values."""
    columns = [
        (name, before.params[array][index], after.params[array][index]) for name, array, index in cells(after.layout)
    ]
    return {
        f"{r + 1}. {rule}": [
            (name, float(old[r]), float(new[r])) for name, old, new in columns if figure(old[r]) != figure(new[r])
        ]
        for r, rule in enumerate(after.rule_names)
    }
