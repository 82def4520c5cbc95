"""A tracker's folder: model.json, settings.csv and, for fuzzy trackers, rules.csv or model.onnx."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from plumepilot_core.errors import InputError
from plumepilot_core.files.access import read_bytes
from plumepilot_core.folders.common import (
    About,
    format_about,
    format_settings,
    read_settings,
)
from plumepilot_core.maths.arrays import Params
from plumepilot_core.moves.kind import Kind
from plumepilot_core.moves.step import settings_of
from plumepilot_core.rules.onnx_network import Network
from plumepilot_core.rules.table import RuleTable, check_count, format_rules, read_rules
from plumepilot_core.rules.variables import Variable
from plumepilot_core.trackers import KINDS

FORMAT = 2
NETWORK = "model.onnx"
MAX_NETWORK_BYTES = 20_000_000
# Format 1 ends with these settings, of a declaration whose place the belief has taken.
_DECLARING = "hit miss fall upwind strong forget near beyond closer beside fade passes faint swirl ragged clean hold"
RETIRED = tuple(f"declare_{name}" for name in [*_DECLARING.split(), "stay", "turning", "lead", "lag"])


@dataclass(frozen=True)
class TrackerModel:
    kind: Kind
    params: Params  # float32: the settings by name, and the rule table's arrays
    rule_names: tuple[str, ...] = ()
    training: dict[str, Any] = field(default_factory=dict)
    network: bytes = b""  # an ONNX file, in place of the rule table

    @property
    def table(self) -> RuleTable | None:
        layout = self.kind.rules
        return RuleTable(self.kind.name, layout, self.rule_names, self.params) if layout and not self.network else None

    @property
    def tables(self) -> dict[str, RuleTable]:
        table = self.table
        return {"rules": table} if table else {}

    @property
    def kind_name(self) -> str:
        return self.kind.name

    def need_table(self, use: str) -> None:
        if self.network:
            raise InputError(f"this model is an ONNX network, and only a rule table can be {use}")


def starting_settings(kind: Kind) -> Params:
    return {setting.name: np.float32(setting.start) for setting in settings_of(kind)}


def read_tracker(folder: Path, about: About) -> TrackerModel:
    kind = KINDS[about["kind"]]
    _check_ranges(folder / "model.json", about, kind)
    params = read_settings(folder, settings_of(kind), RETIRED)
    if (folder / NETWORK).exists():
        if kind.rules is None:
            raise InputError(f"{folder}: a {kind.name} tracker has no rule table for {NETWORK} to replace")
        if (folder / "rules.csv").exists():
            raise InputError(f"{folder}: has both rules.csv and {NETWORK}; remove the one that should not be used")
        network = read_bytes(folder / NETWORK, MAX_NETWORK_BYTES)
        Network(network, kind.rules, str(folder / NETWORK))
        return TrackerModel(kind, params, (), about["training"], network)
    if kind.rules is None:
        return TrackerModel(kind, params, (), about["training"])
    names, arrays = read_rules(folder / "rules.csv", kind.rules)
    check_count(folder / "rules.csv", len(names), about.get("rules"))
    return TrackerModel(kind, params | arrays, names, about["training"])


def model_files(model: TrackerModel) -> dict[str, str]:
    """Each text file of the model's folder."""
    about: dict[str, Any] = {}
    files = {"settings.csv": format_settings(settings_of(model.kind), model.params)}
    if layout := model.kind.rules:
        if not model.network:
            files["rules.csv"] = format_rules(layout, model.rule_names, model.params)
            about["rules"] = len(model.rule_names)
        about["inputs"], about["outputs"] = _describe(layout.inputs), _describe(layout.outputs)
    return files | {"model.json": format_about(model.kind.name, model.kind.summary, about, model.training, FORMAT)}


def _describe(variables: tuple[Variable, ...]) -> list[dict[str, Any]]:
    return [each.listed for each in variables]


def _check_ranges(path: Path, about: About, kind: Kind) -> None:
    """The ranges are part of the tracker's code, so an edit to them would silently do nothing."""
    if not kind.rules:
        return
    for part, variables in (("inputs", kind.rules.inputs), ("outputs", kind.rules.outputs)):
        if _ranges(about.get(part)) != _ranges(_describe(variables)):
            raise InputError(f"{path}: the names and ranges of {part!r} are not those of the kind {kind.name!r}")


def _ranges(listed: object) -> list[tuple[object, ...]]:
    entries = listed if isinstance(listed, list) else []
    return [(v.get("name"), v.get("low"), v.get("high")) for v in entries if isinstance(v, dict)]
