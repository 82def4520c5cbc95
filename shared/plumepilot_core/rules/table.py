"""rules.csv: one row for each rule. In memory, as in the file, a cell that a rule does not use is blank (NaN)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from plumepilot_core.errors import InputError, suggest
from plumepilot_core.files.csv_tables import as_text, format_table, key, read_table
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
        return self.layout.table(Floats if type(inputs[0]) is float else np, self._runnable, inputs)[0]

    def decide(self, inputs: Sequence[float]) -> list[float]:
        """For one reading, with inputs and outputs kept within their ranges."""
        kept = [float(min(max(value, to.low), to.high)) for value, to in zip(inputs, self.layout.inputs, strict=True)]
        return [
            float(min(max(value, to.low), to.high))
            for value, to in zip(self.infer(kept), self.layout.outputs, strict=True)
        ]


def _plain(xp: Namespace, params: Params, inputs: list[Array]) -> tuple[list[Array], list[Array]]:
    return tsk(xp, params["rules"], inputs)


def plain_layout(inputs: tuple[Variable, ...], outputs: tuple[Variable, ...], most_rules: int) -> RuleLayout:
    """Of weighted TSK rules."""
    weight = Setting("weight", 1, 1 / LARGEST, LARGEST, "", "factor on the rule's firing")
    return RuleLayout(inputs, outputs, (weight,), most_rules, _plain)


def identifier(words: str) -> str:
    """A name that any program takes."""
    return re.sub("[^A-Za-z0-9]+", "_", words)[:40].rstrip("_")


def check_count(path: Path, found: int, stated: object) -> None:
    if stated != found:
        raise InputError(
            f"{path}: has {found} rules, but model.json says {stated!r}. "
            "If you added or removed a rule, change 'rules' there; if not, the table is damaged"
        )


def cells(layout: RuleLayout) -> Iterator[tuple[str, str, tuple[int, ...]]]:
    """Every possible column: its name, the array that it is part of, and its index there."""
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
    inputs, outputs = len(layout.inputs), len(layout.outputs)
    shapes = {"centres": (inputs,), "widths": (inputs,), "constants": (outputs,), "slopes": (outputs, inputs)}
    params = {name: np.full((*shape, rules), np.nan, np.float32) for name, shape in shapes.items()}
    return params | {column.name: np.full(rules, column.start, np.float32) for column in layout.columns}


def runnable(params: Params, batch_axes: int = 0) -> Params:
    """The parameters as inference takes them. `batch_axes` trailing axes hold members that share their blanks."""
    filled = {name: np.nan_to_num(value, nan=np.inf if name == "widths" else 0) for name, value in params.items()}
    if "weight" not in params:
        return filled
    first = (..., *[0] * batch_axes)
    sets, slopes = ~np.isnan(params["centres"][first]), ~np.isnan(params["slopes"][first])
    centres, widths, constants, factors, weight = (
        filled.pop(name) for name in ("centres", "widths", "constants", "slopes", "weight")
    )
    filled["rules"] = [
        Rule(
            {d: (centres[d, r], widths[d, r]) for d in np.flatnonzero(sets[:, r]).tolist()},
            tuple(constants[:, r]),
            tuple(
                {d: factors[p, d, r] for d in np.flatnonzero(used).tolist()} for p, used in enumerate(slopes[..., r])
            ),
            np.log(weight[r]),
        )
        for r in range(len(weight))
    ]
    return filled


def shortest(value: float) -> str:
    """The fewest digits that read back as the same float32."""
    return "" if np.isnan(value) else np.format_float_positional(np.float32(value), trim="-")


def format_rules(layout: RuleLayout, names: tuple[str, ...], params: Params) -> str:
    columns = {name: params[array][index] for name, array, index in cells(layout)}
    used = {name: values for name, values in columns.items() if not np.isnan(values).all()}
    rows = ([as_text(name), *(shortest(values[r]) for values in used.values())] for r, name in enumerate(names))
    return format_table([["rule", *used], *rows])


def read_rules(path: Path, layout: RuleLayout) -> tuple[tuple[str, ...], Params]:
    header, rows, *_ = read_table(path, ["rule"])
    known = ["rule", *(key(name) for name, _, _ in cells(layout))]
    for name in header:
        if name not in known and name.removesuffix("s") not in NOTES:
            raise InputError(f"{path}: unknown column {name!r}; {suggest(name, known)}")
    if not 1 <= len(rows) <= layout.most_rules:
        raise InputError(f"{path}: has {len(rows)} rules, but must have 1 to {layout.most_rules}")

    limits = {"widths": (1 / LARGEST, LARGEST)} | {column.name: (column.low, column.high) for column in layout.columns}
    params = blank_rules(layout, len(rows))
    for name, array, index in cells(layout):
        optional = array in ("centres", "widths", "slopes")
        if not optional and key(name) not in header:
            raise InputError(f"{path}: the column {name!r} is missing")
        params[array][index] = [row.number(name, *limits.get(array, (-LARGEST, LARGEST)), optional) for row in rows]
    for d, r in np.argwhere(np.isnan(params["centres"]) != np.isnan(params["widths"])):
        name = layout.inputs[d].name
        raise InputError(f"{rows[r].place}: give both '{name}_centre' and '{name}_width', or neither")
    return tuple(row.text("rule") for row in rows), params
