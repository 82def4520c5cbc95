"""Plain TSK tables as MATLAB's .fis and FuzzyLite's .fll."""

import math

import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.rules.fuzzy import Rule
from plumepilot_core.rules.table import RuleTable, identifier, runnable
from plumepilot_core.rules.variables import RuleLayout, Variable

FAINTEST = -600  # log of the least firing that a double holds with room to spare
EVERYWHERE = "-1e9 -1e8 1e8 1e9"  # a trapezoid, for a rule with no condition


def _rules(table: RuleTable, form: str) -> tuple[list[Rule], float]:
    """The rules, and the log of a firing that some rule reaches at every point within the inputs' ranges."""
    layout = table.layout
    rules = runnable({name: np.asarray(value, float) for name, value in table.params.items()}).get("rules")
    if not rules:
        cause = "MCOTSK passes its firings through a layer normalisation and a ReLU, and its outputs through tanh"
        raise InputError(f"{cause}, which .{form} cannot express; use --format onnx")

    def faintest(rule: Rule) -> float:
        """The log of its firing at the ends of the ranges that are farthest from its centres."""
        widths_away = (
            max(centre - layout.inputs[d].low, layout.inputs[d].high - centre) / width
            for d, (centre, width) in rule.sets.items()
        )
        return rule.log_weight - 0.5 * sum(distance**2 for distance in widths_away)

    least = max(map(faintest, rules))
    if least - max(rule.log_weight for rule in rules) < FAINTEST:
        cause = "every rule has sets so narrow that its firing can underflow, and the result would then be undefined"
        raise InputError(f"{cause} in .{form}; widen one rule, or use --format onnx")
    return rules, least


def _numbers(*values: float) -> str:
    return " ".join(repr(float(value)) for value in values)


def _linear(rule: Rule, output: int, layout: RuleLayout) -> str:
    """A rule's conclusion for one output: a slope for each input, and then the constant."""
    slopes = [rule.slopes[output].get(d, 0) for d in range(len(layout.inputs))]
    return _numbers(*slopes, rule.constants[output])


def _names(table: RuleTable) -> list[str]:
    """Neither format can quote a name."""
    return [f"r{r}_{identifier(name)}".rstrip("_") for r, name in enumerate(table.rule_names, 1)]


def _terms(rules: list[Rule], d: int) -> list[int]:
    """The rules that have a set on this input. One with no condition gets a set on the first."""
    return [r for r, rule in enumerate(rules) if d in rule.sets or (d == 0 and not rule.sets)]


def _fll_variable(sort: str, variable: Variable) -> list[str]:
    return [
        f"{sort}: {variable.name}",
        "  enabled: true",
        f"  range: {variable.low} {variable.high}",
        "  lock-range: false",
    ]


def to_fll(table: RuleTable) -> bytes:
    rules, least = _rules(table, "fll")
    names = _names(table)
    layout = table.layout
    lines = [f"Engine: {table.name}"]
    for d, each in enumerate(layout.inputs):
        lines += _fll_variable("InputVariable", each)
        for r in _terms(rules, d):
            shape = f"Gaussian {_numbers(*rules[r].sets[d])}" if rules[r].sets else f"Trapezoid {EVERYWHERE}"
            lines.append(f"  term: {names[r]} {shape}")
    for p, each in enumerate(layout.outputs):
        lines += _fll_variable("OutputVariable", each)
        lines += ["  aggregation: none", "  defuzzifier: WeightedAverage TakagiSugeno", "  default: nan"]
        lines += [f"  term: {name} Linear {_linear(rule, p, layout)}" for name, rule in zip(names, rules, strict=True)]
    lines += ["RuleBlock: rules", "  enabled: true", "  conjunction: AlgebraicProduct", "  disjunction: none"]
    lines += ["  implication: none", "  activation: General"]
    # FuzzyLite drops a rule that fires below 1e-6. A factor on all weights changes no average, and lifts them clear.
    lift = 10.0 ** math.ceil(6 - least / math.log(10))
    for name, rule in zip(names, rules, strict=True):
        condition = " and ".join(f"{layout.inputs[d].name} is {name}" for d in rule.sets or [0])
        conclusion = " and ".join(f"{each.name} is {name}" for each in layout.outputs)
        lines.append(f"  rule: if {condition} then {conclusion} with {_numbers(lift * math.exp(rule.log_weight))}")
    return "\n".join([*lines, ""]).encode()


def to_fis(table: RuleTable) -> bytes:
    rules, _ = _rules(table, "fis")
    names = _names(table)
    layout = table.layout
    counts = f"NumInputs={len(layout.inputs)}", f"NumOutputs={len(layout.outputs)}", f"NumRules={len(rules)}"
    lines = ["[System]", f"Name='{table.name}'", "Type='sugeno'", "Version=2.0", *counts]
    lines += ["AndMethod='prod'", "OrMethod='probor'", "ImpMethod='prod'", "AggMethod='sum'", "DefuzzMethod='wtaver'"]
    terms = [_terms(rules, d) for d in range(len(layout.inputs))]
    for d, each in enumerate(layout.inputs):
        sets = [_fis_set(names[r], rules[r], d) for r in terms[d]]
        lines += _fis_variable(f"Input{d + 1}", each, sets or [f"'unused':'trapmf',[{EVERYWHERE}]"])
    for p, each in enumerate(layout.outputs):
        sets = [f"'{name}':'linear',[{_linear(rule, p, layout)}]" for name, rule in zip(names, rules, strict=True)]
        lines += _fis_variable(f"Output{p + 1}", each, sets)
    lines += ["", "[Rules]"]
    heaviest = max(rule.log_weight for rule in rules)  # MATLAB's weights end at 1
    for r, rule in enumerate(rules):
        condition = " ".join(str(used.index(r) + 1 if r in used else 0) for used in terms)
        conclusion = " ".join([str(r + 1)] * len(layout.outputs))
        lines.append(f"{condition}, {conclusion} ({_numbers(math.exp(rule.log_weight - heaviest))}) : 1")
    return "\n".join([*lines, ""]).encode()


def _fis_set(name: str, rule: Rule, d: int) -> str:
    if not rule.sets:
        return f"'{name}':'trapmf',[{EVERYWHERE}]"
    centre, width = rule.sets[d]
    return f"'{name}':'gaussmf',[{_numbers(width, centre)}]"


def _fis_variable(title: str, variable: Variable, sets: list[str]) -> list[str]:
    limits = f"Range=[{variable.low} {variable.high}]"
    head = ["", f"[{title}]", f"Name='{variable.name}'", limits, f"NumMFs={len(sets)}"]
    return head + [f"MF{n}={text}" for n, text in enumerate(sets, 1)]
