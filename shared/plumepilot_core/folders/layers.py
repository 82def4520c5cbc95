"""A network's layer as a table: a row for each input and for the bias, and a column for each unit."""

from pathlib import Path

import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.files.csv_tables import format_table, key, read_table
from plumepilot_core.rules.table import LARGEST, shortest


def read_layer(path: Path, takes: list[str], gives: list[str]) -> np.ndarray:
    header, rows, *_ = read_table(path, ["input", *gives])
    if extra := set(header) - {"input", *map(key, gives)}:
        raise InputError(f"{path}: the column {min(extra)!r} is no unit of this layer, as model.json has it")
    named, takes = {key(row.text("input")): row for row in rows}, [*map(key, takes), "bias"]
    if missing := [name for name in takes if name not in named]:
        raise InputError(f"{path}: needs one row for each input, and has none for {missing[0]!r}")
    if len(rows) > len(takes):
        raise InputError(f"{path}: needs one row for each input and the bias, and has {len(rows) - len(takes)} more")
    return np.array([[named[name].number(unit, -LARGEST, LARGEST) for unit in gives] for name in takes], np.float32)


def format_layer(layer: np.ndarray, takes: list[str], gives: list[str]) -> str:
    rows = zip([*takes, "bias"], layer, strict=True)
    return format_table([["input", *gives], *([name, *map(shortest, row)] for name, row in rows)])
