"""rules.csv: one row for each rule. In memory, as in the file, a cell that a rule does not use is blank (NaN)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from plumepilot_core.errors import InputError, suggest
from plumepilot_core.files.csv_tables import Row, as_text, format_table, key, read_table
from plumepilot_core.maths.arrays import Array, Floats, Namespace, Params
from plumepilot_core.rules.fuzzy import Rule, tsk
from plumepilot_core.rules.variables import RuleLayout, Setting, Variable

NOTES = ("note", "remark", "comment")  # columns for the reader; any other unknown one may be a typing slip
LARGEST = 1e6  # keeps every product finite in float32


@dataclass(frozen=True)
class RuleTable:
    """One rule table of any model: what `rules` words, `export` writes and tuning changes."""

    name: str
    layout: RuleLayout
    rule_names: tuple[str, ...]
    params: Params

    @cached_property
    def _runnable(self) -> Params:
        params = runnable({name: np.asarray(value, float) for name, value in self.params.items()})
        if "rules" in params:  # Python's own floats are several times faster than numpy's, one at a time
            params["rules"] = [rule.in_floats() for rule in params["rules"]]
        return params

    def infer(self, inputs: Sequence[Array] | Array) -> list[Array]:
        """The outputs, before their limits. Each input is a number, or an array of readings."""
        xp = Floats if type(inputs[0]) is float else np
        return self.layout.table(xp, self._runnable, inputs)[0]

    def decide(self, inputs: Sequence[float]) -> list[float]:
        """For one reading, with inputs and outputs kept within their ranges."""
        outputs = self.infer(_within_ranges(inputs, self.layout.inputs))
        return _within_ranges(outputs, self.layout.outputs)


def _within_ranges(values: Sequence[float], variables: Sequence[Variable]) -> list[float]:
    return [float(min(max(value, each.low), each.high)) for value, each in zip(values, variables, strict=True)]


def _plain(xp: Namespace, params: Params, inputs: list[Array]) -> tuple[list[Array], list[Array]]:
    return tsk(xp, params["rules"], inputs)


def plain_layout(inputs: tuple[Variable, ...], outputs: tuple[Variable, ...], most_rules: int) -> RuleLayout:
    """Of weighted TSK rules."""
    weight = Setting("weight", 1, 1 / LARGEST, LARGEST, "", "factor on the rule's firing")
    return RuleLayout(inputs, outputs, (weight,), most_rules, _plain)


def worded_layout(inputs: tuple[Variable, ...], outputs: tuple[Variable, ...], most_rules: int) -> RuleLayout:
    """Of rules with fixed terms, no slopes and no weights. A conclusion that is left blank is 0."""
    return RuleLayout(inputs, outputs, (), most_rules, _plain)


def term_of(variable: Variable, centre: float) -> str:
    """The name of the fixed term with this centre, or nothing for a blank."""
    return next((term.name for term in variable.terms if np.float32(term.centre) == centre), "")


def identifier(words: str) -> str:
    """A name that any program takes."""
    return re.sub("[^A-Za-z0-9]+", "_", words)[:40].rstrip("_")


def check_count(path: Path, found: int, stated: object) -> None:
    """Refuses a table that has another number of rules than model.json states."""
    if stated != found:
        raise InputError(
            f"{path}: has {found} rules, but model.json says {stated!r}. "
            "If you added or removed a rule, change 'rules' there; if not, the table is damaged"
        )


def cells(layout: RuleLayout) -> Iterator[tuple[str, str, tuple[int, ...]]]:
    """Every possible column of numbers: its name, the array that it is part of, and its index there."""
    if layout.worded:
        yield from ((output.name, "constants", (p,)) for p, output in enumerate(layout.outputs))
        return
    for d, source in enumerate(layout.inputs):
        yield f"{source.name}_centre", "centres", (d,)
        yield f"{source.name}_width", "widths", (d,)
    for p, output in enumerate(layout.outputs):
        yield output.name, "constants", (p,)
        for d, source in enumerate(layout.inputs):
            yield f"{output.name}*{source.name}", "slopes", (p, d)
    for column in layout.columns:
        yield column.name, column.name, ()


def blank_rules(layout: RuleLayout, rules: int) -> Params:
    """The parameters of a table in which no cell is filled in yet."""
    inputs = len(layout.inputs)
    outputs = len(layout.outputs)
    shapes = {"centres": (inputs,), "widths": (inputs,), "constants": (outputs,), "slopes": (outputs, inputs)}
    params = {name: np.full((*shape, rules), np.nan, np.float32) for name, shape in shapes.items()}
    return params | {column.name: np.full(rules, column.start, np.float32) for column in layout.columns}


def runnable(params: Params, batch_axes: int = 0) -> Params:
    """The parameters as inference takes them. `batch_axes` trailing axes hold members that share their blanks."""
    filled = {name: np.nan_to_num(value, nan=np.inf if name == "widths" else 0) for name, value in params.items()}
    if "centres" not in params or "norm_gain" in params:  # no table, or MCOTSK's, which is dense
        return filled
    filled.setdefault("weight", np.ones_like(params["constants"][0]))
    first_member = (..., *[0] * batch_axes)
    has_set = ~np.isnan(params["centres"][first_member])
    has_slope = ~np.isnan(params["slopes"][first_member])
    arrays = {name: filled.pop(name) for name in ("centres", "widths", "constants", "slopes", "weight")}
    filled["rules"] = [_rule(arrays, r, has_set[:, r], has_slope[..., r]) for r in range(len(arrays["weight"]))]
    return filled


def _rule(arrays: Params, r: int, has_set: np.ndarray, has_slope: np.ndarray) -> Rule:
    """Rule `r`, without its blanks. `has_set` is [inputs] and `has_slope` is [outputs, inputs]."""
    sets = {d: (arrays["centres"][d, r], arrays["widths"][d, r]) for d in np.flatnonzero(has_set).tolist()}
    slopes = tuple(
        {d: arrays["slopes"][p, d, r] for d in np.flatnonzero(used).tolist()} for p, used in enumerate(has_slope)
    )
    constants = tuple(arrays["constants"][:, r])
    return Rule(sets=sets, constants=constants, slopes=slopes, log_weight=np.log(arrays["weight"][r]))


def shortest(value: float) -> str:
    """The fewest digits that read back as the same float32."""
    return "" if np.isnan(value) else np.format_float_positional(np.float32(value), trim="-")


def format_rules(layout: RuleLayout, names: tuple[str, ...], params: Params) -> str:
    columns = {name: list(map(shortest, params[array][index])) for name, array, index in cells(layout)}
    used = {name: values for name, values in columns.items() if any(values)}
    if layout.worded:
        inputs = zip(layout.inputs, params["centres"], strict=True)
        used = {each.name: [term_of(each, centre) for centre in centres] for each, centres in inputs} | columns
    rows = ([as_text(name), *(values[r] for values in used.values())] for r, name in enumerate(names))
    return format_table([["rule", *used], *rows])


def _read_worded(rows: Sequence[Row], layout: RuleLayout) -> Params:
    params = blank_rules(layout, len(rows))
    for r, row in enumerate(rows):
        for d, each in enumerate(layout.inputs):
            terms = {key(term.name): term for term in each.terms}
            word = key(row.text(each.name))
            if word in terms:
                params["centres"][d, r] = terms[word].centre
                params["widths"][d, r] = terms[word].width
            elif word:
                names = ", ".join(term.name for term in each.terms)
                raise InputError(f"{row.place}: {each.name!r} is {word!r}; leave it blank, or use {names}")
        for p, each in enumerate(layout.outputs):
            params["constants"][p, r] = row.number(each.name, each.low, each.high, blank_ok=True)
    return params


def _read_numbers(path: Path, header: list[str], rows: Sequence[Row], layout: RuleLayout) -> Params:
    limits = {"widths": (1 / LARGEST, LARGEST)} | {column.name: (column.low, column.high) for column in layout.columns}
    params = blank_rules(layout, len(rows))
    for name, array, index in cells(layout):
        optional = array in ("centres", "widths", "slopes")
        if not optional and key(name) not in header:
            raise InputError(f"{path}: the column {name!r} is missing")
        low, high = limits.get(array, (-LARGEST, LARGEST))
        params[array][index] = [row.number(name, low, high, blank_ok=optional) for row in rows]
    half_given = np.argwhere(np.isnan(params["centres"]) != np.isnan(params["widths"]))
    if len(half_given):
        d, r = half_given[0].tolist()
        name = layout.inputs[d].name
        raise InputError(f"{rows[r].place}: give both '{name}_centre' and '{name}_width', or neither")
    return params


def read_rules(path: Path, layout: RuleLayout) -> tuple[tuple[str, ...], Params]:
    """The rules' names and their parameters."""
    needed = [each.name for each in (*layout.inputs, *layout.outputs)] if layout.worded else []
    sheet = read_table(path, ["rule", *needed])
    rows = sheet.rows
    known = ["rule", *needed, *(key(name) for name, _, _ in cells(layout))]
    for name in sheet.header:
        if name not in known and name.removesuffix("s") not in NOTES:
            raise InputError(f"{path}: unknown column {name!r}; {suggest(name, known)}")
    if not 1 <= len(rows) <= layout.most_rules:
        raise InputError(f"{path}: has {len(rows)} rules, but must have 1 to {layout.most_rules}")
    names = tuple(row.text("rule") for row in rows)
    if layout.worded:
        return names, _read_worded(rows, layout)
    return names, _read_numbers(path, sheet.header, rows, layout)
