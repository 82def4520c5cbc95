"""Folders of plain TSK tables: one with inputs and outputs of your own, or the asteroid pilot's four."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from plumepilot_core.errors import InputError
from plumepilot_core.folders.common import About, format_about
from plumepilot_core.maths.arrays import Params, finite
from plumepilot_core.plain_tables import asteroid_pilot
from plumepilot_core.rules.table import (
    LARGEST,
    RuleTable,
    check_count,
    format_rules,
    plain_layout,
    read_rules,
)
from plumepilot_core.rules.variables import RuleLayout, Variable

TABLE_KINDS = {
    "table": "TSK rules with inputs and outputs of your own",
    "asteroids": "four TSK systems that fly a ship",
}
MOST_RULES = 1000
MOST_VARIABLES = 100


@dataclass(frozen=True)
class TableModel:
    kind: str
    layouts: dict[str, RuleLayout]  # by the name of each table's file
    rule_names: dict[str, tuple[str, ...]]
    params: Params  # the tables' arrays, named as in "turn.centres"
    training: dict[str, Any] = field(default_factory=dict)

    @property
    def kind_name(self) -> str:
        return self.kind

    @cached_property
    def tables(self) -> dict[str, RuleTable]:
        def arrays(table: str) -> Params:
            prefix = f"{table}."
            return {
                name.removeprefix(prefix): values for name, values in self.params.items() if name.startswith(prefix)
            }

        return {
            name: RuleTable(name, layout, self.rule_names[name], arrays(name)) for name, layout in self.layouts.items()
        }

    def __call__(self, inputs: Sequence[float]) -> list[float]:
        """The outputs of its only table, for one value of each input. Both are kept within their ranges."""
        table = self.tables["rules"]
        return table.decide(finite(inputs, len(table.layout.inputs), self._takes))

    @cached_property
    def _takes(self) -> str:
        return f"the table takes each of {', '.join(each.name for each in self.layouts['rules'].inputs)}"


def _variable(path: Path, entry: Any, taken: set[str], words: str) -> Variable:
    """One entry of model.json. Its name is added to `taken`."""
    entry = entry if isinstance(entry, dict) else {}
    name = entry.get("name")
    low, high = entry.get("low"), entry.get("high")
    if not isinstance(name, str) or not re.fullmatch("[A-Za-z][A-Za-z0-9_]{0,39}", name) or "__" in name:
        raise InputError(f"{path}: each input and output needs a 'name' of letters, digits and single _, not {name!r}")
    if name.lower() in taken or name.lower().endswith(("_centre", "_width")):
        raise InputError(f"{path}: the name {name!r} is taken, by another variable or by a column of rules.csv")
    if not all(type(end) in (int, float) for end in (low, high)) or not -LARGEST <= low < high <= LARGEST:
        raise InputError(f"{path}: {name!r} needs the numbers 'low' and 'high', the first below the second")
    taken.add(name.lower())
    return Variable(name, low, high, str(entry.get("unit", "")), str(entry.get("meaning", "")), words.format(name))


def _variables(path: Path, about: About, part: str, taken: set[str], words: str) -> tuple[Variable, ...]:
    entries = about.get(part)
    if not isinstance(entries, list) or not 1 <= len(entries) <= MOST_VARIABLES:
        raise InputError(f"{path}: {part!r} must list 1 to {MOST_VARIABLES} variables, each with a name, low and high")
    return tuple(_variable(path, entry, taken, words) for entry in entries)


def _own_layout(path: Path, about: About) -> RuleLayout:
    taken = {"rule", "weight"}
    inputs = _variables(path, about, "inputs", taken, "{} is very low|low|middling|high|very high")
    outputs = _variables(path, about, "outputs", taken, "{} is {{}}")
    return plain_layout(inputs, outputs, MOST_RULES)


def read_tables(folder: Path, about: About) -> TableModel:
    if about["kind"] == "asteroids":
        layouts = asteroid_pilot.LAYOUTS
    else:
        layouts = {"rules": _own_layout(folder / "model.json", about)}
    names = {}
    params: Params = {}
    for table, layout in layouts.items():
        names[table], arrays = read_rules(folder / f"{table}.csv", layout)
        params |= {f"{table}.{part}": values for part, values in arrays.items()}
    count = sum(map(len, names.values()))
    check_count(folder, count, about.get("rules", count))  # one that was written by hand need not state its count
    return TableModel(about["kind"], layouts, names, params, about["training"])


def table_files(model: TableModel) -> dict[str, str]:
    files = {
        f"{name}.csv": format_rules(table.layout, table.rule_names, table.params)
        for name, table in model.tables.items()
    }
    inputs = {name: [each.listed for each in layout.inputs] for name, layout in model.layouts.items()}
    outputs = {name: [each.listed for each in layout.outputs] for name, layout in model.layouts.items()}
    # A single table's are listed as they are, and several tables' by their names.
    more = {
        "rules": sum(map(len, model.rule_names.values())),
        "inputs": inputs.get("rules", inputs),
        "outputs": outputs.get("rules", outputs),
    }
    return files | {"model.json": format_about(model.kind, TABLE_KINDS[model.kind], more, model.training)}
